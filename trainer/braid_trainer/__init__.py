"""The trainer: fits models on a cut of the records and publishes snapshots."""
