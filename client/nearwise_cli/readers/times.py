"""Reads columns of dates and timestamps."""

from datetime import UTC, date, datetime

import polars as pl

from nearwise_cli.readers.cells import SAMPLE_ROWS
from nearwise_cli.time_text import ORDERS, likely_orders, parse_time

# Times that may not be readable, for a month's name in another language or an unknown zone.
_SURELY_A_TIME = (
    r"^[0-9]{1,2}\.? (de )?\p{L}{3,10}\.? (de )?(19|20)[0-9]{2}$"
    r"|^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4},?[ T][0-9]{1,2}:[0-9]{2}\S* ?(\p{L}+ ?){0,2}$"
)
_ISO_DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"


def looks_like_times(cells: pl.Series) -> bool:
    """Says whether half the cells or more are times, going by a sample."""
    sample = cells.drop_nulls().gather_every(cells.count() // SAMPLE_ROWS + 1)
    shaped = sample.filter(sample.str.contains(r"^.{0,24}[0-9][^0-9].{0,11}[0-9]{2}.{0,32}$"))
    if not len(sample) or 2 * len(shaped) < len(sample):
        return False
    others = shaped.filter(~shaped.str.contains(_SURELY_A_TIME))
    unread = sum(not any(parse_time(cell, order) for order in ORDERS) for cell in others)
    return 2 * (len(shaped) - unread) >= len(sample)


def readings(cells: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """Returns the column as times under each order that it may be in, with null for the rest."""
    if cells.str.contains(_ISO_DAY).all():
        return {"ymd": cells.str.to_date("%Y-%m-%d", strict=False)}
    distinct = cells.drop_nulls().unique(maintain_order=True)
    open_ones = distinct.filter(distinct.str.contains(r"^\D*[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]"))
    orders = (order,) if order else likely_orders(open_ones[0]) if len(open_ones) else ORDERS[:1]
    return {each: _times(cells, distinct, each) for each in orders}


def _times(cells: pl.Series, distinct: pl.Series, order: str) -> pl.Series:
    times = [parse_time(cell, order) for cell in distinct]
    dtype: pl.DataType = pl.Date()
    if any(isinstance(each, datetime) for each in times):
        dtype = pl.Datetime("us", "UTC")
        times = [
            datetime(t.year, t.month, t.day, tzinfo=UTC) if type(t) is date else t for t in times
        ]
    return cells.replace_strict(distinct, pl.Series(times, dtype=dtype), return_dtype=dtype)
