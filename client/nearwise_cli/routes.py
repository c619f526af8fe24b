"""`nearwise distance`, `path` and `suggest`."""

from typing import Annotated

import typer

import nearwise as nw
from nearwise_cli.arguments import Hops, as_key
from nearwise_cli.connection import calls_server
from nearwise_cli.output import Format, show

_Graph = Annotated[str, typer.Argument(metavar="GRAPH", help="The graph.")]
_Source = Annotated[str, typer.Argument(metavar="SOURCE", help="The node to start from.")]


@calls_server
def distance(
    client: nw.Client,
    name: _Graph,
    source: _Source,
    targets: Annotated[list[str], typer.Argument(metavar="TARGET...", help="The nodes to reach.")],
    hops: Hops = False,
    format: Format = "table",
) -> None:
    """Give the length of the shortest path between nodes of a graph.

    Example: nearwise distance roads Leeds York Hull
    """
    graph = client.graph(name)
    node_type = graph.info().node_type
    start, *ends = (as_key(node, node_type) for node in (source, *targets))
    distances = graph.matrix([start], ends, hops=hops)[0]
    show([{"source": [start] * len(ends), "target": ends, "distance": distances}], format)


@calls_server
def path(
    client: nw.Client,
    name: _Graph,
    source: _Source,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The node to reach.")],
    hops: Hops = False,
    format: Format = "table",
) -> None:
    """List the nodes on a shortest path, each with its distance from the start.

    Example: nearwise path roads Leeds Hull
    """
    graph = client.graph(name)
    node_type = graph.info().node_type
    start, end = as_key(source, node_type), as_key(target, node_type)
    nodes = graph.path(start, end, hops=hops).nodes
    # Each step of a shortest path is itself one, and far cheaper to ask for than a whole prefix.
    steps = graph.distances(nodes[:1] + nodes[:-1], nodes, hops=hops).cumsum()
    show([{"node": nodes, "distance": steps}], format, "" if nodes else "There is no path.")


@calls_server
def suggest(
    client: nw.Client,
    name: _Graph,
    source: Annotated[str, typer.Argument(metavar="NODE", help="The node to suggest for.")],
    k: Annotated[int, typer.Option("-k", metavar="N", help="The most suggestions.")] = 10,
    exclude: Annotated[
        list[str] | None, typer.Option("--exclude", metavar="NODE", help="A node to leave out.")
    ] = None,
    format: Format = "table",
) -> None:
    """List the nodes that one node is most likely to get an edge to.

    Example: nearwise suggest friends ann -k 5
    """
    graph = client.graph(name)
    node_type = graph.info().node_type
    node, *excluded = (as_key(each, node_type) for each in (source, *(exclude or ())))
    hits = graph.suggest(node, k, excluded)
    show([{"id": hits.ids, "score": hits.scores}], format)
