"""Names for the types that cross the public surface."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
# Integer keys as int64, or string keys as objects.
KeyArray: TypeAlias = NDArray[Any]

Key: TypeAlias = str | int | np.integer[Any]
KeysLike: TypeAlias = Iterable[Key] | Key
Where: TypeAlias = Mapping[str, Any]

# These admit classes of scipy, polars, pandas and networkx, none of which need be installed. The
# marks tell the server how JSON writes each.
ItemLike: TypeAlias = Annotated[Any, "item"]
ItemsLike: TypeAlias = Annotated[Any, "items"]
TableLike: TypeAlias = Annotated[Any, "table"]
EdgesLike: TypeAlias = Annotated[Any, "edges"]
