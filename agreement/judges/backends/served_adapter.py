"""Finding an adapter among a server's models. Names prove nothing: every tuning of a model gets the same one."""

import os
import shlex
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, listed
from agreement.judges.definition import JudgeDefinition, folder_digest
from agreement.judges.prompts import Messages

# Log-probabilities that differ by less are those of the same weights.
_ROUNDING = 0.01


def lora_flags(definition: JudgeDefinition) -> str:
    """Return the flags with which vLLM serves this judge's adapter."""
    adapter = definition.adapter or ""
    place = Path(adapter).resolve() if Path(adapter).is_dir() else adapter
    return f"--enable-lora --lora-modules {shlex.quote(f'{definition.rater}={place}')}"


def served_adapter(
    definition: JudgeDefinition, listing: Any, messages: Messages, complete: Callable[[dict[str, Any]], Any]
) -> str:
    """Return the name to ask for. If the server lists the base model too, both are tried on these messages."""
    listed_models = listing.get("data") if isinstance(listing, dict) else None
    entries = {
        str(entry["id"]): entry for entry in listed_models or [] if isinstance(entry, dict) and "id" in entry
    }
    # vLLM lists where each adapter came from as its `root`, and its base model as `parent`.
    name = _adapter_name(
        definition, {name: str(entry.get("root") or name) for name, entry in entries.items()}
    )
    if (base := str(entries[name].get("parent") or definition.model)) in entries.keys() - {name}:
        _check_has_effect(name, base, messages, complete)
    return name


def _check_has_effect(
    name: str, base: str, messages: Messages, complete: Callable[[dict[str, Any]], Any]
) -> None:
    """Refuse an adapter that the server lists but does not apply, as vLLM does when no weight's name matches.

    A server that gives no log-probabilities cannot be checked.
    """
    request = {
        "messages": list(messages),
        "max_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": 5,
    }
    try:
        replies = (complete({"model": model, **request}) for model in (name, base))
        tops = (reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"] for reply in replies)
        differences = [abs(ours["logprob"] - theirs["logprob"]) for ours, theirs in zip(*tops, strict=False)]
    except (LookupError, TypeError):
        return
    if differences and max(differences) < _ROUNDING:
        raise RatingsError(
            f"the server lists the adapter {name!r}, but answers exactly as the base model {base!r} does",
            "Drop --url to run it on this machine, or tune it again with this release.",
        )


def _adapter_name(definition: JudgeDefinition, roots: dict[str, str]) -> str:
    adapter = definition.adapter or ""
    for name, root in roots.items():
        if _is_the_adapter(root, adapter):
            if Path(adapter).is_dir() and not Path(root).is_absolute():
                warnings.warn(
                    f"The server gives {name}'s folder as {root}. That is this judge's adapter only if the server "
                    "was started in this folder. Give the server the whole path.",
                    stacklevel=2,
                )
            return name
    if definition.served_model in roots and definition.served_model != definition.model:
        return str(definition.served_model)
    served = listed(name if root == name else f"{name} (from {root})" for name, root in roots.items())
    raise RatingsError(
        f"the server does not list the adapter {adapter}; it has {served or 'nothing'}",
        f"Start vLLM with {lora_flags(definition)}. If one of those is a copy of it, name it with --served-model.",
    )


def _is_the_adapter(root: str, adapter: str) -> bool:
    if not Path(adapter).is_dir():
        return root == adapter or f"/models--{adapter.replace('/', '--')}/snapshots/" in root
    readable = os.access(root, os.R_OK | os.X_OK) and Path(root).is_dir()
    return readable and folder_digest(Path(root)) == folder_digest(Path(adapter))
