"""The studies, and how their JSON results become a snapshot."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import agreement as ag
from support import designs
from support.designs import World
from support.trials import Trial
from support.votes import read, renamed, votes
from tests.promises.examples import SAMPLES

FOLDER = Path(__file__).with_name("numbers")
Rater = ag.SimulatedRater
# The only text that is kept. Wording may change.
CODED = ("verdict", "outcome", "decided_by", "caution_codes")
# Other packages' values, and echoes of the input.
LEFT_OUT = {"verification", "choices", "disputes", "confidence_level", "version"}


def panel(judges=None, **design):
    usual = {"n_cases": 30, "items_per_case": 2, "physicians": 3, "rng": 1}
    return ag.simulate_panel(**usual | design, judges=judges or {"gpt": Rater(noise=0.4)}).ratings


def study_file(name):
    return lambda: ag.report(SAMPLES / f"{name}.toml", fit=False)


def several_judges():
    judges = {
        "good": Rater(noise=0.2, runs=2, run_noise=0.2),
        "lenient": Rater(bias=0.9, noise=0.3),
        "noisy": Rater(noise=1.6, failure_rate=0.1),
    }
    return ag.report(panel(judges, n_cases=60, physicians=4, singly_graded=0.2), primary="good", margin=0.15)


def own_scale():
    rows = panel().to_frame()
    rows["score"] = rows["score"].where(rows["rater"] != "gpt", (rows["score"] / 5) ** 2)
    ratings = ag.rater_matrix(rows, scale="0..5", judge_scale={"gpt": "interval 0..1"})
    return ag.report(ratings, cutoff=3, sensitivity=0.7)


def maxima():
    rows = panel().to_frame()
    rows["max_score"] = np.where(rows["case"].str[-1] < "5", 5, 10)
    rows["score"] *= rows["max_score"] / 5
    return ag.report(ag.rater_matrix(rows, scale="0..10", max_score="max_score"))


def declared_weights():
    rows = panel(n_cases=60).to_frame()
    judged = rows[rows["rater"] == "gpt"].set_index("item")["score"]
    rows["weight"] = np.where(rows["item"].map(judged) <= 2, 1.0, 4.0)
    return ag.report(ag.rater_matrix(rows, scale="0..5", weight="weight"), cutoff=3)


def reference():
    rows = panel().to_frame()
    settled = rows[rows["role"] == "panel"].groupby(["item", "case"], as_index=False)["score"].max()
    table = pd.concat([rows, settled.assign(rater="final", role="reference")])
    return ag.report(ag.rater_matrix(table[["item", "case", "rater", "role", "score"]], scale="0..5"))


def thinned(design, world, **settings):
    return lambda: ag.report(design(world.draw(0)), **settings)


# A judge that bears a system's name is tested for self-preference.
SYSTEMS = {"s0": "judge", "s1": "s1", "s2": "s2"}
THREE = {"biases": (-0.1, 0.0, 0.1)}
STUDIES = {
    "several-judges": several_judges,
    "yes-no": lambda: ag.report(panel(scale="no<yes", n_cases=60), prevalence=0.1),
    "labels": study_file("labels"),
    "continuous": lambda: ag.report(panel(scale="interval 0..100"), metric="icc"),
    "new-physicians": lambda: ag.report(panel(physicians=6), generalize="cases+raters"),
    "one-expert": lambda: ag.report(panel(physicians=1, raters_per_item=1), target=0.6, cutoff=3),
    "own-scale": own_scale,
    "maxima": maxima,
    "criteria": thinned(designs.complete, World(60, n_criteria=2, **THREE), simultaneous=True),
    "pooled": thinned(designs.complete, World(40, scale="0..1", n_criteria=4, **THREE), pool=True),
    "tasks": study_file("tasks"),
    "clusters": lambda: ag.report(Trial(clusters=8, cases=10, graded=0.6, effect=0.5).ratings()),
    "clusters-panel": lambda: ag.report(panel(n_cases=40, n_clusters=8, clusters="nested")),
    "declared-weights": declared_weights,
    "estimated-weights": thinned(
        designs.flags_checked(0.9, 0.2), World(400, scale="0..1", rate=0.2, **THREE)
    ),
    "second-reads": thinned(designs.second_read_of_differences(0.3), World(200, **THREE)),
    "adjudication": thinned(designs.third_read(1), World(120, reads=3, **THREE)),
    "reference": reference,
    "looks": lambda: ag.report(panel(), looks=(60, 120, 180)),
    "systems": study_file("graded"),
    "rubric": study_file("rubric"),
    "findings": study_file("findings"),
    "votes": lambda: ag.report(read(renamed(votes(3, 25, position=0.8, own=1.0), SYSTEMS))),
}


def leaves(part, path=()):
    """Yield the path and value of each number, flag and code."""
    if isinstance(part, dict | list):
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            if not isinstance(key, str) or not key.endswith(CODED):
                yield from leaves(value, (*path, str(key)))
            elif isinstance(value, dict):
                yield from leaves(value, (*path, key))
            else:
                yield (*path, key), sorted(value) if isinstance(value, list) else value
    elif isinstance(part, float):
        yield path, float(f"{part:.7g}")
    elif isinstance(part, int):
        yield path, part


def snapshot(name):
    """Return {path of a record: {key: value}}."""
    records = {}
    for (*outer, key), value in leaves(STUDIES[name]().to_dict()):
        if LEFT_OUT.isdisjoint([*outer, key]):
            records.setdefault("/".join(outer), {})[key] = value
    return records


def write(name):
    lines = [json.dumps(record, separators=(",", ":")) + "\n" for record in sorted(snapshot(name).items())]
    (FOLDER / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


def stored(name):
    return dict(map(json.loads, (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()))


if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        write(study)
