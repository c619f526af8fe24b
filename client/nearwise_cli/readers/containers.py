"""Opens what holds the data: a file, a compressed file, a zip archive or a folder."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Container
from pathlib import Path, PurePath

from nearwise_cli.readers.source import Source
from nearwise_cli.readers.wording import counted, listed, quote

_COMPRESSIONS: dict[bytes, tuple[str, Callable[[bytes], bytes]]] = {
    rb"\x1f\x8b": ("gzip", gzip.decompress),
    rb"BZh[1-9]1AY&SY": ("bzip2", bz2.decompress),
    rb"\xfd7zXZ\0": ("xz", lzma.decompress),
}
_DAMAGE = OSError, EOFError, ValueError, zlib.error, lzma.LZMAError
_ZIP_DAMAGE = zipfile.BadZipFile, RuntimeError, *_DAMAGE
# Members that show a zip archive to be a format of its own.
_ZIPPED_FORMATS = {"xl/workbook.xml": ".xlsx", "content.xml": ".ods", "format.npy": ".npz"}
_NOT_READ = {
    rb"%PDF-": "a PDF document",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[ \0]": "an archive, but not a zip",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
}


def open_source(path: Path, part: str | None, data_suffixes: Container[str]) -> Source:
    """`part` chooses among the files of an archive, in which `data_suffixes` mark data."""
    source = Source(path)
    if path.is_dir():
        files = {
            each.relative_to(path).as_posix(): each for each in path.rglob("*") if each.is_file()
        }
        _keep_documents(
            source, _visible(list(files)), lambda n: files[n].read_bytes(), data_suffixes
        )
        return source
    _decompress(source, path.name, path.read_bytes())
    if source.data.startswith((b"PK\3\4", b"PK\5\6")):
        with (
            source.parsing("zip", *_ZIP_DAMAGE),
            zipfile.ZipFile(io.BytesIO(source.data)) as archive,
        ):
            _unzip(source, archive, part, data_suffixes)
    for start, what in _NOT_READ.items():
        if re.match(start, source.data):
            raise source.error(f"this is {what}, which is not read; see `nearwise load --help`")
    return source


def _decompress(source: Source, name: str, data: bytes) -> None:
    source.suffix = PurePath(re.sub(r"\.(gz|bz2|xz)$", "", name.lower())).suffix
    source.data = data
    for start, (form, decompress) in _COMPRESSIONS.items():
        if re.match(start, data):
            with source.parsing(form, *_DAMAGE):
                source.data = decompress(data)


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not re.search(r"(^|/)(\.[^/]|__MACOSX/)|/$", name))


def _unzip(
    source: Source, archive: zipfile.ZipFile, part: str | None, data_suffixes: Container[str]
) -> None:
    names = _visible(archive.namelist())
    for member, suffix in _ZIPPED_FORMATS.items():
        if member in names or source.suffix in (suffix, ".xlsb"):
            source.suffix = suffix
            return
    if "word/document.xml" in names:
        raise source.error("this is a Word document, which is not read; save it as plain text")
    chosen = [name for name in names if part in (name, PurePath(name).name)]
    if chosen:
        source.understood["part"] = chosen[0]
    elif len(names) > 1:
        chosen = [name for name in names if PurePath(name.lower()).suffix in data_suffixes]
    else:
        chosen = names
    if len(chosen) > 1:
        raise source.error(f"it holds several files; pass --part with one of: {listed(chosen)}")
    if not chosen:
        source.data = b""
        _keep_documents(source, names, archive.read, data_suffixes)
        return
    source.note(f"read {quote(chosen[0])}, of {counted(len(names), 'file')} in the archive")
    _decompress(source, chosen[0], archive.read(chosen[0]))


def _keep_documents(
    source: Source, names: list[str], read: Callable[[str], bytes], data_suffixes: Container[str]
) -> None:
    for name in names:
        suffix = PurePath(name.lower()).suffix
        if suffix not in data_suffixes and (b"\0" not in (data := read(name)) or suffix == ".txt"):
            source.documents[name] = data
    others = [name for name in names if name not in source.documents]
    if not source.documents:
        found = f"only {listed(others)}; load a table by its own name" if others else "no files"
        raise source.error(f"expected files of text, but it holds {found}")
    if others:
        source.note(f"these are not plain text, so are left out: {listed(others)}")
