"""Answers from memory: a pure function of the active snapshot and the records."""
