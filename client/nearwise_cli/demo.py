"""`nearwise demo`: a short tour, in which every answer comes from a real server."""

import signal
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from typing import Annotated

import typer

import nearwise as nw
from nearwise._private_server import PrivateServer
from nearwise_cli.output import progress, show
from nearwise_cli.sample_data import load_samples

_BASKETS = {
    "ann": {"bread", "butter", "jam", "tea"},
    "bo": {"bread", "butter", "tea"},
    "cy": {"beer", "crisps", "bread"},
    "di": {"tea", "milk", "jam"},
    "ed": {"beer", "crisps"},
}
_TITLES = [
    "Fast search in sparse vectors",
    "Dense vectors for image search",
    "Shortest paths in road networks",
    "Sparse matrices in practice",
    "A history of road building",
]
_WEEKS = {
    "week 1": {"home": 510, "search": 290, "basket": 140, "help": 60},
    "week 2": {"home": 490, "search": 310, "basket": 150, "help": 50},
    "week 3": {"home": 480, "search": 150, "basket": 30, "help": 340},
}
_ROADS = [
    ("Harbour", "Market", 4),
    ("Market", "Station", 3),
    ("Harbour", "Castle", 9),
    ("Station", "Castle", 1),
    ("Castle", "Airport", 12),
    ("Market", "Airport", 20),
]


def demo(
    console: Annotated[
        bool, typer.Option("--console", help="Open the web console on sample data instead.")
    ] = False,
) -> None:
    """Try sets, text, distributions and a graph on a private server.

    Example: nearwise demo
    """
    typer.echo("Starting a private server. The first run also compiles its search code.")
    if console:
        _serve_console()
        return
    with nw.local() as client:
        for tour in _sets, _text, _distributions, _graph:
            tour(client)
    typer.echo(
        "\nFor your own data, run `nearwise serve`, then in another terminal:\n"
        "  nearwise load articles articles.csv --text body\n"
        '  nearwise search articles --text "what you are looking for"'
    )


def _serve_console() -> None:
    # Ending by an exception lets the server's temporary folder be removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with closing(PrivateServer(None, http=True)) as server:
        with nw.connect(server.address, server.api_key, None) as client, progress("Loading"):
            load_samples(client)
        # A browser sends no fragment to a server, and the console takes the key out of it.
        link = f"{server.url}/#/?key={server.api_key}"
        with suppress(KeyboardInterrupt):
            typer.echo(f"The console is at {link}\nPress Ctrl-C to stop it and discard its data.")
            webbrowser.open(link)
            threading.Event().wait()


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True, fg="cyan")


def _listed(members: set[str]) -> str:
    return ", ".join(sorted(members))


def _sets(client: nw.Client) -> None:
    _heading(f"Sets: whose basket is most like ann's ({_listed(_BASKETS['ann'])})?")
    with progress("Working"):
        baskets = client.create_collection("baskets", measure="jaccard")
        baskets.upsert(list(_BASKETS), list(_BASKETS.values()))
        hits = baskets.search(id="ann", k=3)
    contents = [_listed(_BASKETS[shopper]) for shopper in hits.ids]
    show([{"shopper": hits.ids, "jaccard": hits.scores, "basket": contents}], "table")


def _text(client: nw.Client) -> None:
    query = "sparse search"
    _heading(f"Text: which titles best match {query!r}, by TF-IDF?")
    with progress("Working"):
        titles = client.create_collection("titles", measure="cosine", weighting="tfidf")
        titles.upsert(_TITLES, _TITLES)
        hits = titles.search(query, k=3)
    show([{"title": hits.ids, "cosine": hits.scores}], "table")


def _distributions(client: nw.Client) -> None:
    _heading("Distributions: how far have page visits drifted from week 1, in bits?")
    first, weeks = _WEEKS["week 1"], list(_WEEKS.values())
    with progress("Working"):
        drift = {name: client.matrix(weeks, [first], name)[:, 0] for name in ("js", "kl")}
    show([{"week": list(_WEEKS), **drift, "visits": weeks}], "table")


def _graph(client: nw.Client) -> None:
    _heading("Graph: what is the shortest way from Harbour to Airport?")
    with progress("Working"):
        path = client.create_graph("roads", _ROADS).path("Harbour", "Airport")
    show([{"route": [" > ".join(path.nodes)], "km": [path.length]}], "table")
