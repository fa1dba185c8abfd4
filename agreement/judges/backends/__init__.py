"""What answers a judge's calls: a model in this process, or a server. torch and openai load on first use."""

from agreement.judges.backends.batching import left_padded, positions, shared_prefix
from agreement.judges.backends.interface import CALL_FAILED, Backend, Reply
from agreement.judges.backends.loading import is_out_of_memory, load_model, pick_device
from agreement.judges.backends.local import LocalBackend
from agreement.judges.backends.server import ServerBackend
from agreement.judges.backends.tokenizer import ChatTokenizer

__all__ = [
    "CALL_FAILED",
    "Backend",
    "ChatTokenizer",
    "LocalBackend",
    "Reply",
    "ServerBackend",
    "is_out_of_memory",
    "left_padded",
    "load_model",
    "pick_device",
    "positions",
    "shared_prefix",
]
