"""The great-circle distance in metres between two (latitude, longitude) pairs in degrees."""

import math

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures.pair import Pair

# The mean radius of the WGS 84 ellipsoid.
EARTH_RADIUS = 6_371_008.8


@inline
def _longitude_gap(a: float, b: float) -> float:
    """Returns the shorter way round. Each shift is exact, so close points keep their digits."""
    a = a - math.copysign(360, a) if abs(a) > 180 else a
    b = b - math.copysign(360, b) if abs(b) > 180 else b
    return abs(a - b) if abs(a - b) <= 180 else (180 - abs(a)) + (180 - abs(b))


@helper
def haversine(pair: Pair) -> tuple[float, float]:
    """Returns the distance, and the factor that turns its terms into contributions.

    The haversine and its complement are each a sum of squares, so nothing cancels at any distance.
    """
    a, b = pair.x[0], pair.y[0]
    north = math.radians(abs(a - b) / 2)
    east = math.radians(_longitude_gap(pair.x[1], pair.y[1]) / 2)
    side = math.copysign(1, a + b)
    from_pole = math.radians(((90 - side * a) + (90 - side * b)) / 2)
    pair.terms[0] = (math.sin(north) * math.cos(east)) ** 2
    pair.terms[1] = (math.sin(from_pole) * math.sin(east)) ** 2
    near = pair.terms[0] + pair.terms[1]
    far = (math.cos(north) * math.cos(east)) ** 2 + (math.cos(from_pole) * math.sin(east)) ** 2
    distance = 2 * EARTH_RADIUS * math.atan2(math.sqrt(near), math.sqrt(far))
    return distance, distance / near if near else 0.0


def on_globe(degrees: Floats) -> Floats:
    """Returns points in three dimensions. No gap between two is longer than their great circle."""
    latitudes, longitudes = np.radians(degrees).T
    rings = np.cos(latitudes)
    points = rings * np.cos(longitudes), rings * np.sin(longitudes), np.sin(latitudes)
    return np.column_stack([EARTH_RADIUS * axis for axis in points])
