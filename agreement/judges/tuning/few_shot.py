"""Choosing the examples of a few-shot prompt."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import RatingsError
from agreement.judges.definition import JudgeDefinition, changed
from agreement.judges.options import TuningOptions
from agreement.judges.prompts import prompt_fields
from agreement.judges.tuning.training_scores import TrainingScore


class FewShot:
    """Adds examples to the definition, with only the fields that its prompt needs."""

    notes = ()

    def __init__(
        self, scores: Sequence[TrainingScore], judge: JudgeDefinition, options: TuningOptions, seed: int
    ) -> None:
        needed = prompt_fields(judge) | {"item", "max_score", "scale"}
        needed -= {name for name in ("rubric", "scale") if getattr(judge, name)}
        examples: list[dict[str, Any]] = [
            {key: value for key, value in scored.call.fields.items() if key in needed}
            | {"case": scored.case, "score": scored.score}
            for scored in _spread_evenly(scores, options.few_shot or 0, seed)
        ]
        self._tuned = changed(judge, examples=[*judge.examples, *examples])
        self.settings = {"few_shot": options.few_shot, "seed": seed}
        self.plan = f"{len(examples)} examples go into the prompt."

    def run(self, folder: Path) -> JudgeDefinition:
        return self._tuned


def _spread_evenly(scores: Sequence[TrainingScore], count: int, seed: int) -> list[TrainingScore]:
    """Among equally near scores, those on which the panel agrees come first, then those of a case not yet shown."""
    n_levels = Counter(key for key, _ in {(scored.call.key, scored.score) for scored in scores})
    if count > len(n_levels):
        raise RatingsError(
            f"{count} examples were asked for, and the training cases hold {len(n_levels)}", "Ask for fewer."
        )
    rng = np.random.default_rng(seed)
    left = [scores[index] for index in rng.permutation(len(scores))]
    shares = [scored.share for scored in scores]
    targets = np.linspace(min(shares), max(shares), count)
    chosen: list[TrainingScore] = []
    for target in sorted(targets, key=lambda target: -abs(target - targets.mean())):  # the ends choose first
        shown = Counter(scored.case for scored in chosen)
        ranks = [
            (round(abs(other.share - target), 9), n_levels[other.call.key] > 1, shown[other.case])
            for other in left
        ]
        chosen.append(left[ranks.index(min(ranks))])
        left = [scored for scored in left if scored.call.key != chosen[-1].call.key]
    # Shuffled, so that the last example is not always the same end of the scale.
    return [chosen[index] for index in rng.permutation(count)]
