"""What answers a judge's calls: a model in this process, or a server. torch and openai load on first use."""

from agreement.judges.definition import JudgeDefinition
from agreement.judges.options import RunOptions

from .address import Address as Address
from .batch_files import BatchFiles as BatchFiles
from .batching import left_padded as left_padded
from .batching import positions as positions
from .batching import shared_prefix as shared_prefix
from .chat_completions import neutral_fields as neutral_fields
from .interface import CALL_FAILED as CALL_FAILED
from .interface import NOT_FINITE as NOT_FINITE
from .interface import TOO_LONG as TOO_LONG
from .interface import Backend as Backend
from .interface import Reply as Reply
from .loading import GIB as GIB
from .loading import empty_model as empty_model
from .loading import free_memory as free_memory
from .loading import load_model as load_model
from .loading import needing_memory as needing_memory
from .loading import on_device as on_device
from .loading import pick_device as pick_device
from .loading import torch_dtype as torch_dtype
from .loading import weight_bytes as weight_bytes
from .local import LocalBackend as LocalBackend
from .served_adapter import lora_flags as lora_flags
from .server import ServerBackend
from .tokenizer import ChatTokenizer as ChatTokenizer


def choose_backend(definition: JudgeDefinition, options: RunOptions) -> Backend:
    """Choose what makes the calls. A new back end is a subclass of `Backend`, and a condition here."""
    if options.export_batch or options.import_batch:
        return BatchFiles(definition, options)
    return LocalBackend(definition, options) if options.url is None else ServerBackend(definition, options)
