"""The likelihood of a judge that is fitted against the physicians' posterior."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import logistic, norm

from agreement.bayes.graded import conditional_likelihood as kernel


@pytest.mark.parametrize(
    ("error", "width", "case_sd"), [(0.4, 0.4, 0.3), (0.05, 0.05, 1.5), (0.04, 0.02, 1.0)]
)
def test_a_cases_likelihood_equals_a_fine_integral_even_for_a_sharp_judge(error, width, case_sd):
    nodes = kernel.FIRST_NODE + kernel.NODE_STEP * np.arange(kernel.N_NODES)
    shape = norm.pdf(nodes) / norm.pdf(nodes).sum()
    edges = np.array([[1.0, 1.1, 0.9], [1.5, 1.6, np.inf]])
    value = kernel.log_likelihood(
        edges,
        np.full(3, width),
        np.tile(shape, (3, 1)),
        error,
        np.ones(3),
        np.array([0, 3]),
        np.array([case_sd]),
        np.array([0.5]),
    )

    effect, step = np.linspace(-6 * case_sd, 6 * case_sd, 4001, retstep=True)
    scale = np.hypot(error, kernel.BUMP_SD * width) / logistic.std()
    below, up_to = logistic.cdf(edges[..., None, None], effect[:, None] + width * nodes, scale) @ shape
    expected = (up_to - below).prod(axis=0) @ norm.pdf(effect, 0, case_sd) * step
    assert value == approx(np.log(expected), abs=0.01)
