"""Choosing the graded examples that a prompt shows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from agreement.core import RatingsError
from agreement.judges.definition import JudgeDefinition
from agreement.judges.prompts import prompt_fields
from agreement.judges.tuning.training_scores import TrainingScore


def few_shot_examples(
    scores: Sequence[TrainingScore], definition: JudgeDefinition, count: int, seed: int
) -> list[dict[str, Any]]:
    """Choose examples spread evenly over the scores that occur.

    Among equally near ones, those on which the panel agrees come first, then those of a case not yet shown.
    """
    by_prompt = defaultdict(list)
    for scored in scores:
        by_prompt[scored.call.key].append(scored)
    if count > len(by_prompt):
        raise RatingsError(
            f"{count} examples were asked for, and the training cases hold {len(by_prompt)}", "Ask for fewer."
        )
    rng = np.random.default_rng(seed)
    disputed = {key for key, group in by_prompt.items() if len({scored.score for scored in group}) > 1}
    left = [scores[index] for index in rng.permutation(len(scores))]
    heights = [scored.height for scored in scores]
    targets = np.linspace(min(heights), max(heights), count)
    chosen: list[TrainingScore] = []
    for target in sorted(targets, key=lambda target: -abs(target - targets.mean())):  # the ends choose first
        shown = Counter(scored.case for scored in chosen)
        ranks = [
            (round(abs(one.height - target), 9), one.call.key in disputed, shown[one.case]) for one in left
        ]
        chosen.append(left[ranks.index(min(ranks))])
        left = [scored for scored in left if scored.call.key != chosen[-1].call.key]
    # Shuffled, so that the last example is not always the same end of the scale.
    return [_example(chosen[index], definition) for index in rng.permutation(count)]


def _example(scored: TrainingScore, definition: JudgeDefinition) -> dict[str, Any]:
    """Keep only the fields that the prompt needs, since the example is written into the definition."""
    needed = prompt_fields(definition) | {"item", "max_score", "scale"}
    needed -= {name for name in ("rubric", "scale") if getattr(definition, name)}
    fields = {key: value for key, value in scored.call.fields.items() if key in needed}
    return {**fields, "case": scored.case, "score": scored.score}
