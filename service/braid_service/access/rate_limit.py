"""Limits how much each token's user may ask of one worker."""

from collections import OrderedDict
from time import monotonic

from braid.errors import TooManyRequestsError

BURST_SECONDS = 20
"""An account that has been idle may spend the allowance of so long at once."""


class RateLimit:
    """A leaky bucket for each account, held as the time at which it will be empty."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._empty_at: OrderedDict[str, float] = OrderedDict()  # The longest idle comes first.

    def spend(self, account: str, cost: int = 1) -> None:
        """Count requests or events against an account, or raise if it has no allowance left."""
        now = monotonic()
        empty_at = max(self._empty_at.get(account, now), now)
        if empty_at - now >= BURST_SECONDS:
            raise TooManyRequestsError(
                f"Authorization: a token may send {self._per_second:g} requests or events a second",
                retry_after=int(empty_at - now - BURST_SECONDS) + 1,
            )

        self._empty_at[account] = empty_at + cost / self._per_second
        self._empty_at.move_to_end(account)
        while self._empty_at and next(iter(self._empty_at.values())) < now:
            self._empty_at.popitem(last=False)
