"""Which names are valid, and which of them a caller may use."""

from dataclasses import dataclass

from nearwise_server.core.errors import InvalidInput, PermissionDenied, quote
from nearwise_server.core.limits import NAME_CHARACTERS, check_limit


@dataclass(frozen=True)
class Scope:
    """The part of the catalog that an API key opens."""

    prefix: str
    max_stored_bytes: int | None = None  # Of all the names that it includes, whoever wrote them.

    def includes(self, name: str) -> bool:
        return name.startswith(self.prefix)

    def check_name(self, noun: str, name: str) -> None:
        """Refuses a name that is malformed or outside the prefix, whether it exists or not."""
        if not name:
            raise InvalidInput(f"the {noun}'s name is missing")
        check_limit("the length of the name", len(name), NAME_CHARACTERS)
        if not name.isprintable():
            raise InvalidInput(f"the {noun}'s name {quote(name)} has an unprintable character")
        if not self.includes(name):
            raise PermissionDenied(
                f"this API key is for names that start with {quote(self.prefix)}"
            )


EVERY_NAME = Scope("")
