"""Reads the formats made for sparse data: baskets, fingerprints, svmlight and matrices."""

import io
import re
import zipfile
import zlib
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

import nearwise as nw
from nearwise_cli.readers.cells import as_key_lists
from nearwise_cli.readers.delimited import read_rows, separated_by, uses_quotes
from nearwise_cli.readers.layout import read_head
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph, FileItems, numbered_ids, sets, sparse_rows
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import Table

_BATCH_ROWS = 20_000
_FINGERPRINT = r"^(?<hex>(?:[0-9a-fA-F]{2})+)\t *(?<id>[^\t]*[^\t ]) *(?:\t(?<extra>.*))?$"
_MATRIX_BANNER = re.compile(r"%%?MatrixMarket\s+matrix\s+(\w+)\s+(\S+)\s+(\S+)$", re.IGNORECASE)
_MATRIX_POSITIONS = {"coordinate": (r"[0-9]+",) * 2, "array": ()}
_MATRIX_VALUES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("real", "double"), (r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD][+-]?[0-9]+)?",)),
    "integer": (r"[+-]?[0-9]+",),
    "unsigned-integer": (r"\+?[0-9]+",),
    "pattern": (),
}


def read_baskets(source: Source, options: Options) -> FileItems:
    head = read_head(source, options)
    source.understood["format"] = f"one basket a line, {separated_by(source, head.separator)}"
    skip = head.rows[0].last_line if options.header else head.rows[0].line - 1
    source.note_skipped(skip)
    rows = read_rows(
        source, head.separator, skip, uses_quotes(source, head.separator, skip, options)
    )
    baskets = pl.Series(dtype=pl.List(pl.String))
    while batch := [cells for _, cells in islice(rows, _BATCH_ROWS)]:
        # Grouping one flat column is several times quicker than converting each list.
        owners = np.repeat(np.arange(len(batch)), list(map(len, batch)))
        members = pl.DataFrame({"owner": owners, "member": list(chain.from_iterable(batch))})
        grouped = members.filter(pl.col("member") != "").group_by("owner", maintain_order=True)
        baskets.append(grouped.agg("member")["member"])
    return FileItems(numbered_ids(source, len(baskets)), sets(source, as_key_lists(baskets)))


