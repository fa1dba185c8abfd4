"""One posterior for unordered labels: its PyMC model, what the sampler needs, and what each draw means."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
from scipy import sparse
from scipy.special import expit

from agreement.bayes.nominal.likelihood import Design, log_likelihood
from agreement.bayes.patterns import distinct_rows, find_patterns, views_of
from agreement.bayes.sampling import Effects, normal, random_effect_priors
from agreement.bayes.study import Study
from agreement.core import Floats, Ints

# Sources of variation, in the order of the study's priors.
SKILL, RATER_EFFECT, CASE, PHYSICIAN_BY_CASE, JUDGE_BY_CASE = range(5)
CLUSTER, PHYSICIAN_BY_CLUSTER, JUDGE_BY_CLUSTER = range(5, 8)
_SCORE_VARIANCE = 12.5
# Three-point Gauss-Hermite rule, for expectations over a rater-by-case effect.
_NODES, _WEIGHTS = np.array([-np.sqrt(3), 0, np.sqrt(3)]), np.array([1, 4, 1]) / 6


class NominalProblem:
    """The physicians and at most one judge, on three or more unordered labels.

    The kernel's inputs are sums of parameters, so one sparse matrix makes them all.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        values = study.scale.values
        level = np.argsort(values)[np.searchsorted(np.sort(values), study.score - 1e-9)]
        self._classes = np.unique(level[~study.by_judge])
        self._labels = np.r_[self._classes, np.setdiff1d(level, self._classes)]
        label_of_level = np.zeros(len(values), dtype=np.intp)
        label_of_level[self._labels] = np.arange(len(self._labels))

        contexts, self._item_context = distinct_rows(study.case, study.pool, study.cluster)
        cells, self._score_cell = distinct_rows(
            study.rater, study.case[study.item], study.cluster[study.item]
        )
        rows, score_row = distinct_rows(
            self._item_context[study.item], self._score_cell, label_of_level[level]
        )
        self._patterns = patterns = find_patterns(study, score_row)
        self.design = Design(
            cell_rater=cells[:, 0].copy(),
            rows=rows[:, 1:].copy(),
            pattern_context=rows[patterns.rows[patterns.start[:-1]], 0],
            pattern_rows=patterns.rows,
            pattern_start=patterns.start,
            pattern_weight=patterns.weight,
        )
        self.error_spread: int | None = None
        self.work = len(patterns.rows)
        self._link_parameters(contexts, cells)

    def _link_parameters(self, contexts: Ints, cells: Ints) -> None:
        study, cell_rater = self.study, self.design.cell_rater
        n_physicians, n_classes, n_labels = len(study.panel), len(self._classes), len(self._labels)
        self._context_size = context_size = np.bincount(self._item_context, study.weight)
        self._in_clusters = np.average(study.cluster >= 0, weights=study.weight)
        self._shapes = [
            (len(context_size), n_classes),
            (len(study.raters), n_classes, n_labels),
            (len(cell_rater),),
        ]
        self._bounds = np.cumsum([0, *map(np.prod, self._shapes)])
        class_logit, label_logit, skill = self._split(np.arange(self._bounds[-1]))
        self._wrong = ~np.eye(n_classes, n_labels, dtype=bool)
        panel_wrong = label_logit[:n_physicians, self._wrong]
        n_scores = np.bincount(study.rater, study.weight[study.item])[:n_physicians]

        # Each entry of a table is one parameter, and lists the kernel's inputs that it adds to.
        fixed = [class_logit.T, panel_wrong.T, label_logit[n_physicians:, self._wrong].reshape(-1, 1)]
        random: list[tuple[Sequence[Ints] | Ints, Any, Any]] = [
            (label_logit[:n_physicians, ~self._wrong], SKILL, n_scores),
            (
                panel_wrong.reshape(-1, 1),
                RATER_EFFECT,
                np.repeat(n_scores / n_classes**2, panel_wrong.shape[1]),
            ),
        ]
        if (case := distinct_rows(*contexts[:, :2].T)[1]).any():
            random += [
                (_gathered(logit, case), CASE, np.bincount(case, context_size)) for logit in class_logit.T
            ]
        if study.has_clusters:
            cluster = contexts[:, 2]
            size = np.bincount(cluster + 1, context_size)[1:]
            random += [(_gathered(logit, cluster), CLUSTER, size) for logit in class_logit.T]
        cell_size = np.bincount(self._score_cell, study.weight[study.item])
        for unit, is_used, first_source in [
            (cells[:, 1], study.case.any(), PHYSICIAN_BY_CASE),
            (cells[:, 2], study.has_clusters, PHYSICIAN_BY_CLUSTER),
        ]:
            if is_used:
                viewer, view = views_of(cell_rater, unit)
                source = first_source + (viewer == n_physicians)
                random.append((_gathered(skill, view), source, np.bincount(view + 1, cell_size)[1:]))
        tables = [
            np.empty((len(study.priors), 0), dtype=np.intp),
            *fixed,
            *(table for table, _, _ in random),
        ]
        entries = [entry for table in tables for entry in table]
        starts, inputs = np.cumsum([0, *map(len, entries)]), np.concatenate(entries)
        self._adjoint = sparse.csr_array(
            (np.ones(len(inputs)), inputs, starts), (len(starts) - 1, self._bounds[-1])
        )
        self._link = self._adjoint.T.tocsr()

        source = np.concatenate([np.broadcast_to(source, len(table)) for table, source, _ in random])
        self.effects = Effects(
            source=source,
            fixed_spread=np.zeros(len(source)),
            n_scores=np.concatenate([count for _, _, count in random]),
            unshrunk=np.zeros(len(source)),
            score_variance=np.tile([_SCORE_VARIANCE, 0, 0], (len(study.priors), 1)),
        )
        # The prior expects about 70% of labels to be right.
        self._error_logit = np.log(0.3 / 0.7 / (n_labels - 1))
        self.start: dict[str, Any] = {
            "spread": 0.7 * np.array(list(study.priors.values())),
            "prevalence_logit": np.zeros(n_classes),
            "panel_error": np.full(len(fixed[1]), 1 - self._error_logit),
            "judge_error_logit": np.full(len(fixed[2]), self._error_logit),
        }
        self._typical = len(study.priors) + n_classes + np.arange(len(fixed[1]))

    def priors(self) -> Any:
        with pm.Model() as model:
            normal("prevalence_logit", np.zeros(len(self._classes)), 1)
            normal("panel_error", np.full(len(self._typical), -self._error_logit), 1.5)
            normal("judge_error_logit", self.start["judge_error_logit"], 2)
            random_effect_priors(self.study.priors, self.effects)
        return model

    def constrain(self, point: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The typical physician gives the true label more often than any other, which is what names the classes."""
        values, slope, error = np.concatenate([point, [0.0]]), np.ones(len(point)), point[self._typical]
        values[self._typical], slope[self._typical] = -np.logaddexp(0, error), -expit(error)
        return values, lambda gradient: gradient[:-1] * slope

    def _split(self, inputs: Any) -> tuple[Any, Any, Any]:
        """Return the class logits, the label logits and the cells' skills."""
        (_, first, second, _), shapes = self._bounds, self._shapes
        return inputs[:first].reshape(shapes[0]), inputs[first:second].reshape(shapes[1]), inputs[second:]

    def likelihood(self, parameters: Floats) -> tuple[float, Floats]:
        by_pattern, *gradients = log_likelihood(*self._split(self._link @ parameters), self.design)
        gradient = self._adjoint @ np.concatenate([gradient.ravel() for gradient in gradients])
        return float(by_pattern @ self.design.pattern_weight), gradient

    def item_log_likelihood(self, parameters: Floats) -> Floats:
        return self._patterns.by_item(log_likelihood(*self._split(self._link @ parameters), self.design)[0])

    def summarise(self, parameters: Floats, rng: np.random.Generator) -> dict[str, Any]:
        """Turn one draw into the quantities that the trace keeps."""
        study, n_physicians, n_classes = self.study, len(self.study.panel), len(self._classes)
        class_logit, label_logit, _ = self._split(self._link @ parameters)
        spread = np.abs(parameters[: len(study.priors)])
        spread[CASE:CLUSTER] *= study.case.any()
        spread[CLUSTER:] *= self._in_clusters**0.5
        prevalence = self._context_size @ _softmax(class_logit) / self._context_size.sum()

        new_physician = rng.normal(0, spread[SKILL]) * ~self._wrong
        new_physician[self._wrong] = rng.normal(parameters[self._typical], spread[RATER_EFFECT])
        by_unit = np.hypot(spread[PHYSICIAN_BY_CASE:CLUSTER], spread[PHYSICIAN_BY_CLUSTER:])
        by_rater = np.repeat(by_unit, [1 + n_physicians, len(study.judges)])
        boost = np.multiply.outer(np.outer(by_rater, _NODES), ~self._wrong)
        logits = np.concatenate([new_physician[None], label_logit])[:, None] + boost
        chance = np.einsum("n,rntl->rtl", _WEIGHTS, _softmax(logits))
        noise = 1 - chance[:, ~self._wrong] @ prevalence
        confusion = np.zeros((len(study.raters), n_classes, len(study.scale.levels)))
        confusion[:, :, self._labels] = chance[1:]

        if study.judges:
            return {
                "bias": np.nan,
                "noise": noise[-1],
                "confusion": confusion[-1],
                "noise_ratio": noise[-1] / noise[1:-1].mean(),
                "judge_by_case_sd": spread[JUDGE_BY_CASE],
                "judge_by_cluster_sd": spread[JUDGE_BY_CLUSTER],
                "judge_and_physician": (confusion[-1].T * prevalence) @ confusion[:-1].mean(axis=0),
            }
        return {
            "bias": np.full(n_physicians, np.nan),
            "noise": noise[1:],
            "confusion": confusion,
            "prevalence": prevalence,
            "skill_sd": spread[SKILL],
            "case_sd": spread[CASE],
            "physician_by_case_sd": spread[PHYSICIAN_BY_CASE],
            "cluster_sd": spread[CLUSTER],
            "physician_by_cluster_sd": spread[PHYSICIAN_BY_CLUSTER],
            "new_physician_noise": noise[0],
        }

    def replicate(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        """Simulate the study again from one draw, with new items in the same cases."""
        study = self.study
        class_logit, label_logit, skill = self._split(self._link @ parameters)
        true = _draw_category(class_logit[self._item_context], rng)[study.item]
        logits = label_logit[study.rater, true] + skill[self._score_cell, None] * ~self._wrong[true]
        return np.asarray(study.scale.values[self._labels[_draw_category(logits, rng)]])

    def description(self) -> dict[str, Any]:
        """Return which of the scale's levels are classes."""
        return {"classes": self._classes.tolist()}


def _gathered(inputs: Ints, owner: Ints) -> list[Ints]:
    """Split the inputs by their owner's number. Those of -1 have none."""
    bounds = np.bincount(owner + 1).cumsum()[:-1]
    return np.split(inputs[np.argsort(owner, kind="stable")], bounds)[1:]


def _softmax(logits: Floats) -> Floats:
    """SciPy's takes as long as the rest of a draw's summary."""
    odds = np.exp(logits)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _draw_category(logits: Floats, rng: np.random.Generator) -> Ints:
    return np.asarray((logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
