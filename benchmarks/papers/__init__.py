"""The experiments of the three papers."""
