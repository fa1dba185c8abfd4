"""Finding columns by the names that users give, or by their usual names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from agreement.core import Fault, RatingsError, listed, suggestion
from agreement.readers.findings import Findings, ask
from agreement.readers.option_names import for_programs, option_name
from agreement.readers.options import Options
from agreement.readers.table import Table

# Best first. Two headers of one rank are a question for the user.
_USUAL = {
    "score": ("score", "rating grade", "label human_label verdict judgment judgement", "value"),
    "rater": (
        "rater",
        "rater_id rater_name grader grader_id grader_name annotator annotator_id annotator_name reviewer "
        "reviewer_id reviewer_name evaluator evaluator_id coder observer assessor scorer labeler judge_id "
        "physician_id clinician_id evaluator_name physician_name clinician_name assessor_name reader_id "
        "reader_name worker_id",
        "judge judge_name judge_model physician clinician expert reader slot",
    ),
    "item": (
        "item",
        "item_id",
        "response_id completion_id output_id answer_id sample_id conversation_id annotation_id note_id "
        "example_id summary_id unit_id hit_id trace_id",
        "id uid record_id unit units subject subject_id target sample",
        "response",
    ),
    "case": ("case", "case_id", "case_number case_no case_name vignette_id scenario_id prompt_id"),
    "criterion": ("criterion", "criterion_id criteria dimension rubric_item aspect assessment_name"),
    "run": ("run", "run_id replicate repeat repetition epoch"),
    "read_order": ("read_order", "read read_number read_no reading_order"),
    "max_score": ("max_score", "max_points maximum_score out_of"),
    "reason": ("reason", "missing_reason"),
    "abstained": ("abstained", "abstain abstention cannot_judge"),
}
_RATER_WORD = (
    "rater|grader|annotator|reviewer|evaluator|coder|observer|assessor|reader|scorer|judge|physician"
    "|clinician|doctor|doc|dr|md|expert|human|attending|resident|pathologist|radiologist"
)
_Value = TypeVar("_Value")


def folded(text: str) -> str:
    """Ignore letter case, runs of spaces and Unicode's look-alike forms."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def bare(text: str) -> str:
    """Ignore punctuation too, so that "Case ID" meets "case_id". Between digits it counts: 1.5b is not 15b."""
    pieces = re.split(r"(?<=\d)[\W_]+(?=\d)", folded(text))
    return ".".join(re.sub(r"[\W_]+", "", piece) for piece in pieces) or text


_RANKS = {key: [set(map(bare, rank.split())) for rank in ranks] for key, ranks in _USUAL.items()}
_KEYWORD = {name: key for key, ranks in _RANKS.items() for rank in ranks for name in rank}


def usual_keyword(header: str) -> str | None:
    return _KEYWORD.get(bare(header)) if len(header) < 40 else None


def last_name(header: str) -> str:
    """Return the end of a JSON path."""
    return header.rpartition(".")[2] or header


def is_usual(header: str) -> bool:
    return usual_keyword(header) is not None


def has_word(name: str, words: str) -> bool:
    """Tell whether a name holds one of the words, which "|" separates."""
    return bool(re.search(f"(^|[^a-z])({words})([^a-z]|$)", folded(name)))


def looks_like_machine(name: str) -> bool:
    """Langfuse calls the source of automatic scores EVAL."""
    models = "gpt|chatgpt|claude|gemini|gemma|medgemma|llama|qwen|mistral|deepseek|grok|sonnet|opus|llm"
    return has_word(name, f"{models}|^eval(?=:)")


def is_model_name(name: str) -> bool:
    """Tell a name that only a model has. Claude and Gemma may be people, and so may dr_with_gpt."""
    return (
        looks_like_machine(name)
        and not has_word(
            name, "dr|md|doctor|human|physician|clinician|resident|expert|assisted|aided|with|without|no"
        )
        and not re.match(r"(?!.*(\d|gpt|llm|sonnet|opus|haiku)).*(claude|(?<!med)gemma)", folded(name))
    )


def looks_adjudicated(name: str) -> bool:
    return has_word(
        name, r"consensus|adjudicated|reconciled|final|gold|majority|truth|reference|expected|^true(?=[\W_])"
    )


