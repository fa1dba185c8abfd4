"""The table of judges by tasks, as in GRAND-ROUNDS."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agreement.coefficients import Metric, find_metric
from agreement.comparison import (
    DEFAULT_MARGIN,
    JudgeAndPanel,
    Question,
    held_out_units,
    pair_judges,
    panel_statistic,
)
from agreement.core import (
    NOT_IN_JSON,
    Note,
    Notes,
    RatingsError,
    Result,
    Rng,
    counted,
    listed,
    noun,
    plot_differences,
    suggestion,
    warning,
    with_code,
)
from agreement.inference import Interval, Options, Sample, estimate, take_stratum, unpooled_sample
from agreement.matrix import (
    Parts,
    RaterMatrix,
    as_list,
    id_text,
    parts_of,
    rater_indices,
    require_scores,
    strata_names,
)
from agreement.protocols.scales import on_one_scale
from agreement.protocols.tables import distinct, groups_or_whole, indexed, key_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PHYSICIANS = "(physicians)"
# Smaller moves do not show in the table's two digits.
_VISIBLE = 0.005
Tolerance = float | str


@dataclass(frozen=True, kw_only=True, repr=False)
class BenchmarkTable(Result):
    """Judges by tasks.

    Attributes
    ----------
    cells : DataFrame
        The paper's layout: "accuracy (kappa)" as text, with the physicians last. A dagger marks a judge whose
        accuracy and kappa move in opposite directions.
    table : DataFrame
        By task and rater: ``accuracy``, ``kappa`` (of unrounded scores), its ``difference`` from the physicians'
        and ``bias``, each with its bounds; ``kappa_rounded``, ``opposite`` and ``tolerance``; and the ``verdict``,
        ``reason``, ``agreement_verdict`` and ``cautions`` of `compare_judges`. The notes give each caution in full.
    margin, confidence_level : float
    method : str
    notes : tuple of Note
    """

    table: pd.DataFrame
    cells: pd.DataFrame
    margin: float
    confidence_level: float = field(metadata=NOT_IN_JSON)
    method: str
    notes: Notes

    _cited = ("accuracy", "kappa")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each judge's difference from the physicians' kappa, against the margin."""
        table = self.table.drop(PHYSICIANS, level="rater", errors="ignore").assign(margin=self.margin)
        return plot_differences(table, "Judge minus panel (dashed: the margin)", ax)

    def _heading(self) -> str:
        return "Accuracy (kappa)."

    def _shown_table(self) -> pd.DataFrame:
        return self.cells


