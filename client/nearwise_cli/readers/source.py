"""A file's bytes, the errors that point into it, and the record of how it was read."""

import codecs
import gzip
import io
import reprlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

import nearwise as nw

_GZIP_MAGIC = b"\x1f\x8b"
_LONGEST_CAUSE = 200
_MOST_DECLARED = 50_000_000

_quoter = reprlib.Repr()
_quoter.maxstring = 60
quote = _quoter.repr


class FileError(nw.InvalidInput):
    """A file is malformed or ambiguous. The message names the file, the place and the cause."""


class Source:
    """One file, read whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.understood: dict[str, str] = {}
        self.notes: list[str] = []
        self.data = path.read_bytes()
        if self.data.startswith(_GZIP_MAGIC):
            with self.parsing("gzip", OSError, EOFError, zlib.error):
                self.data = gzip.decompress(self.data)
        self.data = self.data.removeprefix(codecs.BOM_UTF8)
        if not self.data or self.data.isspace():
            raise self.error("the file is empty")

    def error(self, cause: str, place: int | str | None = None) -> FileError:
        """Returns an error at a line, at a place described in words, or about the whole file."""
        place = f"line {place}" if isinstance(place, int) else place
        return FileError(f"{self.path}, {place}: {cause}" if place else f"{self.path}: {cause}")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_skipped(self, lines: int) -> None:
        if lines:
            self.note(
                f"skipped {'line 1' if lines == 1 else f'lines 1 to {lines}'}, above the data"
            )

    def require_text(self) -> None:
        try:
            if not self.data.isascii():
                self.data.decode()
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error("this is not UTF-8 text; save the file as UTF-8", line) from None

    def lines(self) -> Iterator[str]:
        """Yields the lines of a text file, with their ends."""
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")

    def with_plain_line_ends(self) -> bytes:
        return self.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def numbered_lines(self) -> pl.DataFrame:
        """Returns the `number` and stripped `text` of each line that is not blank."""
        # The first line end sets the numbering, and stops polars from looking for compression.
        data = b"\n" + self.with_plain_line_ends()
        lines = pl.read_lines(data, name="text", row_index_name="number")
        return lines.with_columns(pl.col("text").str.strip_chars()).filter(pl.col("text") != "")

    def refuse_lines(self, lines: pl.DataFrame, cause: str) -> None:
        """Refuses the first of some numbered lines, if there is one."""
        if len(lines):
            raise self.error(f"{cause}: {quote(lines['text'][0])}", lines["number"][0])

    def check_size(self, count: int, things: str) -> None:
        """A few bytes can declare any size, so it is checked before memory is taken."""
        if count > _MOST_DECLARED + len(self.data):
            raise self.error(f"it declares {count:,} {things}, far more than it holds")

    @contextmanager
    def parsing(self, form: str, *failures: type[BaseException]) -> Iterator[None]:
        """Reports the failures of a library's parser as faults of the file."""
        try:
            yield
        except FileError:
            raise
        except failures as error:
            cause = str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
            raise self.error(f"not valid {form}: {cause}") from error
