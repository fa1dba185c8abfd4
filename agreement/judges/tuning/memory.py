"""Estimating the memory of a LoRA tuning before the model is loaded, and choosing a batch that fits."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

from agreement.core import RatingsError, counted
from agreement.judges.backends import GIB, weight_bytes

# Each LoRA weight has a gradient and two moments, all in float32.
_BYTES_PER_LORA_WEIGHT = 16
# What the estimate leaves for the CUDA context, workspaces and fragmentation.
_USABLE_SHARE = 0.93


@dataclass(frozen=True)
class Footprint:
    """Bytes for the model and its optimiser, the same with 4-bit weights, and for each token of a batch."""

    model: float
    model_in_4bit: float
    per_token: float

    @classmethod
    def of(cls, model: Any, itemsize: int, rank: int, *, checkpointing: bool) -> "Footprint":
        """`model` may have no weights. The factors for activations were set on Qwen3-32B's shape."""
        config = model.config.get_text_config()
        shapes = [weight.shape for weight in model.get_decoder().layers.parameters() if weight.ndim > 1]
        fixed = _BYTES_PER_LORA_WEIGHT * rank * sum(shape[:-2].numel() * sum(shape[-2:]) for shape in shapes)
        # peft adds its update to a layer's fused experts as a whole, which has a gradient too.
        fixed += (
            3
            * itemsize
            * sum(shape.numel() for shape in shapes if len(shape) == 3)
            / config.num_hidden_layers
        )
        expert = getattr(config, "moe_intermediate_size", None)
        inner = expert or getattr(config, "intermediate_size", None) or 4 * config.hidden_size
        inner = (
            max(inner)
            if isinstance(inner, list)
            else inner * (getattr(config, "num_experts_per_tok", 0) or 1)
        )
        one_layer, n_layers = 12 * inner + 30 * config.hidden_size, config.num_hidden_layers
        per_token = n_layers * config.hidden_size + one_layer if checkpointing else n_layers * one_layer
        return cls(
            weight_bytes(model, itemsize, False) + fixed,
            weight_bytes(model, itemsize, True) + fixed,
            itemsize * per_token,
        )

    def in_4bit(self) -> "Footprint":
        return replace(self, model=self.model_in_4bit)

    def needs(self, n_examples: int, length: int) -> float:
        return self.model + self.per_token * n_examples * length


def plan_accumulation(
    footprint: Footprint, free: int, batch_size: int, length: int, asked: int | None
) -> tuple[int, str]:
    """Return the fewest parts of a batch that fit, or those `asked` for, and a sentence on the memory."""
    usable = _USABLE_SHARE * free
    choices = [parts for parts in range(1, batch_size + 1) if batch_size % parts == 0]
    if asked is not None and asked not in choices:
        raise RatingsError(
            f"a batch of {batch_size} does not split into {asked} equal parts",
            f"Give --gradient-accumulation one of: {', '.join(map(str, choices))}.",
        )
    fitting = [parts for parts in choices if footprint.needs(batch_size // parts, length) <= usable]
    parts = asked or (fitting[0] if fitting else batch_size)
    estimate = (
        f"Training needs about {footprint.needs(batch_size // parts, length) / GIB:,.1f} GiB of memory, for "
        f"{counted(batch_size // parts, 'example')} at a time of up to {length:,} tokens; "
        f"{free / GIB:,.1f} GiB is free."
    )
    if parts in fitting:
        return parts, estimate
    fixes = [f"--gradient-accumulation {fitting[0]}"] if fitting else []
    if not fitting and (quantised := footprint.in_4bit().needs(1, length)) <= usable:
        fixes.append(f"--load-in-4bit (about {quantised / GIB:,.1f} GiB)")
    if not fitting and (tokens := int((usable - footprint.model) / footprint.per_token)) > 0:
        fixes.append(f"prompts of up to {tokens:,} tokens")
    fix = f"What would fit: {' or '.join(fixes) or 'a smaller model'}."
    if asked is None:
        raise RatingsError(estimate, f"{fix} To try all the same, give --gradient-accumulation {batch_size}.")
    warnings.warn(f"{estimate} {fix}", stacklevel=4)
    return parts, estimate
