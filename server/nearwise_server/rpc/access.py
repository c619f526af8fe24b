"""API keys, and what each may do."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from nearwise_server.errors import Unauthenticated


@dataclass(frozen=True)
class Grant:
    may_write: bool = True
    prefix: str = ""


class Keyring:
    """Holds keys as digests, so the time that a look-up takes says nothing about any key."""

    def __init__(self, grants: dict[str, Grant]) -> None:
        self._grants = {_digest(f"Bearer {key}"): grant for key, grant in grants.items()}

    def grant_for(self, metadata: Iterable[tuple[str, str | bytes]]) -> Grant:
        if not self._grants:
            return _EVERYTHING
        for name, value in metadata:
            if name == "authorization" and (grant := self._grants.get(_digest(str(value)))):
                return grant
        raise Unauthenticated("the API key is missing or wrong; send `authorization: Bearer KEY`")


_EVERYTHING = Grant()


def _digest(header: str) -> bytes:
    return hashlib.sha256(header.encode()).digest()
