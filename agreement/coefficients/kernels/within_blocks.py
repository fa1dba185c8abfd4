"""Agreement beyond the chance that holds within blocks of items: one case's responses, or one criterion's."""

import numpy as np

from agreement.coefficients.kernels.distances import Distance, Quadratic, Ratio, Weights, weighted
from agreement.coefficients.kernels.influence import chance_corrected_influence
from agreement.core import Floats, Ints, Note, counted, sum_by
from agreement.inference import ZERO, Sample, Statistic, numbered, ratio


def kappa_within(
    sample: Sample, weights: Weights, unit_block: Ints | None = None, interchangeable: bool = False
) -> Statistic:
    """Kappa whose chance pairs are scores of different items of one block, by default a task or criterion.

    Pairs of different items make chance unbiased however small the blocks are. They are of different raters, as for
    Cohen's kappa, unless raters are `interchangeable`, as for Fleiss's.
    """
    unit_block = sample.unit_stratum if unit_block is None else unit_block
    sample, n_alone = _with_company(sample, unit_block)
    return _within(weighted(sample, weights), unit_block, interchangeable, n_alone)


def alpha_within(sample: Sample, level: str) -> Statistic:
    """Krippendorff's alpha with chance taken within each task or criterion, and items weighted equally."""
    if level in ("nominal", "interval"):
        return kappa_within(sample, None if level == "nominal" else "quadratic", interchangeable=True)
    sample, n_alone = _with_company(sample, sample.unit_stratum)
    if level == "ordinal":
        code = np.unique(sample.value, return_inverse=True)[1]
        share = sum_by(code, sample.share) / sample.share.sum()
        sample = sample.rescored((np.cumsum(share) - share / 2)[code], sample.scale.interval(0, 1))
    return _within((Ratio if level == "ratio" else Quadratic)(sample), sample.unit_stratum, True, n_alone)


def _with_company(sample: Sample, unit_block: Ints) -> tuple[Sample, int]:
    """Keep the items that share their block with another, and count the rest."""
    n_items = sum_by(unit_block, (sample.raters_per_unit > 1).astype(float))
    kept = sample.paired().keep_units(n_items[unit_block] > 1)
    return kept if len(kept.unit) else sample.paired(), int((n_items == 1).sum())


def _within(distance: Distance, unit_block: Ints, interchangeable: bool, n_alone: int) -> Statistic:
    sample = distance.sample
    share, block = sample.share, unit_block[sample.unit]
    # Pairs within the block, less those of one item; and less those of one side, some of which are both.
    groups = [(block, 1), (sample.unit, -1)]
    if not interchangeable:
        side = _sides(sample)
        groups += [(numbered(group * len(sample.raters) + side)[0], -sign) for group, sign in groups]
    apart = share * sum(sign * distance.to_group(group, share) for group, sign in groups)
    pairs = share * sum(sign * sum_by(group, share)[group] for group, sign in groups)
    chance, effect = mean_over_pairs(block, share, pairs, apart)
    expected = sum_by(sample.case, np.where(chance > ZERO, effect, 0), sample.n_cases)
    overall = chance_corrected_influence(distance)

    def influence(value: float) -> tuple[float, float]:
        # Those are in units of the chance disagreement over all blocks.
        rise = float(share @ distance.to_the_rest()) / max(float(share @ chance), ZERO)
        down, up = overall(value)
        return down * rise, up * rise

    alone = f"Left out {counted(n_alone, 'item')} with no other on the same criterion to take chance agreement from."
    return Statistic(
        sample=sample,
        sums=np.c_[distance.observed_sums, expected],
        evaluate=lambda totals: 1 - ratio(*ratio(totals[:, 1:], totals[:, :1]).T),
        influence=influence,
        why_undefined="No criterion has two items with different scores, so chance agreement is unknown.",
        explain=lambda value: [Note("alone-in-criterion", alone)] if n_alone else [],
    )


def mean_over_pairs(block: Ints, weight: Floats, pairs: Floats, total: Floats) -> tuple[Floats, Floats]:
    """Return, for each rating, a mean over the pairs in its block, and its first-order share of that mean's sum.

    `pairs` is the weight of the pairs that a rating is in, and `total` their weighted sum. Each rating is in pairs on
    either side, so its effect counts twice.
    """
    in_block = np.maximum(sum_by(block, pairs), ZERO)[block]
    mean = sum_by(block, total)[block] / in_block
    return mean, weight * mean + 2 * (total - pairs * mean) * sum_by(block, weight)[block] / in_block


def _sides(sample: Sample) -> Ints:
    """Number the raters. A lead's seconds never meet, so they are one side."""
    load: Floats = sum_by(sample.rater, sample.weight)
    has_lead = sample.raters_per_unit.max() == 2 and round(load.max()) == sample.case_sizes.sum()
    return (sample.rater != load.argmax()).astype(np.intp) if has_lead else sample.rater
