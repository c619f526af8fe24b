"""The `nearwise` command. Modules imported here leave heavy imports to the command that runs."""

import typer

from nearwise_cli.failure import reporting_failures

app = typer.Typer(
    help="Exact similarity and nearest-neighbour search.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"auto_envvar_prefix": "NEARWISE", "help_option_names": ["-h", "--help"]},
)


def main() -> None:
    with reporting_failures():
        app(prog_name="nearwise")
