"""The Dawid-Skene likelihood, with each item's true label summed out."""

import math
from typing import NamedTuple

import numpy as np

from agreement.bayes.jit import kernel
from agreement.core import Floats, Ints


class Design(NamedTuple):
    """Who gave which label. Classes are the labels that physicians used, which are numbered first."""

    cell_rater: Ints
    rows: Ints  # columns: cell, label
    pattern_context: Ints
    pattern_rows: Ints
    pattern_start: Ints
    pattern_weight: Floats


@kernel
def log_likelihood(
    class_logit: Floats, label_logit: Floats, skill: Floats, design: Design
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each pattern's log likelihood, and the gradients of their weighted sum.

    `class_logit` is (context, class) and `label_logit` is (rater, class, label). A cell's `skill` is added to
    the logit of the right label.
    """
    n_raters, n_classes, n_labels = label_logit.shape
    odds, total_odds = np.empty(label_logit.shape), np.zeros((n_raters, n_classes))
    for rater in range(n_raters):
        for true in range(n_classes):
            for label in range(n_labels):
                odds[rater, true, label] = math.exp(label_logit[rater, true, label])
                if label != true:
                    total_odds[rater, true] += odds[rater, true, label]
    right, log_total = np.empty((len(skill), n_classes)), np.empty((len(skill), n_classes))
    for cell in range(len(skill)):
        rater, boost = design.cell_rater[cell], math.exp(skill[cell])
        for true in range(n_classes):
            total = odds[rater, true, true] * boost + total_odds[rater, true]
            right[cell, true] = odds[rater, true, true] * boost / total
            log_total[cell, true] = math.log(total)
    context_total = np.zeros(len(class_logit))
    for context in range(len(class_logit)):
        for true in range(n_classes):
            context_total[context] += math.exp(class_logit[context, true])

    by_pattern = np.empty(len(design.pattern_weight))
    class_gradient, label_gradient = np.zeros(class_logit.shape), np.zeros(label_logit.shape)
    skill_gradient, mass, joint = np.zeros(len(skill)), np.zeros(right.shape), np.empty(n_classes)
    context_weight = np.zeros(len(class_logit))
    for pattern in range(len(design.pattern_weight)):
        context, weight = design.pattern_context[pattern], design.pattern_weight[pattern]
        start, stop = design.pattern_start[pattern], design.pattern_start[pattern + 1]
        for true in range(n_classes):
            joint[true] = class_logit[context, true]
        for entry in range(start, stop):
            row = design.pattern_rows[entry]
            cell, label = design.rows[row, 0], design.rows[row, 1]
            for true in range(n_classes):
                joint[true] += label_logit[design.cell_rater[cell], true, label] - log_total[cell, true]
            if label < n_classes:
                joint[label] += skill[cell]
        largest, marginal = -math.inf, 0.0
        for true in range(n_classes):
            largest = max(largest, joint[true])
        for true in range(n_classes):
            joint[true] = math.exp(joint[true] - largest)
            marginal += joint[true]
        by_pattern[pattern] = largest + math.log(marginal / context_total[context])
        context_weight[context] += weight
        for true in range(n_classes):
            joint[true] *= weight / marginal
            class_gradient[context, true] += joint[true]
        for entry in range(start, stop):
            row = design.pattern_rows[entry]
            cell, label = design.rows[row, 0], design.rows[row, 1]
            for true in range(n_classes):
                mass[cell, true] += joint[true]
                label_gradient[design.cell_rater[cell], true, label] += joint[true]
            if label < n_classes:
                skill_gradient[cell] += joint[label]

    wrong_mass = np.zeros((n_raters, n_classes))
    for cell in range(len(skill)):
        for true in range(n_classes):
            skill_gradient[cell] -= mass[cell, true] * right[cell, true]
            label_gradient[design.cell_rater[cell], true, true] -= mass[cell, true] * right[cell, true]
            wrong_mass[design.cell_rater[cell], true] += mass[cell, true] * (1 - right[cell, true])
    for rater in range(n_raters):
        for true in range(n_classes):
            for label in range(n_labels):
                if label != true:
                    share = odds[rater, true, label] / total_odds[rater, true]
                    label_gradient[rater, true, label] -= wrong_mass[rater, true] * share
    for context in range(len(class_logit)):
        for true in range(n_classes):
            share = math.exp(class_logit[context, true]) / context_total[context]
            class_gradient[context, true] -= context_weight[context] * share
    return by_pattern, class_gradient, label_gradient, skill_gradient
