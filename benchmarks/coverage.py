"""How often 95% intervals hold the truth, in simulated studies.

    python -m benchmarks.coverage [--studies 2000] [--only TEXT] [--part cases|raters|verdicts|real|failing]

The raters stay fixed, and the truth comes from one very large study with the same raters. The part "real" draws
studies from public ratings, whose folder AGREEMENT_REFERENCE_DATA names.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.inference import Options
from agreement.matrix.matrix import parts_of
from agreement.matrix.parts import labels
from support.coverage import (
    CELLS,
    STATISTICS,
    Cell,
    coverage,
    judge_fails_whole_cases,
    panel,
    share_covered,
)

FAILING_CELLS = [
    Cell("the judge guesses on 15% of whole cases", 6, 50, change=judge_fails_whole_cases),
    Cell("the judge guesses on 15% of whole cases", 20, 15, change=judge_fails_whole_cases),
]
RATER_CELLS = [
    Cell("3 physicians, complete", 30, 6, {"physicians": 3, "raters_per_item": None}),
    Cell("5 physicians, rotating", 10, 25, {"physicians": 5}),
    Cell("5 physicians, complete", 100, 3, {"physicians": 5, "raters_per_item": None}),
    Cell("11 physicians, rotating", 140, 6, {"physicians": 11}),
]


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in cells) + " |",
        flush=True,
    )


def size_of(cell):
    sizes = np.atleast_1d(cell.items_per_case)
    return f"{cell.n_cases} x " + (f"{sizes[0]}" if len(sizes) == 1 else f"{sizes.min()} to {sizes.max()}")


def new_cases(studies, only):
    row("design", "cases x items", "kind", *STATISTICS, "QWK, row bootstrap", "QWK, plain jackknife")
    for cell in (cell for cell in CELLS if only in cell.name):
        truth = cell.truth(STATISTICS)
        rows = coverage(cell, studies, ["QWK"], truth, method="percentile", n_resamples=999)
        plain = coverage(cell, studies, ["QWK"], truth, method="jackknife")
        default = coverage(cell, studies, truth=truth)
        row(
            cell.name,
            size_of(cell),
            "hard" if cell.hard else "ordinary",
            *default.values(),
            rows["QWK"],
            plain["QWK"],
        )


def new_raters(studies, only):
    """Each study draws its own physicians, and the truth is that of their population."""
    row("design", "cases x items", *STATISTICS, "QWK, cases only")
    truth = RATER_CELLS[-1].truth(STATISTICS, physicians=3000)
    for cell in (cell for cell in RATER_CELLS if only in cell.name):
        reached = coverage(cell, studies, truth=truth, generalize="cases+raters")
        row(cell.name, size_of(cell), *reached.values(), coverage(cell, studies, ["QWK"], truth)["QWK"])


def failing(studies, only):
    """Designs on which no interval holds."""
    row("design", "cases x items", "QWK", "difference")
    for cell in (cell for cell in FAILING_CELLS if only in cell.name):
        names = ["QWK", "difference"]
        row(cell.name, size_of(cell), *coverage(cell, studies, names, cell.truth(names)).values())


def read_public(name, judge, scale, where="kind != ''", **columns):
    """Read public ratings, with one of their judges under the name "judge"."""
    table = pd.read_csv(Path(os.environ["AGREEMENT_REFERENCE_DATA"], name)).query(where)
    table = table[(table["kind"] == "human") | (table["rater"] == judge)].dropna(subset="score")
    table = table[table.groupby("item")["rater"].transform("size") > 2].replace({"rater": {judge: "judge"}})
    return ag.rater_matrix(
        table[["item", "rater", "score", *columns]], judges=["judge"], scale=scale, **columns
    )


def real_studies():
    """Yield each study's name, its ratings with one judge, and the numbers of cases to draw."""
    yield (
        "clinician uncertainty, GPT-5.5",
        read_public("clinician-uncertainty/ratings.csv", "GPT-5.5", "0..1", case="case"),
        [15, 40],
    )
    yield (
        "OSCE notes, baseline",
        read_public("osce-notes/ratings.csv", "baseline", "1..4", case="case"),
        [6, 14],
    )
    for dimension in ("advice_giving", "dismissing_emotions"):
        where = f"framework == 'lend_an_ear' and dimension == '{dimension}' and rater.str.match('expert[123]|gpt')"
        yield (
            f"empathy, {dimension.replace('_', ' ')}, GPT",
            read_public("empathy/ratings.csv", "gpt", "1..5", where),
            [20, 50],
        )
    slides = pd.read_csv(Path(os.environ["AGREEMENT_REFERENCE_DATA"], "classics/holmquist.csv")).replace(
        {"rater": {"G": "judge"}}
    )
    yield (
        "Holmquist, one pathologist as the judge",
        ag.rater_matrix(slides, judges=["judge"], scale="1..5"),
        [30, 118],
    )


