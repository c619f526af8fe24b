"""Gives types to columns of text, where that changes nothing that was written."""

import numpy as np
import polars as pl

# What spreadsheets, R, SQL and data archives write for a missing number.
_MISSING_MARK = r"(?i)^(na|#?n/a|nan|null|none|\?|-|\\n)$"
# 1,234 and 1.234 are each either about one or about a thousand.
_TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GROUPED = r"^[+-]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+([{mark}][0-9]*)?$"
_WITH_MARK = (
    r"^[+-]?([0-9]*|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)[{mark}][0-9]+([eE][+-]?[0-9]+)?$"
)
_LIKE_A_NUMBER = r"^[+\u2212-]?[.,]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?$"
_SPACES = "\u00a0\u202f "
_SAMPLE_ROWS = 1000
_PROSE_WORDS = 4
_OTHER_MARK = {".": ",", ",": "."}


def in_parallel(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluates an expression of `pl.first()` on all cores, which a Series' methods do not."""
    return column.to_frame().lazy().select(expression).collect().to_series()


def flattened(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def as_integers(cells: pl.Series) -> pl.Series:
    """Returns the integers that would be written back the same, and null for the rest."""
    integers = in_parallel(cells, pl.first().cast(pl.Int64, strict=False))
    # Only cells that sort before "1" can have a sign or a leading zero.
    doubtful = cells < "1"
    if (integers.filter(doubtful).cast(pl.String) == cells.filter(doubtful)).all():
        return integers
    return integers.set(integers.cast(pl.String) != cells, None)


def as_keys(cells: pl.Series) -> pl.Series:
    """Returns integers if every cell is one, so that 007 or NA keeps a column as text."""
    integers = as_integers(cells)
    return integers if integers.null_count() == cells.null_count() else cells


def as_key_lists(lists: pl.Series) -> pl.Series:
    members = flattened(lists)
    return lists.cast(pl.List(as_keys(members).dtype)) if len(members) else lists


def as_plain_numbers(cells: pl.Series) -> pl.Series | None:
    """Returns the numbers if all are written as programs write them, and leave no doubt."""
    numbers = in_parallel(cells, pl.first().cast(pl.Float64, strict=False))
    if numbers.null_count() > cells.null_count():
        return None
    is_clear = decimal_marks(cells.head(_SAMPLE_ROWS)) or not has_two_readings(cells).any()
    return numbers if is_clear else None


def as_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Returns the numbers written with a decimal mark, and null for the rest."""
    group = _OTHER_MARK[mark]
    cell = pl.lit(cells)
    plain = (
        pl.when(cell.str.contains(_GROUPED.format(group=group + _SPACES, mark=mark)))
        .then(cell.str.replace_all(f"[{group}{_SPACES}]", ""))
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
        if clear.str.contains(_WITH_MARK.format(group=group + _SPACES, mark=mark)).any()
    }


def is_missing_mark(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_MISSING_MARK)


def is_code(cells: pl.Series) -> pl.Series:
    """Marks digits that a float would spoil: postcodes, telephone numbers and long serials."""
    return cells.str.contains(r"^(0[0-9]|\+[0-9]{7,}$|-?[0-9]{16,}$)")


def look_alikes(names: pl.Series) -> list[str]:
    """Returns two names that a person would take for one, if there are any."""
    distinct = names.drop_nulls().unique()
    folded = distinct.str.normalize("NFKC").str.to_lowercase()
    if folded.n_unique() == len(folded):
        return []
    return sorted(distinct.filter(folded == folded.filter(folded.is_duplicated()).min()))[:2]


def is_prose(cells: pl.Series) -> bool:
    """Says whether a column holds free text, and not names of categories, going by a sample."""
    sample = cells.drop_nulls().head(_SAMPLE_ROWS)
    words = sample.str.count_matches(r"\S*\p{L}\S*").sum()
    return words >= _PROSE_WORDS * len(sample) and sample.n_unique() > len(sample) / 2


def columns_of_numbers(texts: pl.DataFrame) -> set[str]:
    """Names the columns in which most values look like numbers, going by a sample of each."""
    if texts.is_empty():
        return set()
    samples = [each.drop_nulls().gather_every(each.count() // _SAMPLE_ROWS + 1) for each in texts]
    # One long column takes one pass, however wide the table is.
    cells, names = pl.concat(samples), np.repeat(texts.columns, list(map(len, samples)))
    is_number = cells.str.contains(_LIKE_A_NUMBER) & ~is_code(cells)
    values = pl.DataFrame({"name": names, "is_number": is_number}).filter(~is_missing_mark(cells))
    return set(values.group_by("name").mean().filter(pl.col("is_number") > 0.5)["name"])
