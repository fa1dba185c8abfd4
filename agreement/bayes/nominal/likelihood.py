"""The Dawid-Skene likelihood, with each item's true label summed out."""

import math
from typing import NamedTuple

import numpy as np

from agreement.bayes.jit import summing_kernel
from agreement.core import Floats, Ints

_TINY = 1e-100


class Design(NamedTuple):
    """Who gave which label. Classes are the labels that physicians used, which are numbered first."""

    cell_rater: Ints
    rows: Ints  # columns: cell, label
    pattern_context: Ints
    pattern_rows: Ints
    pattern_start: Ints
    pattern_weight: Floats


@summing_kernel
def log_likelihood(
    class_logit: Floats, label_logit: Floats, skill: Floats, design: Design
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each pattern's log likelihood, and the gradients of their weighted sum.

    `class_logit` is (context, class) and `label_logit` is (rater, class, label). A cell's `skill` is added to
    the logit of the right label.
    """
    n_classes, cell_rater = class_logit.shape[1], design.cell_rater
    odds, wrong_odds, boost = np.exp(label_logit), np.zeros(label_logit.shape[:2]), np.exp(skill)
    for rater, true, label in np.ndindex(odds.shape):
        wrong_odds[rater, true] += odds[rater, true, label] * (label != true)
    inverse = np.empty((len(skill), n_classes))  # of a cell's total odds
    for cell, true in np.ndindex(inverse.shape):
        rater = cell_rater[cell]
        inverse[cell, true] = 1 / (odds[rater, true, true] * boost[cell] + wrong_odds[rater, true])

    class_odds, by_pattern = np.exp(class_logit), np.zeros(len(design.pattern_weight))
    class_gradient, label_gradient = np.zeros(class_logit.shape), np.zeros(label_logit.shape)
    skill_gradient, mass, joint = np.zeros(len(skill)), np.zeros(inverse.shape), np.empty(n_classes)
    for pattern, weight in enumerate(design.pattern_weight):
        start, stop = design.pattern_start[pattern], design.pattern_start[pattern + 1]
        context, total = design.pattern_context[pattern], 0.0
        for true in range(n_classes):
            joint[true] = class_odds[context, true]
            total += joint[true]
        for entry in range(start, stop):
            row, marginal = design.pattern_rows[entry], 0.0
            cell, label = design.rows[row, 0], design.rows[row, 1]
            for true in range(n_classes):
                own = odds[cell_rater[cell], true, label] * (boost[cell] if label == true else 1.0)
                joint[true] *= own * inverse[cell, true]
                marginal += joint[true]
            if marginal < _TINY or entry == stop - 1:  # hundreds of raters on one item would underflow
                by_pattern[pattern] += math.log(marginal / total)
                for true in range(n_classes):
                    joint[true] *= total / marginal
        for true in range(n_classes):
            joint[true] *= weight / total
            class_gradient[context, true] += joint[true] - weight / total * class_odds[context, true]
        for entry in range(start, stop):
            row = design.pattern_rows[entry]
            cell, label = design.rows[row, 0], design.rows[row, 1]
            for true in range(n_classes):
                mass[cell, true] += joint[true]
                label_gradient[cell_rater[cell], true, label] += joint[true]
            skill_gradient[cell] += joint[label] if label < n_classes else 0.0

    # So far the gradients are those of the odds given. Their totals act on every label.
    per_odds = np.zeros(wrong_odds.shape)
    for cell, true in np.ndindex(mass.shape):
        rater, share = cell_rater[cell], mass[cell, true] * inverse[cell, true]
        per_odds[rater, true] += share
        skill_gradient[cell] -= share * odds[rater, true, true] * boost[cell]
        label_gradient[rater, true, true] -= share * odds[rater, true, true] * boost[cell]
    for rater, true, label in np.ndindex(odds.shape):
        label_gradient[rater, true, label] -= (
            per_odds[rater, true] * odds[rater, true, label] * (label != true)
        )
    return by_pattern, class_gradient, label_gradient, skill_gradient
