"""How large a validation study must be, by simulation."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agreement.coefficients import find_metric
from agreement.comparison import DEFAULT_MARGIN, Question
from agreement.core import (
    Fault,
    Note,
    Notes,
    RatingsError,
    Result,
    Rng,
    axes,
    counted,
    in_json,
    listed,
    seed_from,
)
from agreement.inference import Options
from agreement.matrix import MOST_LOOKS, RaterMatrix, Scale, as_list
from agreement.planning.designs import side_by_side
from agreement.planning.pilot import pilot_world
from agreement.planning.power import Simulator
from agreement.planning.rates import READS
from agreement.planning.simulated_raters import OWN_VIEW_SD, Design, Layout, World

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DESIGN = ["n_cases", "items_per_case", "physicians_per_item"]
_CLUSTER_SHARE = 0.2


@dataclass(frozen=True, repr=False)
class StudySize(Result):
    """The result of `plan_study`.

    Attributes
    ----------
    table : DataFrame
        Each design's ``power``, its Monte Carlo ``power_error``, and the median interval ``width``.
    best : Series or None
        The row of `to_frame` that meets the goal with the fewest physician scores.
    designs : DataFrame or None
        Ways to grade that reach the power, with one item a case: their ``looks`` in items, ``expected_scores`` and
        ``most_scores``. Empty if none does at any size; None with clusters, or a goal for the width.
    recommended : Series or None
        The row of `designs` with the fewest expected scores.
    margin, power : float
    width : float or None
    notes : tuple of Note
        The assumptions.
    """

    margin: float
    power: float
    width: float | None
    notes: Notes
    table: pd.DataFrame
    designs: pd.DataFrame | None = None

    @property
    def recommended(self) -> "pd.Series[Any] | None":
        if self.designs is None or self.designs.empty:
            return None
        return self.designs.sort_values("expected_scores", kind="stable").iloc[0]

    @property
    @in_json
    def best(self) -> "pd.Series[float] | None":
        enough = self.table[self.table["meets_goal"]]
        return enough.sort_values("physician_scores", kind="stable").iloc[0] if len(enough) else None

    def cite(self) -> str:
        """Return the best design tried in one round, and the recommended way to grade."""
        if (way := self.recommended) is None:
            advice = " Try more cases and clusters." if "n_clusters" in self.table else " Try more cases."
            if self.designs is not None:
                advice = " Under these assumptions, no larger study with one item a case would either."
            return self._in_one_round() + (advice if self.best is None else "")
        looks = ",".join(map(str, way["looks"]))
        flags = f"--looks {looks}" if way["physicians_per_item"] == READS else f"--n {looks}"
        flags += f" --margin {self.margin:g}" if self.margin != DEFAULT_MARGIN and "--looks" in flags else ""
        return (
            f"{self._in_one_round()} Of all sizes, the recommended design for {self.power:.0%} power is "
            f"{_described(way)} (agreement sample {flags})."
        )

    def _details(self) -> list[str]:
        ways = [] if self.designs is None else [way for _, way in self.designs.iterrows()]
        heading = (
            [f"For {self.power:.0%} power, by large-sample theory, with one item a case:"] if ways else []
        )
        return [*heading, *(f"- {_described(way)}." for way in ways), *self.notes]

    def _in_one_round(self) -> str:
        if (best := self.best) is None:
            goal = f"{self.power:.0%} power" if self.width is None else f"an interval width of {self.width:g}"
            return f"The sizes that were simulated do not reach {goal} in one round."
        clusters = f" from {counted(int(best['n_clusters']), 'cluster')}" if "n_clusters" in best else ""
        return (
            f"{counted(int(best['n_cases']), 'case')} of {counted(int(best['items_per_case']), 'response')}"
            f"{clusters}, each "
            f"scored by {best['physicians_per_item']} physicians ({best['physician_scores']:,} scores), show "
            f"non-inferiority at a margin of {self.margin:g} in {best['power']:.0%} of simulated studies, with a "
            f"median interval width of {best['width']:.2f}."
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw power, or width if that is the goal, against the number of cases."""
        ax = axes(ax)
        column, goal = ("power", self.power) if self.width is None else ("width", self.width)
        markers = itertools.cycle("osD^v")
        lines = [*_DESIGN[1:], *self.table.columns.intersection(["n_clusters"])]
        for (items, physicians, *clusters), rows in self.table.groupby(lines):
            ax.plot(
                rows["n_cases"],
                rows[column],
                marker=next(markers),
                label=f"{items} a case, {physicians} physicians each"
                + "".join(f", {n} clusters" for n in clusters),
            )
        ax.axhline(goal, color="0.4", linestyle="--", linewidth=1)
        cases = self.table["n_cases"].unique()
        ax.set_xscale("log")
        ax.set_xticks(cases, [str(count) for count in cases])
        ax.minorticks_off()
        label = (
            f"Chance of non-inferior (margin {self.margin:g})"
            if self.width is None
            else "Median interval width"
        )
        ax.set(xlabel="Cases", ylabel=label, ylim=(0, 1.02 if self.width is None else None))
        ax.legend(title="Responses", frameon=False)
        return ax


