"""The ASGI application: who may ask, which path leads where, and how a failure is answered."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.http import loads, openapi
from nearwise_server.api.http.calls import Call, KnownKinds
from nearwise_server.api.http.driver import InProcess
from nearwise_server.api.http.exchange import BYTES, JSON, JSON_LINES, Exchange
from nearwise_server.api.http.failures import (
    STATUSES,
    Internal,
    WrongContentType,
    WrongMethod,
    describe,
)
from nearwise_server.api.http.origins import Origins
from nearwise_server.api.http.routes import find_route
from nearwise_server.api.http.values import encode
from nearwise_server.core.errors import InvalidInput, NotFound, Refusal, Unavailable, quote

_CONSOLE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
_PREFLIGHT_HEADERS = {
    "access-control-allow-methods": "GET, POST",
    "access-control-allow-headers": (
        "authorization, content-type, idempotency-key, nearwise-min-revision"
    ),
    "access-control-max-age": "600",
}
_HEADERS_BY_STATUS = {
    401: ("www-authenticate", "Bearer"),
    429: ("retry-after", "1"),
    503: ("retry-after", "1"),
}

_log = logging.getLogger(__name__)


class App:
    def __init__(self, dispatcher: Dispatcher, threads: Executor, origins: Origins) -> None:
        self.is_serving = False
        self._dispatcher, self._threads, self._origins = dispatcher, threads, origins
        self._kinds = KnownKinds()
        folder = Path(__file__).with_name("console")
        self._console = StaticFiles(directory=folder, html=True, check_dir=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send)
        try:
            self._origins.check_host(exchange.headers)
            if exchange.path.startswith("/v1/"):
                await self._serve_api(exchange)
            else:
                await self._serve_public(exchange, scope, receive, send)
        except Refusal as refusal:
            await _refuse(exchange, refusal)
        except asyncio.CancelledError:
            if not exchange.caller_has_gone:
                await _refuse(exchange, Unavailable("the server is stopping"))
        except Exception:
            _log.exception("an HTTP request failed")
            await _refuse(exchange, Internal("internal error; the server's log has the details"))
        finally:
            exchange.close()

    async def _serve_public(
        self, exchange: Exchange, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Serves what needs no key, and holds no data."""
        _check_verb(exchange, ("GET", "HEAD"))
        if exchange.path == "/health":
            if not (self.is_serving and self._dispatcher.admission.is_open):
                raise Unavailable("the server is starting, stopping or without its store")
            return await exchange.respond(encode({"status": "serving"}))
        if exchange.path == "/openapi.json":
            return await exchange.respond(await asyncio.to_thread(openapi.document))
        try:
            response = await self._console.get_response(self._console.get_path(scope), scope)
        except (HTTPException, ValueError):
            raise NotFound(f"there is nothing at {quote(exchange.path)}") from None
        response.headers.update(_CONSOLE_HEADERS)
        return await response(scope, receive, send)

    async def _serve_api(self, exchange: Exchange) -> None:
        if origin := self._origins.check_origin(exchange.headers):
            exchange.add_header("access-control-allow-origin", origin)
            exchange.add_header("access-control-expose-headers", "nearwise-revision")
            if exchange.verb == "OPTIONS":
                for name, value in _PREFLIGHT_HEADERS.items():
                    exchange.add_header(name, value)
                return await exchange.respond(b"{}")
        driver = self._driver_for(exchange)
        if exchange.path == "/v1/backup":
            _check_request(exchange, ("GET", "POST"), (JSON,))
            return await loads.backup(driver, exchange)
        if exchange.path == "/v1/restore":
            _check_request(exchange, ("POST",), (BYTES,))
            return await loads.restore(driver, exchange)
        route, name = find_route(exchange.path)
        takes_lines = (route.owner, route.name) in loads.LINE_KEYS
        given = _check_request(
            exchange, route.verbs, (JSON, JSON_LINES) if takes_lines else (JSON,)
        )
        call = Call(driver, self._kinds, route, name)
        if given == JSON_LINES:
            return await loads.Load(call, exchange).answer()
        if exchange.query:
            raise InvalidInput("arguments go in a JSON body, and not in the query")
        try:
            return await call.answer(exchange)
        except Refusal as refusal:
            return await _refuse(exchange, refusal, call.given)

    def _driver_for(self, exchange: Exchange) -> InProcess:
        """Checks the key before any of the body is read."""
        headers = exchange.headers
        grant = self._dispatcher.authenticate(headers)
        driver = InProcess(self._dispatcher, self._threads, grant, headers.get("authorization"))
        driver.request_id = headers.get("idempotency-key")
        if (revision := headers.get("nearwise-min-revision")) is not None:
            if not (revision.isdecimal() and len(revision) < 19):
                raise InvalidInput(f"Nearwise-Min-Revision is {quote(revision)}, not a revision")
            driver.min_revision = int(revision)
        return driver


def _check_verb(exchange: Exchange, verbs: Sequence[str]) -> None:
    if exchange.verb not in verbs:
        raise WrongMethod(f"{quote(exchange.path)} takes {' or '.join(verbs)}", ", ".join(verbs))


def _check_request(exchange: Exchange, verbs: Sequence[str], types: Sequence[str]) -> str:
    """Returns the content type. A page cannot send these to another origin without its leave."""
    _check_verb(exchange, verbs)
    if exchange.verb == "GET":
        return JSON
    if (given := exchange.content_type) not in types:
        raise WrongContentType(f"send the header `Content-Type: {'` or `'.join(types)}`")
    return given


async def _refuse(exchange: Exchange, refusal: Refusal, arguments: Sequence[str] = ()) -> None:
    body = encode(describe(refusal, arguments))
    if exchange.streamed_type:
        # The response is left unfinished, so that no client takes what came for the whole.
        if exchange.streamed_type == JSON_LINES:
            await exchange.write(body + b"\n")
        return
    status = STATUSES.get(refusal.reason, 500)
    if isinstance(refusal, WrongMethod):
        exchange.add_header("allow", refusal.args[1])
    elif status in _HEADERS_BY_STATUS:
        exchange.add_header(*_HEADERS_BY_STATUS[status])
    await exchange.respond(body, status)
