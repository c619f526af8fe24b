"""`nearwise cluster` and `evaluate`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import nearwise as nw
from nearwise_cli import arguments
from nearwise_cli.arguments import as_filter, as_parameters, find
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.output import Format, progress, show, warn_of_fields

_Seed = Annotated[int, typer.Option(metavar="N", help="Fixes the random choices.")]
Plot = Annotated[
    Path | None,
    typer.Option(metavar="FILE", dir_okay=False, help="Also draw the result, as PNG, SVG or PDF."),
]


@calls_server
def cluster(
    client: nw.Client,
    name: arguments.Name,
    k: Annotated[
        list[int] | None,
        typer.Option("-k", metavar="N", help="How many clusters. Repeat to let k-means choose."),
    ] = None,
    distance: Annotated[
        float | None, typer.Option(metavar="D", help="Merge up to this distance instead.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="kmeans, single, complete, average, centroid or ward."),
    ] = None,
    measure: arguments.Measure = None,
    param: arguments.Parameters = None,
    where: arguments.Where = None,
    symmetrize: Annotated[
        Literal["min", "max", "mean"] | None,
        typer.Option(help="Makes one distance of two directions."),
    ] = None,
    hops: arguments.Hops = False,
    seed: _Seed = 0,
    graph: arguments.IsGraph = None,
    plot: Plot = None,
    format: Format = "table",
) -> None:
    """Split items or nodes into clusters.

    The table has a row a cluster; json and csv have a row an item.

    Example: nearwise cluster films -k 8 --method average --plot tree.png
    """
    stored = find(client, name, graph)
    options: dict[str, Any] = {"distance": distance, "symmetrize": symmetrize}
    if isinstance(stored, nw.Graph):
        if measure or param or where:
            raise CommandError("a graph takes no --measure, --param or --where")
        options |= {"method": method or "average", "hops": hops}
    else:
        tests = as_filter(where, stored.info().metadata_fields, stored)
        options |= {"method": method, "measure": measure, "where": tests, "seed": seed}
        options |= as_parameters(client, param)
    counts: Any = k or None
    with progress(f"Clustering {name}"):
        clusters = stored.cluster(counts, **options)
    warn_of_fields(clusters.details)
    draw(clusters, plot)
    if format == "table":
        columns = {"cluster": range(clusters.k), "size": clusters.sizes, "ids": clusters.groups()}
        show([columns], format, f"Clustered by {clusters.method}, on {clusters.details.measure}.")
    else:
        show([{"id": clusters.ids, "cluster": clusters.labels}], format)


@calls_server
def evaluate(
    client: nw.Client,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The collection.")],
    candidates: Annotated[
        list[str],
        typer.Argument(
            metavar="MEASURE...", help="Names, with any parameters: cosine,weighting=tfidf."
        ),
    ],
    k: Annotated[int, typer.Option("-k", metavar="N", help="The neighbours to compare.")] = 10,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="The number of queries.", show_default="200")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Metadata that neighbours should share.")
    ] = None,
    seed: _Seed = 0,
    plot: Plot = None,
    format: Format = "table",
) -> None:
    """Show how far the choice of measure changes the neighbours.

    Example: nearwise evaluate films jaccard cosine cosine,shrink=10 --plot overlap.png
    """
    named = {}
    for text in candidates:
        measure, *parameters = re.split(r",(?=\w+=)", text)
        named[text] = {"measure": measure, **as_parameters(client, parameters)}
    with progress(f"Evaluating {name}"):
        reports = client.collection(name).evaluate(named, k, sample=sample, seed=seed, label=label)
    draw(reports, plot)
    if format == "table":
        print(reports)
    else:
        show([reports.to_polars().to_dict(as_series=False)], format)


def draw(
    result: nw.Clustering | nw.Evaluation | nw.DriftReport | nw.RecommenderReport, path: Path | None
) -> None:
    try:
        if path:
            result.plot(path)
    except (ImportError, ValueError) as error:  # No matplotlib, or a format that it lacks.
        raise CommandError(str(error)) from error
