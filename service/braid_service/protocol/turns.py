"""Long work on the event loop, done in turns with other requests."""

import asyncio
from time import monotonic

from braid.steps import Result, Steps

_TURN_SECONDS = 0.001
_PASSES_PER_PAUSE = 3  # of the event loop, in which a short request is read and answered


async def in_turns(steps: Steps[Result]) -> Result:
    """Return the result of some steps, letting other requests run about every millisecond."""
    turn_start = monotonic()
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result

        if monotonic() - turn_start >= _TURN_SECONDS:
            for _ in range(_PASSES_PER_PAUSE):
                await asyncio.sleep(0)
            turn_start = monotonic()