def _described(way: "pd.Series[Any]") -> str:
    most = f" on average, and at most {way['most_scores']:,}" if len(way["looks"]) > 1 else ""
    return (
        f"{way['physicians_per_item']} physicians on items drawn {way['items']}, in "
        f"{counted(len(way['looks']), 'round')}: {way['expected_scores']:,} scores{most}"
    )


def plan_study(
    pilot: RaterMatrix | None = None,
    judge: str | None = None,
    *,
    panel_agreement: float | None = None,
    judge_agreement: float | None = None,
    scale: Scale | str | None = None,
    case_share: float | None = None,
    n_cases: int | Iterable[int] = (10, 20, 40, 80, 160),
    items_per_case: int | Iterable[int] = (1, 4),
    physicians_per_item: int | Iterable[int] = 2,
    n_clusters: int | Iterable[int] | None = None,
    clusters: Layout | None = None,
    cluster_share: float | None = None,
    n_rounds: int = 4,
    margin: float = DEFAULT_MARGIN,
    power: float = 0.8,
    width: float | None = None,
    confidence_level: float = 0.95,
    n_studies: int = 1000,
    executor: Executor | None = None,
    rng: Rng = None,
) -> StudySize:
    """Find how many cases, responses and physicians a study needs.

    Each design is simulated with `simulate_panel`, and power is the share of studies that `compare_judge` would end
    as non-inferior. Grading in rounds is set beside it. Agreement is QWK, or kappa on a binary scale.

    Parameters
    ----------
    pilot : RaterMatrix, optional
        The simulated raters are fitted to its moments, with its cases, clusters and sampling weights.
    judge : str, optional
        The pilot's judge, if it has several.
    panel_agreement : float, optional
        Physician-physician agreement. Needed without a pilot; with one, it overrides the pilot's.
    judge_agreement : float, optional
        Judge-physician agreement. By default the pilot's, or equal to the panel's.
    scale : Scale or str, default "0..5"
        Without a pilot only.
    case_share : float, default 0.3
        The share of the variance in quality that lies between cases. Without a pilot only.
    n_cases, items_per_case, physicians_per_item : int or list of int
        Every combination is tried.
    n_clusters : int or list of int, optional
        The numbers to try of a second unit of sampling, such as clinicians or sites. By default as many as the pilot
        has, or none. Power and width then come from the interval for new cases and new clusters.
    clusters : {"crossed", "nested"}, default "crossed"
        Whether responses go to the clusters in turn, or whole cases do. Without a pilot only.
    cluster_share : float, default 0.2
        The share of the variance in quality that lies between clusters. Without a pilot only.
    n_rounds : int
        For the design that is graded in rounds.
    margin, confidence_level : float
        As in `compare_judge`.
    power : float
        The goal.
    width : float, optional
        A goal for the median width of the difference's interval, in place of `power`.
    n_studies : int
        Simulated studies for each design. 1,000 give power a standard error of 2.5 points at most.
    executor : concurrent.futures.Executor, optional
        Such as a process pool or ``dask.distributed.Client().get_executor()``. Results do not depend on it.
    rng : int or Generator, optional

    Returns
    -------
    StudySize
        With ``best``, ``designs``, ``recommended``, ``notes``, ``cite()``, ``to_frame()`` and ``plot()``.

    Examples
    --------
    >>> import agreement as ag
    >>> plan = ag.plan_study(panel_agreement=0.7, n_cases=[5, 100], items_per_case=4, n_studies=20)
    >>> int(plan.best["n_cases"])
    100
    """
    seed, options = seed_from(rng), Options(confidence_level=confidence_level)
    given = dict(zip(_DESIGN, (n_cases, items_per_case, physicians_per_item), strict=True))
    given |= {} if n_clusters is None else {"n_clusters": n_clusters}
    sizes = {name: sorted(set(as_list(counts))) for name, counts in given.items()}
    faults = [
        Fault(f"{name}={listed(counts)} cannot be simulated", f"Give whole numbers from {fewest} up.")
        for name, counts in (sizes | {"n_studies": [n_studies], "n_rounds": [n_rounds]}).items()
        for fewest in [1 if name in ("items_per_case", "n_studies", "n_rounds") else 2]
        if not counts or any(not isinstance(count, int | np.integer) or count < fewest for count in counts)
    ]
    shares = {"margin": margin, "power": power, "width": 0.5 if width is None else width}
    faults += [
        Fault(f"{name}={value!r} is not between 0 and 1")
        for name, value in shares.items()
        if not 0 < value < 1
    ]
    if not faults and n_rounds > MOST_LOOKS:
        faults.append(Fault(f"n_rounds={n_rounds} is too many", f"Give at most {MOST_LOOKS}."))
    if faults:
        raise RatingsError(faults)
    if pilot is None:
        world = _stated_world(
            panel_agreement, scale, case_share, n_clusters is not None, clusters, cluster_share
        )
        notes: Notes = ()
    elif any(stated is not None for stated in (scale, case_share, clusters, cluster_share)):
        raise RatingsError(
            "a pilot has its own scale, case_share, clusters and cluster_share", "Leave them out."
        )
    elif judge is None and len(pilot.judges) != 1:
        raise RatingsError(f"the pilot's judges are [{listed(pilot.judges)}]", "Name the one to plan for.")
    else:
        world, notes = pilot_world(pilot, judge or pilot.judges[0], Question(margin=margin))
        world = world if panel_agreement is None else world.with_agreement("physician", panel_agreement)
    world = world if judge_agreement is None else world.with_agreement("judge", judge_agreement)
    if world.n_clusters:
        sizes.setdefault("n_clusters", [world.n_clusters])
    designs, left_out = _designs(sizes, world.clusters)
    simulator = Simulator(world, margin, options, n_studies, seed)
    table = pd.DataFrame(designs, columns=list(sizes))
    table["physician_scores"] = table[_DESIGN].prod(axis="columns")
    table[["power", "power_error", "width"]] = list((executor.map if executor else map)(simulator, designs))
    table["meets_goal"] = table["power"] >= power if width is None else table["width"] <= width
    simulations = Note("simulations", f"{n_studies:,} simulated studies a design, seed {seed}.")
    return StudySize(
        margin,
        power,
        width,
        (*notes, *(Note("assumptions", text) for text in _assumptions(world, pilot)), *left_out, simulations),
        table,
        side_by_side(simulator, power, n_rounds) if width is None and not world.clusters else None,
    )


