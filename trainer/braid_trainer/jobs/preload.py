"""What the fork server imports once, so that no job after the first waits for the libraries."""

import numpy as np

import braid_trainer.train  # noqa: F401
from braid.changes import EVENT
from braid.feedback import pairs

pairs(np.empty(0, EVENT), np.zeros(1, np.float32))  # numba sets itself up at its first call
