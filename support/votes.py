"""Simulated votes, one a row, with their systems as shown."""

from itertools import combinations

import numpy as np
import pandas as pd

import agreement as ag

PAIR = ("model_a", "model_b")
LEVELS = {3: ["b", "tie", "a"], 5: ["strongly b", "slightly b", "tie", "slightly a", "strongly a"]}
MIRROR = {one: other for levels in LEVELS.values() for one, other in zip(levels, levels[::-1], strict=True)}


def votes(seed, n_cases=25, n_systems=3, levels=3, physicians=3, position=0.0, own=0.0, noise=1.0, top=0.8):
    """Each pair gets two of the physicians. The judge sees both orders, with `position` and `own` as its biases."""
    rng = np.random.default_rng(seed)
    cuts = [-0.4, 0.4] if levels == 3 else [-2, -0.4, 0.4, 2]
    strength, rows = np.linspace(top, -top, n_systems), []
    for case in range(n_cases):
        quality, length = strength + rng.normal(size=n_systems), rng.integers(50, 400, n_systems)
        for pair in combinations(range(n_systems), 2):
            seen = [(f"dr{one}", rng.permutation(pair)) for one in rng.choice(physicians, 2, replace=False)]
            first = rng.permutation(pair)
            for rater, (a, b) in [*seen, ("judge", first), ("judge", first[::-1])]:
                lead = quality[a] - quality[b]
                if rater == "judge":
                    lead += position + own * (int(a == 0) - int(b == 0)) + noise * rng.normal()
                else:
                    lead += rng.normal()
                vote = LEVELS[levels][np.searchsorted(cuts, lead)]
                rows.append((f"q{case}", f"s{a}", f"s{b}", length[a], length[b], rater, vote))
    return pd.DataFrame(rows, columns=["item", *PAIR, "length_a", "length_b", "rater", "score"])


def read(table, **keywords):
    judges = ["judge"] if "judge" in set(table.get("rater", ())) else None
    return ag.rater_matrix(table, pair=PAIR, judges=judges, **keywords)


def flipped(table, rows):
    """Write these rows the other way round."""
    other = table.rename(columns=lambda name: name[:-1] + {"_a": "b", "_b": "a"}.get(name[-2:], name[-1]))
    other["score"] = other["score"].replace(MIRROR)
    return pd.concat([table[~rows], other[rows]]).sort_index()


def renamed(table, names):
    return table.assign(**{side: table[side].map(names) for side in PAIR})
