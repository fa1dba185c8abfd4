"""Scoring with a model in this process."""

import gc
import warnings
import zlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from agreement.core import RatingsError
from agreement.judges.backends.batching import left_padded, prefix_groups
from agreement.judges.backends.interface import CALL_FAILED, NOT_FINITE, TOO_LONG, Backend, Reply
from agreement.judges.backends.likelihood import LevelScorer
from agreement.judges.backends.loading import (
    GIB,
    empty_model,
    free_memory,
    is_out_of_memory,
    load_model,
    on_device,
    torch_dtype,
    weight_bytes,
    weights_name,
)
from agreement.judges.backends.tokenizer import ChatTokenizer
from agreement.judges.checks import require_extra
from agreement.judges.definition import JudgeDefinition
from agreement.judges.options import RunOptions
from agreement.judges.parsing import CUT_OFF
from agreement.judges.prompts import Call
from agreement.matrix import Scale

# Calls are tokenised and sorted this many at a time, which bounds memory and the wait for a first score.
_WINDOW = 2048

_Job = tuple[Call, list[int]]


class LocalBackend(Backend):
    """Batches prompts by shared start and by length, and halves the batch when memory runs out."""

    server = None

    def __init__(self, definition: JudgeDefinition, options: RunOptions) -> None:
        super().__init__(definition, options)
        if definition.request.keys() - {"reasoning_effort"}:
            raise RatingsError(
                "the definition's request settings are for a server", "Give --url, or remove them."
            )
        if options.api_key_env or options.api_key_command:
            raise RatingsError("a key is for a server", "Give --url.")

    def open(self) -> Self:
        require_extra("local", "without --url the model runs on this machine, which")
        definition, options = self._definition, on_device(self._options)
        self._tokenizer = ChatTokenizer(definition)
        if definition.scoring != "generate":
            self._tokenizer.check_answers_directly()
        _warn_if_too_large(definition, options)
        self._model = load_model(definition, options)
        self._served = weights_name(definition, options.load_in_4bit)
        self._scorer = None if definition.scoring == "generate" else LevelScorer(self._model, self._tokenizer)
        self.description = f"{options.device}, {str(self._model.dtype).removeprefix('torch.')}"
        if any(weight.is_meta for weight in self._model.parameters()):
            self.description += ", partly in CPU memory"
            warnings.warn(
                f"{definition.model} does not fit in the free GPU memory, so part of it stays in the CPU's. "
                "Scoring will be many times slower.",
                stacklevel=3,
            )
        return self

    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        by_scale: dict[Scale | None, list[Call]] = defaultdict(list)
        for call in calls:
            by_scale[call.scale if self._scorer else None].append(call)
        for alike in by_scale.values():
            for start in range(0, len(alike), _WINDOW):
                yield from self._window(alike[start : start + _WINDOW])

    def _window(self, calls: Sequence[Call]) -> Iterator[tuple[Call, Reply]]:
        room = self._scorer.longest_answer(calls[0].scale) if self._scorer else self._definition.max_tokens
        context = self._tokenizer.context
        jobs: list[_Job] = []
        for call in calls:
            prompt = self._tokenizer.prompt(call.messages)
            if len(prompt) + room <= context:
                escaped = call.escaped or self._tokenizer.has_markup(call.messages)
                jobs.append((replace(call, escaped=escaped), prompt))
                continue
            detail = f"{len(prompt):,} tokens and {room:,} for the reply; the model takes {context:,}"
            yield call, Reply(reason=TOO_LONG, detail=detail, prompt_tokens=len(prompt))
        if self._scorer is None:
            yield from self._in_batches(jobs)
            return
        for group in prefix_groups([prompt for _, prompt in jobs]):
            self._scorer.share([jobs[index][1] for index in group])
            yield from self._in_batches([jobs[index] for index in group])

    def _in_batches(self, jobs: list[_Job]) -> Iterator[tuple[Call, Reply]]:
        jobs = sorted(jobs, key=lambda job: len(job[1]), reverse=True)
        size = self._options.batch_size
        while jobs:
            batch = jobs[:size]
            replies = self._unless_out_of_memory(batch)
            if replies is None and len(batch) > 1:
                size = len(batch) // 2
                continue
            if replies is None:
                # One prompt that cannot fit says nothing about the shorter ones.
                replies, size = [Reply(reason=CALL_FAILED, detail="out of memory")], self._options.batch_size
            for (call, prompt), reply in zip(batch, replies, strict=True):
                yield call, replace(reply, prompt_tokens=len(prompt), served_model=self._served)
            jobs = jobs[len(batch) :]

    def _unless_out_of_memory(self, batch: list[_Job]) -> list[Reply] | None:
        import torch

        try:
            if self._scorer is None:
                return self._generate(batch)
            rows = self._scorer.log_likelihoods([prompt for _, prompt in batch], batch[0][0].scale)
            return [Reply(log_likelihoods=row) for row in rows]
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback keeps the batch's tensors alive.
        gc.collect()
        torch.cuda.empty_cache()
        return None

    def _generate(self, batch: list[_Job]) -> list[Reply]:
        import torch

        definition, own_ends = self._definition, self._model.generation_config.eos_token_id
        ends = {self._tokenizer.end, *(own_ends if isinstance(own_ends, list) else [own_ends])} - {None}
        calls, prompts = zip(*batch, strict=True)
        tokens, mask = left_padded(prompts, self._tokenizer.end, self._model.device)
        is_finite = []

        def note_overflow(_: Any, logits: Any) -> Any:
            """Generation would carry on with arbitrary tokens from logits that are not numbers."""
            is_finite.append(logits.amax(dim=1).isfinite())
            return logits

        output = self._model.generate(
            input_ids=tokens,
            attention_mask=mask,
            max_new_tokens=definition.max_tokens,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            eos_token_id=sorted(ends),
            pad_token_id=self._tokenizer.end,
            logits_processor=[
                note_overflow,
                *([_Sampler(definition, calls)] if definition.temperature else []),
            ],
        )
        replies = []
        for row, finite in zip(
            output[:, tokens.shape[1] :].tolist(), torch.stack(is_finite, dim=1).tolist(), strict=True
        ):
            length = next((index for index, token in enumerate(row) if token in ends), None)
            if not all(finite[: None if length is None else length + 1]):
                replies.append(Reply(reason=CALL_FAILED, detail=NOT_FINITE))
                continue
            said, reason = row[:length], CUT_OFF if length is None else None
            replies.append(Reply(self._tokenizer.decode(said), completion_tokens=len(said), reason=reason))
        return replies


