"""Writes CSV in which no text can become a spreadsheet formula."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

import numpy as np
import polars as pl

# A spreadsheet that splits on semicolons or tabs starts a cell after each, whatever the quotes.
_FORMULA = r"(^|[;\t\r\n])([\s\x22]*[=+\-@＝＋－＠])"  # noqa: RUF001


def write_csv(parts: Iterable[Mapping[str, Any] | pl.DataFrame], file: IO[bytes]) -> None:
    """Writes parts that have the same columns. Lists are joined with `|`."""
    for position, part in enumerate(parts):
        frame = part if isinstance(part, pl.DataFrame) else _as_frame(part)
        if position == 0:
            names = _defused(pl.DataFrame([frame.columns], orient="row"))
            file.write(names.write_csv(include_header=False).encode())
        joined = frame.with_columns(pl.col(pl.List).cast(pl.List(pl.String)).list.join("|"))
        # Python does the writing, so that a closed pipe raises its usual error.
        file.write(_defused(joined).write_csv(include_header=False).encode())


def _as_frame(part: Mapping[str, Any]) -> pl.DataFrame:
    def column(values: Any) -> Any:
        if isinstance(values, np.ndarray):
            return values.tolist() if values.dtype == object else values
        return ["|".join(map(str, each)) if isinstance(each, list) else each for each in values]

    return pl.DataFrame({name: column(values) for name, values in part.items()}, strict=False)


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace_all(_FORMULA, "${1}'${2}"))
