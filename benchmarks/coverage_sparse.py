"""What the allowance for the panel's lift does to the interval of judge minus panel: coverage, width and power.

    python -m benchmarks.coverage_sparse [--studies 1000] [--part tuned|fresh|empathy|standard]

Each cell reads "without the allowance / with it", on the same studies. Power is how often the lower bound clears a
margin 0.10 beyond the judge's true shortfall. The parts "tuned" and "empathy" need AGREEMENT_REFERENCE_DATA.
"""

import argparse
from itertools import product

import numpy as np

from agreement.matrix import parts_of
from benchmarks.coverage import drawn_from, read_public, row, size_of
from support.coverage import CELLS, COMPLETE, RARE, Cell, panel
from support.coverage_sparse import OVER_FLAGGING, errors, judged, paired, simulated

SLACK = 0.10
FRESH_CELLS = [
    Cell("binary, 5% positive, rotating; the judge over-flags", 60, 3, RARE | judged(bias=1.3)),
    Cell("binary, 5% positive, rotating; the judge under-flags", 60, 3, RARE | judged(bias=-0.6)),
    Cell("binary, 5% positive, rotating; one more physician", 60, 3, RARE | judged()),
    Cell(
        "0-2 top-heavy, two physicians; a strict judge",
        80,
        1,
        {"scale": "0..2", "ceiling": 3.0, "physicians": panel(2)} | judged(bias=-1.5),
    ),
    Cell(
        "0-5 top-heavy, rotating; a strict, noisy judge",
        25,
        4,
        {"ceiling": 3.5} | judged(bias=-1.5, noise=1.0),
    ),
    Cell(
        "0-5 bottom-heavy, complete; a lenient judge", 40, 1, COMPLETE | {"ceiling": -3.5} | judged(bias=2.0)
    ),
]
EMPATHY = {
    "lend_an_ear": (
        "1..5",
        [
            "advice_giving",
            "demonstrating_understanding",
            "dismissing_emotions",
            "encouraging_elaboration",
            "self_oriented",
            "validating_emotions",
        ],
    ),
    "empatheticdialogues": ("1..5", ["empathy", "fluency", "relevance"]),
    "epitome": ("0..2", ["level_emotional_reactions", "level_explorations", "level_interpretations"]),
}


def resampled(framework, dimension, judge, studies):
    """Draw studies of 50 from the 50 conversations that three experts and a judge scored."""
    where = f"framework == '{framework}' and dimension == '{dimension}' and rater.str.match('expert[123]|{judge}')"
    parts = parts_of(read_public("empathy/ratings.csv", judge, EMPATHY[framework][0], where))
    count, generator = len(parts.items), np.random.default_rng(1)
    truth = paired(drawn_from(parts, np.tile(np.arange(count), 100))).difference.value
    return errors((drawn_from(parts, generator.integers(count, size=50)) for _ in range(studies)), truth)


def show(name, found):
    low, high = found[..., 0], found[..., 1]

    def shares(marked):
        return " / ".join(f"{share:.1%}" for share in marked.mean(axis=0))

    width = " / ".join(f"{one:.3f}" for one in np.nanmean(high - low, axis=0))
    moved = np.mean(low[:, 1] < low[:, 0])
    row(
        name,
        f"{len(found):,}",
        shares((low <= 0) & (high >= 0)),
        shares(low > 0),
        width,
        shares(low > -SLACK),
        moved,
    )


def show_cells(cells, studies):
    for cell in cells:
        show(f"{cell.name}, {size_of(cell)}", simulated(cell, studies))


def tuned(studies):
    show("dismissing emotions, GPT", resampled("lend_an_ear", "dismissing_emotions", "gpt", studies))
    show_cells([OVER_FLAGGING], studies)


def empathy(studies):
    everything = []
    for framework, (_, dimensions) in EMPATHY.items():
        for dimension, judge in product(dimensions, ["gpt", "gemini", "claude"]):
            if judge != "gpt" or dimension not in (
                "advice_giving",
                "dismissing_emotions",
            ):  # those were tuned on
                everything.append(resampled(framework, dimension, judge, studies))
                show(f"{dimension}, {judge}", everything[-1])
    show("all of these", np.concatenate(everything))


if __name__ == "__main__":
    parts = {
        "tuned": tuned,
        "fresh": lambda studies: show_cells(FRESH_CELLS, studies),
        "empathy": empathy,
        "standard": lambda studies: show_cells(CELLS, studies),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    row("design", "studies", "coverage", "flatters the judge", "width", "power", "moved")
    for part in [arguments.part] if arguments.part else parts:
        parts[part](arguments.studies)
