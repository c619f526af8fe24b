"""`nearwise events`, `recommend`, `assess`, `history` and `forget`."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import nearwise as nw
from nearwise_cli import arguments
from nearwise_cli.analysis import draw
from nearwise_cli.arguments import as_filter, as_key
from nearwise_cli.connection import calls_server
from nearwise_cli.event_files import EventFiles, reads_events
from nearwise_cli.failure import CommandError
from nearwise_cli.output import Format, progress, show, show_fields, with_metadata

_Name = Annotated[str, typer.Argument(metavar="NAME", help="The recommender.")]
_Source = Annotated[
    str, typer.Argument(metavar="NAME|FILE", help="A recommender, or a file of events to try.")
]
_K = Annotated[int, typer.Option("-k", metavar="N", help="The number of recommendations.")]
_Seed = Annotated[int, typer.Option(metavar="N", help="For the random choices.")]


def _ids(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="ID", help=help)


@contextmanager
def _opened(client: nw.Client, source: str, files: EventFiles) -> Iterator[nw.Recommender[Any]]:
    """A file is stored only for the length of the command."""
    if source in client.recommenders():
        if files != EventFiles(files.reading):
            raise CommandError(f"{source!r} is stored, so the options for a file do not apply")
        yield client.recommender(source)
        return
    if not Path(source).exists():
        raise CommandError(f"no recommender or file is named {source!r}; see `nearwise list`")
    name = f"temporary-{uuid.uuid4().hex}"
    with progress(f"Reading {source}"):
        recommender, _ = files.create(client, name, Path(source))
    try:
        yield recommender
    finally:
        client.drop_recommender(name)


@calls_server
@reads_events
def events(
    client: nw.Client,
    name: _Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A row for each event.")],
    files: EventFiles,
    replace: Annotated[bool, typer.Option("--replace", help="Replace what has the name.")] = False,
    add: Annotated[bool, typer.Option("--add", help="Add to what has the name.")] = False,
    format: Format = "table",
) -> None:
    """Make a recommender from a file of views, purchases, plays or ratings.

    Example: nearwise events films ratings.csv --metadata movies.csv --min-rating 3.5
    """
    if add and replace:
        raise CommandError("pass only one of --add and --replace")
    with progress(f"Storing {name}"):
        try:
            if add:
                parts = files.add_to(recommender := client.recommender(name), file)
            else:
                recommender, parts = files.create(client, name, file, replace)
        except nw.AlreadyExists:
            raise CommandError(f"{name!r} exists already; pass --replace or --add") from None
    info = recommender.info()
    counts = {"users": info.user_count, "items": info.item_count, "events": info.event_count}
    columns = {f"{part}_column": column for part, column in parts.items()}
    show_fields({**columns, **counts, "likes": info.like_count, "stored_as": name}, format)


@calls_server
@reads_events
def recommend(
    client: nw.Client,
    source: _Source,
    files: EventFiles,
    user: Annotated[str | None, _ids("--user", "Whom to recommend for.")] = None,
    item: Annotated[list[str] | None, _ids("--item", "An item of a visitor's session.")] = None,
    similar: Annotated[str | None, _ids("--similar", "Find the items like this one.")] = None,
    k: _K = 10,
    where: arguments.Where = None,
    exclude: Annotated[list[str] | None, _ids("--exclude", "An item to leave out.")] = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="One hit for each value of this field.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the visitor's items behind each hit.")
    ] = False,
    format: Format = "table",
) -> None:
    """Recommend items for a user, for a session, or for someone new.

    Example: nearwise recommend ratings.csv --metadata movies.csv --user 1 --explain
    """
    if similar is not None and (user is not None or item or explain):
        raise CommandError("--similar takes no --user, --item or --explain")
    with _opened(client, source, files) as recommender:
        info = recommender.info()
        items, excluded = (
            [as_key(id, info.item_type) for id in ids or ()] for ids in (item, exclude)
        )
        options: dict[str, Any] = {"where": as_filter(where, info.metadata_fields)}
        options |= {"exclude": excluded, "group_by": group_by, "with_metadata": True}
        if similar is not None:
            hits = recommender.similar(as_key(similar, info.item_type), k, **options)
        else:
            who = None if user is None else as_key(user, info.user_type)
            hits = recommender.recommend(who, k, items=items, explain=explain, **options)
    columns = {"id": hits.ids, "score": hits.scores, "popular": hits.popular}
    columns |= {"because": hits.because} if explain else {}
    absent = "".join(f"No item has the field {field!r}. " for field in hits.details.absent_fields)
    caption = "Popular items fill the places that nothing else earns." * any(hits.popular)
    show([with_metadata(columns, hits.metadata or [])], format, absent + caption)


@calls_server
@reads_events
def assess(
    client: nw.Client,
    source: _Source,
    files: EventFiles,
    k: _K = 10,
    holdout: Annotated[
        float, typer.Option(metavar="SHARE", help="How much of each user's likes to hide.")
    ] = 0.2,
    tune: Annotated[
        bool, typer.Option("--tune", help="First choose parameters, and store them.")
    ] = False,
    seed: _Seed = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a picture.")] = None,
    format: Format = "table",
) -> None:
    """Evaluate a recommender on each user's latest likes, beside popularity.

    Example: nearwise assess ratings.csv --tune --plot quality.png
    """
    with _opened(client, source, files) as recommender:
        chosen = recommender.tune(k, holdout=holdout, seed=seed).parameters if tune else {}
        with progress("Evaluating"):
            report = recommender.evaluate(k, holdout=holdout, seed=seed)
    draw(report, plot)
    if format != "table":
        show([report.to_polars().to_dict(as_series=False)], format)
        return
    print(report)
    if tune:
        print("Tuned:", ", ".join(f"{name}={value:g}" for name, value in chosen.items()))


@calls_server
def history(
    client: nw.Client,
    name: _Name,
    user: Annotated[str, typer.Argument(metavar="USER")],
    format: Format = "table",
) -> None:
    """Show a user's events, latest first.

    Example: nearwise history films 1
    """
    recommender = client.recommender(name)
    found = recommender.history(as_key(user, recommender.info().user_type), with_metadata=True)
    columns = {"item": found.items, "time": found.times, "liked": found.liked}
    show([with_metadata(columns, found.metadata or [])], format)


@calls_server
def forget(
    client: nw.Client,
    name: _Name,
    users: Annotated[list[str], typer.Argument(metavar="USER...")],
    format: Format = "table",
) -> None:
    """Remove every event of some users.

    Example: nearwise forget films 1 2
    """
    recommender = client.recommender(name)
    user_type = recommender.info().user_type
    show_fields({"removed": recommender.remove([as_key(id, user_type) for id in users])}, format)
