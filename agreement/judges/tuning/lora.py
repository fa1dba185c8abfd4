"""Fitting a LoRA adapter with peft and the transformers Trainer."""

import json
import os
import re
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from agreement.core import ProgressBar, RatingsError, counted, listed, record_written
from agreement.judges.backends import (
    ChatTokenizer,
    empty_model,
    free_memory,
    left_padded,
    load_model,
    needing_memory,
    on_device,
    positions,
    torch_dtype,
)
from agreement.judges.checks import require_extra
from agreement.judges.definition import ADAPTER_ORIGIN, JudgeDefinition, changed
from agreement.judges.options import TuningOptions
from agreement.judges.tuning.folder import ADAPTER_FILES, DEFINITION_FILE, is_main_process
from agreement.judges.tuning.memory import Footprint, plan_accumulation
from agreement.judges.tuning.training_scores import TrainingScore, balanced

_IGNORED = -100
_WARM_UP = 0.03
_CHECKPOINTS = 10
_RANK, _ALPHA, _DROPOUT = 16, 32, 0.05

Example = tuple[list[int], list[int]]


class LoraTraining:
    """Making one checks the model from its config alone, and plans the memory. No weights are loaded yet."""

    def __init__(
        self, scores: Sequence[TrainingScore], judge: JudgeDefinition, options: TuningOptions, seed: int
    ) -> None:
        if judge.adapter:
            raise RatingsError("the judge already has an adapter", "Tune the base model: remove the adapter.")
        if judge.thinking:
            raise RatingsError("the panel's scores hold no thinking to learn from", "Set thinking = false.")
        require_extra("local", "training an adapter")
        judge, options = changed(judge, served_model=None, request={}), on_device(options)
        tokenizer = ChatTokenizer(judge)
        tokenizer.check_answers_directly()
        self._examples = encode_examples(balanced(scores, seed), tokenizer, options.max_length)
        self._judge, self._options, self._seed, self._pad = judge, options, seed, tokenizer.end
        model = empty_model(judge)
        if getattr(model.config, "quantization_config", None):
            raise RatingsError(
                f"{judge.model!r} is a quantised checkpoint, which cannot be tuned",
                "Give the unquantised model. --load-in-4bit quantises it in a way that can be.",
            )
        itemsize = torch_dtype(options, model.config).itemsize
        footprint = Footprint.of(model, itemsize, _RANK, checkpointing=options.device != "cpu")
        self._parts, self.plan = plan_accumulation(
            footprint.in_4bit() if options.load_in_4bit else footprint,
            free_memory(options.device),
            options.batch_size,
            max(len(prompt) + len(answer) for prompt, answer in self._examples),
            options.gradient_accumulation,
        )
        if _fused_experts(model):
            self.plan += "\nThe experts are tuned too, which peft does only without dropout."
        self.notes = [
            f"Balancing low, middle and high scores made {counted(len(self._examples), 'example')}."
        ]
        self.settings = {
            "epochs": options.epochs,
            "learning_rate": options.learning_rate,
            "batch_size": options.batch_size,
            "seed": seed,
            "load_in_4bit": options.load_in_4bit or None,
        }

    def run(self, folder: Path) -> JudgeDefinition:
        """Return the judge with its adapter, which is trained unless the folder holds it already."""
        adapter, overwrite = folder / "adapter", self._options.overwrite
        # Only the main process has cleared the folder of another tuning by now, so several always train.
        is_alone = os.environ.get("WORLD_SIZE", "1") == "1"
        if not ((folder / DEFINITION_FILE).exists() and adapter.is_dir() and (is_alone or not overwrite)):
            if self._options.progress and is_main_process():
                print(self.plan, file=sys.stderr)
            self._train(folder)
        if is_main_process():
            origin = self._judge.model_dump(include={"model", "training_cases", "tuning_seed"})
            JudgeDefinition(**origin).save(adapter / ADAPTER_ORIGIN, overwrite=overwrite)
        return changed(self._judge, adapter=str(adapter.resolve()))

    def _train(self, folder: Path) -> None:
        """Start from the last whole checkpoint, if there is one."""
        import torch
        from peft import LoraConfig, get_peft_model
        from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

        definition, options = self._judge, self._options
        set_seed(self._seed)
        device, base = options.device, load_model(definition, options, spread=False)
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
            num_train_epochs=options.epochs,
            learning_rate=options.learning_rate,
            per_device_train_batch_size=options.batch_size // self._parts,
            gradient_accumulation_steps=self._parts,
            warmup_steps=_WARM_UP,
            seed=self._seed,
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
        with ProgressBar(options.progress and is_main_process()) as progress:
            with needing_memory("the model does not fit in the device's memory"):
                trainer = Trainer(
                    model=get_peft_model(base, lora),
                    args=arguments,
                    train_dataset=self._examples,
                    data_collator=partial(collate, pad=self._pad),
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
            raise RatingsError(
                "training diverged", "Lower --learning-rate or leave float16, with a new --out."
            )
        if is_main_process():
            trainer.model.save_pretrained(folder / "adapter")
            record_written(file for file in (folder / "adapter").iterdir() if file.name in ADAPTER_FILES)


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
