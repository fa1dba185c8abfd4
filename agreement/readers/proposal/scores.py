"""What the score columns of a table stand for, where no keyword or usual name says."""

import re

import numpy as np

from agreement.core import Answer, RatingsError, listed
from agreement.readers.findings import Question
from agreement.readers.headers import all_matching, bare, expanded, flag, looks_like_rater
from agreement.readers.layout import HeaderFields
from agreement.readers.options import PLURAL, Options
from agreement.readers.proposal.keys import likely_raters
from agreement.readers.proposal.votes import vote_answers
from agreement.readers.questions import grid_answers
from agreement.readers.scores import score_texts
from agreement.readers.table import Table
from agreement.readers.tables import guess_score_columns


def guess_scores(
    table: Table, chosen: dict[str, list[str]], rater: str, options: Options
) -> tuple[str, list[str]]:
    """Return the score columns, and whether each is a "rater", "criterion" or "item", or the one "score"."""
    taken = {name for names in chosen.values() for name in names}
    free = [name for name in table.columns if name not in taken]
    lists = [
        name
        for name in free
        if table.columns[name].size and table.columns[name].matches(r"^\[[^{]*\]$").all()
    ]
    if options.anonymous and len(lists) == 1:
        return "score", lists
    if options.anonymous and lists:
        raise _what_are(table, chosen, lists)
    # A judge on its own scale is unlike the other columns, and says nothing of them.
    own = sorted(all_matching(options.judge_scale, list(table.columns)))
    wide = guess_score_columns(table, {**chosen, "judge_scale": own}, options) + own
    if not wide:
        few = [name for name in free if 1 < table.columns[name].size <= 20]
        question = Question(
            f"no column of scores was found among {listed(table.columns)}",
            f"Name it with {flag('score')}, or name one column for each rater with {flag('raters')}."
            + (f" If a cell lists unidentified raters' scores, set {flag('anonymous')}." if lists else ""),
            table.origin,
            answers=(
                *(
                    Answer(f"{name} lists several raters' scores", {"score": name, "anonymous": True})
                    for name in lists
                ),
                *(Answer(name, {"score": name}) for name in few[::-1][:12] if name not in lists),
            ),
            code="score",
        )
        raise RatingsError(question)
    with_role = set(map(bare, options.named_raters))
    plain = [name for name in wide if not looks_like_rater(name) and bare(name) not in with_role]
    has_items = "item" in chosen or "case" in chosen
    if "rater" not in chosen and len(plain) < len(wide) and (len(wide) > 1 or (has_items and not rater)):
        return "rater", wide
    # Beside a rater column, a column such as "gpt" is more likely another rater than a criterion.
    beside_raters = (
        has_items and "rater" not in options.jobs and any(len(name) > 2 for name in wide if name not in plain)
    )
    if ("rater" in chosen and not beside_raters) or ("rater" not in chosen and (rater or options.anonymous)):
        has_header = bool(chosen) or not all(re.fullmatch(r"[-\d.,]+", name) for name in wide)
        if len(wide) == 1 and has_header:
            return "score", wide
        if has_items and "criterion" not in chosen and len(wide) > 1 and not options.anonymous:
            return "criterion", wide
        if "rater" in chosen and not has_items and table.columns[chosen["rater"][0]].size == len(table):
            return "item", wide
    raise _what_are(table, chosen, wide)


def _what_are(table: Table, chosen: dict[str, list[str]], wide: list[str]) -> RatingsError:
    free = [name for name in table.columns if name not in wide]
    # Rows that repeat an id or a person are single ratings, so the columns are no raters.
    ids = [table.columns[name] for name in chosen.get("item", ())]
    is_long = (
        "rater" in chosen
        or bool(likely_raters(table, free))
        or any(column.size < len(table) for column in ids)
    )
    keys = ["criterion", "rater", "item"] if is_long else list(PLURAL)
    answers = [Answer(f"Each is one {key}", {PLURAL[key]: wide}) for key in keys if key not in chosen]
    answers += [Answer(f"Only {name} holds the scores", {"score": name}) for name in wide[:6]]
    fix = (
        f"Name them with {flag('raters')} if each is a rater, {flag('criteria')} if each is a criterion "
        f"or {flag('items')} if each is an item; or name the one score column with {flag('score')}."
    )
    if grid := grid_answers(wide, "columns"):
        answers, fix = (
            [*grid, *answers],
            f"{fix} If each header holds several fields, give {flag('columns')}.",
        )
    if _sum_alike(table, wide):
        answers.insert(0, Answer("Each counts the raters who chose that category", {"categories": wide}))
        fix += f" If they count the raters who chose each category, name them with {flag('categories')}."
    if votes := vote_answers(table, wide):
        answers = [*votes, *answers]
        fix += f" If the scores are votes between two systems, name their columns with {flag('pair')}."
    return RatingsError(
        Question(
            f"what are the columns {listed(wide)}?", fix, table.origin, answers=tuple(answers), code="columns"
        )
    )


def _sum_alike(table: Table, wide: list[str]) -> bool:
    """Tell whether every row of these columns has one sum, as counts of the same number of raters do."""
    columns = [table.columns[name] for name in wide[:100]]
    sums = np.sum([np.append(score_texts(column).number, 0)[column.codes] for column in columns], axis=0)
    return len(table) > 2 and len(wide) > 1 and bool(sums[0] > 1 and (sums == sums[0]).all())


def judges_beside(
    table: Table, chosen: dict[str, list[str]], fields: HeaderFields, options: Options
) -> dict[str, dict[str, str]]:
    """Find the columns of the named judges and references, beside anonymous scores or counts."""
    if any(fields.values()):
        return {}
    free = [
        name
        for name in table.columns
        if name not in fields and not any(name in names for names in chosen.values())
    ]
    named = all_matching(expanded(options.named_raters, free), free)
    return {name: {"rater": name} for name in free if name in named}
