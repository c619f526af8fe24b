"""Sends help from the depot that is nearest by driving time, under live traffic and a closure."""

import polars as pl

import nearwise as nw

# A made-up town: a grid of two-way streets, cut by a river that has two bridges.
SIDE, RIVER, BRIDGES, METRES_A_SECOND = 20, 9, (4, 16), 10
junctions = {
    row * SIDE + column: (50 + row * 0.002, 8 + column * 0.003)
    for row in range(SIDE)
    for column in range(SIDE)
}
northward = [(a, a + SIDE) for a in junctions if a + SIDE in junctions]
eastward = [(a, a + 1) for a in junctions if a % SIDE not in (RIVER, SIDE - 1)]
bridges = [(row * SIDE + RIVER, row * SIDE + RIVER + 1) for row in BRIDGES]
pairs = northward + eastward + bridges
streets = pl.DataFrame(pairs + [(b, a) for a, b in pairs], ["source", "target"], orient="row")

DEPOTS = {"West": (50.0079, 8.0211), "East": (50.0241, 8.0538), "South": (50.0002, 8.0571)}
CALL = (50.0101, 8.0332)

with nw.local() as client:
    places = client.create_collection("junctions", kind="dense", measure="haversine")
    places.upsert(list(junctions), list(junctions.values()))

    # Whole seconds, as sums of integers let `nearest` use the index.
    ends = ([junctions[node] for node in column] for column in streets.iter_columns())
    metres = client.compare_many(*ends, "haversine")
    streets = streets.with_columns(weight=(pl.Series(metres) / METRES_A_SECOND).round())
    roads = client.create_graph("town", streets, directed=True)

    # Each position snaps to its nearest junction.
    call, *homes = (hits.ids[0] for hits in places.search_many([CALL, *DEPOTS.values()], k=1))
    depot_at = dict(zip(homes, DEPOTS, strict=True))

    def dispatch(situation):
        [(home, seconds)] = roads.nearest(call, k=1, among=homes, direction="in")
        turns = len(roads.path(home, call).nodes) - 1
        print(f"{situation}: {depot_at[home]}, {seconds / 60:.1f} min over {turns} streets")

    dispatch("Quiet streets")

    roads.remove_edges([bridges[0], bridges[0][::-1]])
    dispatch("The south bridge is closed")

    # The feed knows nothing of the closure, and `update_edges` does not reopen the bridge.
    is_slow = pl.col("source") < 5 * SIDE
    roads.update_edges(streets.with_columns(weight=pl.col("weight") * (1 + 2 * is_slow)))
    dispatch("Rush hour in the south")

    roads.add_edges(streets.filter(pl.col("source").is_in(bridges[0])))
    dispatch("The bridge is open again")
