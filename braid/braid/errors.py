"""Failures that a user can act on. The message names the cause; the status is for HTTP."""


class BraidError(Exception):
    status = 500


class InvalidError(BraidError):
    """The input breaks a rule."""

    status = 422


class UnauthorizedError(BraidError):
    """The caller is not known."""

    status = 401


class ForbiddenError(BraidError):
    """The caller is known, but may not do this."""

    status = 403


class NotFoundError(BraidError):
    status = 404


class ConflictError(BraidError):
    """The request is sound, but not in the present state."""

    status = 409


class TooManyRequestsError(BraidError):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """In seconds."""


class UnavailableError(BraidError):
    """Trying again later may work."""

    status = 503
