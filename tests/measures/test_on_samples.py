"""Wasserstein and Kolmogorov-Smirnov, against SciPy."""

import math
from datetime import date

import numpy as np
import pytest
from scipy import stats

import nearwise as nw

REFERENCES = {
    "wasserstein": stats.wasserstein_distance,
    "ks": lambda x, y: stats.ks_2samp(x, y, method="asymp").statistic,
}


@pytest.mark.parametrize("measure", REFERENCES)
def test_a_matrix_of_samples_equals_scipy(client, measure):
    random = np.random.default_rng(0)
    samples = [random.normal(size=90), random.poisson(2, 35), random.lognormal(size=7), [2, 2]]
    expected = [[REFERENCES[measure](x, y) for y in samples] for x in samples]
    found = client.matrix([nw.Sample(each) for each in samples], measure=measure)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("x", "y", "wasserstein", "ks"),
    [
        ([1, None, 3], [2.0, math.nan], 1, 0.5),
        ([date(2024, 1, 1)], [date(2024, 1, 8)], 7, 1),
        ([0, math.inf], [1, math.inf], 0.5, 0.5),
        ([0, 1], [0, math.inf], math.inf, 0.5),
        ([-1e308, 1e308], [1e308], 1e308, 0.5),
        ([None], [1], math.nan, math.nan),
    ],
)
def test_gaps_dates_and_extremes(client, x, y, wasserstein, ks):
    found = [client.compare(nw.Sample(x), nw.Sample(y), measure) for measure in REFERENCES]
    np.testing.assert_array_equal(found, [wasserstein, ks])


def test_only_raw_numbers_are_compared(client, name):
    numbers = nw.Sample([1, 2])
    for call, message in [
        (lambda: client.compare(nw.Sample([1, 2], bins=2), numbers, "ks"), "no bins"),
        (lambda: client.compare(nw.Sample(["a"]), nw.Sample(["b"]), "ks"), "needs numbers"),
        (lambda: client.compare([1, 2], [2, 1], "wasserstein"), "nw.Sample"),
        (lambda: client.create_collection(name, measure="ks"), "nw.Sample"),
        (lambda: client.explain(numbers, numbers, "ks"), "no features"),
    ]:
        with pytest.raises(nw.InvalidInput, match=message):
            call()
