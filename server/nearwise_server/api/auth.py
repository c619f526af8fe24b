"""API keys, and what each may do."""

import hashlib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from nearwise_server.catalog.scope import EVERY_NAME, Scope
from nearwise_server.core.errors import CannotStart, Unauthenticated


@dataclass(frozen=True, eq=False)
class Grant:
    """What one key allows. Each key has its own, so that quotas are counted by key."""

    may_write: bool
    scope: Scope
    max_calls: int | None = None


class Keyring:
    """Holds keys as digests, so the time that a look-up takes says nothing about any key."""

    def __init__(self, api_key: str | None, keys_file: Path | None) -> None:
        keys = _read_keys(keys_file) if keys_file else []
        self._everything = Grant(True, EVERY_NAME)
        keys += [(api_key, self._everything)] if api_key else []
        if not all(re.fullmatch("[!-~]+", key) for key, _ in keys):
            raise CannotStart("an API key must be printable ASCII without spaces")
        self._grants = {_digest(f"Bearer {key}"): grant for key, grant in keys}
        if len(self._grants) < len(keys):
            raise CannotStart("an API key is given twice")

    def __len__(self) -> int:
        return len(self._grants)

    @property
    def grants(self) -> list[Grant]:
        return list(self._grants.values()) or [self._everything]

    def grant_for(self, authorization: str | None) -> Grant:
        """Takes the value of the `authorization` header."""
        if not self._grants:
            return self._everything
        if authorization and (grant := self._grants.get(_digest(authorization))):
            return grant
        raise Unauthenticated("the API key is missing or wrong; send `authorization: Bearer KEY`")


def _digest(header: str) -> bytes:
    return hashlib.sha256(header.encode()).digest()


def _read_keys(path: Path) -> list[tuple[str, Grant]]:
    """Is strict, as a misspelt `prefix` would open every name. No message repeats the file."""
    try:
        content = tomllib.loads(path.read_text())
    except ValueError:
        raise CannotStart(f"{path} is not valid TOML") from None
    match content:
        case {"keys": [_, *_] as entries, **others} if not others:
            return [_read_key(each, f"{path}: key {n}") for n, each in enumerate(entries, 1)]
    raise CannotStart(f"{path} must hold one or more [[keys]] tables and nothing else")


def _read_key(entry: object, where: str) -> tuple[str, Grant]:
    match entry:
        case {"key": str(key), "access": "read" | "write" as access, **others}:
            prefix = others.pop("prefix", "")
            calls = _quota(others.pop("max_calls", None), where)
            size = _quota(others.pop("max_stored_bytes", None), where)
            if isinstance(prefix, str) and not others:
                return key, Grant(access == "write", Scope(prefix, size), calls)
    raise CannotStart(
        f'{where} takes `key`, `access` ("read" or "write"), and perhaps `prefix`, `max_calls` '
        "and `max_stored_bytes`"
    )


def _quota(value: object, where: str) -> int | None:
    if value is None or (type(value) is int and value > 0):
        return value
    raise CannotStart(f"{where}: a quota must be a whole number above 0")
