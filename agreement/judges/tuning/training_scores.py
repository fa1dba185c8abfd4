"""What a judge learns from: the panel's scores of the training cases, each with the judge's own prompt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreement.core import Fault, Note, RatingsError, counted, listed
from agreement.judges.definition import JudgeDefinition
from agreement.judges.prompts import Call, build_calls
from agreement.judges.tuning.split import Split, panel_scores
from agreement.matrix import Level, RaterMatrix, id_text, on_scale

_MOST_COPIES = 5
_BINS = 3


@dataclass(frozen=True)
class TrainingScore:
    """One physician's score of one prompt. Two physicians give two, so nothing is averaged."""

    call: Call
    case: str
    score: Level

    @property
    def share(self) -> float:
        """The score from 0 at the bottom of its scale to 1 at the top."""
        scale = self.call.scale
        value = scale.levels.index(self.score) if scale.has_words else float(self.score)
        return (value - scale.low) / (scale.high - scale.low)


def gather_scores(
    ratings: RaterMatrix,
    responses: Sequence[Mapping[str, Any]],
    definition: JudgeDefinition,
    split: Split,
    where: Mapping[str, Any],
) -> tuple[list[TrainingScore], list[Note]]:
    """Pair the panel's scores of the training cases with prompts. Also return notes on what was left out."""
    every = _panel_rows(ratings, split)
    rows = _panel_rows(ratings.select(**where), split) if where else every
    unmet = counted(len(every) - len(rows), "training score")
    notes = [Note("condition", f"The condition left out {unmet}.")] if where else []
    if not rows:
        raise RatingsError(
            "no score of a training case meets the condition", "Loosen it, or change the split."
        )
    _check_cases(ratings, responses, split)
    items = {row["item"] for row in rows}
    known = [response for response in responses if response["item"] in items]
    if not known:
        raise RatingsError(
            f"none of the training items ({listed(sorted(items), 3)}) is among the responses",
            "Use the same item ids in both.",
        )
    if definition.per == "pair":
        raise RatingsError("a judge of pairs cannot be tuned", "Give it examples in its definition.")
    paired = _paired(rows, build_calls(known, definition), definition.per == "criterion")
    possible = [
        (row, call)
        for row, call in paired
        if isinstance(row["score"], str) or not row["score"] > row.get("max_score", np.inf)
    ]
    for code, count, why in [
        ("no-text", len(rows) - len(paired), "with no response text"),
        ("above-maximum", len(paired) - len(possible), "above the item's maximum"),
    ]:
        if count:
            notes.append(Note(code, f"Left out {counted(count, 'training score')} {why}."))
    scores = _on_scale(possible)
    if len({scored.score for scored in scores}) < 2:
        raise RatingsError(
            f"every training score is {scores[0].score if scores else 'above its maximum'}",
            "A judge cannot learn from a single score level. Grade more cases, or loosen the condition.",
        )
    return scores, notes


def _panel_rows(ratings: RaterMatrix, split: Split) -> list[dict[Any, Any]]:
    table = panel_scores(ratings)
    order = [key for key in ("item", "criterion", "rater", "run") if key in table]
    return table[table["case"].isin(split.training_cases)].sort_values(order).to_dict("records")


def _check_cases(ratings: RaterMatrix, responses: Sequence[Mapping[str, Any]], split: Split) -> None:
    """Refuse a split by item where the responses show that items share a case."""
    training, held_out = (
        {row["case"] for row in responses if row["item"] in side and row.get("case") not in (None, "")}
        for side in map(set, [split.training_cases, split.held_out_cases])
    )
    if ratings.cases == ratings.items and (on_both_sides := sorted(training & held_out, key=str)):
        raise RatingsError(
            f"the ratings name no cases, so {listed(on_both_sides, 3)} would be both learnt and held out",
            "Read the ratings with --case.",
        )


def _paired(
    rows: Sequence[dict[str, Any]], calls: Sequence[Call], by_criterion: bool
) -> list[tuple[dict[str, Any], Call]]:
    units = [(row["item"], row.get("criterion")) for row in rows]
    if not by_criterion and len(set(units)) > len(dict(units)):
        raise RatingsError(
            "the panel scored each response on several criteria, and the judge gives one score",
            "Use --per criterion, or choose one with --where criterion=NAME.",
        )
    width = 2 if by_criterion else 1
    by_unit = {call.key[:width]: call for call in calls}
    found = (by_unit.get(unit[:width]) for unit in units)
    if paired := [(row, call) for row, call in zip(rows, found, strict=True) if call]:
        return paired
    raise RatingsError(
        f"the panel scored none of the criteria {listed(dict.fromkeys(call.criterion for call in calls), 3)}",
        "Use the same criterion ids in both.",
    )


def _on_scale(paired: Sequence[tuple[dict[str, Any], Call]]) -> list[TrainingScore]:
    scores, faults = [], []
    for row, call in paired:
        score, scale = row["score"], call.scale
        if isinstance(score, str) or scale.has_words:
            allowed = score in scale.levels
        else:
            allowed = on_scale(scale, np.array([score]))[0]
            score = int(score) if score == int(score) else score
        if allowed:
            scores.append(TrainingScore(call, row["case"], score))
        else:
            problem = f"the score {id_text(score)} of {row['rater']} is not on the judge's scale {scale}"
            faults.append(Fault(problem, "Set the definition's scale to the panel's.", f"item {row['item']}"))
    if faults:
        raise RatingsError(faults)
    return scores


def balanced(scores: Sequence[TrainingScore], seed: int) -> list[TrainingScore]:
    """Resample low, middle and high scores towards equal numbers, each up to five times its size.

    Every score is kept. On a nominal scale each level is a bin.
    """
    bins = defaultdict(list)
    for scored in scores:
        nominal = scored.call.scale.kind == "nominal"
        bins[scored.score if nominal else min(int(scored.share * _BINS + 1e-9), _BINS - 1)].append(scored)
    rng, largest = np.random.default_rng(seed), max(map(len, bins.values()))
    return [
        members[index]
        for members in bins.values()
        for index in np.resize(rng.permutation(len(members)), min(largest, _MOST_COPIES * len(members)))
    ]
