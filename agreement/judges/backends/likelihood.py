"""The likelihood of each level of a scale as the whole of a reply.

With the reply started as "Score:", a level's likelihood is P(its tokens) x P(the word ends there). The second
factor is what tells 1 from 10. The levels' tokens form a tree, in which 1 is the parent of 10 to 19.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from agreement.judges.backends.batching import left_padded, positions, shared_prefix
from agreement.judges.backends.tokenizer import ChatTokenizer
from agreement.matrix import Scale

Node: TypeAlias = tuple[int, ...]

# Models whose attention follows any mask that they are given. Others get a slower path that asks nothing
# unusual of them: a sliding window, for one, would count the padding after a shared prefix.
_PLAIN_ATTENTION = ("llama", "mistral", "qwen2", "qwen3", "qwen3_moe")


class LevelScorer:
    """Computes each level's likelihood after a batch of prompts."""

    def __init__(self, model: Any, tokenizer: ChatTokenizer) -> None:
        import torch

        self._model, self._tokenizer = model, tokenizer
        self._word_ends = torch.tensor(tokenizer.word_ends())
        config = model.config
        self._plain = config.model_type in _PLAIN_ATTENTION and not getattr(config, "sliding_window", None)
        self._prefix: list[int] = []
        self._prefix_cache: Any = None

    def longest_answer(self, scale: Scale) -> int:
        return max(len(self._tokenizer.answer(level)) for level in scale.levels) + 1

    def share(self, prompts: Sequence[list[int]]) -> None:
        """Announce the prompts to come, so that their common start is computed once."""
        prefix = shared_prefix(prompts) if self._plain and len(prompts) > 1 else []
        if prefix != self._prefix:
            self._prefix, self._prefix_cache = prefix, None

    def log_likelihoods(self, prompts: Sequence[list[int]], scale: Scale) -> list[list[float]]:
        """Return a row for each prompt and a column for each level."""
        import torch

        answers = [self._tokenizer.answer(level) for level in scale.levels]
        opening = shared_prefix(answers)
        levels = [tuple(answer[len(opening) :]) for answer in answers]
        nodes = sorted({level[:depth] for level in levels for depth in range(len(level) + 1)})
        rows = [prompt[len(self._prefix) :] + opening for prompt in prompts]
        tokens, mask = left_padded(rows, self._tokenizer.end, self._model.device)
        reached: dict[Node, Any] = {(): 0.0}
        ended: dict[Node, Any] = {}
        with torch.inference_mode():
            for node, logits in (self._in_one_pass if self._plain else self._walk)(tokens, mask, nodes):
                following = logits.float().log_softmax(dim=-1).cpu()
                children = _children(node, nodes)
                reached |= {child: reached[node] + following[:, child[-1]] for child in children}
                # The point after 4 ends the level 4, unless the scale goes on to 4.5.
                going_on = torch.tensor([child[-1] for child in children], dtype=torch.long)
                ends = self._word_ends[~torch.isin(self._word_ends, going_on)]
                ended[node] = reached[node] + following[:, ends[ends < following.shape[1]]].logsumexp(dim=1)
        return list(torch.stack([ended[level] for level in levels], dim=1).tolist())

    def _in_one_pass(self, tokens: Any, mask: Any, nodes: list[Node]) -> Iterator[tuple[Node, Any]]:
        """Yield the logits after each node. The tree follows the prompt; a node sees only its ancestors."""
        import torch

        tree, n_rows, dtype = nodes[1:], len(tokens), self._model.dtype
        tokens = torch.cat([tokens, tokens.new_tensor([node[-1] for node in tree]).expand(n_rows, -1)], dim=1)
        mask = torch.cat([mask.new_ones(n_rows, len(self._prefix)), mask], dim=1)
        places = positions(mask)[:, len(self._prefix) :]
        places = torch.cat([places, places[:, -1:] + places.new_tensor([len(node) for node in tree])], dim=1)

        real = torch.cat([mask, mask.new_ones(n_rows, len(tree))], dim=1).bool()
        sees = real.new_ones(tokens.shape[1], real.shape[1]).tril(len(self._prefix))
        sees[-len(tree) :, -len(tree) :] = real.new_tensor(
            [[node[: len(other)] == other for other in tree] for node in tree]
        )
        hidden = ~(sees & real[:, None, None, :])
        logits = self._model(
            input_ids=tokens,
            attention_mask=torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min),
            position_ids=places,
            cache=self._cache_of_prefix(n_rows),
            use_cache=bool(self._prefix),
            logits_to_keep=len(nodes),
        ).logits
        return zip(nodes, logits.unbind(dim=1), strict=True)

    def _cache_of_prefix(self, n_rows: int) -> Any:
        import torch

        if not self._prefix:
            return None
        if self._prefix_cache is None:
            tokens = torch.tensor([self._prefix], device=self._model.device)
            self._prefix_cache = self._model(input_ids=tokens, use_cache=True, logits_to_keep=1).cache
        cache = copy.deepcopy(self._prefix_cache)
        cache.batch_repeat_interleave(n_rows)
        return cache

    def _walk(
        self, tokens: Any, mask: Any, nodes: list[Node], node: Node = (), cache: Any = None
    ) -> Iterator[tuple[Node, Any]]:
        """Yield the logits after each node, feeding one token at a time as generation would."""
        import torch

        output = self._model(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=positions(mask)[:, -tokens.shape[1] :],
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        yield node, output.logits[:, -1]
        longer = torch.cat([mask, mask.new_ones(len(mask), 1)], dim=1)
        for child in _children(node, nodes):
            step = tokens.new_full((len(mask), 1), child[-1])
            yield from self._walk(step, longer, nodes, child, copy.deepcopy(output.cache))


def _children(node: Node, nodes: list[Node]) -> list[Node]:
    return [other for other in nodes if other and other[:-1] == node]
