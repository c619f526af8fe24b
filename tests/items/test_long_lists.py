"""A filter that lists very many values passes what a short one passes."""

from datetime import date

import pytest

from nearwise_server.items.long_list import VALUES_A_STEP

METADATA = [
    {"word": "fox", "count": 1, "price": 1.5, "day": date(2024, 1, 1), "tags": ["a", "fox"]},
    {"word": "7", "count": 2, "price": 2.0, "day": date(2024, 1, 2), "tags": []},
    {"word": "2024-01-02T10:00", "count": 2**53},
    {},
]
MANY = range(1000, 1000 + VALUES_A_STEP)


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ("word", ["fox", "2024-01-02"], [0, 2]),
        ("tags", ["fox"], [0]),
        ("day", ["2024-01-02"], [1]),
        ("count", ["2"], [1]),
        ("count", [1, 2**53 + 1], [0]),
        ("price", [2], [1]),
        ("price", [1.5], [0]),
        ("word", [7], [1]),
    ],
)
def test_a_long_list_passes_the_same_items(client, name, field, values, expected):
    items = client.create_collection(name, ids=range(4), items=[{"x"}] * 4, metadata=METADATA)
    for listed in (values, values + list(map(type(values[0]), MANY))):
        assert items.search({"x"}, where={field: {"in": listed}}).ids == expected
