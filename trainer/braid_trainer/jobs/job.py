"""Runs each job in a fork of itself, whose memory goes back to the system when it ends.

Forking spares every job after the first the seconds that loading the libraries takes. Jobs come in
on standard input, and progress and failure go out on standard output as lines of JSON.
"""

import json
import os
import pickle
import signal
import sys
import threading
import traceback
from typing import NoReturn

from braid.errors import BraidError
from braid.settings import Settings
from braid.store import Claim, Store

_NICENESS = 10  # the service comes first on a shared machine


def _tell(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _end_with_the_trainer() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the other end of the pipe is gone
    os._exit(1)


def _run(config: Settings, claim: Claim) -> NoReturn:
    from braid_trainer.train import train

    def progress(fraction: float, stage: str) -> None:
        _tell(progress=float(fraction), stage=stage)

    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=_end_with_the_trainer, daemon=True).start()
        with Store(config.database_url, config.cache_dir) as store:
            train(store, config, claim.job.model, claim.job.settings, progress, claim)
    except BraidError as error:
        _tell(error=str(error))
    except Exception as error:
        traceback.print_exc()
        _tell(error=f"the training failed with {type(error).__name__}: {error}"[:500])
    finally:
        os._exit(0)


def _load_libraries() -> None:
    import numpy as np

    import braid_trainer.train  # noqa: F401
    from braid.changes import EVENT
    from braid.feedback import pairs

    pairs(np.empty(0, EVENT), np.zeros(1, np.float32))  # numba sets itself up at its first call


def main() -> None:
    os.nice(max(_NICENESS - os.nice(0), 0))
    _load_libraries()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        process = os.fork() or _run(*job)
        try:
            _tell(process=process)
            os.waitpid(process, 0)
        except SystemExit:
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
            raise
        _tell(ended=True)


if __name__ == "__main__":
    main()
