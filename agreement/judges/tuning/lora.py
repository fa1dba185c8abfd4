"""Fitting a LoRA adapter with peft and the transformers Trainer."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from agreement.core import ProgressBar, RatingsError, counted, listed, record_written
from agreement.judges.backends import (
    ChatTokenizer,
    Hardware,
    empty_model,
    free_memory,
    left_padded,
    load_model,
    needing_memory,
    positions,
)
from agreement.judges.definition import JudgeDefinition
from agreement.judges.tuning.folder import ADAPTER_FILES, is_main_process
from agreement.judges.tuning.memory import Footprint, plan_accumulation
from agreement.judges.tuning.training_scores import TrainingScore

_IGNORED = -100
_WARM_UP = 0.03
_CHECKPOINTS = 10
_RANK, _ALPHA, _DROPOUT = 16, 32, 0.05

Example = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Recipe:
    epochs: int
    learning_rate: float
    batch_size: int
    seed: int


def encode_examples(
    scores: Sequence[TrainingScore], tokenizer: ChatTokenizer, max_length: int
) -> list[Example]:
    """Return each score's prompt and answer as tokens. One that is too long is refused, never cut."""
    examples = [
        (tokenizer.prompt(scored.call.messages), [*tokenizer.answer(scored.score), tokenizer.end])
        for scored in scores
    ]
    limit = min(max_length, tokenizer.context)
    lengths = {
        scored.call.item: length
        for scored, (prompt, answer) in zip(scores, examples, strict=True)
        if (length := len(prompt) + len(answer)) > limit
    }
    if lengths:
        other_fix = (
            "use a model with a longer context" if limit == tokenizer.context else "raise --max-length"
        )
        raise RatingsError(
            f"{counted(len(lengths), 'item')} would be longer than the context of {limit:,} tokens, "
            f"up to {max(lengths.values()):,}: {listed(sorted(lengths), 5)}",
            f"Shorten the prompt, leave those items out, or {other_fix}.",
        )
    return examples


def collate(examples: Sequence[Example], pad: int) -> dict[str, Any]:
    """Make a batch whose loss is on the answers alone. They end each row, so few logits are computed."""
    tokens, mask = left_padded([prompt + answer for prompt, answer in examples], pad)
    labels, _ = left_padded([[_IGNORED, *answer] for _, answer in examples], _IGNORED)
    return {
        "input_ids": tokens,
        "attention_mask": mask,
        "position_ids": positions(mask),
        "labels": labels,
        "logits_to_keep": labels.shape[1],
        "use_cache": False,
    }


def answer_loss(outputs: Any, labels: Any, num_items_in_batch: Any = None) -> Any:
    """Divide by the answer tokens of the whole batch, so that its parts' gradients add up to its own.

    Some models' own loss takes a mean within each part.
    """
    import torch

    logits, wanted = outputs.logits[:, -labels.shape[1] : -1].float(), labels[:, 1:]
    total = torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten(), reduction="sum")
    return total / ((wanted != _IGNORED).sum() if num_items_in_batch is None else num_items_in_batch)


def plan_memory(
    definition: JudgeDefinition,
    hardware: Hardware,
    examples: Sequence[Example],
    batch_size: int,
    asked: int | None,
) -> tuple[int, list[str]]:
    """Check the model from its config alone. Return the number of parts of a batch, and notes on the plan."""
    model = empty_model(definition)
    if getattr(model.config, "quantization_config", None):
        raise RatingsError(
            f"{definition.model!r} is a quantised checkpoint, which cannot be tuned",
            "Give the unquantised model. --load-in-4bit quantises it in a way that can be.",
        )
    itemsize = hardware.torch_dtype(model.config).itemsize
    footprint = Footprint.of(model, itemsize, _RANK, checkpointing=hardware.device != "cpu")
    length = max(len(prompt) + len(answer) for prompt, answer in examples)
    parts, estimate = plan_accumulation(
        footprint.in_4bit() if hardware.in_4bit else footprint,
        free_memory(hardware.device),
        batch_size,
        length,
        asked,
    )
    experts = (
        ["The experts are tuned too, which peft does only without dropout."] if _fused_experts(model) else []
    )
    return parts, [estimate, *experts]


