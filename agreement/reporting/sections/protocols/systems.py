"""System scores under each grader, and the judges' preference for their own models."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from agreement.core import Note, Notes, counted, listed, with_code
from agreement.protocols import CHANGES, SelfPreference, SystemScores
from agreement.reporting import document as doc
from agreement.reporting.document import Block, Text, joined, text
from agreement.reporting.figures import forest
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.numbers import Bounds, count
from agreement.reporting.references import PPI
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.protocols import rankings, tables
from agreement.reporting.sections.protocols.tables import NONE, Row, bounded, joint
from agreement.reporting.sections.wording import tensed
from agreement.study import Results

_MOST_PAIRS = 45
_MOST_DRAWN = 16
_MOST_IN_PROSE = 8
_ADJUSTMENTS = {
    "selection-weights": "weighted by the inverse of the estimated grading rates",
    "physician-adjusted": "adjusted for the physician",
}
FATES = {
    "holds": doc.Badge("holds", "good"),
    "undecided": doc.Badge("undecided"),
    "unclear": doc.Badge("unclear"),
    "reversed": doc.Badge("reversed", "bad"),
    "no longer shown": doc.Badge("lost", "unsure"),
    "newly shown": doc.Badge("missed", "unsure"),
}
FATES_EXPLAINED = {
    "undecided": " Undecided: neither grading shows a difference.",
    "no longer shown": " Lost: only the raw judge shows the difference.",
    "newly shown": " Missed: the raw judge misses the difference.",
    "unclear": " Unclear: the conclusions differ, but the judge is not shown to distort the difference.",
}


def systems_section(by: str, graders: Mapping[str, SystemScores], ci: str) -> doc.Section:
    """The leading judge in full, and a sentence for each of the others."""
    (judge, main), *others = graders.items()
    is_corrected = main.grader == "corrected"
    blocks: list[Block] = [_scores_table(by, judge, main, ci)]
    if is_corrected and main.scores.index.nlevels == 1 and len(main.scores) <= _MOST_DRAWN:
        caption = f"Mean score by {by} under each grader, with its {ci}."
        name = "scores-by-system" if by == "system" else "scores-by-condition"
        titles = _graders(judge, main.correction_made)
        groups = {
            label_of(key): [
                forest.Row(title, {"": [forest.Mark(Bounds.of(row, grader))]}, None, grader == "physicians")
                for grader, title in titles.items()
            ]
            for key, row in tables.rows_of(main.scores)
        }
        blocks += forest.forest_figures(name, caption, {"": "Mean score"}, groups, with_zero=False)
    if len(main.differences):
        blocks.append(
            differences_table(main.differences, ci, judge if is_corrected else "", main.correction_made)
        )
    if len(main.trend):
        rows = tables.grouped_rows(
            main.trend, slice(0, 1), lambda key, row: [key[0], bounded(row, "", 3, signed=True)]
        )
        note = "The least-squares slope of the means: per unit where the groups are numbers, and otherwise per step."
        blocks.append(doc.Table(f"Trend in the score with {by}.", ["Grader", f"Slope ({ci})"], rows, note))
    warnings = [note for _, one in others for note in with_code(one.notes, "tuned")]
    blocks += tables.note_blocks([*main.notes, *warnings])
    if others:
        blocks.append(doc.Paragraph("With each of the other judges:"))
        blocks.append(
            doc.Bullets([(doc.Strong(f"{name}. "), one.conclusion) for name, one in others], "body")
        )
    return doc.Section(f"Scores by {by}", blocks)


def systems_methods(by: str, graders: Mapping[str, SystemScores]) -> list[Text]:
    main = next(iter(graders.values()))
    units = "cases and clusters" if with_code(main.notes, "cluster") else "cases"
    methods: list[Text] = [
        f"Mean scores by {by}, and their differences, had t intervals from a jackknife over {units}, "
        "corrected for skewness."
    ]
    if with_code(main.notes, "simultaneous"):
        methods.append("Conclusions about pairs rested on simultaneous (Bonferroni) intervals.")
    methods += adjustment_methods(main.notes, by)
    if len(main.trend):
        methods.append(text("The trend with {} was the least-squares slope of the means.", by))
    if any(one.correction_made for one in graders.values()):
        methods.append(
            text(
                "The judge's means were corrected by prediction-powered inference ({}) to estimate the mean score "
                "of this panel, {}.",
                PPI,
                "weighting the physician-graded responses by their inverse sampling probabilities"
                if with_code(main.notes, "weighted", "selection-weights")
                else "taking the physician-graded responses as a random subset"
                + (
                    ", although the judge's scores spoke against that"
                    if with_code(main.notes, "selection")
                    else ""
                ),
            )
        )
    return methods


def adjustment_methods(notes: Notes, by: str) -> list[Text]:
    """Say how the groups were brought to equal physicians, if they had to be."""
    methods: list[Text] = []
    if with_code(notes, "physician-adjusted"):
        methods.append(
            text(
                "Which physician graded a response depended on {} (Rao-Scott test, p < 0.05), so the physicians' "
                "scores were adjusted for the physician by generalized least squares, with random effects for cases "
                "and items; the jackknife repeated that fit. The supplement gives the unadjusted estimates.",
                by,
            )
        )
    if with_code(notes, "confounded"):
        methods.append("Groups that no shared physician connected were not compared.")
    return methods


def _pairs(found: SystemScores) -> list[rankings.Pair]:
    """The index holds the two groups, and then any task or criterion."""
    return [
        rankings.Pair(label_of(key[2:]), label_of(key[0]), label_of(key[1]), row, "judge", "")
        for key, row in tables.rows_of(found.differences)
        if "fate" in row
    ]


def _truth(found: SystemScores) -> str:
    return "the corrected scores" if found.correction_made else "the physicians' scores"


def _count(by: str, judge: str, found: SystemScores, past: bool) -> Text:
    conclusions = found.differences["conclusion"].dropna() if len(found.differences) else pd.Series()
    if not len(conclusions):
        return found.conclusion
    steps = [said for code, said in _ADJUSTMENTS.items() if with_code(found.notes, code)]
    steps += ["corrected by the physicians' ratings"] if found.correction_made else []
    return tensed(
        past,
        "By {}, {}{} [show|showed] a difference in {} of {}.",
        by,
        f"the scores of {judge}" if found.correction_made or found.grader == "judge" else _truth(found),
        f", {' and '.join(steps)}," if steps else "",
        f"{(conclusions != 'undecided').sum():,}",
        counted(len(conclusions), "pairwise comparison"),
    )


def _conclusions(
    by: str, graders: Mapping[str, SystemScores], results: Results, past: bool
) -> tuple[Text, Text, Text]:
    """Return the leading judge's conclusions with their changes, its doubtful ones, and the other judges' changes."""
    (judge, main), *others = graders.items()
    pairs, ci = _pairs(main), wording.ci(results)
    if not any(isinstance(pair.row["fate"], str) for pair in pairs):
        return _count(by, judge, main, past), "", ""
    truth = _truth(main)
    counts = [_count(by, judge, main, past), rankings.summary(judge, truth, pairs, past)]
    return (
        joined([*counts, rankings.changes(judge, truth, pairs, ci, past)], " "),
        rankings.doubts(judge, truth, pairs, ci, past),
        rankings.of_other_judges({name: (_truth(found), _pairs(found)) for name, found in others}, ci, past),
    )


def headlines(results: Results) -> Iterator[Block]:
    for by, graders in results.protocols.get("systems", {}).items():
        judge, main = next(iter(graders.items()))
        summary, doubts, others = _conclusions(by, graders, results, past=False)
        warnings = list(_warnings(main))
        if any(isinstance(pair.row["fate"], str) for pair in _pairs(main)):
            badge = rankings.badge(_pairs(main), bool(warnings or cautions.unfinished(judge, results)))
            if others and not any(pair.row["fate"] in CHANGES for pair in _pairs(main)):
                badge = doc.Badge("differs by judge", "unsure")
            yield doc.Finding(badge, summary, doubts)
        else:
            yield doc.Paragraph(summary)
        yield from (doc.Paragraph(warning, "warning") for warning in warnings)
        yield from [doc.Paragraph(others)] if others else []


def _warnings(main: SystemScores) -> Iterator[Text]:
    """What must travel with the headline: the first warning of each kind."""
    warnings = [note for note in main.notes if note.is_warning]
    for code in dict.fromkeys(note.code for note in warnings):
        first, *others = with_code(warnings, code)
        more = f" The supplement has {len(others):,} more like this." if others else ""
        yield (doc.Strong("Warning:"), " ", first.text, more)


def draft_results(results: Results) -> Iterator[Text]:
    for by, graders in results.protocols.get("systems", {}).items():
        judge, main = next(iter(graders.items()))
        means: Text = text("The supplement gives the mean scores by {}.", by)
        if main.scores.index.nlevels == 1 and len(main.scores) <= _MOST_IN_PROSE:
            whose = "physicians' mean score" if main.grader != "judge" else f"mean score by {judge}"
            whose = (
                f"mean score by {judge}, corrected by the physicians' ratings,"
                if main.correction_made
                else whose
            )
            stated = (
                text("{} for {}", bounded(row), label_of(key)) for key, row in tables.rows_of(main.scores)
            )
            means = text(
                "The {} was {} ({}s in parentheses).",
                whose,
                joined(stated, last=" and "),
                wording.ci(results),
            )
        yield joined([means, *_conclusions(by, graders, results, past=True)], " ")


def _graders(judge: str, correction_made: bool) -> dict[str, str]:
    """Return the heading of each grader's column."""
    if not correction_made:
        return {"judge": f"{judge}, raw", "physicians": "Physicians"}
    return {"judge": f"{judge}, raw", "physicians": "Physicians alone", "": "Corrected"}


