"""Runs the Python examples, on the shared server to spare each the start of its own."""

import contextlib
import runpy
from pathlib import Path

import pytest

import nearwise as nw

EXAMPLES = Path(__file__).parents[2] / "examples"
PRINTED = {
    "dispatch_depots.py": [
        "Quiet streets: West, 1.8 min over 5 streets",
        "The south bridge is closed: South, 4.6 min over 13 streets",
        "Rush hour in the south: East, 5.0 min over 14 streets",
        "The bridge is open again: West, 3.2 min over 5 streets",
    ],
    "product_search.py": [
        "Sold out and removed: 1",
        "Well stocked, by shop: {'Fjell': 2, 'Dash': 1}",
        "Page 1: Road running shoe, Trail running shoes",
        "Page 2: Hiking boots, Wool socks",
        "Best of each shop: {'road': {'shop': 'Dash'}, 'boot': {'shop': 'Fjell'}}",
        "Words and meaning: ['boot', 'trail']",
    ],
    "match_names.py": [
        "albequerqe -> Albuquerque",
        "Lubliana -> Ljubljana",
        "reykjavik -> Reykjavík",
        "Sao Paolo -> São Paulo",
        "Janeiro, Rio de -> Rio de Janeiro",
        "Oslo -> no match",
    ],
}


@pytest.mark.parametrize("script", PRINTED)
def test_example_prints_its_answers(script, client, monkeypatch, capsys):
    monkeypatch.setattr(nw, "local", lambda: contextlib.nullcontext(client))
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.splitlines() == PRINTED[script]
