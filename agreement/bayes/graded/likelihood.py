"""The graded-response likelihood with each item's quality integrated out.

Rater r gives item i the score whose band holds ``offset + loading * e + scale * error``, where ``e`` is the
item's standard normal quality within its case and the error is standard logistic. The integral over ``e`` is
a sum over an even grid, made finer as raters get sharper. Because ``exp(a + b e)`` factors, a node costs no
exponential.

numba's cache does not notice a change in another file, so after one here, clear it for those that import this.
"""

import math
from typing import NamedTuple

import numpy as np

from agreement.bayes.jit import kernel, summing_kernel
from agreement.core import Bools, Floats, Ints

LOGISTIC_SD = math.pi / math.sqrt(3)
# Added in quadrature to every rater's error SD. It bounds the grid, and keeps the exponentials finite.
LEAST_NOISE = 0.03
# The parameter vector starts with these. Cutpoints, zero-sum contrasts and rater-by-case effects follow.
LOADING, NOISE, JUDGE_SLOPE, JUDGE_NOISE, FIRST_SPREAD = range(5)
BY_CASE_SD, N_SCALARS = FIRST_SPREAD + 6, FIRST_SPREAD + 10

# A cell's effects. Those of quality are its case's, stratum's and cluster's. A rater's own are its bias or shift,
# and its view of the case and of the cluster.
QUALITY_EFFECTS, OWN_EFFECTS = (1, 2, 3), (4, 5, 6)

_REACH = 5.0  # the grid spans this many SDs each way
_NODE_BATCH = 32  # a whole number of unrolled SIMD loops
_MOST_NODES = 640
_HUGE = 1e100


class Design(NamedTuple):
    """Who gave which score. Raters are the physicians, then the judge. Effects are those of `unpack`.

    A physician's *lone* scores, of their only item in a case, count as those of one more physician, whose
    error includes the view of the case. With a large panel, that spares most of the parameters.
    """

    n_physicians: int
    n_cuts: int
    most_raters: int  # on one item
    grid_step: float  # at most, in SDs of the sharpest item's posterior
    segments: Ints  # bounds of the runs of effects that each sum to zero
    free_effects: Ints  # the place of each parameter among the effects: all but the last of each segment
    physicians: Ints  # columns: bias effect, log noise effect, 1 if the scores are lone
    cells: Ints  # columns: the rater, then `QUALITY_EFFECTS` and `OWN_EFFECTS`, with -1 for none
    band_rater: Ints
    band_edges: Floats  # columns: lower and upper position among the cutpoints
    band_weight: Floats
    rows: Ints  # columns: cell, band
    blocks: Ints  # columns: first row, first pattern. A block's patterns use only its own rows
    in_pairs: Bools  # by block: no pattern has over two rows, and few share one
    pattern_rows: Ints
    pattern_start: Ints
    pattern_weight: Floats


@kernel
def _summed(effects: Floats, cells: Ints, cell: int, columns: tuple[int, int, int]) -> float:
    first, second, third = columns
    return float(effects[cells[cell, first]] + effects[cells[cell, second]] + effects[cells[cell, third]])


@kernel
def reflect(vector: Floats, segments: Ints) -> None:
    """Turn each segment's n - 1 contrasts, and a 0, into n effects that sum to zero.

    This is a Householder reflection, so it also takes a gradient back.
    """
    for segment in range(len(segments) - 1):
        first, last = segments[segment], segments[segment + 1] - 1
        root = math.sqrt(last + 1 - first)
        total = root * vector[last]
        for index in range(first, last + 1):
            total += vector[index]
        for index in range(first, last + 1):
            vector[index] -= total / (root**2 + root)
        vector[last] -= total / (root + 1)


