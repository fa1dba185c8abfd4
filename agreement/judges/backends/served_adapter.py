"""Finding an adapter among a server's models. Names prove nothing: every tuning of a model gets the same one."""

import os
import shlex
import warnings
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, listed
from agreement.judges.definition import JudgeDefinition, folder_digest


def lora_flags(definition: JudgeDefinition) -> str:
    """Return the flags with which vLLM serves this judge's adapter."""
    adapter = definition.adapter or ""
    place = Path(adapter).resolve() if Path(adapter).is_dir() else adapter
    return f"--enable-lora --lora-modules {shlex.quote(f'{definition.rater}={place}')}"


def served_adapter(definition: JudgeDefinition, listing: Any) -> str:
    """Return the name to ask for. vLLM lists where each adapter came from as its `root`."""
    entries = listing.get("data") if isinstance(listing, dict) else None
    roots = {
        str(entry["id"]): str(entry.get("root") or entry["id"])
        for entry in entries or []
        if isinstance(entry, dict) and "id" in entry
    }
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
