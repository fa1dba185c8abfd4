"""What an analysis is, what it is given, and the one function that runs it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from types import SimpleNamespace
from typing import Any, Literal, Self

import numpy as np

from agreement.coefficients import Metric
from agreement.comparison import JudgeAndPanel, Question, pair_judges
from agreement.core import RatingsError, to_json
from agreement.inference import Options, Sample, take_sample
from agreement.matrix import Parts, RaterMatrix, has_unnamed, parts_of, standard_raters
from agreement.study.design import Design, describe_design
from agreement.study.measures import divides, suitable_metric
from agreement.study.plan import Plan
from agreement.study.strata import on_the_panels_scale


class Feature(Flag):
    """What ratings can have that not every method allows for."""

    NONE = 0
    OWN_SCALES = auto()
    VOTES = auto()
    UNORDERED_LABELS = auto()
    UNIDENTIFIED_RATERS = auto()
    UNEQUAL_WEIGHTS = auto()
    ALL = OWN_SCALES | VOTES | UNORDERED_LABELS | UNIDENTIFIED_RATERS | UNEQUAL_WEIGHTS


_IN_WORDS = {
    Feature.OWN_SCALES: "a judge on a scale of its own",
    Feature.VOTES: "votes between systems",
    Feature.UNORDERED_LABELS: "labels with no order",
    Feature.UNIDENTIFIED_RATERS: "ratings that name no rater",
    Feature.UNEQUAL_WEIGHTS: "items with unequal weights",
}


class Record(SimpleNamespace):
    """Named results. The JSON holds all but a metric's `definition`."""

    @classmethod
    def of(cls, result: object, *names: str) -> Self:
        """Take only these members, where the whole result would be slow or long."""
        return cls(**{name: getattr(result, name) for name in names})

    def __json__(self) -> Any:
        return to_json({name: value for name, value in vars(self).items() if name != "definition"})


@dataclass(frozen=True, kw_only=True)
class Context:
    """What an analysis of the whole study is given. `found` holds the results of those before it."""

    ratings: RaterMatrix
    plan: Plan
    found: Mapping[str, Any] = field(default_factory=dict)
    # Why an analysis that applied, or a part of one, has no result.
    not_run: dict[str, str] = field(default_factory=dict)
    # Of a task: each judge with the panel, or else with the reference, the primary one first.
    pairs: Mapping[str, JudgeAndPanel] = field(default_factory=dict)
    judge: str = ""

    @property
    def parts(self) -> Parts:
        return parts_of(self.ratings)

    def features(self) -> Feature:
        parts = self.parts
        # Some weights were not declared, but correct for selective grading.
        is_corrected = any(pair.compared.sampling_weight is not None for pair in self.pairs.values())
        own_scales = self.pairs[self.judge].sample.own_scales if self.judge else parts.judge_scales
        present = {
            Feature.OWN_SCALES: bool(own_scales),
            Feature.VOTES: parts.pair is not None,
            Feature.UNORDERED_LABELS: not all(scale.has_order for scale in parts.scales),
            Feature.UNIDENTIFIED_RATERS: has_unnamed(parts, parts.raters),
            Feature.UNEQUAL_WEIGHTS: parts.weight is not None or is_corrected,
        }
        return Feature(sum(feature.value for feature, has in present.items() if has))

    def without_own_scales(self) -> Self | None:
        """Drop the judges on scales of their own. Nothing is left of an analysis of such a judge."""
        pairs = {name: pair for name, pair in self.pairs.items() if not pair.sample.own_scales}
        return None if self.judge else replace(self, ratings=on_the_panels_scale(self.ratings), pairs=pairs)


@dataclass(frozen=True, kw_only=True)
class TaskContext(Context):
    """What an analysis of one task or criterion is given, or of one `judge` on it."""

    design: Design
    metric: Metric
    # The default metric of this scale, whatever the plan declares.
    usual_metric: str
    n_tasks: int

    @classmethod
    def of(cls, ratings: RaterMatrix, plan: Plan, n_tasks: int) -> Self:
        """Resolve the scale, the metric and the settings that do not suit this task."""
        parts = parts_of(ratings)
        raters = np.union1d(np.flatnonzero(parts.roles == "judge"), standard_raters(parts))
        on_scale = raters[~np.isin(parts.raters[raters], list(parts.judge_scales))]
        everyone = take_sample(
            parts, on_scale if len(on_scale) else raters[:1], reads=None, adjudication=True
        )
        usual, design = suitable_metric(everyone), describe_design(parts, everyone)
        plan = replace(
            plan,
            metric=plan.metric or usual,
            cutoff=plan.cutoff if divides(design.scale, plan.cutoff) else None,
            generalize=plan.generalize if design.can_generalize else None,
        )
        return cls(
            ratings=ratings,
            plan=plan,
            design=design,
            metric=plan.question().metric_for(everyone),
            usual_metric=usual,
            pairs=_pairs(ratings, design, plan, n_tasks),
            n_tasks=n_tasks,
        )

    @property
    def pair(self) -> JudgeAndPanel:
        return self.pairs[self.judge]


