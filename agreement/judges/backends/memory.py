"""How much memory a model's weights take, and how much a device has free."""

import gc
import os
from typing import Any

GIB = 2**30
# NF4, with a quantised scale for each block of 64 weights.
_BYTES_IN_4BIT = 0.516


def free_memory(device: str, *, all_cards: bool = False) -> int:
    """In a launch of several processes this is the whole memory, so that they all make the same plan."""
    import psutil
    import torch

    is_alone = os.environ.get("WORLD_SIZE", "1") == "1"
    if device == "cuda":
        gc.collect()
        torch.cuda.empty_cache()  # what an earlier model left behind is free too
        cards = range(torch.cuda.device_count()) if all_cards else [int(os.environ.get("LOCAL_RANK", 0))]
        return sum(torch.cuda.mem_get_info(card)[0 if is_alone else 1] for card in cards)
    if device == "mps":
        return int(torch.mps.recommended_max_memory())
    return int(psutil.virtual_memory().available if is_alone else psutil.virtual_memory().total)


def weight_bytes(model: Any, itemsize: int, in_4bit: bool) -> float:
    """bitsandbytes quantises linear layers alone: not the embeddings, the output layer or fused experts."""
    import torch

    output = model.get_output_embeddings()
    linear = (
        layer for layer in model.modules() if isinstance(layer, torch.nn.Linear) and layer is not output
    )
    quantised = sum(layer.weight.numel() for layer in linear) if in_4bit else 0
    return float((model.num_parameters() - quantised) * itemsize + quantised * _BYTES_IN_4BIT)
