"""Which names are valid, and which of them the current caller may use."""

from contextvars import ContextVar

from nearwise_server.errors import InvalidInput, PermissionDenied, quote
from nearwise_server.limits import NAME_CHARACTERS, check_limit

# The RPC layer sets this for each call, from its API key.
allowed_prefix: ContextVar[str] = ContextVar("prefix", default="")


def check_name(noun: str, name: str) -> None:
    """Refuses a name that is malformed or outside the caller's prefix, whether it exists or not."""
    if not name:
        raise InvalidInput(f"the {noun}'s name is missing")
    check_limit("the length of the name", len(name), NAME_CHARACTERS)
    if not name.isprintable():
        raise InvalidInput(f"the {noun}'s name {quote(name)} has an unprintable character")
    if not name.startswith(prefix := allowed_prefix.get()):
        raise PermissionDenied(f"this API key is for names that start with {quote(prefix)}")
