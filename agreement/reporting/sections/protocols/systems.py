"""System scores under each grader, and the judges' preference for their own models."""

from collections.abc import Iterator, Mapping

import pandas as pd

from agreement.core import Notes, counted, noun, with_code
from agreement.protocols import SelfPreference, SystemScores
from agreement.reporting.document import (
    Badge,
    Block,
    Bullets,
    Finding,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    Wording,
    if_any,
    joined,
    text,
)
from agreement.reporting.figures import forest
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.numbers import Bounds, count
from agreement.reporting.references import PPI
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.protocols.rankings import (
    Ranking,
    differences_table,
    of_other_judges,
    pairs_of,
)
from agreement.reporting.sections.tables import GROUP, Row, bounded, rows_of, table
from agreement.study import Results

_MOST_DRAWN, _MOST_IN_PROSE = 16, 8
# By the attribute that names the groups, and then by the judge, the leading one first.
Systems = Mapping[str, Mapping[str, SystemScores]]


def systems_sections(systems: Systems, results: Results) -> Iterator[Section]:
    """The leading judge in full, and a sentence for each of the others."""
    for by, graders in systems.items():
        ((judge, main), *others), ci = graders.items(), wording.ci(results)
        titles, is_corrected = _graders(judge, main), main.grader == "corrected"
        slopes = (
            {
                GROUP: label_of(key[1:]),
                "Grader": noun.physicians if key[0] == "physicians" else key[0],
                f"Slope ({ci})": bounded(row, "", 3, signed=True),
            }
            for key, row in rows_of(main.trend)
        )
        note = "The least-squares slope of the means: per unit where the groups are numbers, and otherwise per step."
        tuned = [note for _, other in others for note in with_code(other.notes, "tuned")]
        blocks: list[Block] = [
            _scores_table(by, titles, main, ci),
            *(_figures(by, titles, main, ci) if is_corrected else ()),
            mean_differences(main.differences, titles if is_corrected else {"": "Difference"}, ci),
            table(f"Trend in the score with {by}.", slopes, note),
            *wording.note_lists({"": [*main.notes, *tuned]}),
            Paragraph("With each of the other judges:" if others else ""),
            Bullets([(Strong(f"{name}. "), other.conclusion) for name, other in others], "body"),
        ]
        yield Section(f"Scores by {by}", blocks)


def _graders(judge: str, main: SystemScores) -> dict[str, str]:
    """Return the heading of each grader's columns, by their prefix."""
    if main.grader != "corrected":
        return {"": f"{judge}, raw" if main.grader == "judge" else noun.Physicians}
    corrected = {"physicians": f"{noun.Physicians} alone", "": "Corrected"}
    return {"judge": f"{judge}, raw"} | (
        corrected if main.correction_made else {"physicians": noun.Physicians}
    )


def _with_unadjusted(graders: Mapping[str, str], frame: pd.DataFrame) -> dict[str, str]:
    return {
        **graders,
        **({"unadjusted": f"Not adjusted for the {noun.physician}"} if "unadjusted" in frame else {}),
    }


def _figures(by: str, titles: Mapping[str, str], main: SystemScores, ci: str) -> list[Block]:
    groups = {
        label_of(key): [
            forest.Row(title, {"": [forest.Mark(Bounds.of(row, grader))]}, None, grader == "physicians")
            for grader, title in titles.items()
        ]
        for key, row in rows_of(main.scores)
        if main.scores.index.nlevels == 1 and len(main.scores) <= _MOST_DRAWN
    }
    name = "scores-by-system" if by == "system" else "scores-by-condition"
    caption = f"Mean score by {by} under each grader, with its {ci}."
    return [*forest.forest_figures(name, caption, {"": "Mean score"}, groups, with_zero=False)]


def _scores_table(by: str, titles: Mapping[str, str], main: SystemScores, ci: str) -> Table:
    def ranked(row: Row, name: str) -> Text:
        rank = row[f"{name}_rank".lstrip("_")]
        return (bounded(row, name), "" if pd.isna(rank) else (" [", count(rank), "]"))

    rows = (
        {
            GROUP: label_of(key[1:]),
            (by.capitalize(),): label_of(key[0]),
            **{heading: ranked(row, name) for name, heading in _with_unadjusted(titles, main.scores).items()},
            **(
                {
                    f"Graded by {noun.physicians}": text(
                        "{} of {}", count(row["n_graded"]), count(row["n_items"])
                    )
                }
                if main.grader == "corrected"
                else {"Items": count(row["n_items"]), "Cases": count(row["n_cases"])}
            ),
        }
        for key, row in rows_of(main.scores)
    )
    return table(f"Mean score ({ci}) [rank] by {by}.", rows)


