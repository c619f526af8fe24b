"""Refusals as HTTP shows them: a status, a reason, a message and the argument at fault."""

import re
from collections.abc import Collection
from typing import Any

import nearwise as nw
from nearwise._inputs.item import TWO_READINGS
from nearwise_server.core import errors
from nearwise_server.core.errors import InvalidInput, Refusal


class BadArgument(InvalidInput):
    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class WrongMethod(Refusal):
    """Its second argument lists the methods that the path takes."""

    status, reason = "UNIMPLEMENTED", "METHOD_NOT_ALLOWED"

    def __str__(self) -> str:
        return str(self.args[0])


class WrongContentType(Refusal):
    status, reason = "INVALID_ARGUMENT", "UNSUPPORTED_MEDIA_TYPE"


class TimedOut(Refusal):
    status, reason = "DEADLINE_EXCEEDED", "DEADLINE_EXCEEDED"


class Internal(Refusal):
    status, reason = "INTERNAL", "INTERNAL"


STATUSES = {
    "INVALID_INPUT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "ALREADY_EXISTS": 409,
    "UNKNOWN_REVISION": 412,
    "LIMIT_EXCEEDED": 413,
    "UNSUPPORTED_MEDIA_TYPE": 415,
    "OVERLOADED": 429,
    "INTERNAL": 500,
    "DAMAGED": 500,
    "UNAVAILABLE": 503,
    "CANCELLED": 503,
    "DEADLINE_EXCEEDED": 504,
}
_COUNTERPARTS: dict[type[nw.Error], type[Refusal]] = {
    nw.InvalidInput: InvalidInput,
    nw.NotFound: errors.NotFound,
    nw.AlreadyExists: errors.AlreadyExists,
    nw.LimitExceeded: errors.LimitExceeded,
    nw.PermissionDenied: errors.PermissionDenied,
    nw.Unavailable: errors.Unavailable,
    nw.DeadlineExceeded: TimedOut,
}
_IN_JSON = {
    TWO_READINGS: 'Write {"set": [1, 5, 9]} for a set, or {"vector": [1, 5, 9]} for a vector.',
    "write nw.Sets(rows)": 'write each as {"set": [...]}',
}
# A quoted value is passed over, unless the message calls it a parameter or an option.
_WORDS = re.compile(r"(?:parameter|option) '(\w+)'|(?<!\w)'[^']*'|(\w+)")


def as_client_error(refusal: Refusal) -> nw.Error:
    """Returns what an operation would have been thrown over gRPC."""
    kinds = (kind for kind, ours in _COUNTERPARTS.items() if isinstance(refusal, ours))
    error = next(kinds, nw.Error)(str(refusal))
    error.reason = refusal.reason
    return error


def as_refusal(error: nw.Error) -> Refusal:
    message = str(error)
    for python, json in _IN_JSON.items():
        message = message.replace(python, json)
    return _COUNTERPARTS.get(type(error), Internal)(message)


def describe(refusal: Refusal, arguments: Collection[str] = ()) -> dict[str, Any]:
    """Returns the body of an error. Its field is the first of `arguments` that it mentions."""
    message = str(refusal).encode(errors="replace").decode()
    field = getattr(refusal, "field", None)
    if field is None and isinstance(refusal, InvalidInput | errors.LimitExceeded):
        words = (match[1] or match[2] for match in _WORDS.finditer(message))
        field = next((word for word in words if word in arguments), None)
    return {"error": {"reason": refusal.reason, "message": message, "field": field}}
