"""What a run ends with: its totals and, after a pilot, what the whole run would take."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from agreement.core import RatingsError, counted, listed, printable
from agreement.judges.parsing import CUT_OFF, OFF_SCALE, UNREADABLE
from agreement.judges.prompts import Call
from agreement.matrix import Outcome, RunLog, outcome_notes

_REPLIES_SHOWN = 3
_MOST_LEVELS_SHOWN = 25
_ADVICE = {
    CUT_OFF: "Run again with a larger --max-tokens and --retry-failed: that repairs the same file. "
    "A reasoning model needs several thousand tokens, or a lower --reasoning-effort.",
    UNREADABLE: 'Make the prompt ask for a last line of "Score: " and the score, and give another --out.',
    OFF_SCALE: "Make --scale and the rubric agree, and give another --out.",
}


class Price(NamedTuple):
    """The price of a million input tokens and of a million output tokens, in any currency."""

    input: float
    output: float

    @classmethod
    def parse(cls, given: str | Sequence[float]) -> "Price":
        try:
            price = cls(*map(float, given.split(",") if isinstance(given, str) else given))
        except (TypeError, ValueError):
            price = None
        if price is None or not all(0 <= value < math.inf for value in price):
            raise RatingsError(
                f"cannot read the price {given!r}", "Write IN,OUT for a million tokens each, such as 1.25,10."
            )
        return price

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (self.input * prompt_tokens + self.output * completion_tokens) / 1e6


def advice(outcomes: Sequence[Outcome]) -> str:
    """Say what to change, for the commonest reason for no score."""
    reasons = Counter(outcome.reason for outcome in outcomes if outcome.score is None)
    return _ADVICE.get(reasons.most_common(1)[0][0] or "", "Try again with --retry-failed.")


def projected_tokens(calls: Sequence[Call], log: RunLog) -> tuple[int, int] | None:
    """Project the input tokens by the prompts' lengths, which are all known, and the output by its mean."""
    counted_calls = [
        (call, outcome)
        for call in calls
        if (outcome := log.outcomes.get(call.key)) and outcome.prompt_tokens is not None
    ]
    if not counted_calls:
        return None
    per_character = sum(outcome.prompt_tokens or 0 for _, outcome in counted_calls) / sum(
        _characters(call) for call, _ in counted_calls
    )
    per_reply = sum(outcome.completion_tokens or 0 for _, outcome in counted_calls) / len(counted_calls)
    return round(per_character * sum(map(_characters, calls))), round(per_reply * len(calls))


def _characters(call: Call) -> int:
    return sum(len(message["content"]) for message in call.messages)


@dataclass(frozen=True)
class RunSummary:
    """`calls` are those of the whole run. `n_made` of them were made just now, in `seconds`."""

    log: RunLog
    calls: Sequence[Call]
    n_made: int = 0
    seconds: float = 0.0
    is_pilot: bool = False
    batch_lines: Sequence[str] = ()

    @property
    def is_finished(self) -> bool:
        return all(call.key in self.log.outcomes for call in self.calls)

    def totals(self, price: Price | None) -> str:
        took = f" Made {counted(self.n_made, 'call')} in {_duration(self.seconds)}." if self.seconds else ""
        if not self.log.prompt_tokens:
            return f"The replies give no count of tokens.{took}"
        return f"In all: {_tokens(self.log.prompt_tokens, self.log.completion_tokens, price)}.{took}"

    def text(self, price: Price | None) -> str:
        return "\n".join([*self.batch_lines, *(self._lines(price) if self.log.outcomes else ())])

    def _lines(self, price: Price | None) -> Iterator[str]:
        outcomes = list(self.log.outcomes.values())
        scores = Counter(outcome.score for outcome in outcomes if outcome.score is not None)
        yield f"{self.log.path} holds {counted(scores.total(), 'score')}."
        if served := next((outcome.served_model for outcome in outcomes if outcome.served_model), None):
            yield f"The model that answered: {printable(served)}."
        yield from outcome_notes(self.log.header.name if self.log.header else "The judge", outcomes)
        if any(outcome.reason == CUT_OFF for outcome in outcomes):
            yield _ADVICE[CUT_OFF]
        yield self.totals(price)
        if self.is_pilot and scores:
            yield from self._pilot_lines(outcomes, scores, price)

    def _pilot_lines(
        self, outcomes: list[Outcome], scores: Counter[int | float | str], price: Price | None
    ) -> Iterator[str]:
        order = {level: index for index, level in enumerate(self.calls[0].scale.levels)}
        levels = sorted(scores, key=lambda level: order.get(level, 0) if isinstance(level, str) else level)
        if len(levels) > _MOST_LEVELS_SHOWN:
            ranked = [level for level in levels for _ in range(scores[level])]
            quartiles = listed(ranked[round((len(ranked) - 1) * quarter / 4)] for quarter in range(5))
            yield f"Scores (lowest, quartiles, highest): {quartiles}."
        else:
            yield f"Scores: {listed((f'{level} ({scores[level]:,})' for level in levels), _MOST_LEVELS_SHOWN)}."
        # One reply of each kind of failure, then one of each score.
        examples = {
            outcome.reason or f"score {outcome.score}": outcome
            for outcome in sorted(outcomes, key=lambda outcome: outcome.score is not None)
            if outcome.reply
        }
        for label, outcome in list(examples.items())[:_REPLIES_SHOWN]:
            yield printable(f"  {outcome.item}, {label}: {textwrap.shorten(outcome.reply or '', 300)}")
        tokens = projected_tokens(self.calls, self.log)
        projected = [_tokens(*tokens, price)] if tokens else []
        if self.seconds and self.n_made:
            projected.append(f"taking {_duration(self.seconds / self.n_made * len(self.calls))}")
        if projected:
            yield f"Projected for all {counted(len(self.calls), 'call')}: {', '.join(projected)}."


def _tokens(prompt_tokens: int, completion_tokens: int, price: Price | None) -> str:
    text = f"{prompt_tokens:,} input and {completion_tokens:,} output tokens"
    if price is None:
        return text
    cost = price.of(prompt_tokens, completion_tokens)
    return f"{text}, costing {cost:,.{2 if cost >= 1 else 4}f}"


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
