"""The times and numbers that strings spell, so that filters compare them by what they mean."""

import math
import re
from datetime import UTC, datetime, timedelta

import polars as pl

from nearwise_server.items.columns import DATE, MICROSECONDS_A_DAY, TEXT, TIMESTAMP

_ISO_TIME = (
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"(?:[T ]([0-9]{2}:[0-9]{2})(:[0-9]{2}(?:\.[0-9]+)?)? ?(Z|[+-][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
_is_iso_time = re.compile(_ISO_TIME).fullmatch
_is_number = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?").fullmatch
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DATE_LENGTH, _LONGEST_INTEGER = 10, 20

# The microseconds from a start up to, but not including, a stop.
Period = tuple[int, int]


def period_of(value: str | int, dtype: pl.DataType) -> Period | None:
    """Returns the time that a value covers: a whole day for a date, and else one instant."""
    if isinstance(value, str):
        return _spelt_period(value)
    length = MICROSECONDS_A_DAY if dtype == DATE else 1
    return value * length, (value + 1) * length


def times_among(texts: pl.Series) -> pl.Series:
    """Returns the only strings for which `period_of` may find a period."""
    return texts.filter(texts.str.contains(_ISO_TIME))


def _spelt_period(text: str) -> Period | None:
    if not _is_iso_time(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    start = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    return start, start + (MICROSECONDS_A_DAY if len(text) == _DATE_LENGTH else 1)


def number_of(text: str) -> float | None:
    if not _is_number(text):
        return None
    is_integer = text.lstrip("+-").isdigit() and len(text) <= _LONGEST_INTEGER
    number = int(text) if is_integer else float(text)
    return number if math.isfinite(number) else None


def instants(column: pl.Series) -> pl.Series:
    """Returns dates, timestamps or ISO strings as timestamps, and null for any other string."""
    if column.dtype != TEXT:
        return column.cast(TIMESTAMP)
    if (column.str.len_bytes() == _DATE_LENGTH).all():
        return column.str.to_date("%Y-%m-%d", strict=False).cast(TIMESTAMP)
    day, clock, seconds, zone = column.str.extract_groups(_ISO_TIME).struct.unnest()
    whole = day + "T" + clock.fill_null("00:00") + seconds.fill_null(":00") + zone.fill_null("Z")
    return whole.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False)
