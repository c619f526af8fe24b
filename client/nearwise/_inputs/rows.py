"""Many items in the wire's forms, each of which can be written a span at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise._inputs import split
from nearwise._inputs.foreign import offsets_of
from nearwise._inputs.keys import Keys
from nearwise._inputs.scalars import Strings
from nearwise._inputs.tables import write_offsets
from nearwise._types import Floats, Ints
from nearwise.v1 import items_pb2
from nearwise.wire import put_array


class Rows(ABC):
    # Set if some came as plain lists of numbers, which may be baskets or vectors.
    has_number_lists = False

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def sizes(self) -> Ints: ...

    @abstractmethod
    def _fill(self, message: items_pb2.Items, span: slice) -> None: ...

    def write(self, message: items_pb2.Items, span: slice) -> None:
        message.first_position = span.start
        self._fill(message, span)


@dataclass
class PlainRows(Rows):
    items: list[items_pb2.Item]
    has_number_lists: bool

    @property
    def nbytes(self) -> int:
        return int(self.sizes().sum())

    def __len__(self) -> int:
        return len(self.items)

    def sizes(self) -> Ints:
        return np.array([item.ByteSize() + 5 for item in self.items], np.int64)

    def _fill(self, message: items_pb2.Items, span: slice) -> None:
        message.plain.extend(self.items[span])


@dataclass
class TextRows(Rows):
    texts: Strings

    @property
    def nbytes(self) -> int:
        return self.texts.nbytes

    def __len__(self) -> int:
        return len(self.texts)

    def sizes(self) -> Ints:
        return self.texts.sizes()

    def _fill(self, message: items_pb2.Items, span: slice) -> None:
        message.texts.extend(self.texts.values[span])


@dataclass
class VectorRows(Rows):
    matrix: Floats
    has_number_lists: bool = False
    columns: Sequence[str] = ()

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes

    def __len__(self) -> int:
        return len(self.matrix)

    def sizes(self) -> Ints:
        return np.full(len(self), 8 * self.matrix.shape[1])

    def _fill(self, message: items_pb2.Items, span: slice) -> None:
        message.dense.width = self.matrix.shape[1]
        message.dense.columns.extend(self.columns)
        put_array(message.dense, "values", self.matrix[span])


@dataclass
class CompressedRows(Rows):
    form: items_pb2.SparseForm
    offsets: Ints
    # One feature an entry or, with `codes`, the list that they point into.
    features: Keys
    codes: NDArray[Any] | None = None
    weights: Floats | None = None
    width: int | None = None

    @property
    def _entry_bytes(self) -> int:
        return (8 if self.codes is None else 4) + (0 if self.weights is None else 8)

    @property
    def nbytes(self) -> int:
        vocabulary = 0 if self.codes is None else self.features.nbytes
        return self.offsets.nbytes + self._entry_bytes * int(self.offsets[-1]) + vocabulary

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def sizes(self) -> Ints:
        sizes: Ints = np.diff(self.offsets) * self._entry_bytes + 8
        if self.codes is not None and self.features.nbytes > split.PART_BYTES // 2:
            # A part brings the features that it uses, and at worst each entry has its own.
            sizes += np.diff(offsets_of(self.features.sizes()[self.codes])[self.offsets])
        return sizes

    def _fill(self, message: items_pb2.Items, span: slice) -> None:
        sparse = message.sparse
        sparse.form = self.form
        if self.width is not None:
            sparse.width = self.width
        entries = write_offsets(sparse, self.offsets, span)
        if self.weights is not None:
            put_array(sparse, "weights", self.weights[entries])
        if self.codes is None:
            self.features.write(sparse.features, entries)
            return
        codes = self.codes[entries]
        used = np.zeros(len(self.features), np.bool_)
        used[codes] = True
        if used.all():
            self.features.write(sparse.features)
        else:
            self.features.take(np.flatnonzero(used)).write(sparse.features)
            codes = (np.cumsum(used, dtype=np.int32) - 1)[codes]
        put_array(sparse, "codes", codes)
