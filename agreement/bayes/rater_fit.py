"""A fitted rater model, and the tables that can be read from it."""

import json
import math
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from agreement.bayes import prediction
from agreement.bayes.diagnostics import Diagnostics, import_arviz
from agreement.bayes.items import item_table
from agreement.bayes.placement import Placement, Standing, placement_cautions
from agreement.bayes.population import FEWEST_PHYSICIANS, Population, flat, population_notes, share_within
from agreement.bayes.study import Unit, default_priors
from agreement.bayes.trace import FitInputs
from agreement.core import (
    BLUE,
    Estimate,
    Floats,
    NetcdfFormat,
    Note,
    Notes,
    RatingsError,
    Result,
    Stored,
    counted,
    in_json,
    listed,
    noun,
    plot_intervals,
    suggestion,
    to_json,
)
from agreement.matrix import id_text, scale_from_json

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BOUNDS = ["value", "low", "high"]
_MOST_PREDICTED_LEVELS = 25


class RaterFit(Result):
    """The result of `fit_rater_model` or `load_fit`.

    Tables give the posterior median as ``value`` and an equal-tailed credible interval as ``low`` and
    ``high``. Their column ``usable`` is False where the sampler did not converge.

    Attributes
    ----------
    panel, judges : tuple of str
        The raters in the fit.
    n_items : int
        The items that physicians scored.
    unit : str
        Of bias and noise: "points", "share of the maximum" where items have different maxima, or "error
        rate".
    confidence_level : float
    method : str
    notes : tuple of Note
        Whatever was left out, assumed or undefined.
    prior_dominated : bool
        Whether under five physicians are connected, so that their range is mostly the prior's.
    diagnostics : Diagnostics
        With ``ok``, ``max_rhat``, ``min_ess``, ``divergences``, ``retried``, ``unusable`` and ``approximated``.
    """

    def __init__(self, record: xr.DataTree, inputs: FitInputs | None = None) -> None:
        self._record, self._inputs = record, inputs
        self._about = about = json.loads(record.attrs["description"])
        self._posterior = record["posterior"].to_dataset()
        self._draws = self._posterior.merge(record["working"].to_dataset(), compat="override", join="exact")
        self._scale = scale_from_json(about["scale"])
        self._judge_scales = {
            name: scale_from_json(scale) for name, scale in about.get("judge_scales", {}).items()
        }
        self.panel: tuple[str, ...] = tuple(about["panel"])
        self.judges: tuple[str, ...] = tuple(about["judges"])
        self.n_items: int = about["stages"][0]["n_items"]
        self.unit: Unit = about["unit"]
        self.confidence_level: float = about["confidence_level"]
        self.method: str = about["method"]
        checks = about["diagnostics"]
        self.diagnostics = Diagnostics(
            **checks | {name: tuple(checks.get(name, ())) for name in ("unusable", "approximated")}
        )
        self.prior_dominated: bool = max(about["pool_sizes"]) < FEWEST_PHYSICIANS
        self.notes: Notes = (
            *self.diagnostics.notes,
            *(Note(*note) for note in about["notes"]),
            *panel_notes(self),
        )

    @property
    @in_json
    def is_nominal(self) -> bool:
        """Whether the scores are three or more labels with no order."""
        return "confusion" in self._posterior

    @property
    def trace(self) -> Any:
        """The draws, for ArviZ: an InferenceData before ArviZ 1, a DataTree from then on.

        Beside ``posterior`` and ``sample_stats`` it has, unless the fit was loaded from a file:

        - ``observed_data`` and ``posterior_predictive``: each ``score``, with its rater and item. Scores are simulated
          for new items in the same cases.
        - ``log_likelihood``: that of all the physicians' scores of each item, whose quality is integrated out. So
          ``arviz.loo`` leaves out one item, and keeps the rest of its case.

        The last two are computed when first read, which takes about as long as the fit did.
        """
        arviz = import_arviz()
        groups = {
            name: self._record[name].to_dataset().copy(deep=True) for name in ("posterior", "sample_stats")
        }
        groups["posterior"].attrs["diagnostics"] = str(self.diagnostics)
        groups |= self._inputs.pointwise_groups(self._posterior) if self._inputs else {}
        tree = xr.DataTree.from_dict(groups)
        return arviz.from_datatree(tree) if hasattr(arviz, "from_datatree") else tree

    @property
    def model(self) -> Any:
        """The PyMC model of the physicians' scores, whose posterior the fit sampled. Judges are fitted against it."""
        if self._inputs is None:
            raise RatingsError("a saved fit holds no scores, so it has no model", "Fit the ratings again.")
        from agreement.bayes.sampling import pymc_model
        from agreement.bayes.stages import problem_of

        return pymc_model(problem_of(self._inputs.study.with_only(None)))

    @in_json
    def bias(self) -> pd.DataFrame:
        """Return each rater's expected score minus the panel's, over the items that physicians scored."""
        return self._by_rater("bias")

    @in_json
    def noise(self) -> pd.DataFrame:
        """Return the RMS deviation of each rater's score from the panel's expected score, less the bias.

        For unordered labels, it is the chance of a label other than the true one.
        """
        return self._by_rater("noise")

    @in_json
    def run_noise(self) -> pd.DataFrame:
        """Split the noise of raters with repeated runs: ``noise**2 = run-to-run**2 + persistent**2``.

        For unordered labels, run-to-run is the chance that two runs differ, and persistent is undefined.
        """
        names = self._labels("repeated")
        draws = np.empty((len(flat(self._draws, "noise")), 0))
        if names:
            between = flat(self._draws, "run_noise")
            total = flat(self._draws.sel(rater=names), "noise")
            persistent = np.sqrt(np.maximum(total**2 - between**2, 0)) * (math.nan if self.is_nominal else 1)
            draws = np.stack([between, persistent], axis=2)
        return self._table(draws, rater=names, part=["run-to-run", "persistent"])

    @in_json
    def population(self) -> pd.DataFrame:
        """Return the median and the 95% predictive range of a new physician's ``bias`` and ``noise``."""
        rows = [np.quantile(draws, [0.5, 0.025, 0.975]) for draws in self._new_physicians]
        return pd.DataFrame(rows, index=["bias", "noise"], columns=_BOUNDS).assign(usable=self._panel_usable)

    def placement(self, judge: str) -> Placement:
        """Set a judge against the population of physicians."""
        judge = self._known(judge)
        draws = self._draws.sel(rater=judge, judge=judge)
        bias = flat(draws, "bias")
        percentile = bias if self.is_nominal else self._population.percentile(bias)
        low, high = self.population()[["low", "high"]].to_numpy()[0]
        notes, physicians = self.notes, flat(self._draws, "bias")[:, : len(self.panel)]
        if self.prior_dominated and self._panel_usable and not self.is_nominal:
            observed = self.bias()["value"][list(self.panel)].dropna()
            biases = listed(f"{name} {value:+z.2f}" for name, value in observed.items())
            notes += (Note("observed-biases", f"The observed {noun.physicians}' biases are {biases}."),)
        return Placement(
            judge=judge,
            bias=self._estimate(self._bias_name, bias, judge),
            noise=self._estimate("Noise", flat(draws, "noise"), judge),
            percentile=self._estimate("Percentile", percentile, judge),
            within=share_within(percentile),
            physician_range=(float(low), float(high)),
            noise_ratio=self._estimate("Noise ratio", flat(draws, "noise_ratio"), judge),
            prior_dominated=self.prior_dominated,
            usable=judge not in self.diagnostics.unusable,
            unit=self.unit,
            bias_towards=self._bias_towards,
            observed=None if np.isnan(bias).any() else Standing.of(bias, physicians),
            share_outside=self._about.get("share_outside", {}).get(judge),
            held_out_share_outside=self._about.get("held_out_share"),
            cautions=placement_cautions(
                judge,
                self._stage(judge)["n_items"],
                self.n_items,
                flat(draws, "judge_overall_slope") if judge in self._judge_scales else None,
            ),
            notes=notes,
        )

    def item_placement(self, judge: str) -> pd.DataFrame:
        """Set the judge's score on each item that physicians graded beside the range of another physician's.

        Returns
        -------
        DataFrame
            By item, in points. ``low`` and ``high`` bound the central `confidence_level` of a new physician's
            scores, given the physicians' scores alone. ``score`` is the judge's first run. ``outside`` compares
            the level nearest to it (of two, the nearer to the range), and is missing where the judge gave no score.
        """
        judge = self._known(judge)
        if self.is_nominal:
            raise RatingsError("labels with no order have no range", "Use .confusion() or .predict().")
        if judge in self._judge_scales:
            raise RatingsError(
                f"{judge!r} is on a scale of its own, so its scores cannot be set beside {noun.a_physician}'s",
                "Map them with recalibrate, and fit again.",
            )
        if "items" not in self._record.children:
            raise RatingsError(
                "this fit was saved without its items", "Fit again, and save it with .save(path, items=True)."
            )
        table = item_table(self._record["items"].to_dataset(), self.judges.index(judge), self._scale)
        return table.assign(usable=self._panel_usable)

    def prior_sensitivity(self) -> pd.DataFrame:
        """Return the physicians' range and each judge's ``within`` under three priors on their spread."""
        rows, scale = (
            {},
            (default_priors(self._scale) | self._about.get("priors", {})).get("bias_sd", math.nan),
        )
        for name, factor in [] if self.is_nominal else [("half", 0.5), ("default", 1), ("double", 2)]:
            population = self._population if factor == 1 else self._population.under_prior(scale, factor)
            low, high = np.quantile(population.new_physicians()[0], [0.025, 0.975])
            biases = (flat(self._draws.sel(rater=judge), "bias") for judge in self.judges)
            rows[name] = [low, high, *(share_within(population.percentile(bias)) for bias in biases)]
        columns = ["low", "high", *(f"within: {judge}" for judge in self.judges)]
        table = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="prior"), columns=columns)
        return table.assign(usable=not self.diagnostics.unusable)

    def predict(self, judge: str, scores: Any, *, max_score: float | None = None) -> pd.DataFrame:
        """Predict one physician's score on items like the study's, from the judge's score alone.

        Parameters
        ----------
        judge : str
        scores : number, label, list or Series
            Shares of the maximum, if that is the fit's `unit`. A Series keeps its index.
        max_score : float, optional
            Where maxima differ, that of the items to predict for. By default the study's largest.

        Returns
        -------
        DataFrame
            The expected score as ``value``, its predictive range as ``low`` and ``high``, and ``P(level)``
            for each level. ``based_on`` is the nearest score that the judge gave in the study, which stands
            in for a score that it never gave. For unordered labels, ``value`` is the likeliest label and
            there is no range.
        """
        judge, scale = self._known(judge), self._scale
        are_shares, own_scale = self.unit == "share of the maximum", self._judge_scales.get(judge)
        index, numbers = prediction.as_numbers(scores, own_scale or scale, are_shares and own_scale is None)
        draws = self._draws.sel(judge=judge)
        if self.is_nominal:
            table = prediction.predict_nominal(draws, numbers, scale)
        else:
            has_levels = not are_shares and len(scale.levels) <= _MOST_PREDICTED_LEVELS
            levels = dict(zip(map(str, scale.levels), scale.values, strict=True)) if has_levels else {}
            stages = self._about["stages"][0], self._stage(judge)
            panel, own = (prediction.cutpoints_of(stage, max_score) for stage in stages)
            table = prediction.predict_graded(draws, panel, own, numbers, levels, self.confidence_level)
            if are_shares:
                table["max_score"] = panel["max_score"]
        return table.set_axis(index).assign(usable=judge not in self.diagnostics.unusable)

    def group_bias(self) -> pd.DataFrame:
        """Return each judge's bias in each ``bias_by`` group, and its ``contrast`` with the other items.

        ``n_items`` counts those that the judge scored. A group with none has no estimates, and is in no contrast.
        """
        if "group_bias" not in self._posterior:
            raise RatingsError(
                "this fit has no judge's bias by group",
                "Fit ratings that have a judge, with bias_by=an item attribute.",
            )
        scored = np.array([self._stage(judge)["group_sizes"] for judge in self.judges])
        bias = flat(self._draws, "group_bias")
        panel = self._about["stages"][0]
        sizes = np.where(scored, panel.get("group_weights", panel["group_sizes"]), 0)
        rest = sizes.sum(axis=1, keepdims=True) - sizes
        elsewhere = ((bias * sizes).sum(axis=2, keepdims=True) - bias * sizes) / np.where(rest, rest, np.nan)
        bias = np.where(scored, bias, np.nan)
        table = self._table(bias, judge=list(self.judges), group=self._labels("group"))
        table[["contrast", "contrast_low", "contrast_high"]] = self._summary(bias - elsewhere)
        return table.assign(n_items=scored.ravel(), usable=table.pop("usable"))

    def prevalence(self) -> pd.DataFrame:
        """For unordered labels, return the share of items with each true label."""
        self._require_nominal("prevalence")
        return self._table(flat(self._draws, "prevalence"), label=self._labels("label"))

    def confusion(self) -> pd.DataFrame:
        """For unordered labels, return each rater's chance of giving each label, by the true label."""
        self._require_nominal("confusion")
        raters, true, given = map(self._labels, ("rater", "label", "given"))
        return self._table(flat(self._draws, "confusion"), rater=raters, true=true, given=given)

    @in_json
    def score_check(self) -> pd.DataFrame:
        """Set each rater's ``observed`` share of each score beside its range in simulated studies."""
        return self._check("score_check", ["rater", "score"], [])

    @in_json
    def agreement_check(self) -> pd.DataFrame:
        """Set pairs' ``observed`` mean absolute difference beside its range in simulated studies."""
        return self._check("agreement_check", ["first", "second"], ["n_pairs"])

    def to_frame(self) -> pd.DataFrame:
        """Return each rater's bias and noise in one table."""
        table = self.noise()[["role", "usable"]]
        for name, part in (("bias", self.bias()), ("noise", self.noise())):
            table[[name, f"{name}_low", f"{name}_high"]] = part[_BOUNDS]
        return table

    def to_dict(self) -> dict[str, Any]:
        """Return the fit's summaries as plain JSON values, with no draws and no item. An undefined number is None."""
        about = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        placements = {judge: self.placement(judge) for judge in self.judges}
        return super().to_dict() | dict(to_json(about | {"placements": placements}))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rater's bias over the physicians' 95% range. For unordered labels, draw the noise."""
        name = "noise" if self.is_nominal else "bias"
        table = self._by_rater(name)
        table.loc[~table["usable"], _BOUNDS] = math.nan
        labels = [
            f"{rater}{' (judge)' if rater in self.judges else ''}{'' if usable else ' (unusable)'}"
            for rater, usable in table["usable"].items()
        ]
        caveat = ", prior-dominated" if self.prior_dominated else ""
        what = "Noise" if self.is_nominal else self._bias_name
        label = f"{what}, {self.unit} (shaded: 95% range of a new {noun.physician}{caveat})"
        ax = plot_intervals(table.set_axis(labels), label, ax)
        if self._panel_usable:
            ax.axvspan(*self.population().loc[name, ["low", "high"]], color=BLUE, alpha=0.12, linewidth=0)
        return ax

    def save(self, path: str | os.PathLike[str], *, items: bool = False, overwrite: bool = False) -> None:
        """Write a netCDF file that `load_fit` reads. It holds no item's id or text.

        With ``items=True`` it also holds the ids, ranges and judges' scores that `item_placement` needs.
        A file that was edited, or that another program wrote, is replaced only with ``overwrite=True``.
        """
        record = self._record if items else self._record.drop_nodes("items", errors="ignore")
        _FIT_FILE.save(record, path, overwrite)

    @property
    def _panel_usable(self) -> bool:
        return self.panel[0] not in self.diagnostics.unusable

    @property
    def _bias_towards(self) -> str | None:
        """Two labels with no order have no lenient side."""
        unordered = self._scale.kind == "nominal" and self._scale.is_binary
        return str(self._scale.levels[int(self._scale.values.argmax())]) if unordered else None

    @property
    def _bias_name(self) -> str:
        return "Bias" if self._bias_towards is None else f"Bias towards {self._bias_towards!r}"

    @cached_property
    def _population(self) -> Population:
        return Population.of(self._draws, len(self._about["pool_sizes"]), self._about["seed"])

    @cached_property
    def _new_physicians(self) -> tuple[Floats, Floats]:
        if self.is_nominal:
            return np.array([math.nan]), flat(self._draws, "new_physician_noise")
        return self._population.new_physicians()

    def _labels(self, dimension: str) -> list[str]:
        return list(map(str, self._draws[dimension].values)) if dimension in self._draws.dims else []

    def _known(self, judge: str) -> str:
        if id_text(judge) not in self.judges:
            raise RatingsError(f"the fit has no judge {judge!r}", suggestion(judge, self.judges))
        return id_text(judge)

    def _stage(self, judge: str) -> dict[str, Any]:
        return dict(self._about["stages"][1 + self.judges.index(judge)])

    def _require_nominal(self, what: str) -> None:
        if not self.is_nominal:
            raise RatingsError(f"{what} is for three or more unordered labels", "Use .bias() and .noise().")

    def _summary(self, draws: Floats) -> Floats:
        tail = (1 - self.confidence_level) / 2
        return np.quantile(draws, [0.5, tail, 1 - tail], axis=0).reshape(3, -1).T

    def _table(self, draws: Floats, **axes: list[str]) -> pd.DataFrame:
        index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
        table = pd.DataFrame(self._summary(draws), columns=_BOUNDS)
        table = self._marked(table.set_axis(index))
        return table if len(axes) > 1 else table.set_axis(index.get_level_values(0))

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the column `usable`, by the rater that each row's first label names."""
        names = table.index.get_level_values(0)
        failed = names.isin(self.diagnostics.unusable) & (names.name != "label")
        return table.assign(usable=~failed & self._panel_usable)

    def _by_rater(self, name: str) -> pd.DataFrame:
        table = self._table(flat(self._draws, name), rater=self._labels("rater"))
        table.insert(3, "role", ["panel"] * len(self.panel) + ["judge"] * len(self.judges))
        return table

    def _estimate(self, name: str, draws: Floats, judge: str) -> Estimate:
        value, low, high = self._summary(draws)[0].tolist()
        notes = self.diagnostics.notes if judge in self.diagnostics.unusable else ()
        undefined = [Note("no-order", "Labels have no order.")]
        if not self.is_nominal:
            undefined = [Note("own-scale", "The judge is on a scale of its own.")]
        return Estimate(
            name=f"{name} (unusable)" if notes else name,
            value=value,
            low=low,
            high=high,
            confidence_level=self.confidence_level,
            method=self.method.rstrip("."),
            n_items=self._stage(judge)["n_items"],
            n_cases=self._stage(judge)["n_cases"],
            n_raters=len(self.panel) + 1,
            notes=(*undefined, *notes) if math.isnan(value) else notes,
            standard_error=float(draws.std()),
            raters=(*self.panel, judge),
            interval="CrI",
        )

    def _check(self, name: str, keys: list[str], extra: list[str]) -> pd.DataFrame:
        table = pd.DataFrame(self._about[name], columns=[*keys, "observed", *_BOUNDS, *extra]).set_index(keys)
        outside = (table["observed"] < table["low"] - 1e-9) | (table["observed"] > table["high"] + 1e-9)
        return self._marked(table.assign(outside=outside))

    def cite(self) -> str:
        """Say whether the sampler converged, and where each judge stands."""
        size = f"Rater model: {counted(len(self.panel), 'physician')}, {counted(len(self.judges), 'judge')}."
        return " ".join(
            [size, str(self.diagnostics), *(self.placement(judge).cite() for judge in self.judges)]
        )


