"""Finding the declared settings that had no effect."""

from dataclasses import replace

from agreement.core import listed
from agreement.study.analyses.accuracy import ACCURACY_SETTINGS, divides
from agreement.study.results import Results

_NO_JUDGE = "no judge could be compared"


def with_unused(results: Results, has_strata: bool) -> Results:
    reasons = _reasons(results, has_strata)
    choices = {
        name: replace(choice, why_unused=reasons.get(name, "")) if choice.declared else choice
        for name, choice in results.choices.items()
    }
    return replace(results, choices=choices)


def with_seed_use(results: Results, used: bool) -> Results:
    """Record whether anything was drawn from the plan's seed."""
    seed = results.choices["seed"]
    seed = replace(seed, why_unused="nothing was drawn at random" * (seed.declared and not used))
    return replace(results, used_seed=used, choices={**results.choices, "seed": seed})


def _reasons(results: Results, has_strata: bool) -> dict[str, str]:
    """Say why each setting would have no effect, or nothing where it has one."""
    analyses, protocols = results.analyses.values(), results.protocols
    compared = [one for one in results.comparisons if one.judge.n_items]
    has_margin = any(one.agreement_verdict or one.items_to_grade_twice for one in compared)
    has_verdict = any(one.verdict or one.target_verdict for one in compared)
    has_groups = any(detail.subgroups for one in analyses for detail in one.judges.values())
    nothing = "no agreement with the panel could be measured" * (not compared and not results.panels)
    no_verdict = "there is no verdict" if compared else _NO_JUDGE
    reasons = {
        **dict.fromkeys(["metric", "weights", "tolerance", "metric_level", "generalize"], nothing),
        **dict.fromkeys(ACCURACY_SETTINGS, _why_no_accuracy(results) if compared else _NO_JUDGE),
        "primary": _NO_JUDGE * (not compared and not protocols),
        "margin": no_verdict * (not has_margin and "benchmark_table" not in protocols),
        "target": ("it is not in the units of a rank correlation" if compared else _NO_JUDGE)
        * all(one.target is None for one in compared),
        "looks": "" if has_verdict else no_verdict,
        "simultaneous": "there is one task or criterion"
        if len(analyses) == 1
        else no_verdict * (not has_verdict),
        "pool": "there is one task or criterion" * (not has_strata),
        "by": "no judge or mean score could be compared within its groups"
        * (
            not has_groups
            and "rubric" not in protocols
            and results.choices["by"].value not in protocols.get("systems", {})
        ),
        "own": "no judge's own system could be set against another"
        * ("self_preference" not in protocols and "votes" not in protocols),
    }
    if not reasons["prevalence"] and not any(one.counts for own in analyses for one in own.accuracy.values()):
        reasons["prevalence"] = "a judge on a scale of its own needs a cut-off of its own"
    few = [name for name, one in results.analyses.items() if not one.design.can_generalize]
    if few and results.choices["generalize"].value == "cases+raters":
        where = f" on {listed(few, 6)}" * bool(results.split_by)
        why = "some ratings name no rater" if results.has_unnamed else "there are under three physicians"
        reasons["generalize"] = f"{why}{where}, so intervals speak of these raters alone"
    cutoff = results.choices["cutoff"].value
    if unfit := [name for name, one in results.analyses.items() if not divides(one.design.scale, cutoff)]:
        reasons["cutoff"] = reasons["cutoff"] or f"it does not divide the scale of {listed(unfit, 6)}"
    return reasons


def _why_no_accuracy(results: Results) -> str:
    if any(one.accuracy for one in results.analyses.values()):
        return ""
    if any(divides(one.design.scale, results.choices["cutoff"].value) for one in results.analyses.values()):
        return "no judge shares an item with the standard"
    return "accuracy needs a cut-off on an ordered scale"
