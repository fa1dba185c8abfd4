"""Telling a model's answer from its reasoning, which may hold a draft of the score."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|analysis|scratchpad)"
_OPENS = [
    rf"<{_TAG}>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|begin_of_thought\|>",
    r"<unused94>|<\|channel>",  # MedGemma, Gemma 4
    r"<\|channel\|>(?:analysis|commentary)|\A(?-i:analysis(?=[A-Z]))",  # gpt-oss, with and without its tokens
]
_CLOSES = [
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<\|end_of_thought\|>|\[BEGIN FINAL RESPONSE\]",
    r"<unused95>|<channel\|>",
    r"<\|channel\|>final(?:\s?<\|constrain\|>\w+)?<\|message\|>|assistantfinal",
]
_MARKER = re.compile(f"(?P<opens>{'|'.join(_OPENS)})|{'|'.join(_CLOSES)}", re.IGNORECASE)
_CONTROL_TOKEN = re.compile(r"<\|\w+\|>")


def final_answer(reply: str) -> str | None:
    """Return the reply without its reasoning, or None if it ends while the model is thinking.

    A chat template may open the reasoning itself, so a closing marker alone ends all that came before it.

    Examples
    --------
    >>> final_answer("[THINK]Score: 3?[/THINK]Score: 5").strip(), final_answer("<think>Score: 3")
    ('Score: 5', None)
    """
    kept: list[str] = []
    position, is_thinking = 0, False
    for marker in _MARKER.finditer(reply):
        if not is_thinking:
            kept = [*kept, reply[position : marker.start()]] if marker["opens"] else []
        position, is_thinking = marker.end(), bool(marker["opens"])
    answer = _CONTROL_TOKEN.sub("\n", "\n".join(kept))
    # After other words, a marker that is never closed is only being mentioned.
    if is_thinking and answer.strip() in ("", "assistant"):
        return None
    return answer + _CONTROL_TOKEN.sub("\n", f"\n{reply[position:]}" if kept else reply[position:])


def ends_in_reasoning(prompt: str) -> bool:
    markers = list(_MARKER.finditer(prompt))
    return bool(markers and markers[-1]["opens"])


def has_reasoning(reply: str) -> bool:
    answer = final_answer(reply)
    return answer is None or _words(answer) != _words(_MARKER.sub(" ", reply))


def _words(text: str) -> list[str]:
    return _CONTROL_TOKEN.sub(" ", text).split()


def may_quote_a_marker(reply: str, response: str) -> bool:
    """Tell whether a closing marker that was never opened may be a quotation from the graded response."""
    is_thinking = False
    for marker in _MARKER.finditer(reply):
        # A response's </think> is broken up before the judge sees it.
        if not (marker["opens"] or is_thinking) and marker[0] != "</think>" and marker[0] in response:
            return True
        is_thinking = bool(marker["opens"])
    return False
