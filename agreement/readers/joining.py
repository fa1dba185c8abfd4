"""Joining matrices that were read separately."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreement.core import Floats, RatingsError, listed
from agreement.matrix import Parts, RaterMatrix, Scale, nearest_level, parts_of
from agreement.readers.findings import Findings
from agreement.readers.keywords import ReadingOptions
from agreement.readers.layout import Loaded
from agreement.readers.loading import with_format
from agreement.readers.options import checked_options
from agreement.readers.pipeline import read_tables
from agreement.readers.sources import table_of

_COLUMNS = ("item", "rater", "score", "role", "case", "criterion", "run", "max_score", "reason", "read_order")
# These notes describe one matrix alone, or how its table was read back.
_APART = ("one-rater", "no-cases", "lone-raters", "inferred-scale", "one-item", "constant-score")
_OF_READING = ("columns", "role-column", "categorical-scale", "missing-scores", "ungraded-weights")


def concat(
    matrices: Iterable[RaterMatrix], *, scale: Scale | str | Mapping[str, Scale | str] | None = None
) -> RaterMatrix:
    """Join matrices that were read separately, pairing their ratings by item id and criterion.

    Raters keep their roles. A matrix with no cases takes those that another gives its items. A scale that one
    matrix declares holds for all, and one that none declares is inferred again from all the scores.

    Parameters
    ----------
    matrices : list of RaterMatrix
    scale : Scale, str or mapping, optional
        The scale of the whole, where the matrices declare different ones.

    Returns
    -------
    RaterMatrix

    Raises
    ------
    RatingsError
        If two matrices hold one rater's score of an item, or differ on a role, case, scale or weight.

    Examples
    --------
    >>> import pandas as pd
    >>> import agreement as ag
    >>> panel = ag.rater_matrix(pd.DataFrame({"item": ["a", "b"], "dr_a": [4, 2], "dr_b": [5, 2]}))
    >>> judge = ag.rater_matrix(pd.DataFrame({"id": ["b", "a"], "gpt": [1, 4]}), judges="gpt")
    >>> ratings = ag.concat([panel, judge])
    >>> ratings.panel, ratings.judges, str(ratings.scale)
    (('dr_a', 'dr_b'), ('gpt',), '1..5')
    """
    pieces = list(map(parts_of, [matrices] if isinstance(matrices, RaterMatrix) else matrices))
    if not pieces:
        raise RatingsError("there is no matrix to join", "Give a list of one or more.")
    if len({parts.pair is None for parts in pieces}) > 1:
        raise RatingsError("some of the matrices hold votes, and others scores", "Read them all with pair=.")
    shared: dict[str, Any] = {"scale": scale or _declared_scales(pieces)}
    for key in ("weight", "cluster"):
        if len(names := {getattr(parts, key) for parts in pieces} - {None}) > 1:
            raise RatingsError(
                f"the matrices have different {key}s: {listed(names)}", "Give them one name with rename=."
            )
        shared[key] = next(iter(names), "")
    findings = Findings()
    loaded = [_as_table(parts, number, shared) for number, parts in enumerate(pieces, 1)]
    whole = read_tables(loaded, checked_options(ReadingOptions(scale=shared["scale"])), findings)
    words = {name: own.words for parts in pieces for name, own in _scales(parts).items() if own.words}
    between = np.concatenate(
        [np.where(_on_levels(parts) == parts.score, np.nan, parts.score) for parts in pieces]
    )
    notes = [note for parts in pieces for note in parts.notes if note.code not in _APART]
    guesses = [guess for parts in pieces for guess in parts.guesses if guess.keyword != "scale"]
    return RaterMatrix(
        replace(
            whole,
            score=np.where(np.isnan(between), whole.score, between),
            scales=tuple(replace(own, words=words.get(name, ())) for name, own in _scales(whole).items()),
            notes=tuple(
                dict.fromkeys([*notes, *(note for note in whole.notes if note.code not in _OF_READING)])
            ),
            guesses=(*guesses, *(guess for guess in whole.guesses if guess.keyword == "scale")),
            provenance={name: facts for parts in pieces for name, facts in parts.provenance.items()},
            source={key: value for parts in [whole, *pieces[::-1]] for key, value in parts.source.items()}
            | {
                "columns": {
                    key: name
                    for parts in pieces[::-1]
                    for key, name in parts.source.get("columns", {}).items()
                }
            },
        )
    )


def _scales(parts: Parts) -> dict[str, Scale]:
    return dict(zip(list(parts.criteria) or [""], parts.scales, strict=True))


def _declared_scales(pieces: Sequence[Parts]) -> Scale | dict[str, Scale] | None:
    declared: dict[str, Scale] = {}
    for parts in pieces:
        inferred: Any = next((guess.value for guess in parts.guesses if guess.keyword == "scale"), {})
        for name, scale in _scales(parts).items():
            if isinstance(inferred, str) or name in inferred:
                continue
            scale = replace(scale, higher=None)
            if declared.setdefault(name, scale) != scale:
                raise RatingsError(
                    f"the matrices declare different scales: {declared[name]} and {scale}",
                    "Give the scale of the whole with scale=, or read a judge with judge_scale=.",
                )
    return None if pieces[0].pair else declared.get("", declared or None)


def _on_levels(parts: Parts) -> Floats:
    """A judge's mean or expected score may lie between levels, where no reader would accept it."""
    score, criterion = parts.score.copy(), parts.unit_criterion[parts.rating_unit]
    is_shared = ~np.isin(parts.raters, list(parts.judge_scales))[parts.rating_rater]
    for scale in {scale for scale in parts.scales if scale.kind == "ordinal"}:
        rows = is_shared & np.array([own == scale for own in parts.scales])[criterion]
        score[rows] = nearest_level(scale, score[rows])
    return score


def _as_table(parts: Parts, number: int, shared: Mapping[str, Any]) -> Loaded:
    frame = RaterMatrix(replace(parts, score=_on_levels(parts))).to_frame()
    frame["score"] = frame["score"].astype(object) if frame["score"].dtype == "category" else frame["score"]
    keywords: dict[str, Any] = {
        key: key if key in frame else "" for key in _COLUMNS if key != "read_order" or key in frame
    }
    keywords |= {"abstained": "", "cluster": shared["cluster"]}
    keywords |= {"weight": shared["weight"]} if shared["weight"] else {}
    if parts.pair:
        del keywords["item"]
    elif parts.unnamed and set(parts.raters[parts.roles == "panel"]) <= set(parts.unnamed):
        keywords["anonymous"] = True
    table = table_of(frame, checked_options(ReadingOptions(**keywords)))
    return with_format(replace(table, origin=f"matrix {number}"), keywords)
