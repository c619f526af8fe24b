"""What columns of text hold: integers that would be written back the same, gaps, or prose."""

import polars as pl

SAMPLE_ROWS = 1000
# What spreadsheets, R, SQL and data archives write where a number or a date is missing.
_MISSING_MARK = (
    r"(?i)^(na|#?n/a|<na>|nan|nat|null|none|\?|[-\u2013\u2014]|\\n|0000-00-00( 00:00:00)?"
    r"|#(div/0|value|ref|num|null)!|#name\?)$"
)
_PROSE_WORDS = 4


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


def without_point_zero(cells: pl.Series) -> pl.Series:
    """Undoes what pandas writes for integers in a column that has a gap: 2.0 for 2."""
    return cells.str.strip_suffix(".0")


def is_missing_mark(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_MISSING_MARK)


def look_alikes(names: pl.Series) -> list[str]:
    """Returns two names that a person would take for one, if there are any."""
    distinct = names.drop_nulls().unique()
    folded = distinct.str.normalize("NFKC").str.to_lowercase()
    if folded.n_unique() == len(folded):
        return []
    return sorted(distinct.filter(folded == folded.filter(folded.is_duplicated()).min()))[:2]


def is_prose(cells: pl.Series) -> bool:
    """Says whether a column holds free text, and not names of categories, going by a sample."""
    sample = cells.drop_nulls().head(SAMPLE_ROWS)
    words = sample.str.count_matches(r"\S*\p{L}\S*").sum()
    return words >= _PROSE_WORDS * len(sample) and sample.n_unique() > len(sample) / 2