def mean_differences(differences: pd.DataFrame, graders: Mapping[str, str], ci: str) -> Table:
    note = "Differences are paired by case, unless a warning says otherwise."
    return differences_table(
        "mean score", pairs_of(differences), _with_unadjusted(graders, differences), ci, note
    )


def systems_methods(results: Results) -> Iterator[Text]:
    for by, graders in results.protocols.get("systems", {}).items():
        main = next(iter(graders.values()))
        units = "cases and clusters" if with_code(main.notes, "cluster") else "cases"
        yield (
            f"Mean scores by {by}, and their differences, had t intervals from a jackknife over {units}, "
            "corrected for skewness."
        )
        if with_code(main.notes, "simultaneous"):
            yield "Conclusions about pairs rested on simultaneous (Bonferroni) intervals."
        yield from adjustment_methods(main.notes, by)
        if len(main.trend):
            yield text("The trend with {} was the least-squares slope of the means.", by)
        if any(scores.correction_made for scores in graders.values()):
            doubt = (
                ", although the judge's scores spoke against that"
                if with_code(main.notes, "selection")
                else ""
            )
            yield text(
                "The judge's means were corrected by prediction-powered inference ({}) to estimate the mean score of "
                "this panel, {}.",
                PPI,
                f"weighting the {noun.physician}-graded responses by their inverse sampling probabilities"
                if with_code(main.notes, "weighted", "selection-weights")
                else f"taking the {noun.physician}-graded responses as a random subset{doubt}",
            )


def adjustment_methods(notes: Notes, by: str) -> Iterator[Text]:
    """Say how the groups were brought to equal physicians, if they had to be."""
    if with_code(notes, "physician-adjusted"):
        yield (
            f"Which {noun.physician} graded a response depended on {by} (Rao-Scott test, p < 0.05), so the "
            f"{noun.physicians}' scores were adjusted for the {noun.physician} by generalized least squares, with "
            "random effects for cases and items; the jackknife repeated that fit. The supplement gives the unadjusted "
            "estimates."
        )
    if with_code(notes, "confounded"):
        yield f"Groups that no shared {noun.physician} connected were not compared."


def system_conclusions(results: Results) -> Iterator[Block]:
    """For the main text and the draft Results: the leading judge's conclusions, and the other judges' changes."""
    for by, graders in results.protocols.get("systems", {}).items():
        ranking, *others = (
            Ranking(judge, _truth(found), ("judge", ""), pairs_of(found.differences), wording.ci(results))
            for judge, found in graders.items()
        )
        main, elsewhere = graders[ranking.judge], of_other_judges(others) if ranking.tested else ""
        warnings = [*wording.once_each({"": [note for note in main.notes if note.is_warning]}, results)]
        said = (
            Wording(draft=(_means(by, ranking.judge, main, ranking.ci), " ")),
            joined([_count(by, ranking, main), ranking.summary(), ranking.changes()], " "),
        )
        badge = ranking.badge(bool(warnings or verdicts.unfinished(ranking.judge, results)))
        badge = Badge("differs by judge", "unsure") if elsewhere and not ranking.changed else badge
        yield Finding(badge, said, ranking.doubts()) if ranking.tested else Paragraph(said)
        yield from (Paragraph((Strong("Warning:"), " ", warning), "warning") for warning in warnings)
        yield Paragraph(elsewhere)


def _truth(found: SystemScores) -> str:
    return "the corrected scores" if found.correction_made else f"the {noun.physicians}' scores"


