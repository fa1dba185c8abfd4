"""What answers a judge's calls: a model in this process, or a server. torch and openai load on first use."""

from .address import Address as Address
from .batching import left_padded as left_padded
from .batching import positions as positions
from .batching import shared_prefix as shared_prefix
from .interface import CALL_FAILED as CALL_FAILED
from .interface import Backend as Backend
from .interface import Reply as Reply
from .loading import load_model as load_model
from .loading import needing_memory as needing_memory
from .loading import pick_device as pick_device
from .local import LocalBackend as LocalBackend
from .served_adapter import lora_flags as lora_flags
from .server import ServerBackend as ServerBackend
from .server import request_fields as request_fields
from .tokenizer import ChatTokenizer as ChatTokenizer
