"""The `nearwise` command. Modules imported here leave heavy imports to the command that runs."""

from collections.abc import Callable

import typer

from nearwise_cli import analysis, backup, catalog, queries, routes
from nearwise_cli.demo import demo
from nearwise_cli.export import export
from nearwise_cli.failure import reporting_failures
from nearwise_cli.load import load
from nearwise_cli.serve import serve

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start": [demo, serve, load],
    "Ask": [queries.search, queries.join, queries.compare, routes.distance, routes.path],
    "Analyse": [analysis.cluster, analysis.evaluate],
    "Manage": [
        *(catalog.list_, catalog.info, catalog.measures, catalog.drop),
        *(export, backup.backup, backup.restore),
    ],
}

app = typer.Typer(
    help="Exact similarity and nearest-neighbour search.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"auto_envvar_prefix": "NEARWISE", "help_option_names": ["-h", "--help"]},
)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def main() -> None:
    with reporting_failures():
        app(prog_name="nearwise")
