"""HTTP plumbing that knows nothing of recommendations."""
