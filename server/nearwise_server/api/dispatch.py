"""The one way in. Every transport hands its requests here, for keys, admission and errors."""

from collections.abc import AsyncGenerator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import Any

from nearwise_server.api.admission import Admission, Call
from nearwise_server.api.auth import Grant, Keyring
from nearwise_server.api.job import Job, Receive
from nearwise_server.api.refusals import refusal_for
from nearwise_server.api.services import SERVICES, Method, Service
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.core.errors import InvalidInput, PermissionDenied
from nearwise_server.core.memory import MemoryGuard


class Dispatcher:
    """Runs on the server's event loop. Whatever goes wrong in a call is raised as a `Refusal`."""

    def __init__(self, keyring: Keyring, max_calls: int, memory: MemoryGuard) -> None:
        self.keyring = keyring
        self.admission = Admission(max_calls, memory)
        self._threads = ThreadPoolExecutor(max_calls, "call")
        self._handlers: dict[tuple[Grant, Service], object] = {}

    def open(self, catalog: Catalog, backgrounds: Mapping[Service, Any]) -> None:
        """Starts to take calls."""
        for grant in self.keyring.grants:
            view = catalog.within(grant.scope)
            for service in SERVICES:
                shared = [backgrounds[service]] if service in backgrounds else []
                self._handlers[grant, service] = service.handler(view, *shared)
        self.admission.is_open = True

    def close(self) -> None:
        """Waits for the handlers that have outlived their calls."""
        self._threads.shutdown()

    async def reply(self, method: Method, authorization: str | None, receive: Receive) -> bytes:
        """Runs a call that has one reply. Cancelling the task cancels the call."""
        async with aclosing(self.replies(method, authorization, receive)) as replies:
            [reply] = [each async for each in replies]
        return reply

    async def replies(
        self, method: Method, authorization: str | None, receive: Receive
    ) -> AsyncGenerator[bytes]:
        """Runs any call. Nothing is read from a caller whose key does not allow the call."""
        call, job = Call(method), None
        try:
            call.grant = grant = self.keyring.grant_for(authorization)
            if method.writes and not grant.may_write:
                raise PermissionDenied("this API key is read-only")
            self.admission.check_open()
            request = receive if method.streams_requests else await receive()
            if request is None:
                raise InvalidInput("the call has no request")
            self.admission.admit(call)
            job = Job(call, self.admission, self._handlers[grant, method.service])
        except Exception as error:
            refusal = refusal_for(method, error)
            call.outcome = refusal.reason
            raise refusal from None
        finally:
            if not job:
                self.admission.finish(call)
        self._threads.submit(job.run, request)
        del request
        async with aclosing(job.replies()) as replies:
            async for reply in replies:
                yield reply
