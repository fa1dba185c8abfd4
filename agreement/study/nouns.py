"""What a study calls its raters."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agreement.matrix import Parts
from agreement.study.plan import Plan

PHYSICIANS = "physicians"


class Noun(NamedTuple):
    singular: str
    plural: str

    @classmethod
    def of(cls, name: str) -> "Noun":
        """Take "therapist" or "therapists"; or both forms of an irregular noun, as "midwife/midwives"."""
        singular, _, plural = map(str.strip, name.partition("/"))
        singular = singular if plural else singular.removesuffix("s")
        return cls(singular, plural or f"{singular}s")


def own_words(parts: Parts, paths: Iterable[Path], plan: Plan) -> tuple[str, ...]:
    """Collect the user's text that holds the word which `panel_name` replaces."""
    if plan.panel_name is None:
        return ()
    groups: list[Iterable[object]] = [
        *(parts.items, parts.cases, parts.raters, parts.criteria, parts.reasons, parts.attributes),
        *(values for values in parts.attributes.values() if values.dtype == object),
        *(scale.levels for scale in parts.scales),
        parts.source.get("columns", {}).values(),
        [plan.title, plan.description, plan.amendment, plan.panel_name, *(path.name for path in paths)],
    ]
    found = {one for group in groups for one in group if isinstance(one, str) and "physician" in one.lower()}
    return tuple(sorted(found))
