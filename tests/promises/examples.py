"""One real result of each public function, from the stored simulated studies."""

from functools import cache
from pathlib import Path

import agreement as ag

SAMPLES = Path(__file__).with_name("samples")


@cache
def graded():
    """Three physicians, a judge with two runs, and its recalibrated version."""
    return ag.read_ratings(SAMPLES / "graded.nc")


@cache
def tasks():
    return ag.read_ratings(SAMPLES / "tasks.csv", raters=["Ann", "Bo", "gpt"], judges="gpt", scale="0..5")


@cache
def rubric():
    raters = ["Ann", "Bo", "Cy", "gpt"]
    return ag.read_ratings(SAMPLES / "rubric.csv", raters=raters, judges="gpt", scale="0..1")


@cache
def fit(study):
    return ag.load_fit(SAMPLES / f"{study}-fit.nc")


@cache
def report(study):
    """The report of a study file, with its stored fit if it has one."""
    has_fit = (SAMPLES / f"{study}-fit.nc").exists()
    # Release 0.1.0 showed ids without being asked.
    return ag.report(SAMPLES / f"{study}.toml", fit=fit(study) if has_fit else False, item_ids=True)


def refusal():
    try:
        ag.read_ratings(SAMPLES / "tasks.csv", raters=["Ann", "Bo"], scale="0..1")
    except ag.RatingsError as error:
        return error
    raise AssertionError("scores off the scale were accepted")


def with_and_without_groups(name, *arguments, **keywords):
    def call(**by):
        return getattr(ag, name)(graded(), *arguments, **keywords, **by)

    return {name: call, f"{name}_by": lambda: call(by="system")}


COEFFICIENTS = [
    "brennan_prediger",
    "cohen_kappa",
    "fleiss_kappa",
    "gwet_ac",
    "icc",
    "krippendorff_alpha",
    "macro_f1",
    "mean_absolute_difference",
    "percent_agreement",
    "qwk",
]

EXAMPLES = {
    **{key: call for name in COEFFICIENTS for key, call in with_and_without_groups(name).items()},
    **with_and_without_groups("variance_components"),
    **with_and_without_groups("pairwise"),
    **with_and_without_groups("mean_difference", raters=["Ann", "Bo"]),
    **with_and_without_groups("bland_altman", raters=["Ann", "Bo"]),
    **with_and_without_groups("self_agreement", "gpt"),
    **with_and_without_groups("compare_judge", "gpt"),
    **with_and_without_groups("compare_judges"),
    **with_and_without_groups("judge_difference", "gpt", "mended"),
    **with_and_without_groups("cutoff_errors", "gpt", cutoff=3),
    **with_and_without_groups("calibration_table", "gpt", ["mended"]),
    "compare_judge_singly_graded": lambda: ag.compare_judge(
        ag.simulate_panel(singly_graded=0.5, judges={"gpt": ag.SimulatedRater()}).ratings, "gpt"
    ),
    "qwk_by_two": lambda: ag.qwk(tasks(), by=["task", "system"]),
    "subgroup_difference": lambda: ag.subgroup_difference(graded(), "gpt", "system", "a"),
    "subgroup_difference_by": lambda: ag.subgroup_difference(tasks(), "gpt", "system", "a", by="task"),
    "alt_test": lambda: ag.alt_test(rubric(), "gpt", epsilon=0.2, scoring="accuracy", pool=True),
    "benchmark_table": lambda: ag.benchmark_table(tasks()),
    "meta_evaluation": lambda: ag.meta_evaluation(rubric(), "gpt"),
    "rubric_scores": lambda: ag.rubric_scores(rubric(), threshold=0.6, control="doctors"),
    "self_preference": lambda: ag.self_preference(graded(), {"gpt": "a"}),
    "system_scores": lambda: ag.system_scores(graded(), by="system"),
    "system_scores_corrected": lambda: ag.system_scores(graded(), by="system", judge="gpt", order=["a", "b"]),
    "total_scores": lambda: ag.total_scores(rubric()),
    "ensemble": lambda: ag.ensemble(graded(), ["gpt", "mended"], name="both"),
    "recalibrate": lambda: ag.recalibrate(graded(), "gpt", name="again"),
    "read_ratings": graded,
    "rater_matrix": lambda: ag.rater_matrix(rubric().to_frame(), scale="0..1"),
    "simulate_panel": lambda: ag.simulate_panel(n_cases=4, judges={"gpt": ag.SimulatedRater()}),
    "plan_study": lambda: ag.plan_study(
        panel_agreement=0.6, judge_agreement=0.7, n_cases=[30], items_per_case=[2], margin=0.3, n_studies=100
    ),
    "report": lambda: report("graded"),
    "load_fit": lambda: fit("graded"),
    "load_fit_nominal": lambda: fit("labels"),
    "placement": lambda: fit("graded").placement("gpt"),
    "placement_nominal": lambda: fit("labels").placement("gpt"),
    "predict": lambda: fit("graded").predict("gpt", [1, 4]),
    "predict_nominal": lambda: fit("labels").predict("gpt", ["left"]),
    "score_map": lambda: ag.ScoreMap.fit(graded(), "gpt"),
    "score_map_applied": lambda: example("score_map").apply({"new": 2}),
    "scale": lambda: ag.Scale.parse("none<mild<severe"),
    "judge_definition": lambda: ag.JudgeDefinition.load("bond", model="m"),
    "ratings_error": refusal,
}


@cache
def example(name):
    return EXAMPLES[name]()
