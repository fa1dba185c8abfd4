"""Making votes: from the scores of a question's responses, and from a judge's column."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Fault, Floats, Guess, Labels, Note, RatingsError, counted, listed
from agreement.matrix.lookup import id_text, id_texts
from agreement.matrix.parts import NO_REASON, Pair, Parts, labels, subset
from agreement.matrix.votes import (
    GRADED_VOTES,
    PLAIN_VOTES,
    VOTE_WORDS,
    pair_items,
    read_votes,
    strengths_dropped,
    vote_words,
)

# What a run file calls the two systems and their responses' lengths, as shown.
SHOWN = ("system_a", "system_b")
SHOWN_LENGTHS = ("characters_a", "characters_b")
# The column in which `oriented` gives each vote's entry of `Parts.rating_order`.
ORDER = "shown order"
_RANK = re.compile(r"(?<![a-z])(rank(ings?|s|ed)?|place|position)(?![a-z])", re.IGNORECASE)
_ONE_IS_BEST = re.compile(r"(?<!\d)1\W*(is )?(the )?best", re.IGNORECASE)


def with_winning_end(parts: Parts, header: str) -> tuple[Parts, Guess | None]:
    """Unless the scale says which end is the better, go by the header of the scores."""
    if any(scale.higher for scale in parts.scales):
        return parts, None
    if _ONE_IS_BEST.search(header) and (parts.score < 1).any():
        return parts, Guess("the higher score wins", f"the column is called {header}", "higher", "better")
    if not (_ONE_IS_BEST.search(header) or _RANK.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))):
        return parts, Guess("the higher score wins", "no column is called a rank", "higher", "better")
    return (
        replace(parts, scales=tuple(replace(scale, higher="worse") for scale in parts.scales)),
        Guess("the lowest number is the best", f"the column is called {header}", "higher", "worse"),
    )


def scores_as_votes(parts: Parts, system: str, question: Labels, length: str | None) -> Parts:
    """Turn each rater's scores or ranks into a vote on every pair of a question's responses.

    `system` and `length` name attributes, and `question` has an entry for each unit.
    """
    if unordered := [scale for scale in parts.scales if scale.kind == "nominal" and scale.has_words]:
        raise RatingsError(
            f"the labels {unordered[0]} have no order, so none wins over another",
            "Declare the scale from worst to best, as in 'poor<fair<good'.",
        )
    names = labels("" if pd.isna(name) else id_text(name) for name in parts.attributes[system])
    if (names == "").any():
        lacking = listed(parts.items[parts.unit_item[names == ""]], 5)
        raise RatingsError(f"there is no {system} for {lacking}", "Fill it in.")
    units = pd.DataFrame({"question": question, "criterion": parts.unit_criterion, "system": names})
    if (twice := units.duplicated()).any():
        row = units[twice].iloc[0]
        raise RatingsError(
            f"{row['system']} has several responses in {row['question']}, so it is unclear which to compare",
            f"Read the ratings with the question's columns as the item, and pair={system!r}.",
        )
    both = units.reset_index(names="unit").merge(
        units.reset_index(names="unit"), on=["question", "criterion"]
    )
    both = both[both["system_x"] < both["system_y"]].reset_index(drop=True)
    scores = pd.DataFrame({"unit": parts.rating_unit, "rater": parts.rating_rater, "run": parts.rating_run})
    scores = scores.reset_index(names="rating")
    votes = both.reset_index(names="pair").merge(scores, left_on="unit_x", right_on="unit")
    votes = votes.merge(
        scores, left_on=["unit_y", "rater", "run"], right_on=["unit", "rater", "run"], suffixes=("_1", "_2")
    )
    if votes.empty:
        raise RatingsError(
            f"no rater scored two values of {system!r} on one question",
            "Name the question as the item, or as the case of its responses.",
        )
    left, right = votes["rating_1"].to_numpy(), votes["rating_2"].to_numpy()
    first, second = both["unit_x"].to_numpy(), both["unit_y"].to_numpy()
    is_worse = np.array([scale.higher == "worse" for scale in parts.scales])[votes["criterion"]]
    for judge, scale in parts.judge_scales.items():
        is_worse[(parts.raters[votes["rater"]] == judge) & bool(scale.higher)] = scale.higher == "worse"
    lean = np.sign(parts.score[left] - parts.score[right]) * np.where(is_worse, -1, 1)

    unit_item, items = pd.factorize(pair_items(question[first], names[first], names[second]))
    cases = parts.cases[parts.unit_case] if len(parts.cases) else question
    item_case, cases = pd.factorize(cases[first[np.unique(unit_item, return_index=True)[1]]])
    sided = {system: names, **({length: parts.attributes[length]} if length else {})}
    attributes = {
        name: values[first]
        for name, values in parts.attributes.items()
        if name not in sided and pd.Series(values[first]).equals(pd.Series(values[second]))
    }
    if parts.weight and parts.weight not in attributes:
        raise RatingsError(
            "the responses to one question differ in weight, so the chance of drawing a pair is unknown",
            "Give each question one weight, or read the ratings with none.",
        )
    for name, values in sided.items():
        attributes |= {f"{name}_a": values[first], f"{name}_b": values[second]}
    lengths = (f"{length}_a", f"{length}_b") if length else None
    unpaired = len(parts.score) - len(np.union1d(left, right))
    text = (
        f"Turned {counted(len(parts.score) - unpaired, 'score')} into {counted(len(lean), 'vote')} on pairs."
    )
    text += f" Left out {unpaired:,} with no second {system} from the same rater." if unpaired else ""
    lost = parts.cluster is not None and parts.cluster not in attributes
    text += f" A pair has no one {parts.cluster}, so that is no longer a cluster." if lost else ""
    paired = replace(
        parts,
        rating_unit=votes["pair"].to_numpy(),
        rating_rater=votes["rater"].to_numpy(),
        rating_run=votes["run"].to_numpy(),
        rating_reason=np.where(
            parts.rating_reason[left] == NO_REASON, parts.rating_reason[right], parts.rating_reason[left]
        ),
        rating_order=np.zeros(len(lean), dtype=np.int8),
        rating_read=None,
        score=lean + 1,
        unit_item=unit_item,
        unit_criterion=parts.unit_criterion[first],
        max_score=None,
        attributes=attributes,
        cluster=None if lost else parts.cluster,
        pair=Pair(
            systems=(f"{system}_a", f"{system}_b"), others=(lengths,) if lengths else (), lengths=lengths
        ),
        items=labels(items),
        item_case=item_case,
        cases=labels(cases),
        scales=(PLAIN_VOTES,) * len(parts.scales),
        judge_scales={},
        notes=(*(note for note in parts.notes if note.code != "no-cases"), Note("scores-as-votes", text)),
    )
    return subset(paired, np.ones(len(lean), dtype=bool))


def oriented(
    parts: Parts, pair: Pair, table: pd.DataFrame, name: str, are_sides: bool
) -> tuple[Parts, pd.DataFrame]:
    """Put a judge's votes under the items' ids and in their orientation. Plain votes make the matrix plain."""
    table = table.rename(columns=dict(zip(SHOWN, pair.systems, strict=True)))
    is_shown = set(pair.systems) <= set(table.columns)
    item = id_texts(table, "item")
    if is_shown:
        first, second = (id_texts(table, column) for column in pair.systems)
        if (bad := (first == second) | (first == "") | (second == "")).any():
            raise RatingsError(f"{name!r} has no two systems for {listed(item[bad], 5)}", "Name both.")
        question, item = item, pair_items(item, first, second)
        if "case" not in table:
            table = table.assign(case=question)
    else:
        first, second = _systems_of(parts, pair, item, name)
    texts = id_texts(table, "score")
    votes = read_votes(texts, first, second, pair.systems, are_sides)
    if (unknown := np.isnan(votes.lean) & (texts != "")).any():
        raise RatingsError(
            Fault(f"the vote {texts[row]!r} of {name!r} is unknown", VOTE_WORDS, f"item {item[row]}")
            for row in np.flatnonzero(unknown)
        )
    order = np.where(first < second, 1, -1)
    lean = votes.lean * order
    parts = _on_one_scale(parts, lean, bool(votes.is_graded.any()), name)
    words = vote_words(lean, parts.scales[0])
    table = table.assign(item=item, score=pd.Series(words, table.index).where(words != ""))
    table[ORDER] = order * is_shown
    for left, right in (pair.systems, *pair.others, SHOWN_LENGTHS):
        if left in table and right in table:
            table[left], table[right] = (
                table[left].where(order > 0, table[right]),
                table[right].where(order > 0, table[left]),
            )
    if is_shown:
        keys = pd.DataFrame(
            {key: id_texts(table, key) for key in ("item", "criterion", "run") if key in table}
        )
        cell = keys.groupby(list(keys.columns)).ngroup()
        if (is_second := order != pd.Series(order).groupby(cell).transform("first").to_numpy()).any():
            table["run"] = runs_by_order(labels(keys["run"]) if "run" in keys else None, is_second)
    return parts, table


def runs_by_order(run: Labels | None, is_second: np.ndarray) -> Labels:
    """Give a run of their own to the votes in the order that their rater saw second."""
    if run is None:
        return labels(np.where(is_second, "2", "1"))
    return labels(
        f"{name} swapped".strip() if second else name for name, second in zip(run, is_second, strict=True)
    )


def _systems_of(parts: Parts, pair: Pair, item: Labels, name: str) -> tuple[Labels, Labels]:
    place = pd.Index(parts.items).get_indexer(pd.Index(item))
    if (place < 0).any():
        raise RatingsError(
            f"the ratings are votes, and {name!r} names no two systems for {listed(item[place < 0], 3)}",
            f"Give the columns {listed(pair.systems)}, or use the items' ids, such as {parts.items[0]!r}. "
            "If it scored single responses, add it to the scores before they are paired.",
        )
    unit = np.unique(parts.unit_item, return_index=True)[1][place]
    return parts.attributes[pair.systems[0]][unit], parts.attributes[pair.systems[1]][unit]


def _on_one_scale(parts: Parts, lean: Floats, is_graded: bool, name: str) -> Parts:
    if parts.scales[0] != GRADED_VOTES:
        notes = [strengths_dropped(lean, "the other raters")] if is_graded else []
        return replace(parts, notes=(*parts.notes, *notes))
    if is_graded or not np.nan_to_num(lean).any():
        return parts
    return replace(
        parts,
        score=np.sign(parts.score - 2) + 1,
        scales=(PLAIN_VOTES,) * len(parts.scales),
        notes=(*parts.notes, strengths_dropped(parts.score - 2, name)),
    )
