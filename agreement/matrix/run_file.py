"""The run file: a judge's replies and scores, as append-only JSON Lines.

The first line is a `Header`. Each start or resumption adds a `Start`, and each call an `Outcome`. A later
outcome of the same call is a retry, and replaces the earlier one. Reading needs no model and no client.
"""

import hashlib
import json
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import pandas as pd
from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from agreement.core import Note, Notes, RatingsError, Stored, counted, listed, protect_input
from agreement.matrix.new_judge import LENGTH, FilePath, JudgeColumn
from agreement.matrix.new_votes import SHOWN, SHOWN_LENGTHS

_OPENING = b'{"type":"judge-agreement run"'
_LOW_MASS = 0.5
_MOST_SHARDS = 100_000

CallKey: TypeAlias = tuple[str, str | None, int]
Expectation: TypeAlias = Literal["same", "lower", "higher"]


class Header(BaseModel):
    """Which judge wrote the file.

    `judge_hash` leaves out ``max_tokens``, which changes no finished reply. It is absent where it equals the other.
    """

    type: Literal["judge-agreement run"] = "judge-agreement run"
    version: int = Stored.JUDGE_RUN.version
    name: str
    date: str
    definition_hash: str
    judge_hash: str | None = None
    definition: dict[str, JsonValue]
    probe: bool | None = None

    @property
    def hashes(self) -> set[str]:
        """Two files are of one judge if they share one of these."""
        return {self.definition_hash, self.judge_hash or self.definition_hash}


class Start(BaseModel):
    """One start or resumption. `calls` is how many the file holds once it is finished.

    `server` is the address without its secrets, and `settings` what was asked of it beside the prompt.
    """

    type: Literal["start"] = "start"
    date: str
    calls: int
    shard: tuple[int, Annotated[int, Field(le=_MOST_SHARDS)]] = (1, 1)
    backend: str
    server: str | None = None
    settings: dict[str, JsonValue] | None = None
    package: str


class Probed(BaseModel):
    """In a probe: the response that a call grades, the edit made to it if any, and what that should do."""

    item: str
    scale: str
    edit: str | None = None
    expect: Expectation = "same"


class Outcome(BaseModel):
    """One call: its score or the reason for none, and what the model said."""

    type: Literal["call"] = "call"
    item: str
    criterion: str | None = None
    run: int = 1
    score: int | float | str | None = None
    reason: str | None = None
    detail: str | None = None
    reply: str | None = None
    reasoning: str | None = None
    thought: bool | None = None
    expected: float | None = None
    mass: float | None = None
    probabilities: dict[str, float] | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    served_model: str | None = None
    # Request fields that the server had rejected, and that were therefore not sent.
    left_out: list[str] | None = None
    case: str | None = None
    task: str | None = None
    system: str | None = None
    max_score: float | None = None
    response_characters: int | None = None
    response_hash: str | None = None
    # Of a vote: the two systems, and their responses' lengths, as shown.
    pair: tuple[str, str] | None = None
    pair_characters: tuple[int, int] | None = None
    escaped: bool | None = None
    probe: Probed | None = None
    input_hash: str
    date: str

    @property
    def key(self) -> CallKey:
        return self.item, self.criterion, self.run


_LINE: TypeAdapter[Start | Outcome] = TypeAdapter(Annotated[Start | Outcome, Field(discriminator="type")])


@dataclass
class RunLog:
    """What one file holds. `whole_bytes` is its length without a torn last line.

    The token counts include the calls that a retry has replaced, since those were paid for too.
    """

    path: Path
    header: Header | None = None
    start: Start | None = None
    outcomes: dict[CallKey, Outcome] = field(default_factory=dict)
    whole_bytes: int = 0
    torn: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def add(self, outcome: Outcome) -> None:
        self.outcomes[outcome.key] = outcome
        self.prompt_tokens += outcome.prompt_tokens or 0
        self.completion_tokens += outcome.completion_tokens or 0