def _unadjusted(table: pd.DataFrame) -> dict[str, str]:
    return {"unadjusted": "Not adjusted for the physician"} if "unadjusted" in table else {}


def _scores_table(by: str, judge: str, main: SystemScores, ci: str) -> doc.Table:
    graders = {
        "corrected": _graders(judge, main.correction_made),
        "judge": {"": f"{judge}, raw"},
        "physicians": {"": "Physicians"},
    }[main.grader] | _unadjusted(main.scores)

    def ranked(row: Row, name: str) -> Text:
        rank = row[f"{name}_rank".lstrip("_")]
        return (bounded(row, name), "" if pd.isna(rank) else (" [", count(rank), "]"))

    def cells(key: tuple[Any, ...], row: Row) -> list[Text]:
        sizes: list[Text] = [count(row["n_items"]), count(row["n_cases"])]
        if main.grader == "corrected":
            sizes = [text("{} of {}", count(row["n_graded"]), count(row["n_items"]))]
        return [label_of(key), *(ranked(row, name) for name in graders), *sizes]

    header = [
        *graders.values(),
        *(["Graded by physicians"] if main.grader == "corrected" else ["Items", "Cases"]),
    ]
    rows = tables.grouped_rows(main.scores, slice(0, 1), cells)
    return doc.Table(f"Mean score ({ci}) [rank] by {by}.", [by.capitalize(), *header], rows)


