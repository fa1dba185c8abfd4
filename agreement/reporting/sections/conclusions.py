"""The end of the main text: the judges' place in the rater model, and whether the study's conclusions hold."""

from collections.abc import Iterator

from agreement.bayes import SURE, Placement
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Strong, Text, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis import item_ranges, model
from agreement.reporting.sections.protocols.systems import headline, warnings_of
from agreement.reporting.sections.protocols.vote_findings import vote_findings
from agreement.study import Model, Results

_MOST_CLAIMS = 3
_NOT_RUN = {
    "systems": "The systems' scores could not be compared.",
    "leaderboard": "A leaderboard could not be made.",
}


def placement_section(results: Results) -> Section | None:
    said = list(placements(results))
    fits = [fit for one in results.analyses.values() if (fit := one.model) and fit.population["usable"].all()]
    gloss = [
        "A rater's noise is the typical size of its errors, apart from its bias."
        * any(not one.is_nominal for one in fits),
        "CrI: credible interval." * (not results.split_by),
    ]
    note = [Paragraph(joined(gloss, " "), "note")] * (any(gloss) and any(one.placements for one in fits))
    return Section("In the rater model", [*map(Paragraph, said), *note]) if said else None


def placements(results: Results) -> Iterator[Text]:
    fits = {task: one.model for task, one in results.analyses.items() if one.model}
    usable = {task: fit for task, fit in fits.items() if fit.population["usable"].all()}
    if failed := [task for task in fits if task not in usable]:
        where = text(" on {}", wording.on_tasks(failed, results)) if results.split_by else ""
        yield text("The rater model did not converge{}, and its results are unusable.", where)
    if not results.split_by:
        for task, fit in usable.items():
            design = results.analyses[task].design
            placed = (fit.placements[name] for name in results.judges if name in fit.placements)
            yield model.range_sentence(fit)
            yield from (model.placement_sentence(one, fit, design) for one in placed)
            yield from filter(None, [item_ranges.outside_sentence(fit, design, results.judges)])
        return
    if usable and (
        ranges := list(filter(None, (_across_tasks(judge, usable, results) for judge in results.judges)))
    ):
        few = any(fit.prior_dominated for fit in usable.values())
        yield from ranges
        yield from ["With so few physicians, their predicted range is prior-dominated."] * few


def _across_tasks(judge: str, fits: dict[str, Model], results: Results) -> Text:
    placed = {task: fit.placements[judge] for task, fit in fits.items() if judge in fit.placements}
    usable = {task: one for task, one in placed.items() if one.usable}
    if not usable:
        return text("The rater model did not converge for {}.", judge) if placed else ""
    graded = {task: one for task, one in usable.items() if one.observed}
    outside = [task for task, one in graded.items() if one.within < 0.5]
    bias = text(
        "Its bias more likely than not lay outside the range of 95% of physicians on {}.",
        wording.on_tasks(outside, results),
    )
    inside = "Its bias more likely than not lay within the range of 95% of physicians." * bool(graded)
    noise = text(
        "On {}, the noise of {} was {} times the average physician's.",
        wording.on_tasks(list(usable), results),
        judge,
        numbers.spread(one.noise_ratio.value for one in usable.values()),
    )
    cautions = wording.once_each({task: one.cautions for task, one in usable.items()}, results)
    standing = [bias if outside else inside, _beyond_all(graded, results), _outside(judge, fits, results)]
    return joined([noise, *standing, *cautions], " ")


def _beyond_all(placed: dict[str, Placement], results: Results) -> Text:
    """Among few physicians an estimate is often the most extreme by chance, so only sure ones count."""
    tasks: dict[str, list[str]] = {}
    for task, one in placed.items():
        if (seen := one.observed) and max(seen.chance_above_all, seen.chance_below_all) > SURE:
            side = model.beyond(seen.chance_above_all > SURE, results.analyses[task].design.direction)
            tasks.setdefault(side, []).append(task)
    said = [
        text("{} every physician observed on {}", side, wording.on_tasks(own, results))
        for side, own in sorted(tasks.items())
    ]
    return (f"With a probability over {SURE:.0%}, it was ", joined(said, ", and "), ".") if said else ""


def _outside(judge: str, fits: dict[str, Model], results: Results) -> Text:
    shares = {task: item_ranges.shares_outside(fit, [judge]) for task, fit in fits.items()}
    tasks = [task for task in fits if shares[task]]
    ranged = [(fits[task], shares[task][judge]) for task in tasks]
    if not ranged:
        return ""
    return text(
        "{} score lay outside the {} of another physician's on {} of items, and a held-out physician's on {}.",
        "Its" if len(tasks) == len(fits) else text("On {}, its", wording.on_tasks(tasks, results)),
        item_ranges.range_name(ranged[0][0]),
        numbers.spread((share for _, share in ranged), percent=True),
        numbers.spread((item_ranges.held_out_share(fit, judge) for fit, _ in ranged), percent=True),
    )


def conclusions_section(results: Results) -> Section | None:
    # With no judge to compare, the leaderboard is on the first screen.
    blocks = [*(vote_findings(results) if results.comparisons else ()), *conclusions(results)]
    title = "Do the study's conclusions hold?" if results.comparisons else "The groups' scores"
    return Section(title, blocks) if blocks else None


def _own_models(results: Results) -> Iterator[Paragraph]:
    claims = results.protocols.get("self_preference", {})
    if len(claims) <= _MOST_CLAIMS:
        for task, one in claims.items():
            where = f" on {task}" * (task != "all")
            yield Paragraph((Strong(f"Favour for a judge's own model{where}. "), one.conclusion))
        return
    tasks: dict[str, list[str]] = {}
    for task, one in claims.items():
        for judge in one.table.index[~one.table["claim"].isin(["not shown", "cannot tell"])]:
            tasks.setdefault(judge, []).append(task)
    found = (text("{} on {}", judge, wording.on_tasks(own, results)) for judge, own in tasks.items())
    yield Paragraph(
        text(
            "A judge is shown to score its own model differently, at equal quality: {}.", joined(found, "; ")
        )
        if tasks
        else f"No judge is shown to favour its own model on any {results.split_by}."
    )


def conclusions(results: Results) -> Iterator[Block]:
    protocols = results.protocols
    for by, graders in protocols.get("systems", {}).items():
        (judge, main), *others = graders.items()
        yield headline(judge, main, by)
        yield from (Paragraph(one, "warning") for one in warnings_of(main))
        if changed := [
            name
            for name, one in others
            if len(one.differences)
            and "survives" in one.differences
            and one.differences["survives"].eq(False).any()
        ]:
            yield Paragraph(
                text("Of the other judges, conclusions by {} change for {}.", by, wording.names(changed, 6))
            )
    yield from _own_models(results)
    for name, why in protocols.get("not_run", {}).items():
        if name in _NOT_RUN:
            yield Paragraph(text("{} {}", _NOT_RUN[name], wording.capitalised(why)))