def _stated_world(
    agreement: float | None,
    scale: Scale | str | None,
    case_share: float | None,
    has_clusters: bool,
    layout: Layout | None,
    cluster_share: float | None,
) -> World:
    """Return five physicians with this agreement, and a judge like them."""
    if agreement is None:
        raise RatingsError("there is nothing to plan from", "Give a pilot, or the expected panel_agreement.")
    world = World(Scale.parse(scale or "0..5"), World.case_share if case_share is None else case_share)
    if has_clusters:
        share = _CLUSTER_SHARE if cluster_share is None else cluster_share
        world = replace(
            world, clusters=layout or "crossed", cluster_share=share, rater_cluster_sd=OWN_VIEW_SD
        )
    elif layout is not None or cluster_share is not None:
        raise RatingsError("clusters and cluster_share need a number of clusters", "Give n_clusters too.")
    world = world.with_agreement("physician", agreement)
    return replace(world, judge=world.physician)


def _designs(sizes: dict[str, list[int]], layout: Layout | None) -> tuple[list[Design], Notes]:
    """Return every combination of the sizes, less those that would leave a cluster empty."""
    if layout is None and "n_clusters" in sizes:
        raise RatingsError(
            "n_clusters is given, but the pilot lacks two or more clusters that span cases",
            "Read it with cluster=, or plan from panel_agreement and cluster_share with no pilot.",
        )
    designs, is_crossed = list(itertools.product(*sizes.values())), layout == "crossed"
    filled = [size for size in designs if not layout or size[3] <= size[0] * (size[1] if is_crossed else 1)]
    too_small = f"fewer {'responses' if is_crossed else 'cases'} than clusters"
    if not filled:
        raise RatingsError(f"every design has {too_small}", "Give larger designs, or a smaller n_clusters.")
    text = f"Left out {counted(len(designs) - len(filled), 'design')} with {too_small}."
    return filled, (Note("designs-left-out", text),) if filled != designs else ()


def _assumptions(world: World, pilot: RaterMatrix | None) -> Iterator[str]:
    panel, judge = world.agreement()
    yield (
        f"Assumed: {find_metric(None, world.scale).label} {panel:.2f} between physicians and {judge:.2f} for the "
        f"judge on the scale {world.scale}, a pool of {len(world.biases)} physicians, and {world.case_share:.0%} of "
        "the variance in quality between cases."
    )
    if pilot is None:
        yield "Scores are taken to be centred on the scale. Crowded scores need more cases: plan those from a pilot."
    else:
        yield (
            f"The simulated raters are fitted to a pilot of {counted(len(pilot.cases), 'case')}, and taken as the "
            "truth. A pilot's estimate is uncertain: try a lower judge agreement too."
        )
    if world.has_fault:
        yield "A fault in the pilot bars a pass at any size. To plan for raters without it, state their agreement."
    if world.clusters:
        yield (
            f"Clusters {'are crossed with cases' if world.clusters == 'crossed' else 'hold whole cases'}, with "
            f"{world.cluster_share:.0%} of the variance in quality between them, and each rater's own view of a "
            f"cluster has an SD of {world.rater_cluster_sd:.2f} of quality's. Intervals are for new cases and new "
            "clusters."
            + (
                f" The pilot has {world.n_clusters:,} clusters to tell these from."
                if world.n_clusters
                else ""
            )
        )
