"""Loading a model and its adapter onto a device, and the memory that this takes."""

import gc
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from agreement.core import RatingsError
from agreement.judges.checks import require_extra
from agreement.judges.definition import JudgeDefinition, folder_digest
from agreement.judges.options import RunOptions

_Options = TypeVar("_Options", bound=RunOptions)

GIB = 2**30
# NF4, with a quantised scale for each block of 64 weights.
_BYTES_IN_4BIT = 0.516
_DTYPES = ("bfloat16", "float16", "float32")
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
    try:
        with warnings.catch_warnings(), needing_memory(f"memory ran out while loading {what!r}"):
            # peft only warns of an adapter that does not fit, and then scores with the base model.
            warnings.filterwarnings("error", message=".*missing adapter keys")
            yield
    except RatingsError:
        raise
    except ImportError as error:
        raise RatingsError(
            f"{what!r} needs a package that is not installed: {' '.join(str(error).split())[:300]}",
            "Install it. For a quantised checkpoint, you can instead give the original with --load-in-4bit.",
        ) from error
    except (OSError, ValueError, RuntimeError, UserWarning) as error:
        raise RatingsError(
            f"cannot load {what!r}: {' '.join(str(error).split())[:300]}",
            "Give a Hugging Face name or a folder. For a model on a server, give --url.",
        ) from error


def pick_device(wanted: str | None) -> str:
    """Return the device asked for, or else CUDA, MPS or the CPU."""
    import torch

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    present = [name for name, found in available.items() if found]
    if wanted is not None and wanted not in present:
        raise RatingsError(f"there is no device {wanted!r} here", f"Choose from: {', '.join(present)}.")
    return wanted or present[0]


def fitting_dtype(device: str | None, model_type: str = "") -> Any:
    """Use half precision on a GPU alone: on most CPUs it is several times slower than float32."""
    import torch

    if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    # Gemma's activations overflow in float16.
    return torch.float32 if device == "cpu" or "gemma" in model_type else torch.float16


def on_device(options: _Options) -> _Options:
    """Check the options of a model on this machine, and fill in the device. The functions below need that."""
    if options.dtype not in (None, *_DTYPES):
        raise RatingsError(f"there is no dtype {options.dtype!r}", f"Choose from: {', '.join(_DTYPES)}.")
    if options.load_in_4bit:
        require_extra("4bit", "4-bit loading")
    return replace(options, device=pick_device(options.device))


def torch_dtype(options: RunOptions, config: Any) -> Any:
    import torch

    return (
        getattr(torch, options.dtype) if options.dtype else fitting_dtype(options.device, config.model_type)
    )


def _config_and_class(definition: JudgeDefinition) -> tuple[Any, Any]:
    """Load a multimodal checkpoint whole, as vLLM does, so that an adapter's weights get the names that it seeks."""
    import transformers
    from peft import load_peft_weights

    with loading(definition.model):
        config = transformers.AutoConfig.from_pretrained(definition.model, revision=definition.revision)
    is_causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    whole = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if not (is_causal or whole) or config.is_encoder_decoder:
        raise RatingsError(
            f"{definition.model!r} is a {config.model_type} model, which is not a chat model that generates text",
            "Use an instruction-tuned causal language model.",
        )
    if whole and is_causal and definition.adapter:  # it may have been trained on the language model alone
        with loading(definition.adapter):
            whole = any("language_model." in name for name in load_peft_weights(definition.adapter, "cpu"))
    return config, transformers.AutoModelForImageTextToText if whole else transformers.AutoModelForCausalLM


def empty_model(definition: JudgeDefinition) -> Any:
    """Build the model's shape from its config, with no weights downloaded or allocated."""
    import torch

    config, loader = _config_and_class(definition)
    with loading(definition.model), torch.device("meta"):
        return loader.from_config(config)


def load_model(definition: JudgeDefinition, options: RunOptions, *, spread: bool = True) -> Any:
    """Load the model with its adapter. With `spread`, one too large for a GPU is laid over several."""
    import torch
    from transformers import BitsAndBytesConfig

    config, loader = _config_and_class(definition)
    device, dtype = options.device, torch_dtype(options, config)
    settings: dict[str, Any] = {"device_map": "auto" if device == "cuda" else device} if spread else {}
    if options.load_in_4bit:
        # Quantised weights cannot be moved later, so each process of a tuning loads onto its own card.
        settings.setdefault(
            "device_map", f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if device == "cuda" else device
        )
        settings["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=dtype,
        )
    with loading(definition.model):
        model = loader.from_pretrained(
            definition.model, revision=definition.revision, dtype=dtype, **settings
        )
    if definition.adapter:
        from peft import PeftModel

        with loading(definition.adapter):
            model = PeftModel.from_pretrained(model, definition.adapter)
        # Merging is faster, but in lower precision it would round part of the adapter away.
        is_exact = dtype == torch.float32 and not getattr(model, "is_quantized", False)
        model = model.merge_and_unload() if is_exact else model.get_base_model()
    return model.eval()


def weights_name(definition: JudgeDefinition, in_4bit: bool) -> str:
    """Name the weights that were loaded, down to their commit or contents."""
    name = _pinned(definition.model, "config.json", definition.revision) + (" in 4 bits" if in_4bit else "")
    return (
        f"{name} + {_pinned(definition.adapter, 'adapter_config.json', None)}" if definition.adapter else name
    )


def _pinned(name: str, file: str, revision: str | None) -> str:
    if Path(name).is_dir():
        return f"folder@{folder_digest(Path(name))}"
    from transformers.utils import cached_file

    snapshot = Path(cached_file(name, file, revision=revision, local_files_only=True)).parent
    return f"{name}@{snapshot.name[:12]}"


def free_memory(device: str | None, *, all_cards: bool = False) -> int:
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
