"""What a run ends with: its totals and, after a pilot, what the whole run would take."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from agreement.core import counted, listed, printable
from agreement.judges.checks import parse_price
from agreement.judges.options import RunOptions
from agreement.judges.parsing import CUT_OFF, OFF_SCALE, UNREADABLE
from agreement.judges.prompts import Call
from agreement.matrix import Level, Outcome, RunLog, outcome_notes

_REPLIES_SHOWN = 3
_MOST_LEVELS_SHOWN = 25
ADVICE = {
    CUT_OFF: "Run again with a larger --max-tokens and --retry-failed: that repairs the same file. "
    "A reasoning model needs several thousand tokens, or a lower --reasoning-effort.",
    UNREADABLE: 'Make the prompt ask for a last line of "Score: " and the score, and give another --out.',
    OFF_SCALE: "Make --scale and the rubric agree, and give another --out.",
}


@dataclass
class RunSummary:
    """`calls` are those of the whole run. `n_made` of them were made just now, in `seconds`."""

    log: RunLog
    calls: Sequence[Call]
    options: RunOptions
    n_made: int = 0
    seconds: float = 0.0
    batch_lines: Sequence[str] = ()

    def totals(self) -> str:
        took = f" Made {counted(self.n_made, 'call')} in {_duration(self.seconds)}." if self.n_made else ""
        if not self.log.prompt_tokens:
            return f"The replies give no count of tokens.{took}"
        return f"In all: {self._tokens(self.log.prompt_tokens, self.log.completion_tokens)}.{took}"

    def lines(self) -> Iterator[str]:
        yield from self.batch_lines
        if not (self.log.header and (outcomes := list(self.log.outcomes.values()))):
            return
        scores = [outcome.score for outcome in outcomes if outcome.score is not None]
        yield f"{self.log.path} holds {counted(len(scores), 'score')}."
        if served := next((outcome.served_model for outcome in outcomes if outcome.served_model), None):
            yield f"The model that answered: {printable(served)}."
        yield from outcome_notes(self.log.header.name, outcomes)
        if any(outcome.reason == CUT_OFF for outcome in outcomes):
            yield ADVICE[CUT_OFF]
        yield self.totals()
        if self.options.limit and scores:
            yield from (self._spread(scores), *_examples(outcomes), *self._projection())

    def _spread(self, scores: list[Level]) -> str:
        order = {level: index for index, level in enumerate(self.calls[0].scale.levels)}
        ranked = sorted(scores, key=lambda level: order.get(level, 0) if isinstance(level, str) else level)
        if len(counts := Counter(ranked)) <= _MOST_LEVELS_SHOWN:
            return f"Scores: {', '.join(f'{level} ({count:,})' for level, count in counts.items())}."
        quartiles = (ranked[round((len(ranked) - 1) * quarter / 4)] for quarter in range(5))
        return f"Scores (lowest, quartiles, highest): {listed(quartiles)}."

    def _projection(self) -> list[str]:
        """Project the input tokens by the prompts' lengths, which are all known, and the output by its mean."""
        sizes = {call.key: sum(len(message["content"]) for message in call.messages) for call in self.calls}
        measured = [
            (1, sizes[key], outcome.prompt_tokens, outcome.completion_tokens or 0)
            for key, outcome in self.log.outcomes.items()
            if key in sizes and outcome.prompt_tokens is not None
        ]
        projected = [f"taking {_duration(self.seconds / self.n_made * len(sizes))}"] if self.n_made else []
        if measured:
            n_calls, size, read, written = np.sum(measured, axis=0)
            projected.insert(
                0, self._tokens(read / size * sum(sizes.values()), written / n_calls * len(sizes))
            )
        return (
            [f"Projected for all {counted(len(sizes), 'call')}: {', '.join(projected)}."] if projected else []
        )

    def _tokens(self, read: float, written: float) -> str:
        text = f"{read:,.0f} input and {written:,.0f} output tokens"
        if self.options.price is None:
            return text
        cost = np.dot(parse_price(self.options.price), [read, written]) / 1e6
        return f"{text}, costing {cost:,.{2 if cost >= 1 else 4}f}"


def _examples(outcomes: list[Outcome]) -> list[str]:
    """Quote a reply for each kind of failure, then for each score."""
    examples = {
        outcome.reason or f"score {outcome.score}": outcome
        for outcome in sorted(outcomes, key=lambda outcome: outcome.score is not None)
        if outcome.reply
    }
    return [
        printable(f"  {outcome.item}, {label}: {textwrap.shorten(outcome.reply or '', 300)}")
        for label, outcome in list(examples.items())[:_REPLIES_SHOWN]
    ]


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
