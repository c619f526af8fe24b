"""A file's bytes, the errors that point into it, and the record of how it was read."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

import polars as pl

import nearwise as nw
from nearwise_cli.readers.wording import quote

_LONGEST_CAUSE = 200
_MOST_DECLARED = 50_000_000


class FileError(nw.InvalidInput):
    """A file is malformed or ambiguous. The message names the file, the place and the cause."""


class Source:
    """One file, read whole and unpacked, or the files of a folder."""

    def __init__(self, path: Path, data: bytes = b"") -> None:
        self.path, self.data = path, data
        self.suffix = PurePath(path.name.lower()).suffix
        self.documents: dict[str, bytes] = {}  # By their paths within a folder or an archive.
        # Control characters that stand in `data` for what delimited text cannot hold.
        self.stand_ins: dict[str, str] = {}
        self.understood: dict[str, str] = {}
        self.notes: list[str] = []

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

    def decode(self, encoding: str | None) -> None:
        """Turns `data` into UTF-8 without a byte-order mark, or refuses it."""
        remedy = "name its encoding with --encoding, such as cp1252 or utf-16"
        try:
            if encoding or not self.data.isascii():
                self.data = self.data.decode(encoding or "utf-8").encode()
        except LookupError:
            raise self.error(f"--encoding {encoding} is no encoding of text") from None
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise self.error(f"this is not {encoding or 'UTF-8'} text; {remedy}", line) from None
        if 10 * (start := self.data[:1024]).count(0) > len(start):
            raise self.error(f"it is full of zero bytes, so is binary or else UTF-16; {remedy}")
        self.data = self.data.removeprefix(codecs.BOM_UTF8)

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
