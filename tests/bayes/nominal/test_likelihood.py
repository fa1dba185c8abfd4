"""The kernel against the model written out plainly."""

import numpy as np
from pytest import approx
from scipy.special import log_softmax, logsumexp

from tests.bayes.problems import problem_at_a_random_point


def test_the_nominal_kernel_equals_the_full_model():
    problem, density, point = problem_at_a_random_point("nominal")
    study, parameters = problem.study, density.parameters(point)
    class_logit, label_logit, skill = problem._split(problem._link @ parameters)
    logits = label_logit[study.rater] + skill[problem._score_cell, None, None] * np.eye(
        *label_logit.shape[1:]
    )
    label = [list(problem._labels).index(score) for score in study.score]
    by_item = log_softmax(class_logit, axis=1)[study.case]
    np.add.at(by_item, study.item, log_softmax(logits, axis=2)[np.arange(len(label)), :, label])
    assert problem.likelihood(parameters)[0] == approx(logsumexp(by_item, axis=1).sum(), rel=1e-12)
    assert problem.item_log_likelihood(parameters) == approx(logsumexp(by_item, axis=1), rel=1e-12)
