"""Simulated studies, to be written in each layout."""

import numpy as np
import pandas as pd


def wide_study(seed=0, n_items=80, physicians=("rater1", "rater2"), top=5):
    """Physicians who agree well, and a judge who agrees less."""
    generator = np.random.default_rng(seed)
    quality = generator.uniform(0.6, top + 0.4, n_items)
    table = pd.DataFrame(
        {"item": [f"r{i}" for i in range(n_items)], "case": [f"c{i // 2}" for i in range(n_items)]}
    )
    for name in [*physicians, "gpt"]:
        noise = generator.normal(0, top * (0.3 if name == "gpt" else 0.12), n_items)
        table[name] = np.clip(np.round(quality + noise), 1, top).astype(int)
    return table


def as_long(wide, score="score"):
    raters = [name for name in wide if name.startswith(("rater", "gpt"))]
    return wide.melt([name for name in wide if name not in raters], raters, "rater", score)
