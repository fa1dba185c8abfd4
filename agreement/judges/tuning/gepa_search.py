"""Rewriting a judge's instructions with GEPA (Agrawal et al. 2025, arXiv:2507.19457), through the gepa package.

Every call is kept in a run file. The search is seeded, so it resumes by replaying those calls at no cost.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from agreement.core import ProgressBar, RatingsError, counted
from agreement.judges.backends import CALL_FAILED, choose_backend
from agreement.judges.checks import require_extra
from agreement.judges.definition import JudgeDefinition, changed, digest
from agreement.judges.options import RunOptions, TuningOptions
from agreement.judges.parsing import CUT_OFF, final_answer
from agreement.judges.prompts import DEFAULT_TEMPLATES, Call, reworded
from agreement.judges.run_writer import RunWriter
from agreement.judges.tuning.folder import add_note
from agreement.judges.tuning.training_scores import TrainingScore, balanced
from agreement.matrix import Outcome, failure_counts

_COMPONENT = "instructions"
_MINIBATCH = 3
_MOST_VALIDATION_PROMPTS = 50
_REFLECTION_TOKENS = 4096


def with_instructions(definition: JudgeDefinition, text: str) -> JudgeDefinition:
    """Replace the judge's rubric. Where each response has its own, put the text at the top of the prompt."""
    if not text.strip():
        return definition
    if definition.rubric:
        return changed(definition, rubric=text)
    # A model wrote the text, so none of it may run as a template.
    literal = "{% raw %}" + text.replace("{%", "{ %") + "{% endraw %}"
    return changed(definition, user=f"{literal}\n\n\n{definition.user or DEFAULT_TEMPLATES[definition.per]}")


class _CachedCalls:
    """Answers calls from a run file, and from the server where the file has no reply."""

    def __init__(
        self, path: Path, definition: JudgeDefinition, options: RunOptions, stack: ExitStack
    ) -> None:
        self._backend = choose_backend(definition, options)
        self._writer = stack.enter_context(closing(RunWriter(path, definition, (), self._backend, options)))
        stack.enter_context(closing(self._backend.open()))
        self.log = self._writer.log
        self._to_retry = {
            key for key, done in self.log.outcomes.items() if done.reason in (CUT_OFF, CALL_FAILED)
        }

    def __call__(self, calls: Sequence[Call]) -> list[Outcome]:
        named = [replace(call, item=f"{call.item} {call.input_hash}") for call in calls]
        new = {
            call.key: call
            for call in named
            if call.key in self._to_retry or call.key not in self.log.outcomes
        }
        self._to_retry -= new.keys()
        for call, reply in self._backend.answer(list(new.values())) if new else ():
            self._writer.append(call, reply)
        return [self.log.outcomes[call.key] for call in named]


