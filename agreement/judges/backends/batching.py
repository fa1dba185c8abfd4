"""Arranging prompts so that little is padded and nothing is computed twice."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

_SMALLEST_GROUP = 4


def shared_prefix(sequences: Sequence[list[int]]) -> list[int]:
    """Return the start that all sequences share, which is that of the first and last in sorted order."""
    pairs = zip(min(sequences), max(sequences), strict=False)
    return [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def prefix_groups(prompts: Sequence[list[int]]) -> list[list[int]]:
    """Group the positions of prompts that share half their length, as those of one rubric or case do.

    Prompts with too few such neighbours form one last group.

    Examples
    --------
    >>> prefix_groups([[1, 1, 1, n] for n in range(4)] + [[2, 2], [3, 3]])
    [[0, 1, 2, 3], [4, 5]]
    """
    groups: list[list[int]] = []
    for index in sorted(range(len(prompts)), key=prompts.__getitem__):
        prompt = prompts[index]
        if groups and 2 * len(shared_prefix([prompts[groups[-1][0]], prompt])) >= len(prompt):
            groups[-1].append(index)
        else:
            groups.append([index])
    rest = [index for group in groups if len(group) < _SMALLEST_GROUP for index in group]
    return [group for group in groups if len(group) >= _SMALLEST_GROUP] + ([rest] if rest else [])


def left_padded(rows: Sequence[Sequence[int]], pad: int, device: Any = None) -> tuple[Any, Any]:
    """Return tokens and attention mask. Padding goes on the left, so that the last position is a real one."""
    import torch

    width = max(map(len, rows))
    tokens = torch.tensor([[pad] * (width - len(row)) + list(row) for row in rows], device=device)
    mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows], device=device)
    return tokens, mask


def positions(mask: Any) -> Any:
    """Number the real tokens of each row from 0, skipping the padding."""
    return (mask.cumsum(dim=1) - 1).clamp(min=0)
