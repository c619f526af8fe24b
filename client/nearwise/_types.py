"""Names for the types that cross the public surface."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
# Integer keys as int64, or string keys as objects.
KeyArray: TypeAlias = NDArray[Any]

Key: TypeAlias = str | int | np.integer[Any]
KeysLike: TypeAlias = Iterable[Key] | Key
Where: TypeAlias = Mapping[str, Any]

# These admit classes of scipy, polars, pandas and networkx, none of which need be installed.
ItemLike: TypeAlias = Any
ItemsLike: TypeAlias = Any
TableLike: TypeAlias = Any
EdgesLike: TypeAlias = Any
