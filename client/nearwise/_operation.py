"""Turns one generator of steps into a method of both the blocking and the asyncio client.

At run time such a method hands its steps to the handle's driver. For type checkers it is a
descriptor whose result is awaitable exactly when the driver is the asyncio one.
"""

import copy
import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    cast,
    overload,
)

from nearwise._errors import InvalidInput, show
from nearwise._results.details import Detailed
from nearwise._transport.asynchronous import Asyncio
from nearwise._transport.blocking import Blocking
from nearwise._transport.driver import Driver
from nearwise._transport.steps import Steps, Stream, T

if TYPE_CHECKING:
    import typing_extensions

    # The default lets users write `nw.Client` for the blocking client.
    D = typing_extensions.TypeVar("D", bound=Driver, default=Blocking)
else:
    D = TypeVar("D", bound=Driver)

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
S = TypeVar("S", covariant=True)
Awaited: TypeAlias = Coroutine[Any, Any, T]


class Handle(Generic[D]):
    """A client, collection or graph."""

    def __init__(self, driver: D, timeout: float | None) -> None:
        self._driver = driver
        self._timeout = checked_timeout(timeout)

    def with_timeout(self, timeout: float | None) -> Self:
        """Returns a copy that shares this connection and has another timeout, in seconds."""
        twin = copy.copy(self)
        twin._timeout = checked_timeout(timeout)
        return twin


def checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not timeout > 0:
        raise InvalidInput(
            f"timeout is {show(timeout)}; give seconds above 0, or None for no limit"
        )
    # gRPC turns a deadline too far off to represent into one that has passed.
    return timeout if timeout is not None and timeout < 1e7 else None


class _Method(Protocol[R, S]):
    @overload
    def __get__(self, handle: None, owner: object, /) -> Callable[..., Any]: ...
    @overload
    def __get__(self, handle: Handle[Blocking], owner: object, /) -> R: ...
    @overload
    def __get__(self, handle: Handle[Asyncio], owner: object, /) -> S: ...


class _WithDetails(Protocol[P, R, S]):
    @overload
    def __call__(self, *args: Any, details: Literal[True], **kwargs: Any) -> S: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def operation(
    steps: Callable[Concatenate[Any, P], Steps[T]],
) -> _Method[Callable[P, T], Callable[P, Awaited[T]]]:
    """Makes a method that returns one result."""

    @functools.wraps(steps)
    def method(self: Handle[Driver], /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._driver.run(steps(self, *args, **kwargs), self._timeout)

    return cast(Any, method)  # type: ignore[no-any-return]


def numeric_operation(
    steps: Callable[Concatenate[Any, P], Steps[Detailed[T]]],
) -> _Method[_WithDetails[P, T, Detailed[T]], _WithDetails[P, Awaited[T], Awaited[Detailed[T]]]]:
    """Makes a method that returns bare numbers, unless it is given `details=True`."""

    @functools.wraps(steps)
    def either(self: Any, /, *args: Any, details: bool = False, **kwargs: Any) -> Steps[Any]:
        result = yield from steps(self, *args, **kwargs)
        return result if details else result.value

    return cast(Any, operation(either))  # type: ignore[no-any-return]


def streaming_operation(
    describe: Callable[Concatenate[Any, P], Stream[T]],
) -> _Method[Callable[P, Iterator[T]], Callable[P, AsyncIterator[T]]]:
    """Makes a method that returns an iterator, for `for` or `async for`."""

    @functools.wraps(describe)
    def method(self: Handle[Driver], /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._driver.iterate(describe(self, *args, **kwargs), self._timeout)

    return cast(Any, method)  # type: ignore[no-any-return]
