"""The kernels that only the papers' models use."""
