"""Reads users' files into items or graphs, for `nearwise load` and for Python."""

from nearwise_cli.readers.files import read, read_cells, read_frame
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph, FileItems
from nearwise_cli.readers.source import FileError

__all__ = ["FileError", "FileGraph", "FileItems", "Options", "read", "read_cells", "read_frame"]
