"""The columns of a table of votes between two systems."""

from agreement.core import Answer, RatingsError, listed
from agreement.readers.column import joined
from agreement.readers.headers import bare, flag, looks_like_rater, usual_keyword
from agreement.readers.options import Options
from agreement.readers.table import Table
from agreement.readers.votes import holds_votes, question_column, sided_headers


def settle_pair(table: Table, chosen: dict[str, list[str]], options: Options) -> bool:
    """Find the question that the systems answered. Tell whether the scores are votes."""
    if not (pair := chosen.get("pair")):
        return False
    if len(pair) > 2:
        raise RatingsError(f"{flag('pair')} names {listed(pair)}", "Name two columns, or one.", table.origin)
    is_guess = "rater" in chosen and "rater" not in options.jobs
    if len(pair) == 2 and is_guess and holds_votes(table, chosen["rater"][0], pair):
        del chosen["rater"]  # a column headed "judge" may hold one rater's votes
    free = [name for name in table.columns if not any(name in names for names in chosen.values())]
    question = question_column(free)
    if "item" not in options.jobs:
        if "item" not in chosen and (question or "case" in chosen):
            chosen["item"] = question or chosen["case"]
        elif len(pair) == 2 and question:
            _prefer_question(table, chosen, question, options)
    if len(pair) == 2:
        _check_cluster_of_votes(table, chosen)
    return len(pair) == 2


def _prefer_question(
    table: Table, chosen: dict[str, list[str]], question: list[str], options: Options
) -> None:
    """An id of the row or of the pair would make one question's votes look independent."""
    item, asked = (table.columns[name] for name in (chosen["item"][0], *question))
    if asked.size >= item.size or not asked.filled.all() or joined([item, asked]).size > item.size:
        return
    if item.size == len(table) and bare(chosen["item"][0]) != "item":
        chosen["item"] = question
    elif "case" not in {*chosen, *options.jobs}:
        chosen["case"] = question


def _check_cluster_of_votes(table: Table, chosen: dict[str, list[str]]) -> None:
    for name in chosen.get("cluster", ()):
        if name in chosen["pair"]:
            fix = "A vote is on two systems. Name a column with one value for the pair, such as the site."
        elif "rater" not in chosen and usual_keyword(name) == "rater":
            fix = f"It names the raters. For intervals that speak of new ones, use {flag('generalize')}."
        else:
            continue
        raise RatingsError(f"the column {name!r} cannot be the cluster", fix, table.origin)


def guess_votes(table: Table, chosen: dict[str, list[str]], options: Options) -> tuple[str, list[str]]:
    taken = {name for names in chosen.values() for name in names}
    free = [name for name in table.columns if name not in taken]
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


def vote_answers(table: Table, wide: list[str]) -> list[Answer]:
    """Offer two of the columns as the systems, if another holds votes between them."""
    others = [name for name in table.columns if name not in wide]
    sides = [
        list(pair)
        for pair in sided_headers(wide)
        if any(holds_votes(table, name, [*pair]) for name in others)
    ]
    return [Answer("They name the systems that were voted on", {"pair": pair}) for pair in sides[:1]]
