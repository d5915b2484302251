"""The models of the three papers, and what only they need."""