def looks_like_person(header: str) -> bool:
    """Tell a header that often says who rated, though not so surely that it could be taken for that."""
    people = (
        "voter|(author)?user|participant|respondent|worker|member|doctor|panelist|(your|full)name|e?mail(address)?"
        "|votedby"
    )
    return bool(re.fullmatch(f"({people})(id|name|email)?|name|who|initials", bare(last_name(header))))


def looks_like_failure(label: str) -> bool:
    errors = "error|err|invalid|exception|timeout|no.(response|answer|output)"
    return bool(re.search(f"pars(e|ab|ing)|^(api.)?({errors})$", folded(label)))


def looks_like_case(name: str) -> bool:
    """Tell a header that often names the case, though not so surely that it could be taken for that."""
    return bool(
        re.fullmatch("(patient|vignette|scenario|encounter|mrn|question|prompt)(|id|no|number)", bare(name))
    )


def looks_like_rater(name: str) -> bool:
    return len(name) <= 30 and (
        has_word(name, rf"{_RATER_WORD}|^[a-z]$|^[rjpgd][ _-]?\d+$") or looks_like_machine(name)
    )


def name_pattern(name: str) -> str:
    """Reduce a rater's name to its words for a rater, with * for any other word: dr_ida is "dr *"."""
    if not looks_like_rater(name):
        return ""
    words = re.findall(r"[^\W\d_]{2,}", folded(name))
    kept = [
        word if re.fullmatch(_RATER_WORD, word) else "*" for word in words if usual_keyword(word) != "score"
    ]
    return " ".join(dict.fromkeys(kept)) or "#"


def describes(name: str) -> bool:
    """Tell whether a header, such as word_count, names something that is no score."""
    return bool(
        re.search(
            r"(^|[^a-z])(id|idx|index|row|no|nr|number|order|age|years?|date|time|timestamp|duration|seconds|minutes"
            r"|length|secs?|ms|words|tokens|count|weight|difficulty|batch|comments?|notes?|remarks?|rationale"
            r"|explanation|confidence|certainty|experience|pgy|flag|flagged"
            r"|total|sum|mean|avg|average|median|sd|diff|difference|agree|agreement)$"
            r"|^(points|system|model|task|theme|site|participant|cluster|centre|center|hospital|arm|group|#)$"
            r"|^(patient|vignette|scenario|encounter|mrn)$"
            r"|^(mean|avg|average|median|total|n|num|is|has|years)[ _]",
            folded(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)),
        )
    )


def deletions(text: str) -> set[str]:
    """Return a text, and it without each letter in turn. Texts that are one typo apart have one of these in common."""
    return {text[:50][:index] + text[index + 1 : 50] for index in range(len(text[:50]) + 1)}


def matching_names(wanted: str, names: Sequence[str]) -> list[str]:
    """Find a name exactly or by its ``*``, else apart from case and spaces, else apart from punctuation."""
    if wanted in names:
        return [wanted]
    if "*" in wanted:
        pattern = re.compile(".*".join(re.escape(piece) for piece in folded(wanted).split("*")))
        return [name for name in names if pattern.fullmatch(folded(name))]
    return [name for name in names if folded(name) == folded(wanted)] or [
        name for name in names if bare(name) == bare(wanted)
    ]


def all_matching(wanted: Iterable[str], names: Iterable[str]) -> set[str]:
    """Find the names that any of `wanted` matches."""
    names = list(names)
    return {found for name in expanded(wanted, names) for found in matching_names(name, names)}


