"""The tests of agreement, and limits of the evidence: failed calls, few cases, untypical items and another scale."""

import math
from dataclasses import replace

import numpy as np

from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import JUDGE, panel_of, two_sides, with_physicians
from agreement.comparison.verdict import Check, Outcome
from agreement.core import Estimate, Floats, Note, counted, noun, rounded, sum_by
from agreement.inference import Builder, Sample, Statistic, estimate, ratio_of_sums

_FEWEST_OTHER_ITEMS = 10
# Nineteen cases exclude, with 95% confidence, a judge that fails on 15% of them.
_ENOUGH_CASES = 19
_MOST_GUESSES = 21
_REASONS = {
    "failed": "it agrees with {noun.physicians} less than they agree with each other, by more than the margin",
    "inconclusive": "a shortfall in agreement larger than the margin is neither shown nor excluded",
}
_TARGET_REASONS = {"failed": "its agreement misses it", "inconclusive": "the interval includes it"}


def _against(
    code: str, found: Estimate, limit: float, reasons: dict[str, str], higher_is_better: bool = True
) -> Check:
    outcome: Outcome = "inconclusive"
    if found.low > limit or found.high < limit:
        outcome = "passed" if (found.low > limit) == higher_is_better else "failed"
    return Check.of(code, found, limit, outcome, reasons.get(outcome, "").format(noun=noun))


def agreement(pair: PairedEstimates) -> Check:
    """The lower limit of the difference exceeds the negative margin."""
    return _against("agreement", pair.difference, -pair.margin, _REASONS)


def above_chance(pair: PairedEstimates) -> Check:
    if pair.beats_chance:
        return Check.of("above-chance", pair.chance_corrected.judge, 0.0, "passed")
    reason = "it is not shown to agree beyond chance"
    return Check.of("above-chance", pair.chance_corrected.judge, 0.0, "inconclusive", reason)


def target(pair: PairedEstimates) -> Check:
    value = float(pair.question.target or 0)
    return _against("target", pair.overall, value, _TARGET_REASONS, pair.metric.higher_is_better)


def failed_calls(pair: PairedEstimates, physicians: int) -> Check | None:
    """A pass against the panel, or with one physician against the target, survives guessing the missing scores."""
    code, test = ("failed-calls", agreement) if physicians > 1 else ("target-failed-calls", target)
    sample = pair.sample.with_reads(physicians)
    lacking = _lacking_share(sample, physicians)
    n_lacking = int(np.count_nonzero(lacking))
    lacking, rate = _at_the_overall_rate(sample, lacking, physicians)
    if not lacking.any() or test(pair).outcome != "passed":
        return None
    guessed = test(replace(pair, sample=_with_guesses(sample, lacking)))
    if guessed.outcome == "passed":
        return replace(guessed, code=code)
    items = (
        f"{rate:.0%} of items"
        if rate
        else counted(n_lacking, "doubly graded item" if physicians > 1 else "graded item")
    )
    text = (
        f"The judge gave no score on {items}. With guesses in their place, "
        f"{'the difference' if physicians > 1 else 'its agreement'} is {rounded(guessed.value)} "
        f"({rounded(guessed.low)} to {rounded(guessed.high)}), which is not enough."
    )
    caution = Note("fragile", text, advice="Run the judge again on those.")
    reason = f"it passes only without the {items} on which it gave no score"
    return replace(guessed, code=code, outcome="inconclusive", reason=reason, caution=caution)


def _lacking_share(sample: Sample, physicians: int) -> Floats:
    """Return the share of the judge's runs that have no score, for each item that so many physicians graded."""
    parts = sample.parts
    failed = np.isnan(parts.score) & (parts.raters == sample.raters[JUDGE])[parts.rating_rater]
    failures = np.bincount(parts.rating_unit[failed], minlength=len(parts.unit_item))[sample.unit_index]
    scores = np.bincount(sample.unit[sample.rater == JUDGE], minlength=sample.n_units)
    return np.where(
        panel_of(sample).raters_per_unit >= physicians, 1 - scores / np.maximum(scores + failures, 1), 0.0
    )


def _at_the_overall_rate(sample: Sample, lacking: Floats, physicians: int) -> tuple[Floats, float]:
    """Where physicians were spared the failed calls, spread those over the graded items. Return their rate if so."""
    parts = sample.parts
    calls = (parts.raters == sample.raters[JUDGE])[parts.rating_rater]
    calls &= True if sample.asked is None else sample.asked[parts.rating_unit]
    overall, graded = (
        float(np.isnan(parts.score[calls]).mean()),
        panel_of(sample).raters_per_unit >= physicians,
    )
    seen = float(np.average(lacking[graded], weights=sample.mass[graded]))
    if overall - seen <= 2 * math.sqrt(overall * (1 - overall) / graded.sum()):
        return lacking, 0.0
    return graded * (lacking + (1 - lacking) * (overall - seen) / (1 - seen)), overall


