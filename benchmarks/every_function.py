"""Every public function and command, at the usual size and at ten times each axis, on simulated ratings.

Run ``OMP_NUM_THREADS=1 python -m benchmarks.every_function [NAME ...]``. It fails if a public function or command is
not listed here, or if anything takes over 15 times as long for 10 times the work.
"""

import contextlib
import inspect
import io
import math
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, cycle, product
from pathlib import Path

import numpy as np
import typer

import agreement as ag
from agreement.cli import app
from agreement.matrix import parts_of
from benchmarks.measuring import cpu_seconds

LIMIT = 15
USUAL = {"items": 10, "cases": 200, "physicians": 8, "judges": 3}  # items are for each case
DESIGNS = {"plain": False, "clusters, weights and groups": True}
# These have benchmarks of their own.
ELSEWHERE = {
    "model_speed": ["fit_rater_model", "load_fit"],
    "planning": ["plan_study", "agreement plan"],
    "judge_server": ["run_judge", "agreement judge"],
    "judge_probe": ["probe_judge", "agreement probe"],
    "tuning": ["tune_judge", "agreement tune"],
    "report": ["agreement demo", "agreement app"],  # both run the report
}


class Study:
    """One simulated study, in each form that some function needs. Each call gets a matrix with nothing cached."""

    def __init__(self, folder, is_complex, items, cases, physicians, judges):
        self.folder, self.names, self.is_complex = Path(folder), count(), is_complex
        self.judges = {f"j{index}": ag.SimulatedRater() for index in range(judges)}
        self.own_systems = dict(zip(self.judges, cycle("ABC")))
        self.design = {"n_cases": cases, "items_per_case": items, "physicians": physicians}
        self.design |= {"judges": self.judges, "n_clusters": 10 * is_complex}
        table = ag.simulate_panel(**self.design).ratings.to_frame()
        self.item = item = table["item"].factorize()[0]
        self.table = table.assign(system=np.array(list("ABCDE"))[item % 5], site=item // items % 2)
        self.reading = {"scale": "0..5", "higher": "better"}
        self.by = {"by": "site"} if is_complex else {}
        if is_complex:
            self.table["weight"] = np.random.default_rng(0).integers(1, 4, item.max() + 1)[item]
            self.reading |= {"cluster": "cluster", "weight": "weight"}

    def read(self, table, **changes):
        return ag.rater_matrix(table, **self.reading | changes)

    def command(self, name, *arguments):
        flags = [f"--{key}={value}" for key, value in self.reading.items()]
        out = [] if name == "check" else [f"--out={self.folder / str(next(self.names))}.html"]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            code = app([name, str(self.file), *flags, *out, *arguments], standalone_mode=False)
        assert not code, name

    @cached_property
    def file(self):
        self.table.to_csv(path := self.folder / "ratings.csv", index=False)
        return path

    @cached_property
    def ratings(self):
        return self.read(self.table)

    @cached_property
    def unweighted(self):
        return self.read(self.table, weight="")

    @cached_property
    def recalibrated(self):
        return ag.recalibrate(self.ratings, "j0", name="mapped")

    @cached_property
    def runs(self):
        runs = self.table["rater"].isin(self.judges)
        return self.read(self.table[runs].assign(run=self.table["rater"], rater="j0"))

    @cached_property
    def binary(self):
        return self.read(self.table.assign(score=1 * (self.table["score"] > 2)), scale="0..1")

    @cached_property
    def rubric(self):
        """Each item is graded on two criteria."""
        table = self.table.loc[self.table.index.repeat(2)].reset_index(drop=True)
        second = table.index % 2
        table = table.assign(criterion=second, points=1 + second, score=1 * (table["score"] > 2 + second))
        return self.read(table, scale="0..1")

    @cached_property
    def votes(self):
        other = np.array(list("ABCDE"))[(self.item + 1 + self.item // 5 % 4) % 5]
        table = self.table.assign(other=other, score=np.where(self.table["score"] > 2, "a", "b"))
        return self.read(table, scale=None, higher=None, pair=("system", "other"))


def call(function, form, *arguments, grouped=True, **keywords):
    """Return the function of a study that prepares the call."""

    def prepare(study):
        parts, by = parts_of(getattr(study, form)), study.by if grouped else {}
        return lambda: function(ag.RaterMatrix(replace(parts)), *arguments, **by | keywords)

    return prepare


whole = partial(call, grouped=False)
COEFFICIENTS = """bland_altman brennan_prediger cohen_kappa correlation fleiss_kappa gwet_ac icc kendall_w
    krippendorff_alpha macro_f1 mean_absolute_difference mean_difference pairwise percent_agreement qwk
    variance_components compare_judges""".split()  # noqa: SIM905
PAIRS = {"bland_altman", "correlation", "kendall_w", "mean_difference"}
CALLS = {
    name: call(getattr(ag, name), "ratings", **({"raters": ["j0", "j1"]} if name in PAIRS else {}))
    for name in COEFFICIENTS
} | {
    "variance_components(facets=True)": call(ag.variance_components, "unweighted", facets=True),
    "self_agreement": call(ag.self_agreement, "runs", "j0"),
    "compare_judge": call(ag.compare_judge, "ratings", "j0"),
    "judge_difference": call(ag.judge_difference, "ratings", "j0", "j1"),
    "subgroup_difference": call(ag.subgroup_difference, "ratings", "j0", "system", "A"),
    "cutoff_errors": call(ag.cutoff_errors, "ratings", "j0", cutoff=3),
    "diagnostic_accuracy": call(ag.diagnostic_accuracy, "ratings", "j0", cutoff=3),
    "alt_test": whole(ag.alt_test, "unweighted", "j0", epsilon=0.2, scoring="neg_rmse"),
    "recalibrate": whole(ag.recalibrate, "ratings", "j0", name="mapped"),
    "calibration_table": call(ag.calibration_table, "recalibrated", "j0", ["mapped"]),
    "ensemble": lambda study: partial(ag.ensemble, study.ratings, study.judges, name="jury"),
    "benchmark_table": whole(ag.benchmark_table, "ratings"),
    "meta_evaluation": call(ag.meta_evaluation, "binary", "j0"),
    "system_scores": whole(ag.system_scores, "ratings", by="system", judge="j0"),
    "self_preference": lambda study: whole(ag.self_preference, "ratings", study.own_systems)(study),
    "rubric_scores": call(ag.rubric_scores, "rubric", grader="j0"),
    "total_scores": whole(ag.total_scores, "rubric"),
    "preference_scores": call(ag.preference_scores, "votes", "j0"),
    "draw_sample": lambda study: partial(ag.draw_sample, study.unweighted, n=200, by="j0"),
    "simulate_panel": lambda study: partial(ag.simulate_panel, **study.design),
    "rater_matrix": lambda study: partial(study.read, study.table),
    "read_ratings": lambda study: partial(ag.read_ratings, study.file, **study.reading),
    "concat": lambda study: partial(ag.concat, [study.read(half) for _, half in study.table.groupby("site")]),
    "report": call(ag.report, "ratings", fit=False),
    "agreement check": lambda study: study.file and partial(study.command, "check"),
    "agreement report": lambda study: study.file and partial(study.command, "report", "--no-model"),
    "agreement sample": lambda study: (
        study.file and partial(study.command, "sample", "--graders=Ann,Raj", "--n=200", "--weight=")
    ),
}


def unlisted():
    public = {name for name in ag.__all__ if inspect.isfunction(getattr(ag, name))}
    public |= {f"agreement {name}" for name in typer.main.get_command(app).commands}
    return public - {*CALLS, *(name for names in ELSEWHERE.values() for name in names)}


def seconds(work):
    """Repeat only what is quick, whose first run is mostly imports and noise."""
    first = cpu_seconds(work, 1)
    return first if first > 0.5 else min(first, cpu_seconds(work, 1))


def main(names):
    if missing := unlisted():
        return f"Add to this benchmark: {sorted(missing)}"
    sizes = [USUAL, *(USUAL | {axis: 10 * size} for axis, size in USUAL.items())]
    worst = 0.0
    print("| Function | Design | Usual size, CPU ms |", *(f"10 × {axis} |" for axis in USUAL))
    with contextlib.ExitStack() as stack:
        studies = {
            design: [Study(stack.enter_context(tempfile.TemporaryDirectory()), on, **size) for size in sizes]
            for design, on in DESIGNS.items()
        }
        for name, design in product(names or CALLS, DESIGNS):
            works = [CALLS[name](study) for study in studies[design]]
            usual = cpu_seconds(works[0], 2)
            growth = [seconds(work) / usual for work in works[1:]]
            print(f"| {name} | {design} | {1000 * usual:,.0f} |", *(f"{x:.1f} |" for x in growth), flush=True)
            if (
                name == "pairwise"
            ):  # its work is the pairs of physicians, of which there are 113 times as many
                growth[2] *= 10 / (math.comb(80, 2) / math.comb(8, 2))
            worst = max(worst, *growth)
    print(f"The worst growth is {worst:.1f} times; the limit is {LIMIT}.")
    return int(worst > LIMIT)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(main(sys.argv[1:]))
