"""Each judge's scores against the range of another physician's, item by item."""

import math
from collections.abc import Iterator, Mapping, Sequence

from agreement.core import with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Table, Text, joined, text
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.figures.style import short
from agreement.study import Design, Model

_MOST_ROWS, _FEWEST_EACH = 30, 5


def shares_outside(model: Model, judges: Sequence[str]) -> dict[str, float]:
    if with_code(model.notes, "wide-ranges"):
        return {}
    placed = (model.placements[name] for name in judges if name in model.placements)
    return {one.judge: one.share_outside for one in placed if one.usable and one.share_outside is not None}


def range_name(model: Model) -> str:
    return f"{100 * model.confidence_level:g}% range"


def item_blocks(model: Model, design: Design, judges: Sequence[str]) -> Iterator[Block]:
    if shares := shares_outside(model, judges):
        held_out = model.placements[next(iter(shares))].held_out_share_outside
        outside = (
            text("{} for {}", numbers.number(share, 3, percent=True), name) for name, share in shares.items()
        )
        yield Paragraph(
            text(
                "On each item, the model gives a {} for another physician's score{}. A held-out physician's score lay "
                "outside the range from the item's other physicians on {} of items; a judge's lay outside on {}. A "
                "judge's range rests on all of an item's physicians, so it tends to be narrower.",
                range_name(model),
                "; its ends are levels of the scale, so it tends to cover more than that"
                if design.scale.levels
                else "",
                numbers.number(math.nan if held_out is None else held_out, 3, percent=True),
                joined(outside, last=" and "),
            )
        )
    yield from _furthest(model, design, judges)


def _furthest(model: Model, design: Design, judges: Sequence[str]) -> Iterator[Table]:
    words: Mapping[float, str] = (
        dict(zip(design.scale.values, design.labels, strict=True))
        if design.scale.has_words or design.scale.words
        else {}
    )

    def score(value: float) -> Text:
        return words.get(value) or numbers.number(
            value, next((n for n in (0, 1) if round(value, n) == value), 2)
        )

    rows: list[list[Text]] = []
    for judge in (one for one in judges if len(model.furthest_items.get(one, ()))):
        rows.append([judge])
        shown = model.furthest_items[judge][: max(_MOST_ROWS // len(judges), _FEWEST_EACH)]
        for item, given, low, high in shown[["score", "low", "high"]].itertuples(name=None):
            ends = text("{} to {}", score(low), score(high)) if high > low else score(low)
            rows.append([short(label_of(item), 60), score(given), ends])
    if rows:
        yield Table(
            f"The items on which each judge is furthest outside the {range_name(model)} of another physician's score.",
            ["Item", "Judge's score", "Another physician's"],
            rows,
            "The furthest come first. A judge that was run more than once is shown by its first run.",
        )
