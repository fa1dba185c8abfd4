"""What a report may say of how the ratings were read.

A matrix's notes and guesses were worded with the user's file at hand, so each is withheld unless it is listed here.
"""

from agreement.core import Guess, Note

# Notes that hold only counts, the names of raters, criteria and labels, and the headers of columns with a role.
_AS_WRITTEN = """abstentions absent-shards adjudicated-on-panel base-rows between-levels calls-failed
    categorical-scale count-table doubtful-criterion doubtful-rater duplicates-as-runs duplicates-dropped
    earlier-weights edited-scores empty-column empty-rows ensemble ensemble-incomplete
    escaped-markup few-clusters grouped-ids
    guessed-raters identical-repeats implied-judges incomplete-forms inferred-scale judge-replaced lengths
    llm-on-panel lone-raters low-mass map-held-fixed merged-strata multi-label nameless-grades no-cases no-direction
    no-maximum one-rater orders-as-runs other-results question-cases raters-without-scores recalibrated
    reconciled-scores reweighted role-column run-is-attribute same-scale sample saw-prediction scoreless-repeats
    scores-as-votes several-models similar-raters simulated temperature-rejected test-responses torn-line
    unasked-thinking unfinished-run ungraded-records ungraded-weights unnamed-raters unordered-labels unscored-items
    constant-score frequency ground-truth one-item recoded unfinished-workbooks votes-made-plain whole-population
    worksheet zero-weights"""
# Notes that cite cells, ids or files in their text, as all such notes do in matrices saved before version 0.2.
_SUMMARIES = {
    "absent-predictions": "A file holds only the ids of some predictions, so their scores are absent.",
    "blank-runs": "Scores with no run took the first run.",
    "blank-scores": "Blank scores were read as not rated.",
    "checkboxes": "Checkboxes were read as the choices ticked.",
    "declared-missing": "Values that a file declares missing were read as blank.",
    "empty-copies": "Empty copies of a column were left out.",
    "empty-strata": "A stratum had no graded item, so the values for the population are unknown.",
    "guessed-encoding": "A file is not UTF-8, and its encoding was guessed.",
    "guessed-items": "Every question that holds scores was read as an item.",
    "header-levels": "The headers name both the raters and the criteria.",
    "headless-column": "A column with no header was left out.",
    "judge-only-items": "Some items were scored by a judge alone.",
    "missing-codes": "Scores with a declared code for missing were treated as blank.",
    "missing-scores": "Some scores are missing, with a recorded reason.",
    "off-scale": "Scores off the scale were read as missing.",
    "over-maximum": "Scores above their item's maximum were kept as given.",
    "paired-columns": "Columns were read as pairs of a rater and a score.",
    "recoded-scores": "Some scores were recoded as they were read.",
    "renamed": "Some columns or names were renamed on request.",
    "repeated-header": "Repeats of the header row were passed over.",
    "repeated-questions": "Columns with the same header were numbered from the left.",
    "respelled": "Names that differ only in letter case, spaces or punctuation were read as one.",
    "short-rows": "Some rows had fewer cells than the header, and the last cells were read as blank.",
    "similar-values": "Nearly identical values of one column were read as different.",
    "skipped-rows": "Bad entries were left out on request.",
    "title-rows": "Rows above the header were passed over.",
    "total-rows": "Rows of totals were passed over.",
    "twin-items": "Some items may stand under two nearly identical ids, and were read as different items.",
    "unfinished-log": "An evaluation did not finish.",
    "votes-as-labels": "The scores look like votes between two responses, and were read as plain labels.",
}
# Provenance has the format and the columns' roles. The rest changed no score.
_NOT_NEEDED = """columns format json-cells numbered-entries personal-details sheets spelled-as-named varying-columns
    whole-ids"""

# Guesses whose claims hold only such names and headers.
_CLAIMED_AS_WRITTEN = """abstained case cluster counts criteria criterion higher item judges max_score multi_label
    panel rater raters read_order reason reference role run scale score weight"""
_CLAIMS = {
    "encoding": "the text encoding",
    "header_rows": "which rows are the header",
    "items": "which columns are items",
    "missing": "which marks mean not rated",
    "rename": "which names or columns are the same",
    "sheet": "which sheet holds the ratings",
    "totals": "which rows are totals",
}


def shareable_note(note: Note) -> Note | None:
    """Return the note as a report may hold it, or None if a report has no use for it."""
    if note.code in _NOT_NEEDED.split():
        return None
    if note.quoted:  # its author has kept the cells apart
        return Note(note.code, note.text, note.is_warning)
    if note.code in _AS_WRITTEN.split():
        return note
    unknown = f"Reading gave a note ({note.code}) that may quote the file, and is withheld here."
    return Note(note.code, _SUMMARIES.get(note.code, unknown), note.is_warning)


def shareable_guess(guess: Guess) -> Guess:
    if guess.keyword in _CLAIMED_AS_WRITTEN.split():
        return guess
    return Guess(_CLAIMS.get(guess.keyword, f"the setting {guess.keyword}"), "", guess.keyword, None)
