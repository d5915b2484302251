"""Holding out data, and measuring a model on it."""
