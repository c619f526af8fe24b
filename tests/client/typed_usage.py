"""What a user's type checker sees. `make lint` checks this file, and nothing runs it."""

from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import nearwise as nw


def blocking(client: nw.Client) -> None:
    assert_type(client.compare({1}, {2}, "kl", base=2), float)
    assert_type(client.compare({1}, {2}, details=True), nw.Detailed[float])
    docs = client.create_collection("docs").with_timeout(5)
    assert_type(docs, nw.Collection)
    assert_type(docs.search_many(["a"], k=3)[0], nw.Hits)
    assert_type(next(docs.iter_join(0.5)), nw.Pairs)
    assert_type(client.graph("roads").distances([1], [2]), NDArray[np.float64])
    docs.search("a", k="3")  # type: ignore[arg-type]
    len(docs)


async def asynchronous() -> None:
    async with nw.aio.connect() as client:
        assert_type(await client.compare({1}, {2}), float)
        assert_type(await client.entropy([1], details=True), nw.Detailed[float])
        docs = await client.collection("docs")
        assert_type(docs, nw.aio.Collection)
        assert_type(await docs.search("a"), nw.Hits)
        async for stored in docs.scan():
            assert_type(stored, nw.StoredItem)
        await docs.update([1], ["a"], mode="append")  # type: ignore[arg-type]
