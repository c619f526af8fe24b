"""What an operation may ask of a driver.

An operation is a generator. It yields a request and is sent the reply, or the list of replies if
they are streamed; a failed call is raised inside it. The request's type says which RPC to call.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from google.protobuf.message import Message

T = TypeVar("T")


@dataclass(frozen=True)
class Upload:
    """The parts of a client stream."""

    parts: Sequence[Message]


@dataclass(frozen=True)
class Gather:
    """A server stream whose replies go through `decode` as they arrive. It may start again."""

    request: Message
    decode: Callable[[Any], object]


@dataclass(frozen=True)
class AtOneRevision:
    """The calls of a read that had to be split. They see one snapshot, and start again together."""

    read: Callable[[], "Steps[Any]"]


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass(frozen=True)
class Stream(Generic[T]):
    """A server stream that the caller iterates over. Each reply gives any number of values."""

    request: Message
    decode: Callable[[Any], Iterable[T]]


Step: TypeAlias = Message | Upload | Gather | AtOneRevision | Pause
Steps: TypeAlias = Generator[Step, Any, T]
