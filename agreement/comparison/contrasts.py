"""Paired differences between two judges, and between two groups of items."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from agreement.coefficients import find_metric
from agreement.comparison import pairing
from agreement.comparison.adjusted_bias import adjusted_bias_between, at_equal_physicians
from agreement.comparison.pairing import with_physicians
from agreement.comparison.question import Question
from agreement.core import (
    Bools,
    Estimate,
    Grouped,
    Note,
    RatingsError,
    counted,
    listed,
    noun,
    with_options,
)
from agreement.inference import (
    Builder,
    Keywords,
    Options,
    Recipe,
    Sample,
    Statistic,
    estimate,
    for_units,
    has_pairs,
    undefined,
)
from agreement.matrix import Parts, RaterMatrix, Scale, as_list, id_text, matching, parts_of, unit_column


@with_options(Options, Estimate)
def judge_difference(
    ratings: RaterMatrix, first: str, second: str, *, metric: str | None = None, **options: Unpack[Keywords]
) -> Estimate | Grouped[Estimate]:
    """Estimate how much better one judge agrees with physicians than another does.

    It is ``metric(first, one physician) - metric(second, one physician)`` on the items that both judges and a
    physician scored, with shared resamples. A positive value favours `first`. Cases that either judge was
    tuned on are left out.

    Parameters
    ----------
    ratings : RaterMatrix
    first, second : str
    metric : str, optional
        As in `compare_judge`.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    Examples
    --------
    >>> import agreement as ag
    >>> judges = {"good": ag.SimulatedRater(noise=0.3), "noisy": ag.SimulatedRater(noise=1.2)}
    >>> ag.judge_difference(ag.simulate_panel(judges=judges).ratings, "good", "noisy").low > 0
    True
    """
    parts, checked = parts_of(ratings), Options(**options)
    judges = [id_text(first), id_text(second)]
    return for_units(
        parts, checked, lambda units: paired_difference(parts, judges, units, Question(metric), checked)
    )


def paired_difference(
    parts: Parts, judges: Sequence[str], units: Bools | None, question: Question, options: Options
) -> Estimate:
    sample = pairing.judge_sample(parts, judges, units, options, any_scale=True).with_reads(1)
    chosen = question.metric_for(sample)

    def shared_items(sample: Sample) -> Sample:
        return sample.keep_units(sample.scored_by(0) & sample.scored_by(1) & (sample.raters_per_unit > 2))

    def build(sample: Sample) -> Statistic:
        shared, panel = shared_items(sample), range(2, len(sample.raters))
        first, second = (chosen.against_singles(shared.only([judge, *panel])) for judge in (0, 1))
        return pairing.advantage(chosen, first, second, shared)

    shared = shared_items(sample)
    if lost := int(sample.case_sizes.sum() - shared.case_sizes.sum()):
        note = f"Not compared: {counted(lost, 'item')} without both judges' scores and {noun.a_physician}'s."
        shared = shared.with_notes(Note("not-compared", note))
    name = f"{pairing.gain_name(chosen)} ({judges[0]} against {judges[1]})"
    return estimate(Recipe(name, build, 2, lambda sample: has_pairs(shared_items(sample))), shared, options)


@with_options(Options, Grouped[Estimate])
def subgroup_difference(
    ratings: RaterMatrix,
    judge: str,
    attribute: str,
    group: object,
    *,
    metric: str | None = None,
    **options: Unpack[Keywords],
) -> Grouped[Estimate] | Grouped[Grouped[Estimate]]:
    """Ask whether a judge does better, or scores higher, on one kind of item than on the rest.

    Each result is the estimate of `compare_judge` in the group minus that estimate in all other items. Cases that
    have items on both sides are resampled whole. For each group's own verdict, use ``compare_judge(by=...)``.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
    attribute : str
        An item attribute, such as ``"system"``.
    group : value or list of values
        The attribute's values that make up the group, such as the judge's own model.
    metric : str, optional
        As in `compare_judge`.
    **options

    Returns
    -------
    mapping of Estimate
        ``"difference"``, in the judge's advantage over the panel, on doubly graded items; ``"bias"``, in points, on
        all items that the judge and a physician scored; and ``"adjusted_bias"``, the same among responses of equal
        quality. Only that one shows favour: a blind judge that squeezes the scale has a bias towards any weak group.
        Both are positive where the judge scores the group higher, which with ``higher="worse"`` is against it.
        Both are adjusted for the physician if the group and the rest went to different ones.

    Examples
    --------
    >>> import agreement as ag
    >>> table = ag.simulate_panel(judges={"j": ag.SimulatedRater()}).ratings.to_frame()
    >>> table["author"] = table["item"].str.endswith(("1", "2")).map({True: "AI", False: "human"})
    >>> list(ag.subgroup_difference(ag.rater_matrix(table), "j", "author", "AI"))
    ['difference', 'bias', 'adjusted_bias']
    """
    parts, checked = parts_of(ratings), Options(**options)
    in_group = matching(unit_column(parts, attribute), group, attribute)
    if in_group.all():
        raise RatingsError(f"every item has {attribute} {listed(as_list(group))}", "Choose a smaller group.")
    contrast = f"{listed(as_list(group))} minus the rest"

    def analyse(units: Bools | None) -> Grouped[Estimate]:
        sample = pairing.judge_sample(parts, [id_text(judge)], units, checked)
        chosen, inside = find_metric(metric, sample.scale), in_group[sample.unit_index]
        gap = partial(pairing.gap_statistic, chosen)
        results = {
            "difference": _between_sides(
                f"{pairing.gain_name(chosen)}, {contrast}", gap, 2, inside, sample, checked
            )
        }
        if sample.scale.has_order:
            name = f"{pairing.bias_name(sample.scale)}, {contrast}"
            sample = sample.with_notes(*_sign_notes(sample.scale))
            bias = partial(_between_sides, name, pairing.bias_statistic, 1, inside, options=checked)
            results["bias"] = at_equal_physicians(bias, inside, sample, checked)
            results["adjusted_bias"] = adjusted_bias_between(f"adjusted {name}", inside, sample, checked)
        return Grouped(results, ("quantity",))

    return for_units(parts, checked, analyse)


def _sign_notes(scale: Scale) -> list[Note]:
    """Say what a positive difference in bias means, where that is not leniency."""
    if scale.higher == "better":
        return []
    word = pairing.bias_word(scale, 1.0)
    verb = f"is more {word}" if scale.higher else word
    return [Note("direction", f"A positive value means that in this group the judge {verb}.")]


def _between_sides(
    name: str, build: Builder, physicians: int, inside: Bools, sample: Sample, options: Options
) -> Estimate:
    recipe, used = pairing.two_sides(name, build, inside, physicians), with_physicians(sample, physicians)
    if not recipe.applies_to(used):
        reason = (
            "Each side needs two cases with scores from the judge and "
            f"{counted(physicians, noun.physician, noun.physicians)}."
        )
        return undefined(name, reason, sample, options)
    sizes = " and ".join(
        counted(int(used.keep_units(side).case_sizes.sum()), "item") for side in (inside, ~inside)
    )
    return estimate(recipe, used.with_notes(Note("sides", f"The two sides have {sizes}.")), options)
