"""The registry: every analysis of a report, in the order in which they run. The rater model is added after them."""

from functools import partial

from agreement.study import measures
from agreement.study.analyses import accuracy, calibration, judges, panel, protocols
from agreement.study.analysis import Analysis, Feature

# These take any ratings, and an error from them is a fault in the plan.
_general = partial(Analysis, supports=Feature.ALL, required=True, default={})
_in_points = partial(_general, supports=~Feature.OWN_SCALES)
# The ratings alone call for these, and they need scores in points.
_protocol = partial(Analysis, scope="study", supports=~(Feature.OWN_SCALES | Feature.VOTES))

ANALYSES = [
    _general("comparisons", judges.comparisons, "task", also_uses=judges.settings_used),
    _general("variants", judges.variants, "judge"),
    _in_points("measures", judges.closeness, "judge", applies=judges.is_measured),
    _in_points("confusion", judges.confusion, "judge", applies=judges.is_measured, default=None),
    _in_points("cutoff_errors", judges.cutoff_errors, "judge"),
    _general("without_each", judges.without_each, "judge"),
    _general("subgroups", judges.subgroups, "judge", settings=("by",)),
    _general("judge_differences", judges.between_judges, "task"),
    _general("judges_paired", judges.pairing_of, "task"),
    _general(
        "accuracy",
        accuracy.of_each_judge,
        "task",
        applies=accuracy.applies,
        settings=accuracy.SETTINGS,
        also_uses=lambda task, found: ["prevalence"] if any(judge.counts for judge in found.values()) else [],
    ),
    _general("unweighted_accuracy", accuracy.as_graded, "task"),
    _general("length_bias", judges.by_length, "task"),
    _in_points(
        "remedies", calibration.before_and_after, "task", applies=lambda task: bool(task.ratings.panel)
    ),
    _general("panel", panel.analyse_panel, "task", settings=measures.SETTINGS, default=None),
    _general("judge_pairs", judges.among_judges, "task"),
    _general("self_agreement", judges.repeatability, "task"),
    _protocol("benchmark_table", protocols.benchmark_table, also_uses=lambda study, found: ["margin"]),
    _protocol("meta_evaluation", protocols.meta_evaluations),
    _protocol("findings", protocols.findings),
    _protocol(
        "rubric", protocols.rubric, settings=("threshold", "control"), also_uses=lambda study, found: ["by"]
    ),
    _protocol(
        "systems",
        protocols.systems,
        settings=("control", "order"),
        also_uses=lambda study, found: ["by"] if study.plan.by in found else [],
    ),
    _protocol("self_preference", protocols.self_preference, settings=("own",)),
    _protocol(
        "votes",
        protocols.leaderboards,
        applies=lambda study: study.parts.pair is not None,
        supports=~Feature.OWN_SCALES,
        settings=("own",),
        required=True,
    ),
]
