"""Work that may take long is written as a generator, which yields wherever it can be paused.

A server answers other requests in the pauses, so the records may change between two steps.
"""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[None, None, Result]


def finish(steps: Steps[Result]) -> Result:
    """Take all the steps without a pause, and return their result."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Result = end.value
        return result