class GepaSearch:
    """A search on the training cases' scores, which are all that it is given. It is also gepa's adapter.

    Half of their prompts, and at most 50, choose among the candidates. The reflection model reads the others.
    """

    propose_new_texts = None
    notes = ()

    def __init__(
        self, scores: Sequence[TrainingScore], definition: JudgeDefinition, options: TuningOptions, seed: int
    ) -> None:
        self._definition, self._options, self._seed = definition, options, seed
        budget, reflection_model = options.budget, options.reflection_model
        if (backend := choose_backend(definition, options)).server is None:
            raise RatingsError("GEPA needs a server", "Give --url.")
        prompts = sorted({scored.call.key for scored in scores}, key=lambda key: digest([seed, key]))
        if len(prompts) < 2:
            raise RatingsError("GEPA needs two graded responses among the training cases", "Grade more.")
        choosing = set(prompts[: min(len(prompts) // 2, _MOST_VALIDATION_PROMPTS)])
        self._validation = balanced([scored for scored in scores if scored.call.key in choosing], seed)
        self._feedback = balanced([scored for scored in scores if scored.call.key not in choosing], seed)
        # A round scores a minibatch before and after one reflection, and then perhaps the validation prompts.
        self._round = 2 * _MINIBATCH + 1 + len(choosing)
        if budget < (least := len(choosing) + self._round):
            raise RatingsError(
                f"a budget of {budget:,} calls allows no round", f"Give --budget {least} or more."
            )
        self._reflector = changed(
            definition,
            max_tokens=max(definition.max_tokens, _REFLECTION_TOKENS),
            request={key: value for key, value in definition.request.items() if key == "reasoning_effort"},
            **(
                {"model": reflection_model, "served_model": None, "adapter": None} if reflection_model else {}
            ),
        )
        self._spent = 0
        self._error: BaseException | None = None
        self.settings = {"gepa": True, "seed": seed}
        self.plan = (
            f"GEPA makes at most {counted(budget, 'call')}, besides retries and checks of prompt length: "
            f"scores from {definition.model} and rewrites from {self._reflector.model}. "
            f"Each candidate is tried on {counted(len(choosing), 'training prompt')}.\n"
        ) + "\n".join(backend.destination())
        if not options.dry_run:
            require_extra("gepa", "--gepa")

    def run(self, folder: Path) -> JudgeDefinition:
        """Return the best judge, and add a sentence on the search to the folder's notes."""
        import gepa

        options = self._options
        with ExitStack() as stack:
            self._progress = stack.enter_context(ProgressBar(options.progress))
            self._judge = _CachedCalls(folder / "gepa-scores.jsonl", self._definition, options, stack)
            self._reflect = _CachedCalls(folder / "gepa-rewrites.jsonl", self._reflector, options, stack)
            outcomes = self._judge([scored.call for scored in self._validation])
            if all(outcome.score is None for outcome in outcomes):
                raise RatingsError(
                    f"the judge gives no score to start from ({failure_counts(self._judge.log.outcomes.values())})",
                    "Find out why with `agreement judge --limit 20`.",
                )
            result = gepa.optimize(
                {_COMPONENT: self._definition.rubric or ""},
                trainset=self._feedback,
                valset=self._validation,
                adapter=self,
                reflection_lm=self._rewrite,
                reflection_minibatch_size=_MINIBATCH,
                stop_callbacks=lambda _: (
                    self._error is not None or self._spent + self._round > options.budget
                ),
                logger=SimpleNamespace(log=lambda _: None),
                seed=self._seed,
            )
        if self._error:
            raise self._error
        logs, means = [self._judge.log, self._reflect.log], result.val_aggregate_scores
        add_note(
            folder,
            f"GEPA made {counted(sum(len(log.outcomes) for log in logs), 'call')}, with "
            f"{sum(log.prompt_tokens for log in logs):,} input and {sum(log.completion_tokens for log in logs):,} "
            f"output tokens. On training prompts the mean error went from {1 - means[0]:.0%} to {1 - max(means):.0%}.",
        )
        return with_instructions(self._definition, result.best_candidate[_COMPONENT])

    def evaluate(
        self, batch: list[TrainingScore], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        from gepa import EvaluationBatch

        definition = with_instructions(self._definition, candidate[_COMPONENT])
        with self._spending(len({scored.call.key for scored in batch})):
            outcomes = self._judge([reworded(scored.call, definition) for scored in batch])
        pairs = list(zip(batch, outcomes, strict=True))
        return EvaluationBatch(
            outputs=[outcome.score for outcome in outcomes],
            scores=[_closeness(*pair) for pair in pairs],
            trajectories=pairs if capture_traces else None,
        )

    def make_reflective_dataset(self, candidate: Any, eval_batch: Any, components_to_update: Any) -> Any:
        rubric = (self._definition.rubric or "").strip()

        def example(scored: TrainingScore, outcome: Outcome) -> dict[str, str]:
            prompt = scored.call.messages[-1]["content"]
            given = f"no score ({outcome.reason})" if outcome.score is None else outcome.score
            return {
                "Inputs": prompt.replace(rubric, "[the instructions]", 1) if rubric else prompt,
                "Generated Outputs": final_answer(outcome.reply or "") or "",
                "Feedback": f"A physician gave {scored.score}. The assistant gave {given}.",
            }

        return {_COMPONENT: [example(*pair) for pair in eval_batch.trajectories]}

    def _rewrite(self, prompt: Any) -> str:
        messages = ({"role": "user", "content": str(prompt)},)
        call = replace(
            self._feedback[0].call,
            item="rewrite",
            fields={"response": ""},
            messages=messages,
            input_hash=digest(messages),
        )
        with self._spending(1):
            (outcome,) = self._reflect([call])
            if outcome.reason in (CUT_OFF, CALL_FAILED) or not outcome.reply:
                raise RatingsError(
                    f"{self._reflector.model} gave no new instructions ({outcome.reason}: {outcome.detail})",
                    "The same command resumes. For a reply that was cut off, add "
                    f"--max-tokens {2 * self._reflector.max_tokens}.",
                )
        return final_answer(outcome.reply) or ""

    @contextmanager
    def _spending(self, n_calls: int) -> Iterator[None]:
        """Count calls, also replayed ones. Keep any error, since gepa logs some and carries on."""
        if self._error:
            raise self._error
        self._spent += n_calls
        budget = self._options.budget
        self._progress("Searching", self._spent / budget, f"{self._spent:,}/{budget:,} calls")
        try:
            yield
        except Exception as error:
            self._error = error
            raise


def _closeness(scored: TrainingScore, outcome: Outcome) -> float:
    """1 for the physician's score, falling to 0 at the other end of the scale. No score, or another label, is 0."""
    if outcome.score is None or scored.call.scale.kind == "nominal":
        return float(outcome.score == scored.score)
    return 1 - abs(replace(scored, score=outcome.score).share - scored.share)
