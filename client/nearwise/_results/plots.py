"""Pictures of results. matplotlib is imported on first use, and needs no display."""

import math
import os
import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._types import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase

Destination: TypeAlias = str | os.PathLike[str] | None

_GREY = "0.55"
_COLOURS = [f"C{number}" for number in range(10) if number != 7]  # The one left out is grey.
_NAME_WIDTH = 24
_HISTOGRAMS_A_COLUMN = 4
_PANELS_A_ROW = 3
_MOST_BARS = 200


def _new_figure(width: float, height: float) -> "Figure":
    try:
        from matplotlib import figure
    except ImportError as error:
        raise ImportError('plots need matplotlib: pip install "nearwise[plot]"') from error
    return figure.Figure((width, height), dpi=120, layout="constrained")


def _saved(figure: "Figure", path: Destination) -> "Figure":
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    if path is not None:
        figure.savefig(path)
    return figure


def _label(name: object) -> str:
    """Wraps a name, and keeps matplotlib from reading dollar signs as mathematics."""
    return textwrap.fill(str(name), _NAME_WIDTH, max_lines=3, placeholder="…").replace("$", r"\$")


def evaluation(
    names: list[str],
    k: int,
    overlap: Floats | None,
    histograms: list[tuple[Ints, Floats]] | None,
    path: Destination,
) -> "Figure":
    side, columns = 4 + 0.5 * len(names), math.ceil(len(names) / _HISTOGRAMS_A_COLUMN)
    widths = [side + 1] * (overlap is not None) + [4.5 * columns] * (histograms is not None)
    figure = _new_figure(sum(widths), side)
    panels = figure.subfigures(1, len(widths), squeeze=False, width_ratios=widths)[0]
    labels = [_label(name) for name in names]
    if overlap is not None:
        _draw_overlap(panels[0], labels, overlap)
        panels[0].suptitle(f"Share of the top {k} in common")
    if histograms is not None:
        rows = math.ceil(len(names) / columns)
        for position, (counts, edges) in enumerate(histograms):
            axes = panels[-1].add_subplot(rows, columns, position + 1, ylabel="ordered pairs")
            axes.set_title(labels[position].replace("\n", " "), loc="left", fontsize="medium")
            axes.stairs(counts, edges, fill=True, color=f"C{position}")
        panels[-1].suptitle("Scores of sampled pairs")
    return _saved(figure, path)


def _draw_overlap(panel: "FigureBase", labels: list[str], overlap: Floats) -> None:
    axes = panel.add_subplot()
    axes.imshow(overlap, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(labels)), labels)
    axes.spines[:].set_visible(False)
    for (row, column), share in np.ndenumerate(overlap):
        colour = "white" if share > 0.6 else "black"
        axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour)


def dendrogram(
    tree: Floats, ids: list[Any], labels: Ints, leaves: int, title: str, path: Destination
) -> "Figure":
    """Draws the last merges sideways, so that ids can be read. Infinite ones are left out."""
    if leaves < 1:
        raise InvalidInput(f"leaves is {show(leaves)}; it must be at least 1")
    count, children = len(ids), tree[:, :2].astype(np.int64).tolist()
    first_shown = max(count - leaves, 0)
    # The cluster that holds each group, or -1 for a group above the cut.
    clusters = labels.tolist()
    for left, right in children:
        clusters.append(clusters[left] if clusters[left] == clusters[right] else -1)
    colours = [_GREY if cluster < 0 else _COLOURS[cluster % len(_COLOURS)] for cluster in clusters]
    tips = _tips(children, count + first_shown)
    figure = _new_figure(8, 1.6 + 0.2 * len(tips))
    axes = figure.add_subplot(title=title, xlabel="distance")
    places = {group: (0.0, float(row)) for row, group in enumerate(tips)}
    for merge in range(first_shown, count - 1):
        (x0, y0), (x1, y1) = (places[child] for child in children[merge])
        height = tree[merge, 2]
        places[count + merge] = (height, (y0 + y1) / 2)
        if math.isfinite(height):
            axes.plot([x0, height, height, x1], [y0, y0, y1, y1], color=colours[count + merge])
    names = [
        _label(ids[tip]).replace("\n", " ") if tip < count else f"{tree[tip - count, 3]:,.0f} items"
        for tip in tips
    ]
    _name_tips(axes, names, [colours[tip] for tip in tips])
    return _saved(figure, path)