def _count(by: str, ranking: Ranking, found: SystemScores) -> Text:
    if not (tested := [pair for pair in ranking.pairs if isinstance(pair.row["conclusion"], str)]):
        return found.conclusion
    steps = {
        "weighted by the inverse of the estimated grading rates": with_code(found.notes, "selection-weights"),
        f"adjusted for the {noun.physician}": with_code(found.notes, "physician-adjusted"),
        f"corrected by the {noun.physicians}' ratings": found.correction_made,
    }
    return text(
        "By {}, {}{} [show|showed] a difference in {} of {}.",
        by,
        f"the scores of {ranking.judge}"
        if found.correction_made or found.grader == "judge"
        else ranking.truth,
        if_any(", {},", " and ".join(step for step, is_taken in steps.items() if is_taken)),
        f"{sum(pair.row['conclusion'] != 'undecided' for pair in tested):,}",
        counted(len(tested), "pairwise comparison"),
    )


def _means(by: str, judge: str, main: SystemScores, ci: str) -> Text:
    if main.scores.index.nlevels > 1 or len(main.scores) > _MOST_IN_PROSE:
        return text("The supplement gives the mean scores by {}.", by)
    whose = f"mean score by {judge}" if main.grader == "judge" else f"{noun.physicians}' mean score"
    whose = (
        f"mean score by {judge}, corrected by the {noun.physicians}' ratings,"
        if main.correction_made
        else whose
    )
    stated = (text("{} for {}", bounded(row), label_of(key)) for key, row in rows_of(main.scores))
    return text("The {} was {} ({}s in parentheses).", whose, joined(stated, last=" and "), ci)


def preference_section(tasks: Mapping[str, SelfPreference], results: Results) -> Iterator[Section]:
    tasks = {"" if list(tasks) == ["all"] else task: found for task, found in tasks.items()}
    in_shares = [task for task, found in tasks.items() if with_code(found.notes, "maxima-differ")]
    headings = {
        "adjusted": "Preference at equal quality",
        "leniency": "Bias",
        "against_physicians": f"Unadjusted, against {noun.physicians}",
        "against_peers": "Unadjusted, against peers",
        "lead_over_peers": "Lead over peers",
    }
    rows = (
        {
            GROUP: f"{task}, in shares of the maximum" if task and task in in_shares else task,
            "Judge": judge,
            **{heading: bounded(row, name, signed=True) for name, heading in headings.items()},
        }
        for task, found in tasks.items()
        for (judge,), row in rows_of(found.table)
    )
    unit = (
        "shares of the maximum"
        if len(in_shares) == len(tasks)
        else "points unless marked"
        if in_shares
        else "points"
    )
    shown = table(
        f"Bias, and preference for the judge's own model, in {unit} ({wording.ci(results)}).",
        rows,
        f"Only the preference at equal quality shows favour. Bias is the judge minus {noun.physicians}, with the kind "
        "of interval that the systems' means have, which can differ from the comparison's. An unadjusted preference "
        "is how much further above the others the judge scores its own model than the other systems; a blind judge "
        "that squeezes the scale has one for any weak model. The lead over peer judges is on its own model alone, so "
        "it includes any general bias.",
    )
    is_adjusted = any(found.table["adjusted"].notna().any() for found in tasks.values())
    every = [note for found in tasks.values() for note in found.notes]
    links = dict.fromkeys(
        f"{judge}: {own}" for found in tasks.values() for judge, own in found.table["own"].items()
    )
    blocks: list[Block] = [
        *(
            Paragraph((Strong(f"{task}. ") if task else "", found.conclusion))
            for task, found in tasks.items()
        ),
        shown,
        *wording.note_lists(
            {task: found.notes for task, found in tasks.items()}, "" if is_adjusted else "simultaneous"
        ),
        Paragraph(
            "" if with_code(every, "own-by-name") else f"The declared own models are {'; '.join(links)}.",
            "note",
        ),
    ]
    methods = [
        "A judge's unadjusted preference for its own model was its lead over the other raters on that model's "
        "responses, minus its lead on all other responses."
    ]
    if with_code(every, "physician-adjusted"):
        methods.append(
            f"Where different {noun.physicians} graded the two, their scores were adjusted for the {noun.physician}."
        )
    if is_adjusted:
        methods.append(
            f"Claims of favour rest on that estimate adjusted for the {noun.physician}'s score, with a second "
            f"{noun.physician}'s score as its instrument."
        )
    yield Section("Preference for a judge's own model", blocks, methods)
