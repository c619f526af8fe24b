"""The pictures show the numbers of their results."""

import sys

import numpy as np
import pytest
from scipy.cluster.hierarchy import dendrogram


@pytest.fixture
def items(store, random):
    return store(random.random((30, 3)), ids=[f"$\\item{n}$" for n in range(30)])


@pytest.mark.parametrize("leaves", [8, 40])
def test_the_dendrogram_has_scipys_links(items, tmp_path, leaves):
    found = items.cluster(3, "average")
    (axes,) = found.plot(tmp_path / "tree.png", leaves=leaves).axes
    expected = dendrogram(found.tree, leaves, "lastp", no_plot=True)
    rows = (np.array(expected["icoord"]) - 5) / 10
    links = sorted([*line.get_xdata(), *line.get_ydata()] for line in axes.lines)
    np.testing.assert_allclose(links, sorted(np.hstack([expected["dcoord"], rows]).tolist()))
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_infinite_merges_are_not_drawn(client, name):
    found = client.create_graph(name, [(1, 2), (3, 4)]).cluster(1)
    assert len(found.plot().axes[0].lines) == 2


def test_kmeans_shows_its_figures_or_its_sizes(items):
    found = items.cluster([2, 3, 4])
    assert [*found.plot().axes[0].lines[-1].get_ydata()] == [fit.inertia for fit in found.fits]
    found = items.cluster(3)
    assert [bar.get_height() for bar in found.plot().axes[0].patches] == found.sizes.tolist()


def test_an_evaluation_shows_its_overlap_and_scores(items):
    found = items.evaluate(["cosine", "js"])
    np.testing.assert_array_equal(found.plot_overlap().axes[0].images[0].get_array(), found.overlap)
    drawn = found.plot_scores().axes[1].patches[0].get_data().values
    np.testing.assert_array_equal(drawn, found["js"].histogram[0])
    assert len(found.plot().axes) == 3


def test_without_matplotlib_the_error_names_the_extra(items, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"nearwise\[plot\]"):
        items.cluster(2).plot()
