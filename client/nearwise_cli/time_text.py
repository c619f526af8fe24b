"""Reads one date or timestamp as people write it, in a file or in a filter."""

import re
from datetime import UTC, date, datetime

ORDERS = "dmy", "mdy", "ymd"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_is_iso = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9:.+Z-]+)?").fullmatch
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"{_PART}([-/年 ]|\. ?){_PART}(?:[-/月 ]|[.,] ?){_PART}[日.]?"
    r"(?:(?:t|,? (?:at )?)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:[.,][0-9]+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?([+-][0-9]{2}(?::?[0-9]{2})?)?)?"
)
_YEAR_LAST = re.compile(r"([a-z ]+ [0-9]{1,2}) ([0-9]{2}:.*) ([0-9]{4})")
_UNSPACED = re.compile(r"([0-9]{2})([a-z]{3})([0-9]{4})")
_CENTURY_PIVOT = 69  # As in POSIX, 68 is 2068 and 69 is 1969.


def parse_time(text: str, order: str) -> date | None:
    """Returns a date or a timestamp. `order` matters only where the text leaves it open."""
    try:
        if _is_iso(text):
            moment = datetime.fromisoformat(text)
            return _in_utc(moment) if ":" in text else moment.date()
        if not (match := _WRITTEN.fullmatch(_rearranged(text))):
            return None
        first, mark, second, third, hour, minute, seconds, half, zone = match.groups()
        day = _day([first, second, third], mark, order)
        if day is None or hour is None:
            return day
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        clock = f"{hours:02}:{minute}:{seconds or '00'}{zone or ''}"
        return _in_utc(datetime.fromisoformat(f"{day}T{clock}"))
    except (ValueError, OverflowError):
        return None


def _rearranged(text: str) -> str:
    """Puts C's `Mar 14 09:30:00 2024` and SAS's `14MAR2024` in the usual form."""
    text = " ".join(text.lower().split())
    if match := _YEAR_LAST.fullmatch(text):
        return f"{match[1]} {match[3]} {match[2]}"
    return " ".join(match.groups()) if (match := _UNSPACED.fullmatch(text)) else text


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _day(parts: list[str], mark: str, order: str) -> date | None:
    named = [part in _MONTH_NUMBERS for part in parts]
    if parts[0].isdigit() and len(parts[0]) == 4:
        order = "ymd"
    elif any(named):
        order = "mdy" if named[0] else "dmy"
    written = dict(zip(order, parts, strict=True))
    year, month = written["y"], _MONTH_NUMBERS.get(written["m"]) or int(written["m"])
    # Three bare numbers, or 1.2.10, are more likely something else.
    is_short = len(year) == 2 and mark[0] == "." and len("".join(parts)) < 6
    if len(year) not in (2, 4) or (not any(named) and (mark == " " or is_short)):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900
    return date(century + int(year), month, int(written["d"]))


def likely_orders(text: str) -> tuple[str, ...]:
    """Returns the orders of day, month and year in which people write a date of this shape."""
    if re.search(r"[0-9]\. ?[0-9]+\.", text):
        return ("dmy",)
    return ORDERS if re.match(r"[0-9]{2}-[0-9]{2}-[0-9]{2}\b", text) else ORDERS[:2]
