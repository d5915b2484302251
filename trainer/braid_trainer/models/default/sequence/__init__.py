"""Training the sequence model; docs/models/sequence.md describes it."""

from braid_trainer.models.default.sequence.fit import fit_sequence
from braid_trainer.models.default.sequence.sequences import Sequences

__all__ = ["Sequences", "fit_sequence"]