def _tips(children: list[list[int]], first_split: int) -> list[int]:
    """Returns in drawing order the groups that are left once the later ones are split."""
    count = len(children) + 1
    tips, pending = [], [2 * count - 2]
    while pending:
        group = pending.pop()
        if group < first_split:
            tips.append(group)
        else:
            pending += reversed(children[group - count])
    return tips


def _name_tips(axes: "Axes", names: list[str], colours: list[str]) -> None:
    axes.set_yticks(range(len(names)), names, fontsize="small")
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlim(left=0)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for text, colour in zip(axes.get_yticklabels(), colours, strict=True):
        text.set_color(colour)


def choice_of_k(fits: list[dict[str, Any]], chosen: int, path: Destination) -> "Figure":
    figure, ks = _new_figure(11, 3.4), [fit["k"] for fit in fits]
    titles = {
        "inertia": "Inertia",
        "silhouette": "Silhouette",
        "calinski_harabasz": "Calinski-Harabasz",
    }
    for position, (name, title) in enumerate(titles.items(), 1):
        axes = figure.add_subplot(1, len(titles), position, title=title, xlabel="k")
        axes.axvline(chosen, color=_GREY, linestyle=":")
        axes.plot(ks, [fit[name] for fit in fits], marker="o")
        axes.locator_params(axis="x", integer=True)
    return _saved(figure, path)


def cluster_sizes(sizes: Ints, path: Destination) -> "Figure":
    figure = _new_figure(7, 3.4)
    axes = figure.add_subplot(title="Cluster sizes", xlabel="cluster", ylabel="items")
    if len(sizes) <= _MOST_BARS:
        axes.bar(range(len(sizes)), sizes)
        axes.locator_params(integer=True)
    else:
        axes.plot(np.arange(1, len(sizes) + 1), np.sort(sizes)[::-1], drawstyle="steps-post")
        axes.set(xlabel="clusters, largest first", xscale="log", yscale="log")
    return _saved(figure, path)


class BeforeAndAfter(NamedTuple):
    title: str
    note: str
    bins: list[str]
    before: list[int]
    after: list[int]


def drift(panels: list[BeforeAndAfter], title: str, path: Destination) -> "Figure":
    """Draws each column's bins sideways, so that their names can be read."""
    across = min(max(len(panels), 1), _PANELS_A_ROW)
    down, longest = math.ceil(len(panels) / across), max((len(p.bins) for p in panels), default=0)
    figure = _new_figure(4.8 * across, 0.6 + down * (1.2 + 0.24 * longest))
    figure.suptitle(title)
    for position, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, position)
        axes.set_title(_label(panel.title), loc="left")
        axes.set_title(_label(panel.note), loc="right", fontsize="small", color=_GREY)
        if not panel.bins:
            axes.set_axis_off()
            continue
        rows = np.arange(len(panel.bins))
        for side, shift, colour in ("before", -0.2, _GREY), ("after", 0.2, "C1"):
            counts = np.array(getattr(panel, side))
            axes.barh(
                rows + shift, 100 * counts / max(counts.sum(), 1), 0.4, color=colour, label=side
            )
        axes.set_yticks(rows, [_label(name) for name in panel.bins], fontsize="small")
        axes.set(xlabel="% of rows", ylim=(len(rows) - 0.4, -0.6))
        axes.legend(frameon=False, fontsize="small")
    return _saved(figure, path)


def bars_with_intervals(
    names: list[str],
    panels: dict[str, list[tuple[float, float, float]]],
    title: str,
    path: Destination,
) -> "Figure":
    """Each panel has a (value, low, high) for each name. The last name is the baseline."""
    figure = _new_figure(3 * len(panels), 3.5)
    colours = [*_COLOURS[: len(names) - 1], _GREY]
    for axes, (measure, rows) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        values, lows, highs = np.array(rows).T
        errors = np.array([values - lows, highs - values])
        bars = axes.bar(names, values, color=colours, yerr=errors if errors.any() else None)
        axes.bar_label(bars, fmt="%.3f", padding=2)
        axes.margins(y=0.12)
        axes.set_title(measure)
    figure.suptitle(title)
    return _saved(figure, path)
