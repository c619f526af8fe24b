"""Refusals whose message is meant for the caller. Each maps to one gRPC status."""

from typing import ClassVar

_LONGEST_QUOTE = 80


class Refusal(Exception):
    """The base of all refusals."""

    status: ClassVar[str]
    reason: ClassVar[str]


class InvalidInput(Refusal):
    status, reason = "INVALID_ARGUMENT", "INVALID_INPUT"


class NotFound(Refusal):
    status, reason = "NOT_FOUND", "NOT_FOUND"


class AlreadyExists(Refusal):
    status, reason = "ALREADY_EXISTS", "ALREADY_EXISTS"


class LimitExceeded(Refusal):
    status, reason = "RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED"


class Unavailable(Refusal):
    status, reason = "UNAVAILABLE", "UNAVAILABLE"


class Overloaded(Unavailable):
    """Too much is running. Unlike a call that is too large, this one may succeed later."""

    reason = "OVERLOADED"


class Unauthenticated(Refusal):
    status, reason = "UNAUTHENTICATED", "UNAUTHENTICATED"


class PermissionDenied(Refusal):
    status, reason = "PERMISSION_DENIED", "PERMISSION_DENIED"


class UnknownRevision(Refusal):
    """The caller's `min_revision` is from another store, such as one that this has replaced."""

    status, reason = "OUT_OF_RANGE", "UNKNOWN_REVISION"


class Damaged(Refusal):
    """Stored bytes are not the ones that were written."""

    status, reason = "DATA_LOSS", "DAMAGED"


class Cancelled(Refusal):
    """The caller has gone, or its deadline has passed."""

    status, reason = "CANCELLED", "CANCELLED"


class CannotStart(Exception):
    """Why the server will not run, in words for its operator."""


def quote(value: object) -> str:
    """Returns a caller's value for a message, cut short: gRPC drops a status above 8 KiB."""
    text = repr(value.item() if hasattr(value, "item") else value)
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
