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

    def admit(self, account: str) -> None:
        """Charge an account for a request, or raise if it has no allowance left."""
        excess = self._empty_at.get(account, 0) - monotonic() - BURST_SECONDS
        if excess >= 0:
            raise TooManyRequestsError(
                f"Authorization: a token may send {self._per_second:g} requests or events a second",
                retry_after=int(excess) + 1,
            )
        self.charge(account, 1)

    def charge(self, account: str, cost: int) -> None:
        """Count work against an account. What exceeds its allowance delays its next request."""
        now = monotonic()
        empty_at = max(self._empty_at.pop(account, now), now)
        while self._empty_at and next(iter(self._empty_at.values())) < now:
            self._empty_at.popitem(last=False)
        self._empty_at[account] = empty_at + cost / self._per_second
