"""What a score can be."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np

from agreement.core import Bools, Floats, Labels, RatingsError, listed

Level = int | float | str

MOST_LEVELS = 10_001
_TOLERANCE = 1e-9
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_RANGE = re.compile(rf"(interval[ :]\s*)?({_NUMBER})\s*\.\.\s*({_NUMBER})(?:\s*(?:by|:)\s*({_NUMBER}))?")
_FORMS = 'Write "0..5", "0..10 by 0.5", "interval 0..100", "poor<fair<good", or "a,b,c" for unordered labels.'

# Pairs of labels that say themselves which one is the finding.
_NEGATIVE_AND_POSITIVE = {
    *[("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("not met", "met"), ("unmet", "met")],
    *[("absent", "present"), ("negative", "positive")],
}


@dataclass(frozen=True, repr=False)
class Scale:
    """The scores that raters may give.

    Make one with `Scale.ordinal`, `Scale.nominal` or `Scale.interval`. Wherever a scale is asked for, text
    works too: ``"0..5"``, ``"0..10 by 0.5"``, ``"interval 0..100"``, ``"poor<fair<good"``, or ``"a,b,c"`` for
    unordered labels.

    Distances come from the levels' values, whether or not anyone used them. Word labels count 0, 1, 2, ...
    in their declared order.

    Examples
    --------
    >>> Scale.ordinal(range(6)) == Scale.parse("0..5")
    True
    >>> Scale.ordinal(["poor", "fair", "good"]).values
    array([0., 1., 2.])
    """

    kind: Literal["ordinal", "nominal", "interval"]
    levels: tuple[Level, ...]
    low: float
    high: float
    # Whether a high score is good or bad, where that was declared.
    higher: Literal["better", "worse"] | None = None
    # Whether the levels are votes between two systems. They lie in a row, but neither end is the high one.
    is_vote: bool = False
    # Whether the higher of two levels is known to be the finding.
    has_positive: bool = False
    # The file's words for levels that are stored as numbers, such as No and Yes for 0 and 1.
    words: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        known = self.is_binary and (self.has_positive or ends_in_positive(self.levels))
        object.__setattr__(self, "has_positive", known)
        if len(self.words) != len(self.levels):
            object.__setattr__(self, "words", ())

    @classmethod
    def ordinal(cls, levels: Iterable[Level]) -> "Scale":
        """Make a scale of ordered levels, lowest first."""
        scale = cls._of_levels("ordinal", levels)
        if any(lower >= higher for lower, higher in pairwise(scale.values)):
            raise RatingsError(f"the levels {listed(scale.levels)} do not rise", "List them lowest first.")
        return scale

    @classmethod
    def nominal(cls, levels: Iterable[Level]) -> "Scale":
        """Make a scale of categories with no order."""
        return cls._of_levels("nominal", levels)

    @classmethod
    def interval(cls, low: float, high: float) -> "Scale":
        """Make a scale of any number from `low` to `high`. Either may be infinite."""
        if not low < high:
            raise RatingsError(f"the scale from {low} to {high} is empty", "Give the lower end first.")
        return cls("interval", (), float(low), float(high))

    @classmethod
    def parse(cls, scale: "Scale | str") -> "Scale":
        """Read a scale from its short text form. A `Scale` passes through."""
        if isinstance(scale, Scale):
            return scale
        if not isinstance(scale, str):
            raise RatingsError(f"{scale!r} is not a scale", f"Use Scale.ordinal(levels), or text. {_FORMS}")
        if match := _RANGE.fullmatch(scale.strip()):
            continuous, low, high, step = match.groups()
            if not continuous:
                return cls.ordinal(_steps(float(low), float(high), float(step or 1), scale))
            if step is None:
                return cls.interval(float(low), float(high))
        for separator, make in (("<", cls.ordinal), (",", cls.nominal)):
            if separator in scale and ".." not in scale:
                labels = [label.strip() for label in scale.split(separator)]
                numeric = all(re.fullmatch(_NUMBER, label) for label in labels)
                return make([float(label) for label in labels] if numeric else labels)
        raise RatingsError(f"cannot read the scale {scale!r}", _FORMS)

    @classmethod
    def _of_levels(cls, kind: Literal["ordinal", "nominal"], levels: Iterable[Level]) -> "Scale":
        if isinstance(levels, str):
            raise RatingsError(f"the levels {levels!r} are one piece of text", "Give a list of levels.")
        given = list(levels)
        numbers = [float(level) for level in given if isinstance(level, Real | np.bool_)]
        clean: list[Level]
        if len(numbers) == len(given):
            if not all(map(math.isfinite, numbers)):
                raise RatingsError(f"the levels {listed(given)} are not all finite", "Remove NaN and inf.")
            clean = [int(number) if number.is_integer() else number for number in numbers]
        else:
            clean = [unicodedata.normalize("NFC", str(level).strip()) for level in given]
            numbers = list(map(float, range(len(given))))
        if len(clean) < 2 or len(set(clean)) < len(clean) or "" in clean:
            raise RatingsError(
                f"the levels [{listed(clean)}] make no scale", "Give two or more levels, each named once."
            )
        return cls(kind, tuple(clean), min(numbers), max(numbers))

    @property
    def values(self) -> Floats:
        """The number that stands for each level. Empty for an interval scale."""
        return np.arange(len(self.levels), dtype=float) if self.has_words else np.array(self.levels, float)

    @property
    def has_words(self) -> bool:
        """Whether the levels are labels and not numbers."""
        return bool(self.levels) and isinstance(self.levels[0], str)

    @property
    def is_binary(self) -> bool:
        """Whether there are exactly two levels."""
        return len(self.levels) == 2

    @property
    def labels(self) -> tuple[str, ...]:
        """The levels as text, in the file's words: ``("No", "Yes")`` where those are stored as 0 and 1."""
        return self.words or tuple(map(str, self.levels))

    @property
    def positive(self) -> str | None:
        """The label that is the finding, which is always the higher of two levels. None if unknown."""
        return self.labels[1] if self.has_positive else None

    @property
    def has_order(self) -> bool:
        """Whether scores have a mean and a difference. Two labels do, whichever is called the higher."""
        return self.kind != "nominal" or self.is_binary

    @property
    def direction(self) -> int:
        """1 if a high score is good, -1 if it is bad, and 0 for labels of which neither was declared."""
        if self.higher is not None:
            return 1 if self.higher == "better" else -1
        return 0 if self.has_words or self.kind == "nominal" else 1

    def __str__(self) -> str:
        if self.kind == "interval":
            return f"interval {self.low:.10g}..{self.high:.10g}"
        if self.kind == "ordinal" and not self.has_words:
            steps = np.diff(self.values)
            if np.allclose(steps, steps[0]):
                return f"{self.low:.10g}..{self.high:.10g}" + (
                    "" if steps[0] == 1 else f" by {steps[0]:.10g}"
                )
        return ("<" if self.kind == "ordinal" else ",").join(map(str, self.levels))

    def __json__(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        if self.kind == "interval":
            return f"Scale.interval({self.low:g}, {self.high:g})"
        return f"Scale.{self.kind}({list(self.levels)})"


def ends_in_positive(levels: Iterable[Level]) -> bool:
    """Tell whether the levels are a pair such as no and yes, in that order."""
    return tuple(str(level).casefold().replace("_", " ") for level in levels) in _NEGATIVE_AND_POSITIVE


def _steps(low: float, high: float, step: float, text: str) -> list[float]:
    count = (high - low) / step if step > 0 else 0
    if count < 1 or abs(count - round(count)) > _TOLERANCE * count:
        raise RatingsError(f"the scale {text!r} does not rise to {high:g} in steps of {step:g}", _FORMS)
    if count >= MOST_LEVELS:
        raise RatingsError(f"the scale {text!r} has too many levels", f'Write "interval {low:g}..{high:g}".')
    return [round(low + index * step, 10) for index in range(round(count) + 1)]


def nearest_level(scale: Scale, scores: Floats) -> Floats:
    """Return the value of the level nearest to each score, ties going up. NaN stays NaN."""
    values = np.sort(scale.values)
    nearest = values[np.searchsorted((values[:-1] + values[1:]) / 2, scores, side="right")]
    return np.where(np.isnan(scores), np.nan, nearest)


def on_scale(scale: Scale, scores: Floats) -> Bools:
    """Tell which numeric scores the scale allows, up to floating-point error."""
    if scale.kind == "interval":
        return np.isfinite(scores) & (scores >= scale.low) & (scores <= scale.high)
    return np.abs(nearest_level(scale, scores) - scores) <= _TOLERANCE


def labels_of(scale: Scale, scores: Floats) -> Labels:
    """Turn stored scores on a scale of words back into the words, with None where missing."""
    words = np.array([*scale.levels, None], dtype=object)
    return words.take(np.nan_to_num(scores, nan=-1).astype(int))


def scale_to_json(scale: Scale) -> dict[str, Any]:
    """Describe a scale in plain JSON values, with None for an open end."""
    marks = {name: getattr(scale, name) for name in ("higher", "is_vote") if getattr(scale, name)}
    if scale.has_positive and not ends_in_positive(scale.levels):
        marks["has_positive"] = True
    if scale.words:
        marks["words"] = list(scale.words)
    if scale.kind != "interval":
        return {"kind": scale.kind, "levels": list(scale.levels), **marks}
    low, high = (end if math.isfinite(end) else None for end in (scale.low, scale.high))
    return {"kind": "interval", "low": low, "high": high, **marks}


def scale_from_json(stored: Mapping[str, Any]) -> Scale:
    """Undo `scale_to_json`."""
    if stored["kind"] == "interval":
        low, high = stored["low"], stored["high"]
        scale = Scale.interval(-math.inf if low is None else low, math.inf if high is None else high)
    else:
        scale = (Scale.ordinal if stored["kind"] == "ordinal" else Scale.nominal)(stored["levels"])
    return replace(
        scale,
        higher=stored.get("higher"),
        is_vote=stored.get("is_vote", False),
        has_positive=stored.get("has_positive", False),
        words=tuple(stored.get("words", ())),
    )
