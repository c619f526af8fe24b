"""The options of every command that reads a table from a file."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from nearwise_cli.arguments import as_pairs

_Text = str | None
_Texts = list[str] | None
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def in_panel(panel: str) -> Any:
    """Makes options for one panel of the help, each declared as "--flag METAVAR"."""

    def option(flags: str, help: str) -> Any:
        names, _, metavar = flags.partition(" ")
        return typer.Option(
            *names.split("|"), metavar=metavar or None, help=help, rich_help_panel=panel
        )

    return option


_form = in_panel("The file's form")


def _reading(
    file_type: Annotated[
        _Text,
        _form(
            "--file-type TYPE",
            "csv, excel, parquet, arrow, jsonl, lines, texts, baskets, svmlight, mtx, npz, fps, "
            "dimacs, edgelist, adjlist, pajek, graphml, gexf or gml.",
        ),
    ] = None,
    encoding: Annotated[_Text, _form("--encoding NAME", "If not UTF-8: cp1252, utf-16.")] = None,
    part: Annotated[
        _Text, _form("--part|--sheet NAME", "A sheet, a file in a zip, or a list in JSON.")
    ] = None,
    separator: Annotated[_Text, _form("--separator TEXT", "Any text, tab or space.")] = None,
    decimal: Annotated[_Text, _form("--decimal MARK", "A point or a comma.")] = None,
    dates: Annotated[_Text, _form("--dates ORDER", "dmy, mdy or ymd.")] = None,
    missing: Annotated[_Texts, _form("--missing TEXT", "What stands for no value.")] = None,
    type: Annotated[
        _Texts,
        _form("--type COL=TYPE", "text, numeric, binary, asymmetric or ordinal:LOW,...,HIGH."),
    ] = None,
    skip: Annotated[int | None, _form("--skip N", "The lines above the table.")] = None,
    header: Annotated[bool | None, _form("--header/--no-header", "Has column names.")] = None,
    columns: Annotated[_Text, _form("--columns A,B,C", "Names for a file without them.")] = None,
    quotes: Annotated[bool | None, _form("--quotes/--no-quotes", "Quotes enclose cells.")] = None,
) -> dict[str, Any]:
    return {
        "file_type": file_type,
        "encoding": encoding,
        "part": part,
        "separator": _SEPARATOR_NAMES.get(separator or "", separator),
        "decimal": decimal,
        "dates": dates,
        "missing": missing or [],
        "type": as_pairs("--type", type),
        "skip": skip,
        "header": header,
        "columns": [each.strip() for each in columns.split(",")] if columns else [],
        "quotes": quotes,
    }


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options in place of its `reading`, which gets them as keywords."""
    shared = inspect.signature(_reading).parameters
    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "reading"
    ]

    @wraps(command)
    def with_reading(*leading: Any, **arguments: Any) -> None:
        reading = _reading(**{name: arguments.pop(name) for name in shared})
        command(*leading, reading=reading, **arguments)

    # Typer reads a command's options from its signature.
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in shared.values()]
    vars(with_reading)["__signature__"] = inspect.Signature([*own, *added])
    return with_reading