def benchmark_table(
    ratings: RaterMatrix,
    judges: Iterable[str] | None = None,
    *,
    tolerance: Tolerance | Mapping[str, Tolerance] | None = None,
    baseline: str | None = None,
    primary: str | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    rng: Rng = None,
) -> BenchmarkTable:
    """Tabulate each judge's accuracy and kappa on each task, above the physicians' own, as GRAND-ROUNDS does.

    Accuracy is the share of pairs of scores within a tolerance, and kappa is QWK. A judge is paired with single
    physicians, on the items that two physicians graded. Cases that any of the judges was tuned on are left out
    of every row, so that the rows can be compared. The verdicts are those of `compare_judges`.

    Parameters
    ----------
    ratings : RaterMatrix
        The columns are its tasks, or its criteria.
    judges : list of str, optional
        By default all of them.
    tolerance : float, str, or a mapping from task to either, optional
        By default 1 point on a 0 to 5 scale, such as Bond's, and ``"10%"`` of the maximum on any other.
    baseline : str, optional
        The judge from which the others' accuracy and kappa are said to move, such as the model before tuning.
        By default the physicians.
    primary, margin : optional
        As in `compare_judges`.
    confidence_level : float, default 0.95
    rng : int or Generator, optional

    Returns
    -------
    BenchmarkTable
        With ``cells``, ``table`` and ``notes``.

    References
    ----------
    Buckley et al. (2026), arXiv:2609.12822.

    Examples
    --------
    >>> import agreement as ag
    >>> result = ag.benchmark_table(ag.simulate_panel(judges={"noisy": ag.SimulatedRater(noise=2)}).ratings)
    >>> list(result.cells.index), result.table.loc[("all", "noisy"), "verdict"]
    (['noisy', '(physicians)'], 'inferior')
    """
    parts = require_scores(parts_of(ratings), "the table by task")
    options = Options(confidence_level=confidence_level, rng=rng)
    named = [] if judges is None else list(parts.raters[rater_indices(parts, as_list(judges))])
    parts, left_out = on_one_scale(parts, [*named, baseline or "", primary or ""])
    names = list(parts.raters[parts.roles == "judge"]) if judges is None else named
    for keyword, name in [("baseline", baseline), ("primary", primary)]:
        if name is not None and name not in names:
            raise RatingsError(f"{keyword}={name!r} is not among the judges", suggestion(name, names))
    panel = [name for name in ratings.panel if name not in names]
    if not panel:
        raise RatingsError(
            f"there is no {noun.physician} to compare with", "Add the panel's scores, or check the roles."
        )
    found = groups_or_whole(parts, strata_names(parts), next(iter(parts.criteria), "all"))
    tasks = {" / ".join(map(id_text, key_of(key))): units for key, units in found}
    tolerances = tolerance if isinstance(tolerance, Mapping) else dict.fromkeys(tasks, tolerance)
    if unknown := [task for task in tolerances if task not in tasks]:
        raise RatingsError(f"tolerance= names no task {unknown[0]!r}", suggestion(unknown[0], tasks))

    held_out, tuned_notes = held_out_units(parts, names, None)
    notes = [warning(note.code, f"{note.text} They are left out of every row.") for note in tuned_notes]
    notes += left_out if judges is None else ()
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for task, units in tasks.items():
        kept = units if held_out is None else units & held_out
        keep = kept[parts.rating_unit]
        if not (keep & np.isin(parts.raters, panel)[parts.rating_rater] & ~np.isnan(parts.score)).any():
            notes.append(Note("no-physician", f"{task} has no {noun.physician}'s score to compare with."))
            continue
        own, own_notes = _task_rows(
            take_stratum(parts, kept), names, panel, tolerances.get(task), primary, margin, options
        )
        notes += [Note(note.code, f"{task}: {note.text}", note.is_warning, note.advice) for note in own_notes]
        for name, row in own.items():
            start = own.get(baseline or name, {})
            prefix = "" if baseline else "physicians_"
            moves = [row[key] - start.get(prefix + key, math.nan) for key in ("accuracy", "kappa")]
            row["opposite"] = bool(name != PHYSICIANS and min(moves) < -_VISIBLE and max(moves) > _VISIBLE)
            if row["opposite"]:
                text = (
                    f"† {task}: from {baseline or f'the {noun.physicians}'} to {name}, accuracy moves by "
                    f"{moves[0]:+.2f} and kappa by {moves[1]:+.2f}. Accuracy rewards staying near the usual score, "
                    "and kappa does not."
                )
                notes.append(Note("opposite", text))
            rows[task, name] = row
    if not rows:
        raise RatingsError(f"no task has {noun.a_physician}'s score to compare with", " ".join(notes))
    cells = pd.DataFrame("", index=pd.Index([*names, PHYSICIANS], name="rater"), columns=list(tasks))
    for (task, name), row in rows.items():
        cells.loc[name, task] = _cell(row)
    if margin is None and names:
        text = f"No margin was declared: {DEFAULT_MARGIN:.2f} is the default, from automated essay scoring."
        notes.append(Note("default-margin", text))
    exploratory = [name for name in names if name != primary] if len(names) > 1 else []
    if exploratory:
        together = "; a task's intervals hold for all of them at once" if len(exploratory) > 1 else ""
        text = f"The verdicts on {listed(exploratory)} are exploratory{together}."
        notes.append(Note("exploratory", text))
    return BenchmarkTable(
        cells=cells,
        table=indexed(rows, ["task", "rater"]),
        margin=DEFAULT_MARGIN if margin is None else margin,
        confidence_level=confidence_level,
        method="adjusted jackknife over cases; for new cases graded by these same raters",
        notes=distinct(notes),
    )


def _cell(row: Mapping[str, Any]) -> str:
    if math.isnan(row["accuracy"]):
        return ""
    kappa = (
        "undefined" if math.isnan(row["kappa_rounded"]) else f"{row['kappa_rounded']:z.2f}".replace("0.", ".")
    )
    return f"{row['accuracy']:.0%} ({kappa})" + (" †" if row["opposite"] else "")


