"""Failures that a user can act on. The message names the cause; the status is for HTTP."""


class BraidError(Exception):
    status = 500


class InvalidError(BraidError):
    """The input breaks a rule."""

    status = 422


class NotFoundError(BraidError):
    status = 404


class ConflictError(BraidError):
    """The request is sound, but not in the present state."""

    status = 409


class UnavailableError(BraidError):
    """Trying again later may work."""

    status = 503