def _with_guesses(sample: Sample, lacking: Floats) -> Sample:
    """Where the judge failed, give it each of its scores on that criterion, weighted by how often it gives them."""
    own = sample.rater == JUDGE
    scores, weight = sample.value[own], (sample.weight * sample.mass[sample.unit])[own]
    stratum = sample.unit_stratum[sample.unit[own]]
    if sample.scale.is_vote:  # a guess favours neither side
        scores, weight, stratum = (
            np.r_[scores, sample.scale.high - scores],
            np.tile(weight, 2),
            np.tile(stratum, 2),
        )
    levels = np.unique(scores)
    if len(levels) > _MOST_GUESSES and sample.scale.has_order:
        levels = np.unique(
            np.quantile(scores, (np.arange(_MOST_GUESSES) + 0.5) / _MOST_GUESSES, method="nearest")
        )
    code = np.searchsorted((levels[:-1] + levels[1:]) / 2, scores)
    n_strata = int(sample.unit_stratum.max()) + 1
    table = sum_by(stratum * len(levels) + code, weight, n_strata * len(levels)).reshape(n_strata, -1)
    table[~table.any(axis=1)] = table.sum(axis=0)
    units = np.flatnonzero(lacking)
    shares = lacking[units, None] * (table / table.sum(axis=1, keepdims=True))[sample.unit_stratum[units]]
    row, level = np.nonzero(shares)
    guesses = levels[level] * (1 if sample.own_scales else sample.unit_points[units[row]])
    kept = sample.weight * np.where(own, 1 - lacking[sample.unit], 1)
    return replace(sample.with_scores(JUDGE, units[row], guesses), weight=np.r_[kept, shares[row, level]])


def few_cases(pair: PairedEstimates, physicians: int) -> Note | None:
    passed = with_physicians(pair.sample, physicians)
    if (n_cases := np.count_nonzero(passed.case_sizes)) >= _ENOUGH_CASES:
        return None
    return Note(
        "few-cases",
        f"The pass rests on {n_cases} cases. So few cannot exclude, with 95% confidence, that the judge fails "
        f"altogether on up to {1 - 0.05 ** (1 / n_cases):.0%} of cases.",
        advice="Grade more cases, or claim it for these only.",
    )


def _mean_score(sample: Sample) -> Statistic:
    return ratio_of_sums(sample, sample.unit_mean(sample.value), sample.raters_per_unit > 0)


def selection_contrasts(pair: PairedEstimates) -> dict[str, Estimate]:
    """Contrast the doubly graded items with the rest, as they were graded, where there is enough of a rest."""
    sample, metric, options = pair.sample, pair.metric, pair.options
    doubly = panel_of(sample).raters_per_unit >= 2
    if doubly[sample.unit].all():
        return {}
    options, sample = replace(options, generalize="cases"), replace(sample, second_reads=None, notes=())

    # The keys are paths in the JSON and names of LaTeX macros, so they do not take the study's noun.
    contrasts: dict[str, tuple[str, Sample, Builder]] = {}
    if sample.scale.has_order:
        contrasts["physicians' mean score"] = f"{noun.physicians}' mean score", panel_of(sample), _mean_score
        contrasts["judge's mean score"] = (
            "judge's mean score",
            sample.keep(sample.rater == JUDGE),
            _mean_score,
        )
    contrasts[f"judge-physician {metric.label}"] = (
        f"judge-{noun.physician} {metric.label}",
        with_physicians(sample, 1),
        metric.against_singles,
    )
    found = {}
    for key, (name, used, build) in contrasts.items():
        recipe = two_sides(f"{name}, doubly graded items minus the rest", build, doubly)
        sizes = [used.keep_units(side).case_sizes for side in (doubly, ~doubly)]
        if all(size.sum() >= _FEWEST_OTHER_ITEMS and np.count_nonzero(size) > 2 for size in sizes):
            found[key] = estimate(recipe, used, options)
    return found


def seem_on_two_scales(first: Floats, second: Floats) -> bool:
    """One side's top score is far above the other's, and much of what it gives lies up there."""
    short, long = sorted((first, second), key=np.max)
    return bool(np.ptp(short) and 0 < 1.8 * short.max() <= long.max() and np.mean(long > short.max()) >= 0.3)


def other_scale(pair: PairedEstimates) -> Note | None:
    """The judge seems to be on a scale that was not declared, or on a declared one that runs the other way."""
    compared = pair.compared
    if compared.own_scales and pair.judge.high < 0:
        return Note(
            "other-scale",
            f"The judge's scores fall as the {noun.physicians}' rise ({pair.metric.label} "
            f"{rounded(pair.judge.value)}), so its scale seems to run the other way.",
            advice="If so, reverse its scores.",
        )
    judge, panel = compared.points[compared.rater == JUDGE], compared.points[compared.rater != JUDGE]
    is_declared = (
        compared.scale.kind == "nominal"
        or compared.scale.has_words
        or compared.in_shares
        or compared.own_scales
    )
    if is_declared or not seem_on_two_scales(judge, panel):
        return None
    return Note(
        "other-scale",
        f"The judge's scores run from {judge.min():.3g} to {judge.max():.3g}, and the {noun.physicians}' from "
        f"{panel.min():.3g} to {panel.max():.3g}, so they seem to be on another scale.",
        advice="Declare the judge's own scale (judge_scale=, or --judge-scale).",
    )