def unmatched(wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    return [name for name in expanded(wanted, names) if not matching_names(name, names)]


def expanded(wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    """Split "a,b" into two names, unless it is itself a name."""
    return [
        piece.strip()
        for given in wanted
        for piece in ([given] if matching_names(given, names) else given.split(","))
        if piece.strip()
    ]


def named_columns(table: Table, wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the headers that the user named. A pattern passes over the columns in `taken`."""
    headers, used = list(table.columns), set(taken)
    found, faults = [], []
    for name in expanded(wanted, headers):
        matches = matching_names(name, headers)
        if "*" in name and name not in headers:
            matches = [header for header in matches if header not in used]
        elif len(matches) > 1:
            faults.append(Fault(f"{name!r} could be {listed(matches)}", "Name one exactly.", table.origin))
        if not matches:
            faults.append(Fault(f"there is no column {name!r}", suggestion(name, headers), table.origin))
        found += matches
    if faults:
        raise RatingsError(faults)
    return list(dict.fromkeys(found))


def chosen_columns(table: Table, options: Options, *, optional: Iterable[str] = ()) -> dict[str, list[str]]:
    """Map each keyword to its columns: those named, then those with a usual name.

    A named column of an `optional` keyword may be absent, as when only one of several files holds the cases.
    """
    exact = [name for name in options.score_columns if "*" not in name]
    required = [name for key, names in options.jobs.items() if key not in optional for name in names]
    taken, chosen = set(named_columns(table, [*required, *exact])), dict[str, list[str]]()
    for key, wanted in options.jobs.items():
        with suppress(RatingsError):
            chosen[key] = named_columns(table, wanted)
            taken.update(chosen[key])
    settled = {
        *options.jobs,
        *options.spreads,
        *(["score", "reason", "abstained", "read_order"] if options.spreads else []),
    }
    for key in (key for key in _USUAL if key not in settled):
        # The case is often one of several columns that name the item.
        shared = chosen["item"] if key == "case" and len(chosen.get("item", ())) > 1 else ()
        free = [name for name in table.columns if name not in taken or name in shared]
        chosen[key] = found = next(filter(None, _candidates(table, key, free, chosen)), [])
        if len(found) > 1:
            ask(
                key,
                f"which column is the {key}: {' or '.join(map(repr, found))}?",
                f"Name it with {flag(key)}.",
                {name: {key: name} for name in found},
                table.origin,
            )
        taken.update(found)
    return {key: names for key, names in chosen.items() if names}


def _candidates(table: Table, key: str, free: list[str], chosen: dict[str, list[str]]) -> list[list[str]]:
    """Rank the columns that have a usual name for a keyword, passing over those that hold something else."""
    ranks = [[name for name in free if bare(name) in rank] for rank in _RANKS[key]]
    if key == "rater":
        ids = set[str]().union(*_RANKS[key][:-1], ["userid", "sourceid"])
        paths = [name for name in free if "." in name and bare(last_name(name)) in ids]
        # "physician" beside "judge" may head two raters' scores.
        scores = r"(?i)^([-\d.,/]+|yes|no|true|false|met|not met)$"
        return [
            *ranks[:-1],
            paths,
            [
                name
                for name in ranks[-1]
                if chosen.get("score") or not table.columns[name].matches(scores).any()
            ],
        ]
    if key == "score":  # as in feedback.value, and in Mechanical Turk's Answer.best
        paths = [name for name in free if re.fullmatch(r".+\.value|Answer\..+", name)]
        return [*ranks, paths] if len(paths) == 1 and not looks_like_rater(paths[0]) else ranks
    if key == "read_order":  # "read" may also say yes or no
        return [ranks[0], [name for name in ranks[1] if table.columns[name].matches(r"^\d").all()]]
    if key == "item" and any(table.columns[name].size > 1 for name in chosen.get("rater", ())):
        # An "id" that never repeats among several raters numbers the rows.
        return [
            ranks[0],
            *([name for name in rank if table.columns[name].size < len(table)] for rank in ranks),
            *ranks,
        ]
    return ranks


def flag(keyword: str) -> str:
    """Name an option for readers of both Python and the command line."""
    typed = "judge" if keyword == "judges" else keyword.replace("_", "-")
    return option_name(keyword) + for_programs(f" (--{typed})")


def by_name(
    keyword: str, given: Mapping[str, _Value], names: Sequence[str], what: str, findings: Findings
) -> Iterator[tuple[list[str], _Value]]:
    """Yield the criteria or raters that each entry of a keyword names, with its value. Exact names come last."""
    for wanted, value in sorted(given.items(), key=lambda entry: ("*" not in entry[0], entry[0] != "*")):
        if matches := matching_names(wanted, names):
            yield matches, value
        else:
            fix = suggestion(wanted, names) if any(names) else "There are none, so give one value."
            findings.fault(f"{flag(keyword)} is given for {wanted!r}, which is no {what}", fix)