def response_hash(text: str) -> str:
    """Hash a response. Files differ in their line ends and in the space around a cell, so neither counts."""
    return hashlib.sha256(json.dumps(text.strip().splitlines()).encode()).hexdigest()[:16]


def changed_responses(path: FilePath, texts: Mapping[str, str]) -> list[str]:
    """Return the items whose text is not the one that the judge scored. Version 1 recorded only its length."""

    def has_changed(outcome: Outcome, text: str) -> bool:
        if outcome.response_hash:
            return outcome.response_hash != response_hash(text)
        return outcome.response_characters not in (None, len(text))

    outcomes = (outcome for outcome in read_log(path).outcomes.values() if outcome.item in texts)
    return sorted({outcome.item for outcome in outcomes if has_changed(outcome, texts[outcome.item])})


def encode_line(record: Header | Start | Outcome) -> bytes:
    """Write a record as one line of ASCII, so that no text in it can break the line."""
    return json.dumps(record.model_dump(exclude_none=True), separators=(",", ":")).encode() + b"\n"


def read_log(path: FilePath) -> RunLog:
    """Read one file. Only its last line may be torn, as when the writer was killed."""
    log = RunLog(Path(path))
    try:
        with log.path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                _take_line(log, line, number)
    except OSError as error:
        raise RatingsError(f"cannot read the run file {path}: {error.strerror}", "Check the path.") from error
    return log


def _take_line(log: RunLog, line: bytes, number: int) -> None:
    try:
        if log.header is None:
            log.header = _header(log.path, json.loads(line))
        elif line.strip():
            record = _LINE.validate_python(json.loads(line))
            if isinstance(record, Start):
                log.start = record
            else:
                log.add(record)
    except RatingsError:
        raise
    except (ValueError, RecursionError) as error:
        if log.header is None and not _OPENING.startswith(line[: len(_OPENING)]):
            raise RatingsError(
                f"{log.path} is not a run file", "Give a file that `agreement judge` wrote, or is to write."
            ) from error
        if line.endswith(b"\n") or isinstance(error, RecursionError):
            raise RatingsError(
                f"line {number} of {log.path} is damaged",
                "Copy the file again, or delete that line and run the judge again to make up for it.",
            ) from error
        log.torn = True
    else:
        log.whole_bytes += len(line)


def _header(path: Path, stored: Any) -> Header:
    if not isinstance(stored, dict) or stored.get("type") != Header.model_fields["type"].default:
        raise ValueError("not a header")
    # Version 2 only added optional fields.
    return Header.model_validate(Stored.JUDGE_RUN.up_to_date(stored, stored.get("version"), path, [dict]))


def read_shards(path_or_paths: FilePath | Iterable[FilePath]) -> tuple[list[RunLog], Header, list[Outcome]]:
    """Read a run file or the shards of one run, and merge their outcomes."""
    paths = [path_or_paths] if isinstance(path_or_paths, str | os.PathLike) else list(path_or_paths)
    logs = [read_log(path) for path in paths]
    for path in paths:
        protect_input(path)
    outcomes = _merged(logs)
    header = next((log.header for log in logs if log.header), None)
    if header is None or not outcomes:
        raise RatingsError(f"there is no call in {listed(paths) or 'no file'}", "Run the judge first.")
    if all(outcome.score is None for outcome in outcomes):
        raise RatingsError(
            f"every call of {header.name!r} failed ({failure_counts(outcomes)})",
            f"See the replies and details in {listed(paths)}.",
        )
    return logs, header, outcomes


