"""The options that say how a file holds events, and the reading of it."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import nearwise as nw
from nearwise_cli.failure import CommandError
from nearwise_cli.file_options import in_panel, reads_files

if TYPE_CHECKING:
    import polars as pl

_Text = str | None
_events = in_panel("A file of events")

# What each part's column is commonly called, without case or punctuation.
_USUAL_NAMES = {
    "user": "(user|customer|visitor|member|reader|session|basket|order)(id)?|uid",
    "item": "(item|movie|film|product|artist|track|song|book|article|game)(id)?|sku|isbn|asin|iid",
    "time": "time|timestamp|date|datetime|ts|createdat",
    "rating": "rating|stars|score",
}


@dataclass(frozen=True)
class EventFiles:
    """Its fields but `reading` are options of the commands that `reads_events` wraps."""

    reading: dict[str, Any]
    user_column: Annotated[_Text, _events("--user-column COL", "Who acted.")] = None
    item_column: Annotated[_Text, _events("--item-column COL", "On what.")] = None
    time_column: Annotated[_Text, _events("--time-column COL", "When; or none.")] = None
    rating_column: Annotated[_Text, _events("--rating-column COL", "For --min-rating.")] = None
    min_rating: Annotated[
        float | None, _events("--min-rating N", "A lower rating is not a like.")
    ] = None
    metadata: Annotated[
        Path | None, _events("--metadata FILE", "A table of items, such as titles.")
    ] = None

    def create(
        self, client: nw.Client, name: str, path: Path, replace: bool = False
    ) -> tuple[nw.Recommender[Any], dict[str, Any]]:
        """Also returns which column played each part."""
        events, parts = self._read(path, self.min_rating is not None)
        options: dict[str, Any] = {
            "min_rating": self.min_rating,
            "metadata": self._items(parts["item"]),
        }
        return client.create_recommender(name, events, replace=replace, **parts, **options), parts

    def add_to(self, recommender: nw.Recommender[Any], path: Path) -> dict[str, Any]:
        if self.min_rating is not None or self.metadata:
            raise CommandError("--add takes only events, and no --min-rating or --metadata")
        info = recommender.info()
        events, parts = self._read(path, info.min_rating is not None)
        users, items, times, ratings = (name and events[name] for name in parts.values())
        # This file's ids may all look like integers, though the stored ones do not.
        users = users.cast(str) if info.user_type == "string" else users
        items = items.cast(str) if info.item_type == "string" else items
        recommender.add(users, items, times=times, ratings=ratings)
        return parts

    def _read(self, path: Path, needs_rating: bool) -> tuple["pl.DataFrame", dict[str, Any]]:
        frame = _frame(path, **self.reading)
        parts = {
            part: _column(frame, part, getattr(self, f"{part}_column")) for part in _USUAL_NAMES
        }
        parts["rating"] = parts["rating"] if needs_rating else None
        for part in "user", "item", *["rating"] * needs_rating:
            if not parts[part]:
                columns = ", ".join(frame.columns)
                raise CommandError(f"which column is the {part}? Pass --{part}-column: {columns}")
        if not all(frame[parts[part] or ""].dtype.is_integer() for part in ("user", "item")):
            # Ids that look like numbers or dates are read again, as they are written.
            frame = _frame(path, id=parts["user"], feature=parts["item"], **self.reading)
        return frame, parts

    def _items(self, item_column: str) -> "pl.DataFrame | None":
        if not self.metadata:
            return None
        frame = _frame(self.metadata, encoding=self.reading["encoding"])
        names = {_plain(name): name for name in frame.columns}
        key = names.get(_plain(item_column)) or names.get("id") or _column(frame, "item", None)
        if not key:
            raise CommandError(f"{self.metadata} needs a column named {item_column} or id")
        if not frame[key].dtype.is_integer():
            frame = _frame(self.metadata, id=key, encoding=self.reading["encoding"])
        return frame.rename({key: item_column})


def _frame(path: Path, **options: Any) -> "pl.DataFrame":
    """Columns are found by name here, so a first line that could be either is taken for names."""
    from nearwise_cli.readers import FileError, read_frame

    try:
        return read_frame(path, **options)
    except FileError as error:
        if "--no-header" not in str(error) or options.get("header") is not None:
            raise
    return read_frame(path, **options | {"header": True})


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _column(frame: "pl.DataFrame", part: str, given: str | None) -> str | None:
    if given == "none" and part == "time":
        return None
    pattern = re.escape(_plain(given)) if given else _USUAL_NAMES[part]
    found = [name for name in frame.columns if re.fullmatch(pattern, _plain(name))]
    if given in frame.columns:
        return given
    if len(found) > 1 or (given and not found):
        choices = ", ".join(found or frame.columns)
        raise CommandError(f"--{part}-column must name one of the columns {choices}")
    return found[0] if found else None


def reads_events(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, and those of a file's form, in place of its `files`."""
    shared = inspect.signature(EventFiles).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "files"]

    @wraps(command)
    def with_files(*leading: Any, **arguments: Any) -> None:
        files = EventFiles(**{name: arguments.pop(name) for name in shared})
        command(*leading, files=files, **arguments)

    # Typer reads a command's options from its signature.
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in shared.values()]
    vars(with_files)["__signature__"] = inspect.Signature([*own, *added])
    return reads_files(with_files)
