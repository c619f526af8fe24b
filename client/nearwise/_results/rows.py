"""The base of results that hold arrays and behave as sequences."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TypeVar, overload

T = TypeVar("T")


class LazyRows(Sequence[T]):
    """A sequence that makes each element when it is asked for."""

    @abstractmethod
    def _row(self, position: int) -> T: ...

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        positions = range(len(self))[index]
        return self._row(positions) if isinstance(positions, int) else [*map(self._row, positions)]

    def __iter__(self) -> Iterator[T]:
        return map(self._row, range(len(self)))

    def __repr__(self) -> str:
        rest = f", ... {len(self):,} in all" if len(self) > 10 else ""
        return f"{type(self).__name__}([{', '.join(map(self._show, self[:10]))}{rest}])"

    def _show(self, row: T) -> str:
        return repr(row)
