"""Turns any failure into a refusal that a caller may see."""

import logging

from google.protobuf.message import DecodeError, Message

from nearwise_server.api.services import Method
from nearwise_server.core.errors import InvalidInput, Refusal
from nearwise_server.core.memory import budget

_LONGEST_MESSAGE_BYTES = 2000  # gRPC may triple it by escaping, and drops a status above 8 KiB.

_log = logging.getLogger(__name__)


class _Internal(Refusal):
    status, reason = "INTERNAL", "INTERNAL"


def refusal_for(method: Method, error: BaseException) -> Refusal:
    """Returns a new exception: the old one's traceback would keep the call's arrays alive."""
    if isinstance(error, MemoryError):
        error = budget.last_refusal
    if isinstance(error, Refusal):
        message = str(error).encode(errors="backslashreplace")  # It may quote a lone surrogate.
        return type(error)(message[:_LONGEST_MESSAGE_BYTES].decode(errors="ignore"))
    _log.error("%s failed", method.name, exc_info=error)
    return _Internal("internal error; the server's log has the details")


def parse_request(method: Method, data: bytes) -> Message:
    try:
        return method.request_type.FromString(data)
    except DecodeError:
        raise InvalidInput(f"the request is not a {method.descriptor.input_type.name}") from None
