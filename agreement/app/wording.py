"""What the web app calls things."""

from dataclasses import fields

from agreement.app.choices import LEFT_OUT
from agreement.app.editor import SPLIT
from agreement.app.layouts import BY_HEADING, FILE, SHEET
from agreement.app.patterns import ANY
from agreement.core import Fault, listed
from agreement.matrix import Scale
from agreement.readers import ReadingOptions

# A column's jobs, by the reading keywords that name it.
JOBS = {
    "": "Other information",
    "item": "Item",
    "case": "Case",
    "item case": "Item and case",
    "rater": "Rater",
    "score": "Score",
    "raters": "One rater’s scores",
    "criteria": "One criterion’s scores",
    "items": "One item’s scores",
    "criterion": "Criterion",
    "run": "Repeat",
    "read_order": "Order of reads",
    "role": "Role",
    "pair": "System compared",
    "cluster": "Site or participant",
    "weight": "Sampling weight",
    "max_score": "Highest possible score",
    "reason": "Why there is no score",
    "abstained": "Could not judge",
    "frequency": "How many such items",
    "categories": "How many raters chose this",
    BY_HEADING: "Scores: split heading…",
    SPLIT: "Split each value…",
}
# The name of a file or sheet is a column too, with fewer jobs.
NAME_COLUMNS = {FILE: "File name", SHEET: "Sheet name"}
NAME_JOBS = {"": "Not used", "rater": "Rater", "item": "System, or part of the item"} | {
    job: JOBS[job] for job in ("criterion", "run", "cluster", SPLIT)
}
# What a piece of a pattern's example can stand for.
FIELDS = {job: JOBS[job] for job in ("rater", "criterion", "item", "case", "run")} | {"system": "System"}
MARKS = {"": "Fixed text", **FIELDS, ANY: "Any text"}
ROLES = {"panel": "Physician", "judge": "Judge", "reference": "Reference", LEFT_OUT: "Leave out"}
# The reader's messages call each option by the label of its control.
LABELS = {
    **JOBS,
    **{option.name: label for option in fields(ReadingOptions) if (label := option.metadata["label"])},
    "panel": ROLES["panel"],
    "judges": ROLES["judge"],
    "reference": ROLES["reference"],
    BY_HEADING: "Pattern of the headings",
    SPLIT: "Pattern of the values",
}
# What to do in the web app about a warning, by its code.
ADVICE = {
    "few-clusters": "To speak of these alone, make that column “Other information”.",
}
UNFORESEEN = Fault(
    "Something went wrong that this program did not foresee",
    "The window in which it was started may say more. Your files and choices are kept.",
)


def job_name(job: str) -> str:
    return JOBS.get(job) or " and ".join(LABELS[key] for key in job.split())


def scale_in_words(scale: Scale) -> str:
    if scale.kind == "interval":
        return f"any number from {scale.low:g} to {scale.high:g}"
    if scale.has_words and scale.kind == "ordinal":
        return " < ".join(map(str, scale.levels))
    return f"{listed(scale.levels)}{', in no order' if scale.kind == 'nominal' else ''}"
