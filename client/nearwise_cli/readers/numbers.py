"""Reads numbers as people write them: with either decimal mark, grouped, or with a currency."""

import numpy as np
import polars as pl

from nearwise_cli.readers.cells import SAMPLE_ROWS, in_parallel, is_missing_mark

# 1,234 and 1.234 are each either about one or about a thousand.
_TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GROUPS = r"[1-9][0-9]{{0,2}}([{group}][0-9]{{2,3}})*[{group}][0-9]{{3}}"
_GROUPED = rf"^[+-]?{_GROUPS}([{{mark}}][0-9]*)?$"
_WITH_MARK = rf"^[+-]?([0-9]*|{_GROUPS})[{{mark}}][0-9]+([eE][+-]?[0-9]+)?$"
_SPACERS = "\u00a0\u202f '\u2019"
_DIGITS = f"[0-9.,{_SPACERS}]+"
# The typeset minus, and the full-width forms of East Asian text.
_PLAIN_CHARACTERS = {"\N{MINUS SIGN}": "-"} | {chr(ord(c) + 0xFEE0): c for c in "0123456789+-.,"}
_OTHER_MARK = {".": ",", ",": "."}
_LIKE_A_NUMBER = rf"^[+-]?[.,]?[0-9]([0-9.,]|[{_SPACERS}][0-9]{{3}})*([eE][+-]?[0-9]+)?$"
_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|Rs\.?"
)
_UNIT = rf"^[(+-]?({_CURRENCY})|({_CURRENCY}|%)\)?$"
_SIGNED_UNIT = rf"^([(+-]?)(?:{_CURRENCY})\s*|\s*(?:{_CURRENCY}|%)(\)?)$"


def as_plain_numbers(cells: pl.Series) -> pl.Series | None:
    """Returns the numbers if all are written as programs write them, and leave no doubt."""
    numbers = in_parallel(cells, pl.first().cast(pl.Float64, strict=False))
    if numbers.null_count() > cells.null_count():
        return None
    is_clear = decimal_marks(cells.head(SAMPLE_ROWS)) or not has_two_readings(cells).any()
    return numbers if is_clear else None


def units(cells: pl.Series) -> pl.Series:
    """Returns each cell's currency or percent sign, if it has one."""
    before, after = cells.str.extract_groups(_UNIT).struct.unnest()
    return before.fill_null(after)


def without_units(cells: pl.Series) -> pl.Series:
    """Leaves ASCII digits, marks and a leading sign. Accounts show a loss as (5) or 5-."""
    cell = pl.first().str.strip_chars().str.replace_many(_PLAIN_CHARACTERS)
    bare = cell.str.replace_all(_SIGNED_UNIT, "${1}${2}")
    return in_parallel(cells, bare.str.replace(rf"^\(({_DIGITS})\)$|^({_DIGITS})-$", "-${1}${2}"))


def as_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Returns the numbers written with a decimal mark, and null for the rest."""
    group = _OTHER_MARK[mark]
    cell = pl.lit(cells)
    plain = (
        pl.when(cell.str.contains(_GROUPED.format(group=group + _SPACERS, mark=mark)))
        .then(cell.str.replace_all(f"[{group}{_SPACERS}]", ""))
        .when(~cell.str.contains(group, literal=True))
        .then(cell)
    )
    numbers = plain.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    return pl.select(numbers).to_series()


def has_two_readings(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_TWO_READINGS)


def decimal_marks(cells: pl.Series) -> set[str]:
    """Returns the decimal marks that some cell uses beyond doubt."""
    clear = cells.filter(~has_two_readings(cells))
    return {
        mark
        for mark, group in _OTHER_MARK.items()
        if clear.str.contains(_WITH_MARK.format(group=group + _SPACERS, mark=mark)).any()
        # Only a mark of thousands comes twice.
        or clear.str.contains(rf"^[+-]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}}){{2,}}$").any()
    }


def is_code(cells: pl.Series) -> pl.Series:
    """Marks digits that a float would spoil: postcodes, telephone numbers and long serials."""
    return cells.str.contains(r"^(0[0-9]|\+[0-9 ]{7,}$|-?[0-9]{16,}$)")


def is_like_a_number(cells: pl.Series) -> pl.Series:
    bare = without_units(cells)
    # Dates, versions and network addresses have several points, and groups of any length.
    is_dotted = bare.str.contains(r"\.[0-9]{1,2}\.|\..*\.([0-9]{1,2}|[0-9]{4,})$|\..*\..*\.")
    return bare.str.contains(_LIKE_A_NUMBER) & ~is_code(bare) & ~is_dotted


def columns_of_numbers(texts: pl.DataFrame) -> set[str]:
    """Names the columns in which most values look like numbers, going by a sample of each."""
    if texts.is_empty():
        return set()
    samples = [each.drop_nulls().gather_every(each.count() // SAMPLE_ROWS + 1) for each in texts]
    # One long column takes one pass, however wide the table is.
    cells, names = pl.concat(samples), np.repeat(texts.columns, list(map(len, samples)))
    values = pl.DataFrame({"name": names, "is_number": is_like_a_number(cells)})
    shares = values.filter(~is_missing_mark(cells)).group_by("name").mean()
    return set(shares.filter(pl.col("is_number") > 0.5)["name"])