def train_adapter(
    examples: Sequence[Example],
    pad: int,
    definition: JudgeDefinition,
    recipe: Recipe,
    folder: Path,
    hardware: Hardware,
    accumulation: int,
    shown: bool,
) -> None:
    """Train, from the last whole checkpoint if there is one, and save the adapter in `folder`/adapter."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

    set_seed(recipe.seed)
    device, base = hardware.device, load_model(definition, hardware, spread=False)
    experts = _fused_experts(base)
    # In Llama and Qwen, "all-linear" is the q, k, v, o, gate, up and down projections.
    lora = LoraConfig(
        task_type="CAUSAL_LM",
        target_modules="all-linear",
        exclude_modules=_outside_the_language_model(base),
        revision=definition.revision,
        target_parameters=experts or None,
        r=_RANK,
        lora_alpha=_ALPHA,
        lora_dropout=0.0 if experts else _DROPOUT,
    )
    arguments = TrainingArguments(
        output_dir=str(folder / "checkpoints"),
        num_train_epochs=recipe.epochs,
        learning_rate=recipe.learning_rate,
        per_device_train_batch_size=recipe.batch_size // accumulation,
        gradient_accumulation_steps=accumulation,
        warmup_steps=_WARM_UP,
        seed=recipe.seed,
        use_cpu=device == "cpu",
        bf16=base.dtype == torch.bfloat16,
        fp16=base.dtype == torch.float16 and device == "cuda",
        activation_checkpointing=device != "cpu",
        ddp_find_unused_parameters=False,
        save_steps=1 / _CHECKPOINTS,
        save_total_limit=2,
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
        remove_unused_columns=False,
        dataloader_pin_memory=device == "cuda",
    )
    # One process on several GPUs would use DataParallel, which multiplies the batch by their number.
    # There is no public setting; the Trainer does just this for a model that is laid over several.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    with ProgressBar(shown and is_main_process()) as progress:
        with needing_memory("the model does not fit in the device's memory"):
            trainer = Trainer(
                model=get_peft_model(base, lora),
                args=arguments,
                train_dataset=list(examples),
                data_collator=partial(collate, pad=pad),
                compute_loss_func=answer_loss,
                callbacks=[_progress_callback(progress)],
            )
        trainer.remove_callback(PrinterCallback)
        with needing_memory(
            "training ran out of memory",
            "Raise --gradient-accumulation, or add --load-in-4bit with a new --out.",
        ):
            trainer.train(resume_from_checkpoint=last_checkpoint(folder / "checkpoints"))
    if not all(weight.isfinite().all() for weight in trainer.model.parameters() if weight.requires_grad):
        raise RatingsError("training diverged", "Lower --learning-rate or leave float16, with a new --out.")
    if is_main_process():
        trainer.model.save_pretrained(folder / "adapter")
        record_written(file for file in (folder / "adapter").iterdir() if file.name in ADAPTER_FILES)


def _fused_experts(model: Any) -> list[str]:
    """Name the weights that hold all of a layer's experts in one tensor, which "all-linear" may pass over."""
    names = (name for name, weight in model.named_parameters() if weight.ndim == 3 and ".experts." in name)
    return sorted({name[name.index(".experts.") + 1 :] for name in names})


def _outside_the_language_model(model: Any) -> str | None:
    """Match a multimodal model's other towers. Text gives them no gradient, which stops several processes."""
    if model.config.get_text_config() is model.config:
        return None
    decoder = model.get_decoder()
    name = next(name for name, module in model.named_modules() if module is decoder)
    return rf"(?!{re.escape(name)}\.).*" if name else None


def last_checkpoint(folder: Path) -> str | None:
    """Find the newest checkpoint that was written to its end, which is its trainer_state.json."""
    whole = []
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            whole.append((json.loads(state.read_bytes())["global_step"], str(state.parent)))
        except ValueError:
            continue
    return max(whole)[1] if whole else None


def _progress_callback(progress: ProgressBar) -> Any:
    from transformers import TrainerCallback

    class ShowProgress(TrainerCallback):  # type: ignore[misc]
        def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            self.began, self.resumed_at = time.perf_counter(), state.global_step
            progress("Training", state.global_step / state.max_steps)

        def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
            if "loss" in logs:
                done, total = state.global_step, state.max_steps
                rate = (done - self.resumed_at) / (time.perf_counter() - self.began)
                count = f"{done:,}/{total:,} steps, {rate:,.2f}/s, loss {float(logs['loss']):.3f}"
                progress("Training", done / total, count)

    return ShowProgress()