@kernel
def unpack(parameters: Floats, design: Design) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the effects, each rater's loading and logistic scale, and each cell's offset."""
    n_physicians = design.n_physicians
    effects = np.zeros(
        len(design.free_effects) + len(design.segments)
    )  # the last stays 0, for an effect of -1
    for index, effect in enumerate(design.free_effects):
        effects[effect] = parameters[N_SCALARS + design.n_cuts + index]
    reflect(effects, design.segments)

    loading, scale = np.empty(n_physicians + 1), np.empty(n_physicians + 1)
    for rater in range(n_physicians):
        loading[rater] = parameters[LOADING]
        noise = parameters[NOISE] * math.exp(effects[design.physicians[rater, 1]])
        view = parameters[BY_CASE_SD] * design.physicians[rater, 2]
        scale[rater] = math.sqrt(noise**2 + view**2 + LEAST_NOISE**2) / LOGISTIC_SD
    loading[n_physicians] = parameters[JUDGE_SLOPE] * parameters[LOADING]
    scale[n_physicians] = math.hypot(parameters[JUDGE_NOISE], LEAST_NOISE) / LOGISTIC_SD

    cells = design.cells
    offset = np.empty(len(cells))
    for cell in range(len(cells)):
        slope = parameters[JUDGE_SLOPE] if cells[cell, 0] == n_physicians else 1.0
        offset[cell] = slope * _summed(effects, cells, cell, QUALITY_EFFECTS)
        offset[cell] += _summed(effects, cells, cell, OWN_EFFECTS)
    return effects, loading, scale, offset


@kernel
def _knots_around(position: float) -> tuple[int, int, float]:
    """Return the parameters on either side of a position among the cutpoints, and the share of the second."""
    return N_SCALARS + math.floor(position), N_SCALARS + math.ceil(position), position - math.floor(position)


@kernel
def grid_for(loading: Floats, scale: Floats, design: Design) -> tuple[Floats, Floats]:
    """Return the nodes for an item's quality, and their prior chances."""
    has_judge = design.band_rater[-1] == design.n_physicians
    sharpest = 0.0
    for rater in range(design.n_physicians):
        sharpest = max(sharpest, (loading[rater] / (scale[rater] * LOGISTIC_SD)) ** 2)
    precision = 1 + design.most_raters * sharpest
    if has_judge:
        precision += (loading[-1] / (scale[-1] * LOGISTIC_SD)) ** 2
    wanted = 2 * _REACH * math.sqrt(precision) / design.grid_step
    batches = math.ceil((wanted if wanted < _MOST_NODES else _MOST_NODES) / _NODE_BATCH)
    nodes, prior = np.empty(_NODE_BATCH * batches), np.empty(_NODE_BATCH * batches)
    step = 2 * _REACH / (len(nodes) - 1)
    for node in range(len(nodes)):
        nodes[node] = step * node - _REACH
        prior[node] = step * math.exp(-(nodes[node] ** 2) / 2) / math.sqrt(2 * math.pi)
    return nodes, prior


@kernel
def draw_node(masses: Floats, quantile: float) -> int:
    """Return the first node at which the masses add up to `quantile`."""
    node, total = 0, masses[0]
    while total < quantile and node < len(masses) - 1:
        node += 1
        total += masses[node]
    return node


@kernel
def _chances(lower: float, upper: float, growth: float) -> tuple[float, float, float]:
    """Return the chance of a band, less its width's factor, and the chances of falling below and above it."""
    past_lower, past_upper = min(lower * growth, _HUGE), min(upper * growth, _HUGE)
    inverse = 1 / ((1 + past_lower) * (1 + past_upper))
    return past_lower * inverse, (1 + past_upper) * inverse, 1 - (1 + past_lower) * inverse


