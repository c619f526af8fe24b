"""The p-value of mutual information."""

import numpy as np
import pytest
from scipy import stats

import nearwise as nw


def g_test(table):
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")


def test_large_cells_get_the_g_test(client):
    table = [[120, 90, 60], [100, 110, 85]]
    found = client.mutual_information_test(table=table)
    assert found.value == client.mutual_information(table=table)
    assert found.p_value == pytest.approx(g_test(table).pvalue)


def test_small_cells_get_the_exact_test(client):
    x, y = [0] * 6 + [1] * 7, [0] * 5 + [1] + [0] + [1] * 6
    statistics = np.array([g_test([[n, 6 - n], [6 - n, 1 + n]]).statistic for n in range(7)])
    exact = stats.hypergeom.pmf(range(7), 13, 6, 6)[statistics >= statistics[5]].sum()
    assert client.mutual_information_test(x, y).p_value == pytest.approx(exact, rel=0.3)


def test_unique_labels_share_much_but_prove_nothing(client):
    found = client.mutual_information_test(range(16), [0, 1] * 8)
    assert (found.value, found.p_value) == (pytest.approx(1), 1)
    with pytest.raises(nw.InvalidInput, match="whole count"):
        client.mutual_information_test(table=[[0.5, 0], [0, 0.5]])
