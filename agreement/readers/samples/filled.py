"""A key and its filled workbooks as one matrix: the judges on every item, and the graders on the sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from agreement.core import Floats, Ints, RatingsError, Stored, counted, listed
from agreement.matrix import NO_REASON, Parts, at_look, graded_items, labels, subset
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, expanded, flag
from agreement.readers.layout import Loaded
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.pipeline import read_tables
from agreement.readers.samples.key import PARTIAL_NOTES, Key, is_key, latest_key
from agreement.readers.samples.workbooks import filled_tables
from agreement.readers.scores import is_as_declared, with_directions

_WEIGHT = "sampling_weight"
# The keywords that still have something to settle.
_OPEN = ("missing", "skip_bad_rows", "duplicates", "reference", "higher", "positive", "cluster")


def read_sample(paths: Sequence[Path], options: Options) -> Parts:
    keys = list(filter(is_key, paths))
    key = latest_key(keys)
    _require_open(options, key)
    findings, units = Findings(options.skip_bad_rows), _units(key)
    tables = filled_tables([path for path in paths if path not in keys], key, units, findings)
    if not tables:
        findings.stop_if_faulty()
        raise RatingsError(
            f"no workbook beside {keys[0].name} has a score", "Give it with the filled workbooks."
        )
    own = Options(
        missing=options.missing,
        duplicates=options.duplicates,
        roles={role: names for role, names in options.roles.items() if role == "reference"},
    )
    graded = read_tables([Loaded(table, own) for table in tables], own, findings)
    criteria = (
        graded.criteria[graded.unit_criterion] if len(graded.criteria) else [""] * len(graded.unit_item)
    )
    place = units[pd.MultiIndex.from_arrays([graded.items[graded.unit_item], criteria])].to_numpy()
    findings.notes = [
        note for note in (*key.population.notes, *graded.notes) if note.code not in PARTIAL_NOTES
    ]
    _note_blanks(key, graded, units, findings)
    parts = _joined(key.population, graded, place, _weights(key, graded, findings))
    parts = with_directions(parts, [], options, findings)
    findings.stop_if_faulty()
    judges = list(parts.raters[parts.roles == "judge"])
    source = {**graded.source, "columns": {}, "format": Stored.GRADING.holds, "judges_from_key": judges}
    source |= {"simulated": parts.source["simulated"]} if parts.source.get("simulated") else {}
    cluster = next(iter(options.jobs.get("cluster", (parts.cluster,))), None)
    parts = replace(
        parts, cluster=cluster, notes=tuple(dict.fromkeys(findings.notes)), guesses=(), source=source
    )
    if (rounds := key.rounds) is None:
        return parts
    plan = {"primary": rounds.judge, "margin": rounds.margin, "looks": list(rounds.looks)}
    return at_look(replace(parts, source={**source, "plan": plan}), rounds.look(len(graded_items(parts, 2))))


def _require_open(options: Options, key: Key) -> None:
    """Keywords may repeat what the key settles, and may not change it."""
    population = key.population
    judges = list(population.raters[population.roles == "judge"])
    repeats = {
        "judges": all(
            all_matching([name], judges) for name in expanded(options.roles.get("judge", ()), judges)
        ),
        "scale": all(is_as_declared(scale, options.scale) for scale in population.scales),
        "judge_scale": options.judge_scale.items() <= population.judge_scales.items(),
        "weight": options.jobs.get("weight") == (_WEIGHT,),
        "duplicates": options.duplicates != "runs",
    }
    if others := [name for name in options.given() if not repeats.get(name, name in _OPEN)]:
        raise RatingsError(
            f"a sample's key settles how it is read, which {listed(map(flag, others))} cannot change",
            "Leave that out." + for_programs(" To change it, pass the matrix's .to_frame() to rater_matrix."),
        )
    for name in options.jobs.get("cluster", ()):
        if name not in population.attributes:
            raise RatingsError(
                f"the key has no attribute {name!r}",
                f"Draw the same sample into another folder with --keep {name}, and use its key with these workbooks.",
            )


def _units(key: Key) -> pd.Series:
    """Find the population's unit by a drawn item's id and a criterion."""
    parts = key.population
    ids = pd.Series(parts.items[parts.unit_item]).map({drawn.item: drawn.id for drawn in key.sample})
    criteria = parts.criteria[parts.unit_criterion] if len(parts.criteria) else [""] * len(ids)
    return pd.Series(range(len(ids)), pd.MultiIndex.from_arrays([ids, criteria]))[ids.notna().to_numpy()]


def _note_blanks(key: Key, graded: Parts, units: pd.Series, findings: Findings) -> None:
    graders = {drawn.id: drawn.graders for drawn in key.sample}
    asked = Counter(name for shown_id, _ in units.index for name in graders[shown_id])
    given = Counter(graded.raters[graded.rating_rater])
    if short := [
        f"{name} {given[name]:,} of {count:,}" for name, count in sorted(asked.items()) if given[name] < count
    ]:
        findings.warn("unfinished-workbooks", f"Not every score was given: {listed(short)}.")


def _weights(key: Key, graded: Parts, findings: Findings) -> Floats:
    """Return each unit's weight. The items that came back stand for the whole of their stratum.

    One that its graders could not judge came back too, and stands for others like it.
    """
    seen = set(graded.items)
    scored = set(graded.items[graded.unit_item[graded.rating_unit[np.isfinite(graded.score)]]])
    back = Counter(drawn.stratum for drawn in key.sample if drawn.id in seen)
    if lost := len(key.sample) - back.total():
        findings.warn(
            "reweighted",
            f"{lost:,} of the {counted(len(key.sample), 'drawn item')} came back with no score, so the weights of "
            "the rest in their strata were raised. That is right if graders stopped early, and not if they "
            "passed over hard items.",
        )
    if empty := {name: size for name, size in key.strata.items() if not back[name]}:
        waiting = [drawn.id for drawn in key.sample if drawn.stratum in empty]
        findings.warn(
            "empty-strata",
            f"No item was graded in {counted(len(empty), 'stratum', 'strata')} with {sum(empty.values()):,} of the "
            f"population's {counted(sum(key.strata.values()), 'item')}, so the population's value is unknown.",
            f"Have the drawn items graded, such as {listed(waiting, 5)}.",
            quoted=listed(map(repr, empty)),
        )
    weights = {
        drawn.item: key.strata[drawn.stratum] / back[drawn.stratum]
        for drawn in key.sample
        if drawn.id in scored
    }
    return pd.Series(key.population.items[key.population.unit_item]).map(weights).to_numpy(float)


def _joined(population: Parts, graded: Parts, place: Ints, weights: Floats) -> Parts:
    """Add the graders' ratings, whose units are at `place`. Of the earlier raters, keep the judges."""
    reasons = pd.Index([*population.reasons, *graded.reasons]).unique()
    reason = np.append(reasons.get_indexer(pd.Index(graded.reasons)), NO_REASON)[graded.rating_reason]
    both = replace(
        population,
        rating_unit=np.r_[place[graded.rating_unit], population.rating_unit],
        rating_rater=np.r_[graded.rating_rater, population.rating_rater + len(graded.raters)],
        rating_run=np.r_[graded.rating_run, population.rating_run],
        rating_reason=np.r_[reason, population.rating_reason],
        rating_read=None,
        score=np.r_[graded.score, population.score],
        raters=labels([*graded.raters, *population.raters]),
        roles=labels([*graded.roles, *population.roles]),
        reasons=labels(reasons),
        attributes={**population.attributes, _WEIGHT: weights},
        weight=_WEIGHT,
    )
    return subset(both, (both.rating_rater < len(graded.raters)) | (both.roles[both.rating_rater] == "judge"))