def read_fingerprints(source: Source, options: Options) -> FileItems:
    source.understood["format"] = "chemfp fingerprints"
    lines = source.numbered_lines()
    lines = lines.filter(~pl.col("text").str.starts_with("#"))
    records = lines["text"].str.extract_groups(_FINGERPRINT).struct.unnest()
    source.refuse_lines(lines.filter(records["hex"].is_null()), "expected hex, a tab and an id")
    table = Table(source, options, records, lines["number"].item, records.columns)
    table.require_rows()
    digits = records["hex"].str.len_bytes()
    declared = re.search(rb"^#num_bits=(\d{1,9})\b", source.data, re.MULTILINE)
    bit_count = int(declared[1]) if declared else digits[0] * 4
    width = -(-bit_count // 8)
    source.refuse_lines(lines.filter(digits != 2 * width), f"expected {2 * width} hex digits")
    packed = np.frombuffer(bytes.fromhex(records["hex"].str.join().item()), np.uint8)
    used = np.flatnonzero(packed)
    byte, bit = np.nonzero(np.unpackbits(packed[used, None], axis=1, bitorder="little"))
    rows, bits = np.divmod(used[byte] * 8 + bit, width * 8)
    source.refuse_lines(lines[rows[bits >= bit_count]], f"a bit beyond the {bit_count} declared")
    items = sparse_rows(np.bincount(rows, minlength=len(lines)), pl.Series(bits))
    extra = records.select("extra") if records["extra"].count() else None
    return FileItems(table.unique_ids("id"), items, extra, settings={"measure": "tanimoto"})


def read_svmlight(source: Source, options: Options) -> FileItems:
    source.understood["format"] = "svmlight, with features numbered as written"
    text = pl.col("text")
    lines = source.numbered_lines().with_columns(text.str.replace("#.*", "")).filter(text != "")
    multilabel = lines["text"].str.contains(r"^[^\s:]*[,:]").any()
    matrix, labels, queries = _parse_svmlight(source, lines, multilabel)
    source.refuse_lines(lines[_rows_not_finite(matrix)], "values must be finite")
    label = pl.Series("label", labels, pl.List(pl.Float64) if multilabel else pl.Float64)
    numbers = label.explode().drop_nulls()
    if ((numbers.round() == numbers) & (numbers.abs() < 2**53)).all():
        label = label.cast(pl.List(pl.Int64) if multilabel else pl.Int64)
    metadata = label.to_frame()
    if len(queries):
        source.refuse_lines(lines.filter(~text.str.contains("qid")), "this line alone has no qid")
        metadata = metadata.with_columns(qid=queries)
    return FileItems(numbered_ids(source, len(lines)), _sparse_rows(matrix), metadata)


def _parse_svmlight(source: Source, lines: pl.DataFrame, multilabel: bool) -> Any:
    from sklearn.datasets import load_svmlight_file

    data = io.BytesIO(lines["text"].str.join("\n").item().encode())
    try:
        return load_svmlight_file(data, zero_based=True, multilabel=multilabel, query_id=True)
    except (ValueError, OverflowError) as error:
        # scikit-learn names no line, so halve the file until one is left.
        half = len(lines) // 2
        if half:
            _parse_svmlight(source, lines.head(half), multilabel)
            _parse_svmlight(source, lines.slice(half), multilabel)
        source.refuse_lines(lines, "expected `LABEL INDEX:VALUE ...` with rising indices")
        raise source.error(str(error)) from None


def read_matrix_market(source: Source, options: Options) -> FileItems | FileGraph:
    from scipy.io import mmread

    source.understood["format"] = "Matrix Market"
    lines = source.numbered_lines()
    banner = _MATRIX_BANNER.match(lines["text"][0]) if len(lines) else None
    form, field, symmetry = map(str.lower, banner.groups()) if banner else ("", "", "")
    if form not in _MATRIX_POSITIONS or field not in _MATRIX_VALUES:
        raise source.error(
            "expected `%%MatrixMarket matrix` with real, integer or pattern values", 1
        )
    body = lines.filter(~pl.col("text").str.starts_with("%"))
    # SciPy stops at the first odd character of a number, and would read 1,5 as 1.
    entry = r"[ \t]+".join(_MATRIX_POSITIONS[form] + _MATRIX_VALUES[field])
    odd = body.slice(1).filter(~pl.col("text").str.contains(f"^{entry}$"))
    source.refuse_lines(odd, f"not an entry of a {form} {field} matrix")
    _check_matrix_size(source, body, form, symmetry)
    # SciPy reads neither a plus sign nor Fortran's exponents, and not every type of integer.
    values = "pattern" if field == "pattern" else "real"
    rest = source.with_plain_line_ends().lstrip().partition(b"\n")[2]
    text = f"%%MatrixMarket matrix {form} {values} {symmetry}\n".encode()
    text += rest.translate(bytes.maketrans(b"dD", b"ee"), delete=b"+") + b"\n"
    with source.parsing("Matrix Market", ValueError, OverflowError):
        matrix = mmread(io.BytesIO(text), spmatrix=False)
    return _of_matrix(source, options, matrix, says_directed=symmetry != "symmetric")


def _check_matrix_size(source: Source, body: pl.DataFrame, form: str, symmetry: str) -> None:
    """SciPy pads a symmetric array that is cut short with zeros."""
    size = r"[ \t]+".join(["[0-9]{1,30}"] * (2 if form == "array" else 3))
    if body.is_empty() or not re.fullmatch(size, body["text"][0]):
        source.refuse_lines(body, "expected the size of the matrix")
        raise source.error("the size of the matrix is missing")
    rows, width, *entries = map(int, body["text"][0].split())
    source.check_size(rows, "rows")
    if symmetry != "general" and rows != width:
        source.refuse_lines(body, f"a {symmetry} matrix must be square")
    triangle = rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    declared = entries[0] if entries else rows * width if symmetry == "general" else triangle
    if declared != len(body) - 1:
        raise source.error(f"it declares {declared:,} entries but has {len(body) - 1:,}")


def read_npz(source: Source, options: Options) -> FileItems | FileGraph:
    from scipy.sparse import load_npz

    source.understood["format"] = "SciPy sparse matrix"
    if not zipfile.is_zipfile(io.BytesIO(source.data)):
        raise source.error("this is not a file from scipy.sparse.save_npz")
    damage = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError
    with source.parsing("SciPy .npz", ValueError, KeyError, TypeError, *damage):
        matrix = load_npz(io.BytesIO(source.data))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise source.error("expected a matrix of real numbers")
    source.check_size(matrix.shape[0], "rows")
    return _of_matrix(source, options, matrix)


def _of_matrix(
    source: Source, options: Options, matrix: Any, says_directed: bool | None = None
) -> FileItems | FileGraph:
    from scipy.sparse import csr_array

    source.understood["numbering"] = "rows and columns from 0, as in SciPy"
    rows = csr_array(matrix, dtype=np.float64)
    rows.sum_duplicates()
    if len(faulty := _rows_not_finite(rows)):
        raise source.error("values must be finite", f"row {faulty[0]}")
    ids = pl.int_range(rows.shape[0], eager=True)
    if options.graph:
        return _graph_of_matrix(source, options, rows, ids, says_directed)
    return FileItems(ids, rows.toarray() if isinstance(matrix, np.ndarray) else _sparse_rows(rows))


def _graph_of_matrix(
    source: Source, options: Options, matrix: Any, nodes: pl.Series, says_directed: bool | None
) -> FileGraph:
    if matrix.shape[0] != matrix.shape[1]:
        raise source.error("a graph needs a square matrix, not {} by {}".format(*matrix.shape))
    entries = matrix.tocoo()
    edges = pl.DataFrame({"source": entries.row, "target": entries.col, "weight": entries.data})
    edges = edges.cast({"source": pl.Int64, "target": pl.Int64})
    if len(negative := edges.filter(pl.col("weight") < 0)):
        raise source.error(
            "a weight cannot be negative", "row {}, column {}".format(*negative.row(0))
        )
    mirrored = edges.select(source="target", target="source", weight="weight")
    symmetric = edges.equals(mirrored.sort("source", "target"))
    directed = says_directed or not symmetric if options.directed is None else options.directed
    if symmetric and not directed:
        edges = edges.filter(pl.col("source") <= pl.col("target"))
    return FileGraph(edges, directed, nodes, directed)


def _rows_not_finite(matrix: Any) -> Any:
    return np.searchsorted(matrix.indptr, np.flatnonzero(~np.isfinite(matrix.data)), "right") - 1


def _sparse_rows(matrix: Any) -> nw.SparseRows:
    return nw.SparseRows(matrix.indptr, pl.Series(matrix.indices), matrix.data)