def differences_table(
    differences: pd.DataFrame, ci: str, judge: str = "", correction_made: bool = False
) -> doc.Table:
    """Show the pairwise differences with their simultaneous intervals, beside the judge's own if there is one."""
    graders = (_graders(judge, correction_made) if judge else {"": "Difference"}) | _unadjusted(differences)
    ci = f"simultaneous {ci}" if differences["conclusion"].count() > 1 else ci

    def gap(row: Row, name: str) -> Text:
        is_shown = row[f"{name}_conclusion".lstrip("_")] in ("first higher", "second higher")
        digits = max(tables.signed_digits(joint(row, one)) for one in graders)
        return (tables.shown(joint(row, name), digits, signed=True), "*" if is_shown else "")

    def cells(key: tuple[Any, ...], row: Row) -> list[Text]:
        pair = f"{label_of(key[0])} − {label_of(key[1])}"
        return [
            pair,
            *(gap(row, name) for name in graders),
            _fate(row) if judge else count(row["shared_cases"]),
        ]

    note = "* The interval excludes 0. Differences are paired by case, unless a warning says otherwise."
    if judge:
        note += "".join(said for fate, said in FATES_EXPLAINED.items() if differences["fate"].eq(fate).any())
    if len(differences) > _MOST_PAIRS:
        size = (
            differences["value"].astype(float) / (differences["high"] - differences["low"]).astype(float)
        ).abs()
        telling = pd.DataFrame(
            {"changed": differences["survives"].eq(False) if judge else True, "size": size}
        )
        chosen = (
            telling.reset_index(drop=True)
            .sort_values(["changed", "size"], ascending=False)
            .index[:_MOST_PAIRS]
        )
        differences = differences.iloc[sorted(chosen)]
        which = "those whose conclusion changes, then the clearest" if judge else "the clearest"
        note += f" Only some pairs are shown: {which}. All are in the JSON results."
    header = [*graders.values(), "Conclusion" if judge else "Shared cases"]
    rows = tables.grouped_rows(differences, slice(0, 2), cells)
    return doc.Table(f"Differences in mean score ({ci}).", ["Pair", *header], rows, note)


