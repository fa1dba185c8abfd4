"""What the score columns of a table stand for, where no keyword or usual name says."""

import re
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from agreement.core import RatingsError, listed
from agreement.readers.findings import ask
from agreement.readers.headers import all_matching, bare, flag, looks_like_rater
from agreement.readers.layout import Layout
from agreement.readers.options import PLURAL, Options
from agreement.readers.proposal.keys import likely_raters
from agreement.readers.questions import grid_answers
from agreement.readers.score_columns import guess_score_columns, holds_lists
from agreement.readers.scores import Form, score_texts
from agreement.readers.table import Table
from agreement.readers.votes import holds_votes, sided_headers


def guess_scores(table: Table, layout: Layout, options: Options) -> tuple[str, list[str]]:
    """Return the score columns, and whether each is a "rater", "criterion" or "item", or the one "score"."""
    chosen, free = layout.chosen, layout.free(table)
    lists = [name for name in free if holds_lists(table.columns[name])]
    if options.anonymous and lists:
        return ("score", lists) if len(lists) == 1 else _ask_what_they_are(table, chosen, lists)
    # A judge on its own scale is unlike the other columns, and says nothing of them.
    own = sorted(all_matching(options.judge_scale, table.columns))
    if not (wide := guess_score_columns(table, {**chosen, "judge_scale": own}, options) + own):
        few = [name for name in free if 1 < table.columns[name].size <= 20 and name not in lists]
        ask(
            "score",
            f"no column of scores was found among {listed(table.columns)}",
            f"Name it with {flag('score')}, or name one column for each rater with {flag('raters')}."
            + (f" If a cell lists unidentified raters' scores, set {flag('anonymous')}." if lists else ""),
            {
                **{
                    f"{name} lists several raters' scores": {"score": name, "anonymous": True}
                    for name in lists
                },
                **{name: {"score": name} for name in few[::-1][:12]},
            },
            table.origin,
        )
    with_role = set(map(bare, options.named_raters))
    plain = [name for name in wide if not looks_like_rater(name) and bare(name) not in with_role]
    has_items = "item" in chosen or "case" in chosen
    if _systems_among(table, plain):
        _ask_what_they_are(table, chosen, wide)
    if (
        "rater" not in chosen
        and len(plain) < len(wide)
        and (len(wide) > 1 or (has_items and not layout.rater))
    ):
        return "rater", wide
    # Beside a rater column, a column such as "gpt" is more likely another rater than a criterion.
    beside_raters = (
        has_items and "rater" not in options.jobs and any(len(name) > 2 for name in wide if name not in plain)
    )
    if ("rater" in chosen and not beside_raters) or (
        "rater" not in chosen and (layout.rater or options.anonymous)
    ):
        if len(wide) == 1 and (chosen or not re.fullmatch(r"[-\d.,]+", wide[0])):  # a number is no header
            return "score", wide
        if has_items and "criterion" not in chosen and len(wide) > 1 and not options.anonymous:
            return "criterion", wide
        if "rater" in chosen and not has_items and table.columns[chosen["rater"][0]].size == len(table):
            return "item", wide
    return _ask_what_they_are(table, chosen, wide)


def _systems_among(table: Table, names: list[str]) -> list[str]:
    """Find two columns such as model_a and model_b that hold words, and hardly ever the same word in one row."""
    for pair in sided_headers(names):
        first, second = (table.columns[name] for name in pair)
        if Form.WORD in score_texts(first).form and np.mean(first.cells() == second.cells()) < 0.1:
            return list(pair)
    return []


def _sum_alike(table: Table, wide: list[str]) -> bool:
    """Tell whether every row of these columns has one sum, as counts of the same number of raters do."""
    columns = [table.columns[name] for name in wide[:100]]
    sums = np.sum([column.per_row(score_texts(column).number, 0) for column in columns], axis=0)
    return len(table) > 2 and len(wide) > 1 and bool(sums[0] > 1 and (sums == sums[0]).all())


def guess_votes(table: Table, layout: Layout, options: Options) -> tuple[str, list[str]]:
    chosen, free = layout.chosen, layout.free(table)
    found = [name for name in free if holds_votes(table, name, chosen["pair"], options.scale)]
    is_rater = [looks_like_rater(name) and "rater" not in chosen for name in found]
    if len(found) == 1 and not is_rater[0]:
        return "score", found
    if found and all(is_rater):
        return "rater", found
    raise RatingsError(
        f"which of the columns {listed(found or free or table.columns)} hold votes?",
        f"Name the one with {flag('score')}, each rater's with {flag('raters')} or each criterion's with "
        f"{flag('criteria')}.",
        table.origin,
    )


def _ask_what_they_are(table: Table, chosen: dict[str, list[str]], wide: list[str]) -> NoReturn:
    others = [name for name in table.columns if name not in wide]
    answers: dict[str, Mapping[str, Any]] = {}
    fix = (
        f"Name them with {flag('raters')} if each is a rater, {flag('criteria')} if each is a criterion "
        f"or {flag('items')} if each is an item; or name the one score column with {flag('score')}."
    )
    if pair := _systems_among(table, wide):
        answers["They name the systems that were voted on"] = {"pair": pair}
        fix += (
            f" If {listed(others)} holds votes between two systems, name their columns with {flag('pair')}."
        )
    if _sum_alike(table, wide):
        answers["Each counts the raters who chose that category"] = {"categories": wide}
        fix += f" If they count the raters who chose each category, name them with {flag('categories')}."
    if grid := grid_answers(wide):
        answers |= grid
        fix += f" If each header holds several fields, give {flag('columns')}."
    # Rows that repeat an id or a person are single ratings, so the columns are no raters.
    repeats_ids = any(table.columns[name].size < len(table) for name in chosen.get("item", ()))
    is_long = "rater" in chosen or likely_raters(table, others) or repeats_ids
    keys = ["criterion", "rater", "item"] if is_long else list(PLURAL)
    taken = {"item" if key == "case" else key for key in chosen}
    answers |= {f"Each is one {key}": {PLURAL[key]: wide} for key in keys if key not in taken}
    answers |= {f"Only {name} holds the scores": {"score": name} for name in wide[:6]}
    ask("columns", f"what are the columns {listed(wide)}?", fix, answers, table.origin)