def read_run(path_or_paths: FilePath | Iterable[FilePath]) -> JudgeColumn:
    """Read a run file, or merge the shards of one run, into a judge's column."""
    logs, header, outcomes = read_shards(path_or_paths)
    if header.probe:
        raise RatingsError(
            f"{logs[0].path} is a probe, whose scores are of edited responses",
            "Give it to report() as probes=.",
        )
    recorded = (
        "model",
        "revision",
        "adapter",
        "scoring",
        "temperature",
        "reasoning_effort",
        "training_cases",
        "tuning_seed",
    )
    left_out = _left_out(outcomes)
    request = header.definition.get("request")
    asked = header.definition | (request if isinstance(request, dict) else {})
    used = {key: value for key, value in asked.items() if key not in left_out}
    provenance = {
        **{key: used[key] for key in recorded if used.get(key) not in (None, [])},
        **_unfinished(logs),
        "served_model": ", ".join(_served(outcomes)),
        "prompt_hash": header.definition_hash,
        **header.model_dump(include={"judge_hash"}, exclude_none=True),
        "date": min(outcome.date for outcome in outcomes)[:10],
    }
    return JudgeColumn(
        _table(outcomes),
        header.name,
        provenance,
        run_notes(logs, header, outcomes),
        holds_votes=outcomes[0].pair is not None,
    )


def _left_out(outcomes: Iterable[Outcome]) -> set[str]:
    return {name for outcome in outcomes if outcome.score is not None for name in outcome.left_out or ()}


def _absent_shards(logs: Sequence[RunLog]) -> dict[int, list[int]]:
    """Return the absent shards' numbers, by the number of shards."""
    shards = [log.start.shard for log in logs if log.start]
    absent = {total: [n for n in range(1, total + 1) if (n, total) not in shards] for _, total in shards}
    return {total: numbers for total, numbers in absent.items() if numbers}


def _unfinished(logs: Sequence[RunLog]) -> dict[str, Any]:
    """Describe an unfinished run for its provenance. The size of an absent shard is unknown."""
    if _absent_shards(logs):
        return {"unfinished": True}
    made = len({key for log in logs for key in log.outcomes})
    distinct = {log.path.resolve(): log for log in logs}.values()
    missing = sum(max(0, log.start.calls - len(log.outcomes)) for log in distinct if log.start)
    return {"unfinished": True, "calls_made": made, "calls_planned": made + missing} if missing else {}


def _served(outcomes: Sequence[Outcome]) -> list[str]:
    return sorted({outcome.served_model for outcome in outcomes if outcome.served_model})


def run_notes(logs: Sequence[RunLog], header: Header, outcomes: Sequence[Outcome]) -> Notes:
    notes = [*_file_notes(header.name, logs), *outcome_notes(header.name, outcomes)]
    thought = sum(
        bool(outcome.thought or outcome.reasoning) or "</think>" in (outcome.reply or "")
        for outcome in outcomes
    )
    if thought and not header.definition.get("thinking"):
        text = f"{header.name} thought before {thought:,} of its replies, though thinking was not asked for."
        notes.append(Note("unasked-thinking", text))
    return tuple(notes)


def group_runs(paths: Iterable[FilePath], probes: bool = False) -> list[list[FilePath]]:
    """Group the runs, or else the probes, by their judge's name, so that each group can be read as one."""
    groups = defaultdict(list)
    for path in paths:
        header = read_log(path).header
        if bool(header and header.probe) == probes:
            groups[header.name if header else path].append(path)
    return list(groups.values())


def _merged(logs: Sequence[RunLog]) -> list[Outcome]:
    headers = [log.header for log in logs if log.header]
    if any(header.probe != headers[0].probe or not header.hashes & headers[0].hashes for header in headers):
        raise RatingsError(
            f"{listed(log.path for log in logs)} come from different judge definitions",
            "Only the shards of one run merge. Give each other judge its own name, and add it separately.",
        )
    if len(served := _served([outcome for log in logs for outcome in log.outcomes.values()])) > 1:
        raise RatingsError(
            f"{listed(log.path for log in logs)} were answered by different models: {listed(served)}",
            "Run each shard against the same model, or add each as a judge of its own.",
        )
    merged: dict[CallKey, Outcome] = {}
    for log in logs:
        for key, outcome in log.outcomes.items():
            earlier = merged.setdefault(key, outcome)
            scores = {earlier.score, outcome.score} - {None}
            if earlier.input_hash != outcome.input_hash or len(scores) > 1:
                raise RatingsError(
                    f"{log.path} and another file hold different results for item {outcome.item}",
                    "Merge only the shards of one run; for repeated runs, use --repeats.",
                )
            if earlier.score is None:
                merged[key] = outcome
    return [merged[key] for key in sorted(merged, key=lambda key: (key[2], key[0], key[1] or ""))]


