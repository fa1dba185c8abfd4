"""A judge's likelihood, given what the physicians' scores say of each item's quality.

An item's standardised quality is its posterior mean, plus a normal part that its case shares, plus a part of its
own. The own part may be skewed: it is a mixture of narrow bumps at fixed nodes, whose width is added to the
judge's error. The case's part and the judge-by-case effect enter only as their sum, which is integrated out on an
even grid. Where clusters outnumber cases, they take the cases' place here.
"""

import math

import numpy as np

from agreement.bayes.graded.likelihood import LOGISTIC_SD, draw_node
from agreement.bayes.jit import kernel, summing_kernel
from agreement.core import Floats, Ints

# In SDs of an item's quality.
N_NODES, NODE_STEP, BUMP_SD = 12, 0.6, 0.4
FIRST_NODE = -NODE_STEP * (N_NODES - 1) / 2

_REACH = 4.5  # the cases' grid spans this many prior SDs each way
_CASE_STEP = 1.4  # in posterior SDs
_MOST_STEPS = 150
_LOG_HUGE, _HUGE = 230.0, 1e100
# No score is less likely than this, so that a product of eight does not underflow.
_LEAST_CHANCE, _SCORES_PER_LOG = 1e-35, 8


@kernel
def _odds(
    lower: float, upper: float, centre: float, width: float, error: float
) -> tuple[float, float, float, float]:
    """Return the inverse logistic scale, the first node's odds of lying past each edge, and their growth by node."""
    sharpness = LOGISTIC_SD / math.sqrt(error**2 + (BUMP_SD * width) ** 2)
    first = centre + width * FIRST_NODE
    past_lower = math.exp(min((first - lower) * sharpness, _LOG_HUGE))
    past_upper = math.exp(min((first - upper) * sharpness, _LOG_HUGE))
    return sharpness, past_lower, past_upper, math.exp(width * NODE_STEP * sharpness)


@summing_kernel
def log_likelihood(
    edges: Floats,
    width: Floats,
    shape: Floats,
    error: float,
    weight: Floats,
    case_start: Ints,
    case_sd: Floats,
    uniforms: Floats,
) -> float:
    """Return the log likelihood, and replace each case's uniform by a draw of its summed effect.

    All is on the judge's latent scale, and scores are sorted by case. For each score, `edges` has the ends of its
    interval, measured from its item's mean; `width` is the SD of the item's own part; `shape` has each node's chance.
    """
    total, growth = 0.0, np.ones(N_NODES)
    product, log_joint = np.empty(2 * _MOST_STEPS + 1), np.empty(2 * _MOST_STEPS + 1)
    for case, sd in enumerate(case_sd):
        first, last, information = case_start[case], case_start[case + 1], 0.0
        for score in range(first, last):
            information += weight[score] / (error**2 + width[score] ** 2)
        step = max(_CASE_STEP / math.sqrt(1 + information * sd**2), _REACH / _MOST_STEPS)
        if not math.isfinite(step * sd):
            return -math.inf
        half = int(_REACH / step) if sd > 0 else 0
        n_steps, prior_mass = 2 * half + 1, 0.0
        for place in range(n_steps):
            # The prior is lowered to 0 at its reach, so that a node's entry makes no jump.
            product[place] = max(
                math.exp(-((step * (place - half)) ** 2) / 2) - math.exp(-(_REACH**2) / 2), 1e-12
            )
            prior_mass += product[place]
            log_joint[place] = 0.0

        for score in range(first, last):
            sharpness, past_lower, past_upper, per_node = _odds(
                edges[0, score], edges[1, score], -half * step * sd, width[score], error
            )
            band = -math.expm1((edges[0, score] - edges[1, score]) * sharpness)
            per_step = math.exp(step * sd * sharpness)
            for node in range(1, N_NODES):
                growth[node] = growth[node - 1] * per_node
            for place in range(n_steps):
                chance = 0.0
                for node in range(N_NODES):
                    below, above = past_lower * growth[node], past_upper * growth[node]
                    chance += shape[score, node] * below / ((1 + below) * (1 + above))
                chance = chance * band + _LEAST_CHANCE
                if weight[score] == 1:
                    product[place] *= chance
                else:
                    log_joint[place] += weight[score] * math.log(chance)
                past_lower, past_upper = min(past_lower * per_step, _HUGE), min(past_upper * per_step, _HUGE)
            if (score - first) % _SCORES_PER_LOG == _SCORES_PER_LOG - 1:
                for place in range(n_steps):
                    log_joint[place] += math.log(product[place])
                    product[place] = 1.0

        largest, marginal = log_joint[:n_steps].max(), 0.0
        for place in range(n_steps):
            product[place] *= math.exp(log_joint[place] - largest)
            marginal += product[place]
        total += largest + math.log(marginal / prior_mass)
        uniforms[case] = (draw_node(product[:n_steps], uniforms[case] * marginal) - half) * step * sd
    return total


@summing_kernel
def draw_own_parts(
    edges: Floats, width: Floats, shape: Floats, error: float, uniforms: Floats, normals: Floats
) -> Floats:
    """Draw each item's own part of quality, in its SDs, given one score. Its edges are measured from all the rest."""
    own, chance = np.empty(len(width)), np.empty(N_NODES)
    below, above = np.empty(N_NODES), np.empty(N_NODES)
    for item in range(len(width)):
        sharpness, past_lower, past_upper, per_node = _odds(
            edges[0, item], edges[1, item], 0.0, width[item], error
        )
        past_lower, marginal = max(past_lower, 1 / _HUGE), 0.0  # else every node's chance could be 0
        for node in range(N_NODES):
            below[node], above[node] = 1 + past_lower, 1 + past_upper
            chance[node] = past_lower * shape[item, node] / (below[node] * above[node])
            marginal += chance[node]
            past_lower, past_upper = past_lower * per_node, past_upper * per_node
        node = draw_node(chance, uniforms[0, item] * marginal)
        # The place within the bump leans towards the error, by Tweedie's formula.
        error_quantile = (1 - uniforms[1, item]) / below[node] + uniforms[1, item] / above[node]
        lean = BUMP_SD * width[item] * sharpness
        within = lean * (2 * error_quantile - 1) + math.sqrt(max(1 - lean**2 / 3, 0.0)) * normals[item]
        own[item] = FIRST_NODE + node * NODE_STEP + BUMP_SD * within
    return own
