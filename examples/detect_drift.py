"""Detects drift between two weeks of raw observations, in a categorical and a numeric column."""

import numpy as np

import nearwise as nw

random = np.random.default_rng(0)


def week(device_shares, typical_spend):
    return {
        "device": random.choice(["phone", "laptop", "tablet"], 5000, p=device_shares),
        "spend": random.lognormal(np.log(typical_spend), 0.5, 5000),
    }


baseline = week([0.6, 0.3, 0.1], 40)
later = {"quiet week": week([0.6, 0.3, 0.1], 40), "sale week": week([0.9, 0.05, 0.05], 25)}

with nw.local() as client:
    for label, current in later.items():
        # Labels are counted as they are, and numbers are cut at the baseline's deciles.
        for column, bins in [("device", None), ("spend", 10)]:
            before, after = nw.Sample(baseline[column], bins=bins), nw.Sample(current[column])
            # Without smoothing, a label that only one week has would make the index infinite.
            psi = client.compare(before, after, "psi", smoothing=nw.Additive(0.5))
            print(f"{label}, {column}: {'drifted' if psi > 0.25 else 'stable'} (PSI {psi:.3f})")
