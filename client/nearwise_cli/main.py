"""The `nearwise` command. Modules imported here leave heavy imports to the command that runs."""

import io
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand

from nearwise_cli import analysis, backup, catalog, documents, queries, recommender, routes
from nearwise_cli.dedupe import dedupe
from nearwise_cli.demo import demo
from nearwise_cli.drift import baseline, drift
from nearwise_cli.export import export
from nearwise_cli.failure import reporting_failures
from nearwise_cli.load import load
from nearwise_cli.serve import serve

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start": [demo, serve, load],
    "Ask": [
        *(queries.search, documents.count, queries.join, queries.compare),
        *(routes.distance, routes.path, routes.suggest),
    ],
    "Recommend": [
        *(recommender.events, recommender.recommend, recommender.assess),
        *(recommender.history, recommender.forget),
    ],
    "Analyse": [analysis.cluster, analysis.evaluate, dedupe, drift, baseline],
    "Change": [documents.patch, documents.delete, documents.reindex],
    "Manage": [
        *(catalog.list_, catalog.info, catalog.measures, catalog.drop),
        *(export, backup.backup, backup.restore),
    ],
}


class _Command(TyperCommand):
    """Refuses an option that is given twice and takes one value. Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} is given {times} times, but takes one value")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Exact similarity and nearest-neighbour search.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"auto_envvar_prefix": "NEARWISE", "help_option_names": ["-h", "--help"]},
)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), cls=_Command, rich_help_panel=panel)(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack some characters.
    with reporting_failures():
        app(prog_name="nearwise")