def panel_notes(fit: RaterFit) -> Notes:
    """Word the notes that follow from the panel's size, and so are not stored."""
    return population_notes(max(fit._about["pool_sizes"]), fit.is_nominal)


def _with_coded_notes(record: xr.DataTree) -> xr.DataTree:
    """Version 1 kept bare sentences: that of failed checks first, and those on the population last."""
    about = json.loads(record.attrs["description"])
    first = len(Diagnostics(**about["diagnostics"]).notes)
    derived = population_notes(max(about["pool_sizes"]), "confusion" in record["posterior"])
    about["notes"] = [
        ("uncoded", text) for text in about["notes"][first : len(about["notes"]) - len(derived)]
    ]
    record.attrs["description"] = json.dumps(about)
    return record


_FIT_FILE = NetcdfFormat(Stored.FIT, "RaterFit.save", [_with_coded_notes])


def load_fit(path: str | os.PathLike[str]) -> RaterFit:
    """Read a fit that `RaterFit.save` wrote. This needs no sampling, and imports no PyMC.

    Examples
    --------
    >>> import agreement as ag
    >>> ag.load_fit("no-such-fit.nc")
    Traceback (most recent call last):
    agreement.core.errors.RatingsError: there is no file no-such-fit.nc. Check its name and folder.
    """
    return _FIT_FILE.load(path, RaterFit)


def fingerprints_of(fit: RaterFit) -> dict[str, str]:
    """Return the hash of each rater's scores that the fit was made from."""
    return dict(fit._about["fingerprints"])
