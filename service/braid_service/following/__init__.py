"""Keeping each worker's memory in step with the database."""
