"""A judge's likelihood, given what the physicians' scores say of each item's quality.

An item's standardised quality is its posterior mean, plus a normal part that its case shares, plus a part of its
own. The own part may be skewed: it is a mixture of narrow bumps at fixed nodes, whose width is added to the
judge's error. The case's part and the judge-by-case effect enter only as their sum, which is integrated out on an
even grid. Where clusters outnumber cases, they take the cases' place here.
"""

import math
from typing import NamedTuple

import numpy as np

from agreement.bayes.jit import kernel
from agreement.core import Floats, Ints

# In SDs of an item's quality.
N_NODES, NODE_STEP, BUMP_SD = 12, 0.6, 0.4
FIRST_NODE = -NODE_STEP * (N_NODES - 1) / 2

_SCALE_PER_SD = math.sqrt(3) / math.pi
_REACH = 4.5  # the cases' grid spans this many prior SDs each way
_CASE_STEP = 1.4  # in posterior SDs
_MOST_STEPS = 150
_LOG_HUGE, _HUGE = 230.0, 1e100
# No score is less likely than this, so that a product of eight does not underflow.
_LEAST_CHANCE, _SCORES_PER_LOG = 1e-35, 8


class Scores(NamedTuple):
    """A judge's scores, sorted by case, and the quality of the items."""

    case_start: Ints
    item: Ints
    weight: Floats
    edges: Floats  # columns: lower and upper position among the cutpoints
    item_level: Ints  # its place in the line's `level`
    item_mean: Floats
    item_sd: Floats
    item_shape: Floats  # each node's chance
    case_sd: Floats


class Line(NamedTuple):
    """What the judge perceives."""

    per_mean: float  # for a unit of an item's posterior mean
    per_rest: float  # for a unit of the rest of its quality
    error: float
    by_case_sd: float
    level: Floats  # by stratum and sampled unit
    cutpoints: Floats


@kernel
def _cut_at(cutpoints: Floats, position: float) -> float:
    if math.isinf(position):
        return position
    index = int(position)
    if position > index:
        return float(cutpoints[index] + (position - index) * (cutpoints[index + 1] - cutpoints[index]))
    return float(cutpoints[index])


@kernel
def log_likelihood(scores: Scores, line: Line, uniforms: Floats) -> float:
    """Return the log likelihood, and replace each case's uniform by a draw of its summed effect."""
    total, growth = 0.0, np.empty(N_NODES)
    product, log_joint = np.empty(2 * _MOST_STEPS + 1), np.empty(2 * _MOST_STEPS + 1)
    item_sd, item_shape, cutpoints, edges = scores.item_sd, scores.item_shape, line.cutpoints, scores.edges
    for case in range(len(scores.case_sd)):
        first, last = scores.case_start[case], scores.case_start[case + 1]
        sd = math.hypot(line.by_case_sd, line.per_rest * scores.case_sd[case])
        information = 0.0
        for score in range(first, last):
            information += scores.weight[score] / (
                line.error**2 + (line.per_rest * item_sd[scores.item[score]]) ** 2
            )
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
            item, weight = scores.item[score], scores.weight[score]
            width = line.per_rest * item_sd[item]
            sharpness = 1 / (_SCALE_PER_SD * math.sqrt(line.error**2 + (BUMP_SD * width) ** 2))
            lower, upper = _cut_at(cutpoints, edges[score, 0]), _cut_at(cutpoints, edges[score, 1])
            start = line.per_mean * scores.item_mean[item] + line.level[scores.item_level[item]]
            start += width * FIRST_NODE - half * step * sd
            past_lower = math.exp(min((start - lower) * sharpness, _LOG_HUGE))
            past_upper = math.exp(min((start - upper) * sharpness, _LOG_HUGE))
            band = -math.expm1((lower - upper) * sharpness)
            per_node, per_step = math.exp(width * NODE_STEP * sharpness), math.exp(step * sd * sharpness)
            growth[0] = 1.0
            for node in range(1, N_NODES):
                growth[node] = growth[node - 1] * per_node
            for place in range(n_steps):
                chance = 0.0
                for node in range(N_NODES):
                    below, above = past_lower * growth[node], past_upper * growth[node]
                    chance += item_shape[item, node] * below / ((1 + below) * (1 + above))
                chance = chance * band + _LEAST_CHANCE
                if weight == 1:
                    product[place] *= chance
                else:
                    log_joint[place] += weight * math.log(chance)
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
        place, left = 0, uniforms[case] * marginal - product[0]
        while left > 0 and place < n_steps - 1:
            place += 1
            left -= product[place]
        uniforms[case] = (place - half) * step * sd
    return total


@kernel
def draw_own_parts(
    scores: Scores, line: Line, item_score: Ints, item_effect: Floats, uniforms: Floats, normals: Floats
) -> Floats:
    """Draw each item's own part of quality, given its case's summed effect and one score, or -1 for none."""
    own, chance = np.empty(len(item_score)), np.empty(N_NODES)
    below, above = np.empty(N_NODES), np.empty(N_NODES)
    for item in range(len(item_score)):
        score, width = item_score[item], line.per_rest * scores.item_sd[item]
        sharpness = 1 / (_SCALE_PER_SD * math.sqrt(line.error**2 + (BUMP_SD * width) ** 2))
        past_lower, past_upper, per_node = _HUGE, 0.0, 1.0
        if score >= 0:
            start = line.per_mean * scores.item_mean[item] + line.level[scores.item_level[item]]
            start += width * FIRST_NODE + item_effect[item]
            lower, upper = (
                _cut_at(line.cutpoints, scores.edges[score, 0]),
                _cut_at(line.cutpoints, scores.edges[score, 1]),
            )
            past_lower = math.exp(max(min((start - lower) * sharpness, _LOG_HUGE), -_LOG_HUGE))
            past_upper = math.exp(min((start - upper) * sharpness, _LOG_HUGE))
            per_node = math.exp(width * NODE_STEP * sharpness)
        for node in range(N_NODES):
            below[node], above[node] = 1 + past_lower, 1 + past_upper
            chance[node] = past_lower * scores.item_shape[item, node]
            past_lower, past_upper = past_lower * per_node, past_upper * per_node
        marginal = 0.0
        for node in range(N_NODES):
            chance[node] /= below[node] * above[node]
            marginal += chance[node]
        node, left = 0, uniforms[0, item] * marginal - chance[0]
        while left > 0 and node < N_NODES - 1:
            node += 1
            left -= chance[node]
        # The place within the bump leans towards the error, by Tweedie's formula.
        error_quantile = (1 - uniforms[1, item]) / below[node] + uniforms[1, item] / above[node]
        lean = BUMP_SD * width * sharpness
        within = lean * (2 * error_quantile - 1) + math.sqrt(max(1 - lean**2 / 3, 0.0)) * normals[item]
        own[item] = scores.item_sd[item] * (FIRST_NODE + node * NODE_STEP + BUMP_SD * within)
    return own