@dataclass(frozen=True)
class Analysis:
    """One entry of `ANALYSES`.

    Attributes
    ----------
    name : str
        Its key in the JSON results.
    run : callable
        Takes the context, and returns a result, or None if there is none.
    scope : {"judge", "task", "study"}
        Whether it runs for each judge on each task, for each task, or once.
    applies : callable
        Takes the context, and says whether the study calls for it.
    supports : Feature
        Without `OWN_SCALES`, it is not given the judges on scales of their own. Without another feature, it is not
        run on ratings that have it.
    settings : tuple of str
        The settings that ask for it. They count as used if it has a result.
    also_uses : callable
        Takes the context and the result, and returns any other settings that had an effect.
    required : bool
        Whether a `RatingsError` stops the report. It also does if one of `settings` is declared. Otherwise the
        report says why the analysis was not run.
    default : object
        Its value in the JSON results where it has no result.
    title, method : str
        The heading of its section, and its sentence in the draft Methods. With a title, it needs no renderer: the
        section is the result's `to_frame()`, and the draft Results have its `cite()`. Both are templates, in
        which ``{noun.physicians}`` is the study's word for its raters.
    """

    name: str
    run: Callable[[Any], Any]
    scope: Literal["judge", "task", "study"]
    applies: Callable[[Any], bool] = lambda context: True
    supports: Feature = Feature.NONE
    settings: tuple[str, ...] = ()
    also_uses: Callable[[Any, Any], Iterable[str]] = lambda context, result: ()
    required: bool = False
    default: Any = None
    title: str = ""
    method: str = ""


def is_empty(result: object) -> bool:
    return result is None or (isinstance(result, dict) and not result)


def run_analyses(
    analyses: Iterable[Analysis], scope: str, context: Context, used: set[str]
) -> dict[str, Any]:
    """Apply, convert or decline each analysis of this scope, and add the settings that had an effect to `used`.

    Return the results by name and, under "not_run", why an analysis that applied has none.
    """
    found: dict[str, Any] = {}
    not_run: dict[str, str] = {}
    context, features = replace(context, found=found, not_run=not_run), context.features()
    converted = context.without_own_scales() if Feature.OWN_SCALES in features else context
    for analysis in (analysis for analysis in analyses if analysis.scope == scope):
        found[analysis.name] = analysis.default
        given = context if Feature.OWN_SCALES in analysis.supports else converted
        if not analysis.applies(given or context):
            continue
        unsupported = features & ~analysis.supports & (~Feature.OWN_SCALES if given else Feature.ALL)
        if unsupported:
            if analysis.title:
                not_run[analysis.name] = (
                    f"it does not allow for {' or '.join(map(_IN_WORDS.__getitem__, unsupported))}."
                )
            continue
        try:
            result = analysis.run(given)
        except RatingsError as error:
            if analysis.required or any(
                getattr(context.plan, name) is not None for name in analysis.settings
            ):
                raise
            not_run[analysis.name] = error.problems
            continue
        if not is_empty(result):
            found[analysis.name] = result
            used.update(analysis.settings, analysis.also_uses(given, result))
    return found | {"not_run": not_run}


@dataclass(frozen=True, kw_only=True)
class _OnEitherScale(Question):
    """One question for a family of judges, of whom some may be on scales of their own."""

    of_order: Question

    def metric_for(self, sample: Sample) -> Metric:
        return self.of_order.metric_for(sample) if sample.own_scales else super().metric_for(sample)


def _pairs(ratings: RaterMatrix, design: Design, plan: Plan, n_tasks: int) -> dict[str, JudgeAndPanel]:
    if not ratings.judges or not (ratings.panel or design.standard):
        return {}
    question, of_order = plan.question(), plan.question_of_order(design.scale)
    pairs = pair_judges(
        parts_of(ratings),
        plan.in_order(ratings.judges),
        None,
        plan.primary,
        _OnEitherScale(**vars(question), of_order=of_order),
        Options(**plan.generalized()),
    )
    return {
        name: replace(
            pair,
            question=of_order if pair.sample.own_scales else question,
            n_tasks=n_tasks if plan.simultaneous else 1,
        )
        for name, pair in pairs.items()
    }
