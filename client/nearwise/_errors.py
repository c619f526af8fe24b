"""The errors that the library raises."""

import reprlib

import grpc


class Error(Exception):
    """The base of all Nearwise errors.

    `reason` is the server's machine-readable reason, or empty if the server gave none.
    """

    reason = ""


class InvalidInput(Error, ValueError):
    """The input is wrong or ambiguous. Nothing was changed."""


class NotFound(Error, LookupError):
    """A collection, graph, id or node does not exist."""


class AlreadyExists(Error):
    """The name is taken."""


class LimitExceeded(Error):
    """The call asks for more than the server allows. Repeating it will not help."""


class Unauthenticated(Error):
    """The API key is missing or unknown."""


class PermissionDenied(Error):
    """The API key does not allow this call."""


class Unavailable(Error):
    """The server cannot be reached, or cannot take the call now."""


class DeadlineExceeded(Error):
    """The timeout passed. A write may or may not have been applied."""


_BY_STATUS: dict[grpc.StatusCode, type[Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidInput,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.ALREADY_EXISTS: AlreadyExists,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitExceeded,
    grpc.StatusCode.UNAUTHENTICATED: Unauthenticated,
    grpc.StatusCode.PERMISSION_DENIED: PermissionDenied,
    grpc.StatusCode.UNAVAILABLE: Unavailable,
    # A server that stops cancels the calls that it has not finished.
    grpc.StatusCode.CANCELLED: Unavailable,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineExceeded,
}


def translate(failure: grpc.RpcError, address: str) -> Error:
    """Returns the error that a failed call's status and reason stand for."""
    trailers: dict[str, str] = dict(iter(failure.trailing_metadata() or ()))  # type: ignore[arg-type]
    reason = trailers.get("nearwise-reason", "")
    kind = _BY_STATUS.get(failure.code(), Error)
    message = failure.details() or failure.code().name
    if kind is Unavailable and not reason:
        message = f"no answer from a server at {address}: {message}"
    error = kind(message)
    error.reason = reason
    return error


def show(value: object) -> str:
    """Returns a caller's value for a message, cut short."""
    return reprlib.repr(value)