def _fate(row: Row) -> Text:
    return NONE if pd.isna(row["fate"]) else FATES[row["fate"]]


def preference_section(tasks: Mapping[str, SelfPreference], ci: str) -> doc.Section:
    rows: list[list[Text]] = []
    in_shares = [task for task, one in tasks.items() if with_code(one.notes, "maxima-differ")]
    for task, one in tasks.items():
        unit = ", in shares of the maximum" if task in in_shares else ""
        rows += [[task + unit]] if len(tasks) > 1 or task != "all" else []
        for (judge,), row in tables.rows_of(one.table):
            columns = ("adjusted", "leniency", "against_physicians", "against_peers", "lead_over_peers")
            rows.append([judge, *(bounded(row, name, signed=True) for name in columns)])
    links = [f"{judge}: {own}" for one in tasks.values() for judge, own in one.table["own"].items()]
    unit = "points" + (" unless marked" if in_shares else "")
    unit = "shares of the maximum" if len(in_shares) == len(tasks) else unit
    table = doc.Table(
        f"Bias, and preference for the judge's own model, in {unit} ({ci}).",
        [
            "Judge",
            "Preference at equal quality",
            "Bias",
            "Unadjusted, against physicians",
            "Unadjusted, against peers",
            "Lead over peers",
        ],
        rows,
        "Only the preference at equal quality shows favour. Bias is the judge minus physicians, with the "
        "kind of interval that the systems' means have, which can differ from the comparison's. An unadjusted "
        "preference is how much further above the others the judge scores its own model than the other systems; a "
        "blind judge that squeezes the scale has one for any weak model. The lead over peer judges is on its own "
        "model alone, so it includes any general bias.",
    )
    is_adjusted = any(one.table["adjusted"].notna().any() for one in tasks.values())
    notes = []
    for note in dict.fromkeys(note for one in tasks.values() for note in one.notes):
        where = [task for task, one in tasks.items() if note in one.notes]
        named = f"{listed(where, 6)}: " if len(where) < len(tasks) else ""
        if is_adjusted or note.code != "simultaneous":
            notes.append(Note(note.code, named + note.text, note.is_warning))
    if not with_code(notes, "own-by-name"):
        notes.append(Note("own", f"The declared own models are {'; '.join(dict.fromkeys(links))}."))
    methods = [
        "A judge's unadjusted preference for its own model was its lead over the other raters on that model's "
        "responses, minus its lead on all other responses."
    ]
    if with_code(notes, "physician-adjusted"):
        methods.append(
            "Where different physicians graded the two, their scores were adjusted for the physician."
        )
    if is_adjusted:
        methods.append(
            "Claims of favour rest on that figure adjusted for the physician's score, with a second physician's score "
            "as its instrument."
        )
    claims = [
        doc.Paragraph(one.conclusion if task == "all" else (doc.Strong(f"{task}. "), one.conclusion))
        for task, one in tasks.items()
    ]
    return doc.Section(
        "Preference for a judge's own model", [*claims, table, *tables.note_blocks(notes)], [*methods]
    )
