"""The polars type of each type of metadata, by the name that a collection's `info` gives it."""

from typing import Any

import polars as pl

FIELD_TYPES: dict[str, Any] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "flag": pl.Boolean(),
    "text_list": pl.List(pl.String),
    "integer_list": pl.List(pl.Int64),
    "timestamp": pl.Datetime("us", "UTC"),
    "date": pl.Date(),
}
