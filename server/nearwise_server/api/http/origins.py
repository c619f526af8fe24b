"""Keeps web pages from elsewhere away from the server, which their visitor's browser can reach."""

import re
from collections.abc import Mapping

from nearwise_server.api.grpc.listening import is_loopback, split_address
from nearwise_server.core.errors import CannotStart, PermissionDenied, quote
from nearwise_server.core.settings import ServerSettings

_ORIGIN = re.compile(r"https?://(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")
_PORT = re.compile(r":[0-9]*$")


class Origins:
    def __init__(self, settings: ServerSettings, has_keys: bool) -> None:
        self._allowed = set((settings.http_origins or "").replace(",", " ").split())
        for origin in self._allowed:
            if not _ORIGIN.fullmatch(origin):
                raise CannotStart(f"{origin!r} is not an origin such as https://example.com")
        is_local = is_loopback(split_address(settings.http or "")[0])
        self._checks_host = is_local and not has_keys
        self._good_host: str | None = None

    def check_host(self, headers: Mapping[str, str]) -> None:
        """Against DNS rebinding, by which a page makes its own name lead to loopback."""
        host = headers.get("host", "")
        if not self._checks_host or host == self._good_host:
            return
        if not is_loopback(_PORT.sub("", host).strip("[]").lower()):
            raise PermissionDenied(
                f"a server without keys answers only as localhost, and not as {quote(host)}"
            )
        self._good_host = host

    def check_origin(self, headers: Mapping[str, str]) -> str | None:
        """Returns the origin of a page from elsewhere that is allowed."""
        origin, site = headers.get("origin"), headers.get("sec-fetch-site")
        if origin in self._allowed:
            return origin
        # A browser's own verdict also holds behind a proxy that rewrites `Host`.
        if site is not None:
            is_own = site in ("same-origin", "none")
        else:
            is_own = origin is None or origin.partition("://")[2] == headers.get("host")
        if not is_own:
            raise PermissionDenied("pages of other origins may not call; see --http-origins")
        return None
