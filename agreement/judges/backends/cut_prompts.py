"""Finding out whether a server read a whole prompt.

Ollama drops leading messages, other than the system's, until the rest fits, and then cuts tokens. It says nothing of
either. But a prompt that was cut counts the same number of tokens when its first such message is made longer.
"""

import threading
from collections.abc import Callable
from dataclasses import replace

from agreement.judges.backends.interface import CALL_FAILED, TOO_LONG, Reply
from agreement.judges.prompts import Messages

_SMALLEST_CONTEXT = 500
_PADDING_WORDS = 64
# The most that a chat template adds to one message.
_TURN_TOKENS = 16


def is_proven_cut(messages: Messages, n_read: int | None) -> bool:
    """Tell whether the count alone shows a cut: each word takes a token or more."""
    n_words = sum(len(message["content"].split()) for message in messages)
    return bool(n_read and n_words > max(n_read, _SMALLEST_CONTEXT))


def was_cut(reply: Reply) -> Reply:
    detail = f"the server read only {reply.prompt_tokens:,} tokens of it; raise its context length"
    return replace(reply, reason=TOO_LONG, detail=detail)


class CutCheck:
    """Asks again only where earlier replies do not already show that the context has room."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._most_tokens, self._longest_whole = _SMALLEST_CONTEXT, 0
        self._needless = False

    def checked(self, reply: Reply, messages: Messages, ask: Callable[[Messages], Reply]) -> Reply:
        """Return the reply, as a failure unless the server is known to have read all of its prompt."""
        if (
            not (n_read := reply.prompt_tokens)
            or reply.reason == TOO_LONG
            or self._has_room(messages, n_read)
        ):
            return reply
        with self._lock:
            if self._has_room(messages, n_read):
                return reply
            longer = ask(_lengthened(messages))
            if longer.prompt_tokens is None:
                # A server that refuses a long prompt does not cut one.
                self._needless = longer.reason == TOO_LONG
                detail = f"could not check that the whole prompt was read: {longer.detail}"
                return reply if self._needless else replace(reply, reason=CALL_FAILED, detail=detail)
            if longer.prompt_tokens != n_read:
                self._most_tokens = max(self._most_tokens, n_read, longer.prompt_tokens)
                self._longest_whole = max(self._longest_whole, _size(messages))
                return reply
            # Some gateways give one count for every prompt, which tells nothing.
            self._needless = ask(({"role": "user", "content": "Say OK."},)).prompt_tokens == n_read
            return reply if self._needless else was_cut(reply)

    def _has_room(self, messages: Messages, n_read: int) -> bool:
        """A message is dropped only if it would not fit beside what was read. A token takes a byte or more."""
        none_dropped = n_read + _largest_example(messages) < self._most_tokens
        # A server may cut to well under its context, such as half of it.
        at_usual_length = (n_read + 4) % 1024 <= 8
        uncut = n_read < _SMALLEST_CONTEXT or (_size(messages) <= self._longest_whole and not at_usual_length)
        return self._needless or (none_dropped and uncut)


def _size(messages: Messages) -> int:
    return sum(len(message["content"].encode()) for message in messages)


def _largest_example(messages: Messages) -> int:
    return max(
        (_size((turn,)) + _TURN_TOKENS for turn in messages[:-1] if turn["role"] != "system"), default=0
    )


def _lengthened(messages: Messages) -> Messages:
    """Pad by enough that, if it fits, the reply shows room for all shorter prompts."""
    first = next(index for index, message in enumerate(messages) if message["role"] != "system")
    content = messages[first]["content"] + " and" * (_PADDING_WORDS + _largest_example(messages))
    return (*messages[:first], {**messages[first], "content": content}, *messages[first + 1 :])
