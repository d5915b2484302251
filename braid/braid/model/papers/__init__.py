"""The parts of a snapshot, and the features, that only the papers' models use."""
