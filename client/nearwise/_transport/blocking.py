"""Runs operations on the caller's thread."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any

import grpc

from nearwise._errors import Error
from nearwise._transport.blocking_stream import BlockingStream
from nearwise._transport.driver import (
    GET_WORKER,
    HOLD_SNAPSHOT,
    SURVEY_TIMEOUT,
    Attempts,
    GrpcDriver,
    Route,
    upload_timeout,
)
from nearwise._transport.exchange import MULTIPLEX, CallFailure
from nearwise._transport.pool import Connection, Pool
from nearwise._transport.rpcs import Rpc
from nearwise._transport.settings import Settings
from nearwise._transport.steps import AtOneRevision, Gather, Pause, Step, Steps, Stream, T, Upload
from nearwise._transport.watchdog import Watchdog


class Blocking(GrpcDriver):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.pool = Pool(settings, grpc)
        self._watchdog = Watchdog()
        self._stream_lock = threading.Lock()

    def close(self) -> None:
        self.closed = True
        close_channels(self.pool)
        self.on_close()

    def run(self, steps: Steps[T], timeout: float | None, route: Route | None = None) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    outcome = self._perform(step, timeout, route)
                except Error as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    def iterate(self, stream: Stream[T], timeout: float | None) -> Iterator[T]:
        attempts, begun = Attempts(self, None, timeout), False
        while True:
            try:
                rpc = self.prepare(stream.request)
                for reply in self._replies(self._route(attempts), rpc, stream.request, timeout):
                    begun = True
                    yield from stream.decode(reply)
                return
            except grpc.RpcError as failure:
                if begun:
                    raise attempts.error(failure) from None
                time.sleep(attempts.delay_after(failure))

    def _perform(self, step: Step, timeout: float | None, route: Route | None) -> Any:
        if isinstance(step, Pause):
            return time.sleep(step.seconds)
        if isinstance(step, Upload):
            timeout = upload_timeout(step.parts, timeout)
        attempts = Attempts(self, timeout, timeout)
        if route:  # A failure makes the whole of the split read start again.
            return self._attempt(step, timeout, attempts, route)
        if self._in_flight and self.pool.claim_survey():
            threading.Thread(target=self._survey, name="nearwise-survey", daemon=True).start()
        self._in_flight.add(attempts)
        try:
            while True:
                try:
                    outcome = self._attempt(step, timeout, attempts, None)
                except grpc.RpcError as failure:
                    time.sleep(attempts.delay_after(failure))
                else:
                    self.answered = True
                    return outcome
        finally:
            self._in_flight.discard(attempts)

    def _attempt(
        self, step: Step, timeout: float | None, attempts: Attempts, route: Route | None
    ) -> Any:
        if isinstance(step, Gather):
            return list(map(step.decode, self._call(step.request, timeout, attempts, route)))
        if isinstance(step, AtOneRevision):
            return self._at_one_revision(step, timeout, attempts)
        if isinstance(step, Upload):
            rpc, route = self.prepare(step.parts[0]), self._route(attempts)
            send = route.connection.caller(rpc)
            return send(iter(step.parts), attempts.time_left(), route.headers)
        outcome = self._call(step, timeout, attempts, route)
        return list(outcome) if isinstance(outcome, Generator) else outcome

    def _call(
        self, request: Any, timeout: float | None, attempts: Attempts, route: Route | None
    ) -> Any:
        """Returns the reply, or the replies if they are streamed."""
        rpc = self.prepare(request)
        while not route and self._travels_with_others(rpc, request):
            with self._stream_lock:
                stream = self._stream(attempts)
            if (outcome := stream.call(rpc, request, attempts.time_left())) is not None:
                return outcome
        route = route or self._route(attempts)
        if rpc.streams_replies:
            return self._replies(route, rpc, request, timeout)
        return route.connection.caller(rpc)(request, attempts.time_left(), route.headers)

    def _at_one_revision(
        self, step: AtOneRevision, timeout: float | None, attempts: Attempts
    ) -> Any:
        connection = self.pool.open(self._route(attempts).connection.address, one_server=True)
        route = Route(connection, self.settings.headers)
        holding = self._replies(route, HOLD_SNAPSHOT, HOLD_SNAPSHOT.request_type(), timeout)
        with closing(connection.channel), closing(holding):
            return self.run(step.read(), timeout, self._snapshot_route(connection, next(holding)))

    def _replies(
        self, route: Route, rpc: Rpc, request: object, timeout: float | None
    ) -> Generator[Any]:
        call = route.connection.caller(rpc)(request, None, route.headers)
        try:
            while (reply := self._next(call, timeout)) is not None:
                yield reply
        finally:
            call.cancel()

    def _next(self, call: Any, timeout: float | None) -> Any:
        if timeout is None:
            return next(call, None)
        self._watchdog.watch(call, timeout)
        try:
            return next(call, None)
        finally:
            if not self._watchdog.release(call):
                raise CallFailure(grpc.StatusCode.DEADLINE_EXCEEDED) from None

    def _new_stream(self, connection: Connection) -> BlockingStream:
        return BlockingStream(connection.caller(MULTIPLEX), self.settings.headers)

    def _survey(self) -> None:
        survey, worker = self.pool.survey(), None
        with suppress(StopIteration):
            while not self.closed:
                connection, worker = survey.send(worker), None
                with suppress(grpc.RpcError, ValueError):  # A closed channel raises ValueError.
                    request = GET_WORKER.request_type()
                    ask = connection.caller(GET_WORKER)
                    worker = ask(request, SURVEY_TIMEOUT, self.settings.headers)


def close_channels(pool: Pool) -> None:
    for connection in list(pool.opened):
        connection.channel.close()
