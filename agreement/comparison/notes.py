"""The notes of a comparison: what was left out, and what its verdict rests on."""

import math
from collections.abc import Callable, Iterator

from agreement.comparison import more_items, pairing
from agreement.comparison.conditions import Decision
from agreement.comparison.question import DEFAULT_MARGIN
from agreement.comparison.verdict import rounded_up
from agreement.core import Note, Notes, noun, with_code, without_code


def notes_of(pair: Decision, cite: Callable[[Decision], str]) -> Notes:
    """`cite` words the comparison of another pairing."""
    exploratory = Note("exploratory", "Exploratory: one of several judges, and not named as the primary one.")
    found = pair.all_failed or (
        *pair.difference.notes,
        *pair.judge.notes,
        *with_code(pair.panel.notes, "leniency-counts"),
        *pairing.flow_notes(pair.sample, pair.compared),
        *filter(None, [pair.doubly_graded.unknown]),
    )
    # Where one physician explains a low kappa, a common score does not.
    if with_code(pair.cautions, "outlying-physician"):
        found = without_code(found, "kappa-paradox")
    notes = [*found, *_on_the_verdict(pair, cite), *pair.cautions]
    return tuple(dict.fromkeys([exploratory, *notes] if pair.n_exploratory else notes))


def _on_the_verdict(pair: Decision, cite: Callable[[Decision], str]) -> Iterator[Note]:
    if count := pair.items_to_grade_twice:
        text = f"For a verdict at a margin of {pair.margin:g}, have two {noun.physicians} grade about {count:,} items."
        yield Note("grade-twice", f"{text} That gives 80% power if the judge is as good as they are.")
    if pair.verdict is None:
        return
    if pair.look:
        yield Note("look", f"This is {pair.look}.")
    if pair.verdict == "inconclusive" and (futile := more_items.futility(pair)):
        yield futile
    if pair.needs_items:
        yield more_items.outlook(pair, pair.items_needed)
    if pair.design_bias:
        text = f"The difference's lower limit was lowered by {pair.design_bias:.4f}, for the bias of a stratified draw."
        yield Note("stratified-draw", text)
    usual = pair.chance_corrected
    if pair.agreement_verdict == "non-inferior" and usual.agreement_verdict != "non-inferior":
        text = f"This metric is forgiving when one score dominates. On the usual one: {cite(usual)}"
        yield Note("forgiving-metric", text)
    if pair.question.margin is None:
        text = f"No margin was declared: {DEFAULT_MARGIN:.2f} is the default, from automated essay scoring."
        yield Note("default-margin", text)
    if not pair.beats_chance:
        yield Note("chance", "The judge is not shown to beat chance, so no margin makes it non-inferior.")
    elif not math.isnan(smallest := rounded_up(max(-pair.difference.low, 0.0))):
        yield Note(
            "smallest-margin",
            f"The smallest margin at which its agreement is non-inferior is {smallest:.3f}.",
        )
