"""The routes, grouped by what they are for, and the shapes of their answers."""