def _accuracy(sample: Sample, tolerance: Tolerance | None) -> Metric:
    scale = sample.scale
    if tolerance is None and scale.kind != "nominal" and not scale.has_words:
        tolerance = 1 if (scale.low, scale.high) == (0, 5) and not sample.in_shares else "10%"
    return find_metric("percent_agreement", scale, tolerance=tolerance)


def _rounded(sample: Sample) -> Sample:
    if sample.scale.kind == "nominal" or (sample.scale.high <= 1 and not sample.scale.is_binary):
        return sample
    return replace(sample, points=np.rint(sample.points))


def _task_rows(
    parts: Parts,
    judges: list[str],
    panel: list[str],
    tolerance: Tolerance | None,
    primary: str | None,
    margin: float | None,
    options: Options,
) -> tuple[dict[str, dict[str, Any]], list[Note]]:
    scoring = set(parts.raters[np.unique(parts.rating_rater[~np.isnan(parts.score)])])
    present, panel = ([name for name in names if name in scoring] for names in (judges, panel))
    options = replace(options, raters=panel)
    physicians = unpooled_sample(parts, rater_indices(parts, panel), None, options, reads=2)
    accuracy, kappa = _accuracy(physicians, tolerance), find_metric(None, physicians.scale)
    notes = list(with_code(physicians.notes, "weighted", "unsampled", "selection-weights", "adjudication"))
    if absent := [name for name in judges if name not in present]:
        notes.append(Note("no-scores", f"no scores from {listed(absent)}."))
    n_double = int(physicians.paired_sizes.sum())
    if physicians.unknown:
        notes.append(physicians.unknown)
        n_double = 0
    elif not n_double:
        text = f"no item has two {noun.physicians}' scores, so there is no {noun.physicians}' row and no verdict."
        notes.append(Note("no-baseline", text))
    elif single := int(physicians.case_sizes.sum()) - n_double:
        notes.append(
            Note("not-compared", f"{counted(single, 'item')} with one {noun.physician}'s score left out.")
        )
    rows = {}
    for name, pair in pair_judges(parts, present, None, primary, Question(margin=margin), options).items():
        rows[name] = row = _judge_row(pair, accuracy, kappa)
        notes += [
            Note(note.code, f"{name}: {note.text}", advice=note.advice) for note in pair.comparison.cautions
        ]
        if (lacking := n_double - row["n_items"] * pair.has_baseline) > 0:
            text = f"{name} has no score for {lacking:,} of {counted(n_double, 'doubly graded item')}."
            notes.append(Note("missing-scores", text))
    close = estimate(accuracy.recipe, physicians, options)
    rows[PHYSICIANS] = {
        **Interval.of(close).columns("accuracy"),
        **Interval.of(estimate(kappa.recipe, physicians, options)).columns("kappa"),
        "kappa_rounded": kappa.kernel(_rounded(physicians)).value if n_double else math.nan,
        **Interval().columns("difference"),
        **Interval().columns("bias"),
        "verdict": None,
        "reason": "",
        "agreement_verdict": None,
        "cautions": "",
        "fragile": False,
        "n_items": close.n_items,
        "n_cases": close.n_cases,
    }
    return {name: row | {"tolerance": accuracy.closeness} for name, row in rows.items()}, notes


def _judge_row(pair: JudgeAndPanel, accuracy: Metric, kappa: Metric) -> dict[str, Any]:
    sample, close = pair.compared, pair.measure("accuracy", accuracy.against_singles)
    comparison = pair.comparison
    return {
        **Interval.of(close).columns("accuracy"),
        **Interval.of(pair.judge).columns("kappa"),
        "kappa_rounded": kappa.against_singles(_rounded(sample)).value if close.n_items else math.nan,
        "physicians_accuracy": panel_statistic(accuracy, sample).value if pair.has_baseline else math.nan,
        "physicians_kappa": pair.panel.value,
        **Interval.of(pair.difference).columns("difference"),
        **Interval.of(pair.bias).columns("bias"),
        "verdict": comparison.verdict,
        "reason": comparison.reason,
        "agreement_verdict": comparison.agreement_verdict,
        "cautions": ", ".join(note.code for note in comparison.cautions),
        "fragile": comparison.fragile,
        "n_items": close.n_items,
        "n_cases": close.n_cases,
    }
