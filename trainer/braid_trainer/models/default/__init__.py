"""The default model: every source in a ranking head and a rating head, tuned by itself."""
