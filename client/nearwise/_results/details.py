"""What the numbers of a result mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from nearwise._results.messages import read_measure, read_set_fields
from nearwise.v1 import graph_service_pb2, information_service_pb2

T = TypeVar("T")


@dataclass(frozen=True)
class Details:
    """The conventions that a result was computed by."""

    measure: str
    """The measure's name, or "distance" in a graph, or "information"."""
    parameters: dict[str, Any]
    """Its parameters, with every default resolved."""
    larger_is_nearer: bool
    unit: str
    """Such as "bits". Empty for a pure number."""
    revision: int
    """The revision that was read, or 0 if nothing stored was."""
    indexed: bool = False
    """Whether a graph's distance index answered."""
    absent_fields: tuple[str, ...] = ()
    """The fields that `where` names and no item has, which are missing in every item."""
    mismatched_fields: tuple[str, ...] = ()
    """The fields that `where` compares with a value of another type."""


def read_details(message: Any) -> Details:
    if isinstance(message, graph_service_pb2.Routed):
        unit = "hops" if message.hops else ""
        parameters = {"hops": message.hops}
        return Details("distance", parameters, False, unit, message.revision, message.indexed)
    if isinstance(message, information_service_pb2.Conventions):
        return Details("information", read_set_fields(message.options), True, message.unit, 0)
    name, parameters = read_measure(message.measure)
    return Details(
        *(name or "", parameters, message.larger_is_nearer, message.unit, message.revision),
        absent_fields=tuple(message.absent_fields),
        mismatched_fields=tuple(message.mismatched_fields),
    )


def detached(message: T) -> T:
    """Copies a message. Part of a reply, if not copied, keeps the whole reply in memory."""
    copy: Any = type(message)()
    copy.CopyFrom(message)
    return copy  # type: ignore[no-any-return]


class Described:
    """A result that reads its conventions only if they are asked for."""

    def __init__(self, conventions: Any) -> None:
        self._conventions = detached(conventions)

    @cached_property
    def details(self) -> Details:
        """The conventions that this was computed by."""
        return read_details(self._conventions)


class Detailed(Described, Generic[T]):
    """What `details=True` returns: `value`, with the conventions that it was computed by."""

    def __init__(self, value: T, conventions: Any) -> None:
        super().__init__(conventions)
        self.value = value

    @property
    def measure(self) -> str:
        return self.details.measure

    @property
    def parameters(self) -> dict[str, Any]:
        return self.details.parameters

    @property
    def larger_is_nearer(self) -> bool:
        return self.details.larger_is_nearer

    @property
    def unit(self) -> str:
        return self.details.unit

    @property
    def revision(self) -> int:
        return self.details.revision

    def __repr__(self) -> str:
        return f"Detailed(value={self.value!r}, {repr(self.details).removeprefix('Details(')}"
