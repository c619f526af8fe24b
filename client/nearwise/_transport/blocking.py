"""Runs operations on the caller's thread."""

import time
from collections.abc import Generator, Iterator
from typing import Any

import grpc

from nearwise._errors import Error
from nearwise._transport.driver import Attempts, Driver, Rpc, timed_out, upload_timeout
from nearwise._transport.settings import Settings
from nearwise._transport.steps import Gather, Pause, Step, Steps, Stream, T, Upload
from nearwise._transport.watchdog import Watchdog


class Blocking(Driver):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._channel = settings.open_channel(grpc)
        self._watchdog = Watchdog()

    @property
    def channel(self) -> Any:
        return self._channel

    def close(self) -> None:
        self.closed = True
        self._channel.close()
        self.on_close()

    def run(self, steps: Steps[T], timeout: float | None) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    outcome = self._perform(step, timeout)
                except Error as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    def iterate(self, stream: Stream[T], timeout: float | None) -> Iterator[T]:
        attempts, begun = Attempts(self, None), False
        while True:
            try:
                for reply in self._replies(self.prepare(stream.request), stream.request, timeout):
                    begun = True
                    yield from stream.decode(reply)
                return
            except grpc.RpcError as failure:
                if begun:
                    raise attempts.error(failure) from None
                time.sleep(attempts.delay_after(failure))

    def _perform(self, step: Step, timeout: float | None) -> Any:
        if isinstance(step, Pause):
            return time.sleep(step.seconds)
        if isinstance(step, Upload):
            timeout = upload_timeout(step.parts, timeout)
        attempts = Attempts(self, timeout)
        while True:
            try:
                outcome = self._attempt(step, timeout, attempts.time_left())
            except grpc.RpcError as failure:
                time.sleep(attempts.delay_after(failure))
            else:
                self.answered = True
                return outcome

    def _attempt(self, step: Step, timeout: float | None, time_left: float | None) -> Any:
        headers = self.settings.headers
        if isinstance(step, Upload):
            return self.prepare(step.parts[0]).invoke(iter(step.parts), time_left, headers)
        if isinstance(step, Gather):
            replies = self._replies(self.prepare(step.request), step.request, timeout)
            return [step.decode(reply) for reply in replies]
        rpc = self.prepare(step)
        if rpc.streams_replies:
            return list(self._replies(rpc, step, timeout))
        return rpc.invoke(step, time_left, headers)

    def _replies(self, rpc: Rpc, request: object, timeout: float | None) -> Generator[Any]:
        call = rpc.invoke(request, None, self.settings.headers)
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
                raise timed_out(timeout) from None
