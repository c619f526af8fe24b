"""Turns what can go wrong into one line on standard error and an exit code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import nearwise as nw


class CommandError(Exception):
    """A command cannot go on. The message gives the cause and, where there is one, the remedy."""


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Exits with code 1 on a failure that the user can mend. A bug keeps its traceback."""
    try:
        yield
    except (CommandError, nw.Error, OSError) as error:
        print(f"error: {_cause(error)}", file=sys.stderr)
        sys.exit(1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())