@summing_kernel
def log_likelihood(
    parameters: Floats, design: Design, uniforms: Floats, item_start: Ints
) -> tuple[float, Floats]:
    """Return the log likelihood and its gradient.

    If there are `uniforms`, those from ``item_start[p]`` to ``item_start[p + 1]`` are replaced by draws of
    ``e`` from pattern p's posterior, and each pattern's log likelihood takes the place of the gradient.
    """
    effects, loading, scale, offset = unpack(parameters, design)
    nodes, prior = grid_for(loading, scale, design)
    cells, rows, blocks, band_rater = design.cells, design.rows, design.blocks, design.band_rater
    pattern_rows, pattern_start = design.pattern_rows, design.pattern_start
    n_nodes, n_raters, n_bands = len(nodes), len(scale), len(band_rater)

    growth = np.empty((n_raters, n_nodes))
    for rater in range(n_raters):
        ratio = math.exp(loading[rater] * (nodes[1] - nodes[0]) / scale[rater])
        growth[rater, 0] = math.exp(loading[rater] * nodes[0] / scale[rater])
        for node in range(1, n_nodes):
            growth[rater, node] = growth[rater, node - 1] * ratio
    cell_odds = np.empty(len(cells))
    for cell in range(len(cells)):
        cell_odds[cell] = math.exp(offset[cell] / scale[cells[cell, 0]])

    # P(band) = F(upper) (1 - F(lower)) (1 - exp(-width)): no cancellation, in a tail or in a narrow band.
    total, log_width, by_pattern = 0.0, np.zeros(n_bands), np.zeros(len(design.pattern_weight))
    edge, edge_odds, edge_gradient = np.empty((n_bands, 2)), np.empty((n_bands, 2)), np.zeros((n_bands, 2))
    for band in range(n_bands):
        for side in range(2):
            edge[band, side] = design.band_edges[band, side]
            if math.isfinite(edge[band, side]):
                left, right, share = _knots_around(edge[band, side])
                cut = parameters[left] + share * (parameters[right] - parameters[left])
                edge[band, side] = cut / scale[band_rater[band]]
            edge_odds[band, side] = math.exp(-edge[band, side])
        width = edge[band, 1] - edge[band, 0]
        if width < 40:
            log_width[band] = math.log(-math.expm1(-width))
            total += design.band_weight[band] * log_width[band]
            edge_gradient[band, 1] = design.band_weight[band] / math.expm1(width)
            edge_gradient[band, 0] = -edge_gradient[band, 1]

    most_rows = 0
    for block in range(len(blocks) - 1):
        most_rows = max(most_rows, blocks[block + 1, 0] - blocks[block, 0])
    inside, below = np.empty((most_rows, n_nodes)), np.empty((most_rows, n_nodes))
    above, mass = np.empty((most_rows, n_nodes)), np.empty((most_rows, n_nodes))
    joint = np.empty(n_nodes)
    offset_gradient, loading_gradient = np.zeros(len(cells)), np.zeros(n_raters)

    def odds_of(row: int) -> tuple[int, float, float]:
        cell, band = rows[row, 0], rows[row, 1]
        return band_rater[band], cell_odds[cell] * edge_odds[band, 0], cell_odds[cell] * edge_odds[band, 1]

    def add_gradient(row: int, too_low: float, too_high: float, moment: float) -> None:
        cell, band = rows[row, 0], rows[row, 1]
        edge_gradient[band, 0] -= too_low
        edge_gradient[band, 1] += too_high
        offset_gradient[cell] += too_low - too_high
        loading_gradient[band_rater[band]] += moment

    def add_pair(first_row: int, pattern: int) -> float:
        """Do all for an item with two scores in one loop, which is quicker than the tables below."""
        row_1 = first_row + pattern_rows[pattern_start[pattern]]
        row_2 = first_row + pattern_rows[pattern_start[pattern + 1] - 1]
        (rater_1, lower_1, upper_1), (rater_2, lower_2, upper_2) = odds_of(row_1), odds_of(row_2)
        if row_1 == row_2:  # no second score: the whole line is its band
            lower_2, upper_2 = math.inf, 0.0
        marginal = low_1 = high_1 = moment_1 = low_2 = high_2 = moment_2 = 0.0
        for node in range(n_nodes):
            inside_1, below_1, above_1 = _chances(lower_1, upper_1, growth[rater_1, node])
            inside_2, below_2, above_2 = _chances(lower_2, upper_2, growth[rater_2, node])
            both = prior[node] * inside_1 * inside_2
            marginal += both
            low_1, high_1 = low_1 + both * below_1, high_1 + both * above_1
            low_2, high_2 = low_2 + both * below_2, high_2 + both * above_2
            moment_1 += both * nodes[node] * (below_1 - above_1)
            moment_2 += both * nodes[node] * (below_2 - above_2)
        share = design.pattern_weight[pattern] / marginal
        add_gradient(row_1, share * low_1, share * high_1, share * moment_1)
        add_gradient(row_2, share * low_2, share * high_2, share * moment_2)
        return float(design.pattern_weight[pattern] * math.log(marginal))

    for block in range(len(blocks) - 1):
        first_row, n_rows = blocks[block, 0], blocks[block + 1, 0] - blocks[block, 0]
        if design.in_pairs[block] and not len(uniforms):
            for pattern in range(blocks[block, 1], blocks[block + 1, 1]):
                total += add_pair(first_row, pattern)
            continue
        for row in range(n_rows):
            rater, lower, upper = odds_of(first_row + row)
            for node in range(n_nodes):
                inside[row, node], below[row, node], above[row, node] = _chances(
                    lower, upper, growth[rater, node]
                )
                mass[row, node] = 0.0

        for pattern in range(blocks[block, 1], blocks[block + 1, 1]):
            start, stop = pattern_start[pattern], pattern_start[pattern + 1]
            weight = design.pattern_weight[pattern]
            row = pattern_rows[start]
            for node in range(n_nodes):
                joint[node] = prior[node] * inside[row, node]
            for entry in range(start + 1, stop):
                row = pattern_rows[entry]
                for node in range(n_nodes):
                    joint[node] *= inside[row, node]
                if (entry - start) % 16 == 0:  # hundreds of raters on one item would underflow
                    marginal = 0.0
                    for node in range(n_nodes):
                        marginal += joint[node]
                    by_pattern[pattern] += math.log(marginal)
                    for node in range(n_nodes):
                        joint[node] /= marginal
            marginal = 0.0
            for node in range(n_nodes):
                marginal += joint[node]
            by_pattern[pattern] += math.log(marginal)
            total += weight * by_pattern[pattern]
            if len(uniforms):
                for entry in range(start, stop):
                    by_pattern[pattern] += log_width[rows[first_row + pattern_rows[entry], 1]]
                for item in range(item_start[pattern], item_start[pattern + 1]):
                    uniforms[item] = nodes[draw_node(joint, uniforms[item] * marginal)]
                continue
            weight /= marginal
            for entry in range(start, stop):
                row = pattern_rows[entry]
                for node in range(n_nodes):
                    mass[row, node] += weight * joint[node]

        for row in range(0 if len(uniforms) else n_rows):
            too_low, too_high, moment = 0.0, 0.0, 0.0
            for node in range(n_nodes):
                too_low += mass[row, node] * below[row, node]
                too_high += mass[row, node] * above[row, node]
                moment += mass[row, node] * (below[row, node] - above[row, node]) * nodes[node]
            add_gradient(first_row + row, too_low, too_high, moment)

    if len(uniforms):
        return total, by_pattern

    # So far the derivatives are by values divided by the scale, so the scale's own follows from them.
    gradient, effect_gradient = np.zeros(len(parameters)), np.zeros(len(effects))
    log_scale_gradient = np.zeros(n_raters)
    judge = design.n_physicians
    for band in range(n_bands):
        for side in range(2):
            if math.isfinite(edge[band, side]):
                rater, (left, right, share) = band_rater[band], _knots_around(design.band_edges[band, side])
                gradient[left] += (1 - share) * edge_gradient[band, side] / scale[rater]
                gradient[right] += share * edge_gradient[band, side] / scale[rater]
                log_scale_gradient[rater] -= edge_gradient[band, side] * edge[band, side]
    for cell in range(len(cells)):
        rater = cells[cell, 0]
        amount = offset_gradient[cell] / scale[rater]
        log_scale_gradient[rater] -= amount * offset[cell]
        for column in OWN_EFFECTS:
            effect_gradient[cells[cell, column]] += amount
        if rater == judge:
            gradient[JUDGE_SLOPE] += amount * _summed(effects, cells, cell, QUALITY_EFFECTS)
            amount *= parameters[JUDGE_SLOPE]
        for column in QUALITY_EFFECTS:
            effect_gradient[cells[cell, column]] += amount
    for rater in range(n_raters):
        amount = loading_gradient[rater] / scale[rater]
        log_scale_gradient[rater] -= amount * loading[rater]
        variance = (scale[rater] * LOGISTIC_SD) ** 2
        view = 0.0 if rater == judge else parameters[BY_CASE_SD] * design.physicians[rater, 2]
        gradient[BY_CASE_SD] += log_scale_gradient[rater] * view / variance
        log_scale_gradient[rater] *= 1 - (view**2 + LEAST_NOISE**2) / variance
        if rater == judge:
            gradient[LOADING] += amount * parameters[JUDGE_SLOPE]
            gradient[JUDGE_SLOPE] += amount * parameters[LOADING]
            gradient[JUDGE_NOISE] = log_scale_gradient[rater] / parameters[JUDGE_NOISE]
        else:
            gradient[LOADING] += amount
            gradient[NOISE] += log_scale_gradient[rater] / parameters[NOISE]
            effect_gradient[design.physicians[rater, 1]] += log_scale_gradient[rater]

    reflect(effect_gradient, design.segments)
    for index, effect in enumerate(design.free_effects):
        gradient[N_SCALARS + design.n_cuts + index] = effect_gradient[effect]
    return total, gradient
