"""The core that the service and the trainer share: records, storage, kernels and scoring."""
