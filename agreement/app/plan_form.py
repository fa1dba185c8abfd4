"""The settings that the web app offers for some ratings, and the plan that they come to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agreement.app.choices import LEFT_OUT
from agreement.core import RatingsError
from agreement.matrix import RaterMatrix, checked_looks, overlap, parts_of
from agreement.study import Plan

# The numbers that can be set, by the one that a verdict rests on.
_NUMBERS = {"margin": ("margin", "target"), "target": ("target",), "": ()}


class PlanForm:
    """`chosen` holds the roles that were ticked. Of those, only being left out is not in the ratings already."""

    def __init__(self, ratings: RaterMatrix, chosen: Mapping[str, str]) -> None:
        parts = parts_of(ratings)
        self.ratings, self.left_out = ratings, [name for name in parts.raters if chosen.get(name) == LEFT_OUT]
        roles = np.where(np.isin(parts.raters, self.left_out), LEFT_OUT, parts.roles)
        self.panel = np.flatnonzero(roles == "panel")
        # The rater model is for scores alone.
        self.has_votes = any(scale.is_vote for scale in parts.scales)
        # The setting that a verdict would rest on. A margin needs an item that two physicians scored.
        self.deciding = ""
        if "judge" in roles and {"panel", "reference"} & set(roles):
            shared = overlap(parts, self.panel)
            self.deciding = "margin" if shared.sum() > shared.diagonal().sum() else "target"
        scale, *others = set(parts.scales)
        levels = scale.levels[1:] if scale.kind == "ordinal" and not scale.is_binary and not others else ()
        # The values in each list, by their words.
        self.offered: dict[str, Mapping[str, str | float]] = {
            "primary": {name: name for name in parts.raters[roles == "judge"]},
            "by": {name: name for name in parts.attributes if name != parts.weight},
            "cutoff": {str(level): level if isinstance(level, str) else float(level) for level in levels},
        }

    def plan(self, typed: Mapping[str, str]) -> Plan:
        """What was typed for other files, and is no longer on the page, does not count."""
        settings: dict[str, Any] = {
            **{key: typed.get(key) for key in ("title", "description", "panel_name")},
            **{key: values.get(typed.get(key, "")) for key, values in self.offered.items()},
            **{key: float(typed[key]) for key in _NUMBERS[self.deciding] if typed.get(key)},
            "item_ids": bool(typed.get("item_ids")) or None,
            "ensemble": tuple(name for name in self.offered["primary"] if typed.get(f"ensemble {name}")),
            "leave_out": tuple(self.left_out),
        }
        if self.deciding == "margin" and "margin" not in settings:
            raise RatingsError("the margin is missing", "Declare it before you see any result.")
        if len(settings["ensemble"]) == 1:
            raise RatingsError("the ensemble has only one judge", "Tick another under More choices, or none.")
        if self.deciding and (looks := typed.get("looks", "").replace(",", " ").split()):
            try:
                settings["looks"] = checked_looks(list(map(int, looks)))
            except ValueError:
                problem = "the planned looks are not a short, rising list of whole numbers"
                raise RatingsError(problem, "Write them as 150, 300, 450, under More choices.") from None
        return Plan(**{key: value for key, value in settings.items() if value not in ("", ())})