def _table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    names = ("item", "score", "criterion", "run", "reason", "case", "task", "system", "max_score", LENGTH)
    table = pd.DataFrame({name: [getattr(outcome, name) for outcome in outcomes] for name in names})
    if outcomes[0].pair:
        for columns, name in [(SHOWN, "pair"), (SHOWN_LENGTHS, "pair_characters")]:
            table = table.join(
                pd.DataFrame([getattr(outcome, name) for outcome in outcomes], columns=list(columns))
            )
    return table.dropna(axis="columns", how="all").drop(columns=["run"] if table["run"].max() == 1 else [])


def failure_counts(outcomes: Iterable[Outcome]) -> str:
    """Return "3 cut off, 1 refused"."""
    reasons = Counter(outcome.reason for outcome in outcomes if outcome.score is None)
    return listed(f"{count:,} {reason}" for reason, count in reasons.most_common())


def outcome_notes(name: str, outcomes: Sequence[Outcome]) -> Iterator[Note]:
    """Say what a reader of these scores should know."""
    if n := sum(outcome.score is None for outcome in outcomes):
        yield Note("calls-failed", f"{name}: {n:,} of {len(outcomes):,} failed ({failure_counts(outcomes)}).")
    if "temperature" in _left_out(outcomes):
        yield Note(
            "temperature-rejected",
            f"The server rejected the temperature, so {name} ran at the server's default. Its scores may vary "
            "between runs.",
        )
    masses = [outcome.mass for outcome in outcomes if outcome.mass is not None]
    if low := sum(mass < _LOW_MASS for mass in masses):
        share = f"{low:,} of {counted(len(masses), 'call')} (median {statistics.median(masses):.2f})"
        yield Note("low-mass", f"{name} put under half of its probability on valid answers in {share}.")
    if escaped := {outcome.item for outcome in outcomes if outcome.escaped}:
        yield Note(
            "escaped-markup",
            f"{name} saw {counted(len(escaped), 'item')} with chat markup broken up by a zero-width space, "
            "so that it stayed text.",
        )
    answers = defaultdict(list)
    for outcome in outcomes:
        if outcome.score is not None:
            answers[outcome.item, outcome.criterion, outcome.pair].append(outcome.reply)
    repeated = [replies for replies in answers.values() if len(replies) > 1]
    if repeated and all(len(set(replies)) == 1 for replies in repeated):
        yield Note(
            "identical-repeats",
            f"Every repeat of {name} gave the very same reply: the temperature was 0, the server ignored it, "
            "or the model is sure of its words.",
        )


def _file_notes(name: str, logs: Sequence[RunLog]) -> Iterator[Note]:
    for log in (log for log in logs if log.torn):
        yield Note("torn-line", "The torn last line of a run file was left out.", quoted=log.path.name)
    for log in logs:
        if log.start and len(log.outcomes) < log.start.calls:
            held = f"{len(log.outcomes):,} of {counted(log.start.calls, 'call')}"
            yield Note("unfinished-run", f"{name} is unfinished, with {held}.", quoted=log.path.name)
    for total, absent in _absent_shards(logs).items():
        yield Note(
            "absent-shards", f"{name} lacks {counted(len(absent), 'shard')} of {total}: {listed(absent)}."
        )
