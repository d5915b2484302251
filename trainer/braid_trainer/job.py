"""One job in a process of its own, which a cancellation can end at once.

Its memory goes back to the system with it. The job comes in on standard input, and progress and
failure go out on standard output as lines of JSON.
"""

import json
import os
import pickle
import sys
import threading

from braid.errors import BraidError
from braid.store import Store

_NICENESS = 10  # the service comes first on a shared machine


def _tell(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _end_with_the_trainer() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the other end of the pipe is gone
    os._exit(1)


def main() -> None:
    os.nice(max(_NICENESS - os.nice(0), 0))
    config, claim = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_trainer, daemon=True).start()
    from braid_trainer.train import train  # slow, so after the priority is lowered

    def progress(fraction: float, stage: str) -> None:
        _tell(progress=float(fraction), stage=stage)

    try:
        with Store(config.database_url, config.cache_dir) as store:
            train(store, config, claim.job.model, claim.job.settings, progress, claim)
    except BraidError as error:
        _tell(error=str(error))
    except Exception as error:
        _tell(error=f"the training failed with {type(error).__name__}: {error}"[:500])
        raise


if __name__ == "__main__":
    main()
