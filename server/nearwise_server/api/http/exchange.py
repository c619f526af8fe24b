"""One request and its response, over ASGI."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from starlette.types import Receive, Scope, Send

from nearwise_server.core.errors import Cancelled, LimitExceeded, Unavailable
from nearwise_server.core.limits import REQUEST_BYTES
from nearwise_server.core.memory import budget

JSON, JSON_LINES, BYTES = "application/json", "application/x-ndjson", "application/octet-stream"

_IDLE_SECONDS = 60
# Listening for a disconnect takes a task, which a quick call is spared.
_UNWATCHED_SECONDS = 0.05
_BYTES_BETWEEN_CHECKS = 4 << 20
_ALWAYS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


class Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.verb: str = scope["method"]
        self.path: str = scope["path"]
        self.query: bytes = scope["query_string"]
        self.headers: dict[str, str] = {
            name.decode(): value.decode("latin-1") for name, value in scope["headers"]
        }
        self.reply_headers = list(_ALWAYS)
        self.streamed_type: str | None = None  # Set once a streamed response has begun.
        self.caller_has_gone = False
        self._receive, self._send = receive, send
        self._task = asyncio.current_task()
        self._watch: asyncio.TimerHandle | asyncio.Task[None] | None = None
        self._has_more = True

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def add_header(self, name: str, value: object) -> None:
        self.reply_headers.append((name.encode(), str(value).encode("latin-1")))

    async def body(self) -> bytes:
        chunks = [await self._read()]
        if not self._has_more:
            return chunks[0]
        size, checked = len(chunks[0]), 0
        declared = int(self.headers.get("content-length", 0))
        while max(size, declared) <= REQUEST_BYTES:
            if (chunk := await self.next_chunk()) is None:
                return b"".join(chunks)
            chunks.append(chunk)
            size += len(chunk)
            if size - checked > _BYTES_BETWEEN_CHECKS:
                checked = size
                await asyncio.to_thread(budget.check_resident)
        raise LimitExceeded(
            f"the body is larger than {REQUEST_BYTES >> 20} MiB; send a large load as JSON lines"
        )

    async def next_chunk(self) -> bytes | None:
        """Returns more of the body, or None after the last of it."""
        if not self._has_more:
            return None
        try:
            async with asyncio.timeout(_IDLE_SECONDS):
                return await self._read()
        except TimeoutError:
            raise Unavailable(f"the body was idle for {_IDLE_SECONDS} s") from None

    async def _read(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise Cancelled("the caller has gone")
        self._has_more = message.get("more_body", False)
        if not self._has_more:
            self._watch = asyncio.get_running_loop().call_later(_UNWATCHED_SECONDS, self._listen)
        return bytes(message.get("body", b""))

    def _listen(self) -> None:
        self._watch = asyncio.create_task(self._cancel_on_disconnect())

    async def _cancel_on_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.caller_has_gone = True
        if self._task:
            self._task.cancel()

    def close(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def respond(self, body: bytes, status: int = 200) -> None:
        self.reply_headers.append((b"content-length", b"%d" % len(body)))
        await self._start(status, JSON)
        await self.write(body, is_last=True)

    async def stream(self, chunks: AsyncGenerator[bytes], content_type: str) -> None:
        """Waits for the first chunk, so that a call that fails at once has its own status."""
        async with aclosing(chunks):
            first = await anext(chunks, b"")
            self.streamed_type = content_type
            await self._start(200, content_type)
            await self.write(first)
            async for chunk in chunks:
                await self.write(chunk)
        await self.write(b"", is_last=True)

    async def write(self, data: bytes, *, is_last: bool = False) -> None:
        if is_last:
            self.close()  # A complete response reads as a disconnect.
        await self._send({"type": "http.response.body", "body": data, "more_body": not is_last})

    async def _start(self, status: int, content_type: str) -> None:
        headers: list[Any] = [(b"content-type", content_type.encode()), *self.reply_headers]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
