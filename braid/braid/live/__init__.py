"""The records in memory. Nothing here knows a model."""
