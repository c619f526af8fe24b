"""Writes CSV in which no text can become a spreadsheet formula."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

import numpy as np
import polars as pl

# A spreadsheet that splits on semicolons or tabs starts a cell after each, whatever the quotes.
_CELL_START = r"(^|[;\t\r\n])"
# Apostrophes count as part of a formula, so that taking one off again restores any text.
_FORMULA = r"((?:[^\S\t\r\n]|[\x22'])*[=+\-@＝＋－＠])"  # noqa: RUF001


def write_csv(
    parts: Iterable[Mapping[str, Any] | pl.DataFrame], file: IO[bytes], joiner: str = "|"
) -> None:
    """Writes parts that have the same columns. `joiner` goes between the members of a list."""
    for position, part in enumerate(parts):
        frame = part if isinstance(part, pl.DataFrame) else _as_frame(part)
        if position == 0:
            names = _defused(pl.DataFrame([frame.columns], orient="row"))
            file.write(names.write_csv(include_header=False).encode())
        joined = frame.with_columns(pl.col(pl.List).cast(pl.List(pl.String)).list.join(joiner))
        # Python does the writing, so that a closed pipe raises its usual error.
        file.write(_defused(joined).write_csv(include_header=False).encode())


def _as_frame(part: Mapping[str, Any]) -> pl.DataFrame:
    def column(values: Any) -> Any:
        if isinstance(values, np.ndarray):
            return values.tolist() if values.dtype == object else values
        return ["|".join(map(str, each)) if isinstance(each, list) else each for each in values]

    return pl.DataFrame({name: column(values) for name, values in part.items()}, strict=False)


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        pl.col(pl.String).str.replace_all(_CELL_START + _FORMULA, "${1}'${2}")
    )


def unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    """Takes off the apostrophes that `write_csv` put before what could be formulas."""
    guard = f"{_CELL_START}'{_FORMULA}"
    return frame.with_columns(pl.col(pl.String).str.replace_all(guard, "${1}${2}"))


def unguarded_names(names: list[str]) -> list[str]:
    return unguarded(pl.DataFrame({"name": names}, {"name": pl.String}))["name"].to_list()


def is_guarded(data: bytes, frame: pl.DataFrame) -> bool:
    """Says whether some of a file's cells have such an apostrophe, and no text lacks one."""
    if b"'" not in data:
        return False
    cells = pl.concat(frame.get_columns())
    formulas = cells.filter(cells.str.contains(f"^{_FORMULA}"))
    texts = formulas.filter(formulas.cast(pl.Float64, strict=False).is_null())
    return len(texts) > 0 and texts.str.starts_with("'").all()
