"""Compiled loops. They take arrays and scalars, check no bounds and hold no state."""
