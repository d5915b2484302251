"""Records in files: reading them as people save them, and writing them for others to read."""