def drawn_from(parts, cases):
    """Make a study of these cases, of which some may come twice."""
    rows = [np.flatnonzero(parts.unit_case[parts.rating_unit] == case) for case in cases]
    case, rows = np.repeat(np.arange(len(cases)), list(map(len, rows))), np.concatenate(rows)
    keys, unit = np.unique(case * len(parts.items) + parts.rating_unit[rows], return_inverse=True)
    of_ratings = {
        name: getattr(parts, name)[rows] for name in ("rating_rater", "rating_run", "rating_reason", "score")
    }
    return ag.RaterMatrix(
        replace(
            parts,
            **of_ratings,
            rating_unit=unit,
            unit_item=np.arange(len(keys)),
            unit_criterion=np.zeros_like(keys),
            attributes={},
            items=labels(map(str, keys)),
            item_case=keys // len(parts.items),
            cases=labels(map(str, range(len(cases)))),
        )
    )


def real(studies, only):
    """Each public study is the population. Many copies of it give the truth, free of small-sample terms."""
    row("population", "cases drawn", *STATISTICS)
    generator = np.random.default_rng(0)
    for name, ratings, sizes in (one for one in real_studies() if only in one[0]):
        parts, count = parts_of(ratings), len(ratings.cases)
        population = drawn_from(parts, np.tile(np.arange(count), 100))
        for size in sizes:
            drawn = [drawn_from(parts, generator.integers(count, size=size)) for _ in range(studies)]
            shares = (share_covered(map(one, drawn), one(population).value) for one in STATISTICS.values())
            row(name, str(size), *shares)


def verdict_rates(cell, judge, studies):
    """Return the true difference, its coverage, and the shares called non-inferior at it and at 0.10."""
    cell = replace(cell, settings=cell.settings | {"judges": {"judge": judge}})
    truth = cell.truth(["difference"])["difference"]
    results = [
        JudgeAndPanel.of(parts_of(cell.simulate(seed)), "judge", None, Question(), Options())
        for seed in range(studies)
    ]
    at_the_margin = np.mean([one.difference.low > truth and one.beats_chance for one in results])
    passed = np.mean([one.verdict == "non-inferior" for one in results])
    return truth, share_covered([one.difference for one in results], truth), at_the_margin, passed


def verdicts(studies, only):
    row(
        "cases x items",
        "judge",
        "true difference",
        "coverage",
        "non-inferior at margin 0.10",
        "at the true one",
    )
    judges = {
        "one more physician": ag.SimulatedRater(bias=0.16, noise=0.505),
        "noisy, at the margin": ag.SimulatedRater(noise=0.895),
        "lenient, at the margin": ag.SimulatedRater(bias=0.68, noise=0.505),
    }
    for cell in (Cell("", 6, 46, {"physicians": panel(11)}), Cell("", 140, 6, {"physicians": panel(11)})):
        for name in (name for name in judges if only in name):
            truth, covered, at_the_margin, passed = verdict_rates(cell, judges[name], studies)
            row(size_of(cell), name, f"{truth:+.3f}", covered, passed, at_the_margin)


if __name__ == "__main__":
    parts = {"cases": new_cases, "raters": new_raters, "verdicts": verdicts, "real": real, "failing": failing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", default="")
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    for part in [arguments.part] if arguments.part else parts:
        parts[part](arguments.studies, arguments.only)
        print()
