"""Reading the votes, and putting them in their items' orientation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Fault, RatingsError, counted, listed
from agreement.matrix import (
    GRADED_VOTES,
    PLAIN_VOTES,
    VOTE_WORDS,
    Pair,
    Scale,
    Votes,
    labels,
    lists_votes,
    numbers_of,
    read_votes,
    runs_by_order,
    strengths_dropped,
    usual_leans,
    vote_words,
)
from agreement.readers.column import by_group, combined, from_cells
from agreement.readers.findings import Findings
from agreement.readers.headers import flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.scores import NO_SCORE, score_texts

_LEANS = {2: [1, -1], 3: [1, 0, -1], 5: [2, 1, 0, -1, -2]}


def with_vote_words(
    rows: LongRows, pair: Pair, roles: Mapping[str, str], options: Options, findings: Findings
) -> tuple[LongRows, Options]:
    """Rewrite each vote as a level of the vote scale, which the options then declare."""
    for keyword in ("higher", "judge_scale", "multi_label", "max_score"):
        if getattr(options, keyword):
            raise RatingsError(f"{flag(keyword)} has no meaning for votes", "Leave it out.")
    score, order = rows.fields["score"], rows.fields["order"].cells().astype(int)
    systems = [rows.others[name].cells() for name in pair.systems]
    first, second = np.where(order > 0, systems, systems[::-1])
    are_sides = options.scale is not None or all(table.format.pair for table in rows.tables)
    votes = _by_declared_scale(
        read_votes(score.cells(), first, second, pair.systems, are_sides), rows, options
    )
    is_absent = np.isin(score_texts(score).form, NO_SCORE)
    unknown = np.isnan(votes.lean) & score.rows_with(~is_absent)
    fix = f"{VOTE_WORDS} List other codes with {flag('scale')}, from the vote most for a to that most for b."
    findings.bad_rows(
        np.flatnonzero(unknown),
        lambda row: Fault(
            f"the vote {score.cell(row)[:60]!r} between {first[row]} and {second[row]} is unknown",
            fix,
            rows.place(row),
        ),
    )
    if unknown.all():
        raise findings.error(fatal=True)
    # Physicians share one form, and each judge has its own.
    rater = rows.fields["rater"]
    form = labels(name if roles[name] == "judge" else "the panel" for name in rater.texts())[rater.codes]
    plain = sorted(set(form[np.abs(votes.lean) > 0]) - set(form[votes.is_graded]))
    scale = GRADED_VOTES if votes.is_graded.any() and not plain else PLAIN_VOTES
    if plain and votes.is_graded.any():
        findings.notes.append(strengths_dropped(votes.lean, listed(plain)))
    elif votes.is_graded.any() and (n_bare := int(((np.abs(votes.lean) == 1) & ~votes.is_graded).sum())):
        # Beside "slightly better", a bare "better" is a level of its own, which is lost.
        say = findings.warn if (votes.is_graded & (np.abs(votes.lean) == 1)).any() else findings.note
        say("votes-made-slight", f"Read as slight: {counted(n_bare, 'vote')} with no word for the strength.")
    words = np.where(np.isnan(votes.lean), score.cells(), vote_words(votes.lean * order, scale))
    return rows.with_fields(score=from_cells(words)).take(~unknown), replace(options, scale=scale)


def _by_declared_scale(votes: Votes, rows: LongRows, options: Options) -> Votes:
    """Read the user's own codes. A scale that lists usual words has nothing to add."""
    if (scale := options.scale) is None:
        return votes
    if not isinstance(scale, Scale) or len(scale.levels) not in _LEANS:
        raise RatingsError(
            f"the scale {scale} is no scale of votes",
            "List 2, 3 or 5 levels, from the vote most for a to that most for b.",
        )
    if lists_votes(scale):
        return votes
    size = len(scale.levels)
    if (is_odd := np.abs(np.sign(usual_leans(scale)) - np.sign(_LEANS[size])) > 0).any():
        raise RatingsError(
            f"the place of {scale.levels[np.argmax(is_odd)]!r} in the scale {scale} goes against its usual meaning",
            "List the levels from the vote most for a to that most for b, with any tie in the middle, as in A,C,B.",
        )
    numbers = numbers_of(scale, pd.Series(rows.fields["score"].cells()))
    lean = np.select([numbers == value for value in scale.values], _LEANS[size], np.nan)
    is_coded = ~np.isnan(lean)
    return Votes(np.where(is_coded, lean, votes.lean), np.where(is_coded, size == 5, votes.is_graded))


def with_orders_as_runs(rows: LongRows, findings: Findings) -> LongRows:
    """Where a rater saw an item in both orders, make the later one a run of its own."""
    keys = (rows.fields[key].codes for key in ("item", "criterion", "rater", "run") if key in rows.fields)
    cell, first = combined(*keys)
    is_second = np.zeros(len(rows), dtype=bool)
    is_second[by_group(rows.fields["order"], cell, len(first))[1]] = True
    if not is_second.any():
        return rows
    findings.note(
        "orders-as-runs",
        f"Read as a further run: {counted(int(is_second.sum()), 'vote')} on a pair that the rater saw in both orders.",
    )
    run = rows.fields["run"].cells() if "run" in rows.fields else None
    return rows.with_fields(run=from_cells(runs_by_order(run, is_second)))
