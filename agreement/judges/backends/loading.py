"""Loading a model and its adapter onto a device."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agreement.core import RatingsError
from agreement.judges.definition import JudgeDefinition, folder_digest

# On a CPU and on MPS, torch raises a plain RuntimeError, so only its words tell.
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory", re.IGNORECASE)


def is_out_of_memory(error: Exception) -> bool:
    return bool(_OUT_OF_MEMORY.search(str(error)))


@contextmanager
def needing_memory(problem: str, fix: str = "Use a smaller model, or free the device.") -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise RatingsError(problem, fix) from error


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Turn whatever goes wrong with a model's files into a RatingsError."""
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    try:
        with warnings.catch_warnings(), needing_memory(f"memory ran out while loading {what!r}"):
            # peft only warns of an adapter that does not fit, and then scores with the base model.
            warnings.filterwarnings("error", message=".*missing adapter keys")
            if Path(what).is_dir():
                logging.disable_progress_bar()
            yield
    except RatingsError:
        raise
    except (OSError, ValueError, RuntimeError, UserWarning) as error:
        raise RatingsError(
            f"cannot load {what!r}: {' '.join(str(error).split())[:300]}",
            "Give a Hugging Face name or a folder. For a model on a server, give --url.",
        ) from error
    finally:
        if had_bars:
            logging.enable_progress_bar()


def pick_device(wanted: str | None) -> str:
    """Return the device asked for, or else CUDA, MPS or the CPU."""
    import torch

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    present = [name for name, found in available.items() if found]
    if wanted is not None and wanted not in present:
        raise RatingsError(f"there is no device {wanted!r} here", f"Choose from: {', '.join(present)}.")
    return wanted or present[0]


def fitting_dtype(device: str) -> Any:
    """Use half precision on a GPU alone: on most CPUs it is several times slower than float32."""
    import torch

    if device == "cpu":
        return torch.float32
    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def load_model(definition: JudgeDefinition, device: str, *, spread: bool = True) -> Any:
    """Load the model with its adapter. With `spread`, one too large for a GPU is laid over several."""
    import torch
    from transformers import AutoModelForCausalLM

    dtype = fitting_dtype(device)
    placement = {"device_map": "auto" if device == "cuda" else device} if spread else {}
    with loading(definition.model):
        model = AutoModelForCausalLM.from_pretrained(
            definition.model, revision=definition.revision, dtype=dtype, **placement
        )
    if definition.adapter:
        from peft import PeftModel

        with loading(definition.adapter):
            model = PeftModel.from_pretrained(model, definition.adapter)
        # Merging is faster, but in half precision it would round part of the adapter away.
        model = model.merge_and_unload() if dtype == torch.float32 else model.get_base_model()
    return model.eval()


def is_offloaded(model: Any) -> bool:
    """Tell whether the GPUs were too small, so that some layers wait in the CPU's memory."""
    return any(weight.is_meta for weight in model.parameters())


def weights_name(definition: JudgeDefinition) -> str:
    """Name the weights that were loaded, down to their commit or contents."""
    names = [_pinned(definition.model, "config.json", definition.revision)]
    if definition.adapter:
        names.append(_pinned(definition.adapter, "adapter_config.json", None))
    return " + ".join(names)


def _pinned(name: str, file: str, revision: str | None) -> str:
    if Path(name).is_dir():
        return f"folder@{folder_digest(Path(name))}"
    from transformers.utils import cached_file

    snapshot = Path(cached_file(name, file, revision=revision, local_files_only=True)).parent
    return f"{name}@{snapshot.name[:12]}"