def _warn_if_too_large(definition: JudgeDefinition, options: RunOptions) -> None:
    """Say so before the weights are downloaded. It is no error, since a model may spill into the CPU's memory."""
    model = empty_model(definition)
    if getattr(model.config, "quantization_config", None):  # its size does not follow from its shape
        return
    itemsize, free = torch_dtype(options, model.config).itemsize, free_memory(options.device, all_cards=True)
    if (needed := weight_bytes(model, itemsize, options.load_in_4bit)) > free:
        quantised = weight_bytes(model, itemsize, True)
        fix = (
            f"With --load-in-4bit they take {quantised / GIB:,.1f}."
            if quantised < free
            else "Use a smaller model."
        )
        warnings.warn(
            f"The weights of {definition.model} take {needed / GIB:,.1f} GiB, and {free / GIB:,.1f} is free. {fix}",
            stacklevel=4,
        )


class _Sampler:
    """Samples each row from its own seed, so that a reply depends on neither its batch nor a restart."""

    def __init__(self, definition: JudgeDefinition, calls: Sequence[Call]) -> None:
        import torch
        from transformers import TopPLogitsWarper

        self._temperature, self._nucleus = definition.temperature, TopPLogitsWarper(definition.top_p)
        seeds = (f"{definition.seed + call.run - 1} {call.item} {call.criterion}" for call in calls)
        self._generators = [torch.Generator().manual_seed(zlib.crc32(seed.encode())) for seed in seeds]

    def __call__(self, tokens: Any, logits: Any) -> Any:
        import torch

        uniform = torch.stack([torch.rand(logits.shape[1], generator=source) for source in self._generators])
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        return self._nucleus(tokens, logits / self._temperature) - (-uniform.log()).log().to(logits.device)
