"""The one results object. `schema` says which of its members the JSON results hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from agreement.bayes import Diagnostics, Placement
from agreement.coefficients import Metric
from agreement.comparison import Accuracy, Comparison, LengthBias
from agreement.core import Estimate, Guess, Notes, Reference, with_code
from agreement.matrix import Scale
from agreement.probing import Probe
from agreement.protocols import RubricScores
from agreement.study.key import Key

Pair = tuple[str, str]
Pairing = Literal["all", "primary", "best"]
PLAIN_JACKKNIFE, UNWEIGHTED = "plain_jackknife", "unweighted"
# The codes of the notes that say how selective grading was corrected for, and why it could not be.
CORRECTIONS = ("selection-weights", "adjudication", "first-reads")
REFUSALS = ("ungraded-stratum", "read-order-needed", "empty-strata")


@dataclass(frozen=True, kw_only=True)
class RaterCounts:
    role: str
    n_items: int
    n_cases: int
    n_runs: int
    n_missing: int
    reasons: Mapping[str, int]
    mean: float


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """The second unit of sampling. Clusters that each lie within one case add nothing to an interval."""

    name: str
    n_clusters: int
    n_items_outside: int
    layout: Literal["crossed with cases", "holding whole cases", "each within one case"]

    @property
    def in_intervals(self) -> bool:
        return self.n_clusters > 1 and self.layout != "each within one case"


@dataclass(frozen=True, kw_only=True)
class Design:
    """Who rated what. Where criteria are pooled, an item counts once for each of its criteria."""

    scale: Scale
    maxima_differ: bool
    n_items: int
    n_cases: int
    n_graded: int
    n_doubly_graded: int
    n_physicians: int
    raters: Mapping[str, RaterCounts]
    pools: tuple[tuple[str, ...], ...]
    cluster: Cluster | None
    # The reference that stands in where there is no panel.
    standard: str | None
    weight: str | None
    judge_scales: Mapping[str, Scale]
    # Some votes came with no rater's id, so `n_physicians` is only the fewest that there can have been.
    has_unnamed: bool = False

    @property
    def is_vote(self) -> bool:
        return self.scale.is_vote

    @property
    def has_one_physician(self) -> bool:
        return self.n_physicians == 1 and not self.has_unnamed

    @property
    def is_partly_doubled(self) -> bool:
        """Whether a comparison leaves out graded items, for having one physician."""
        return self.n_graded > self.n_doubly_graded > 0

    @property
    def scale_kind(self) -> str:
        return self.scale.kind

    @property
    def higher(self) -> str | None:
        return self.scale.higher

    @property
    def can_generalize(self) -> bool:
        """Whether there are enough physicians to speak of new ones."""
        return self.n_physicians >= 3 and not self.has_unnamed

    @property
    def top_level(self) -> str:
        """The level that a positive bias favours."""
        return self.scale.labels[int(self.scale.values.argmax())]

    @property
    def direction(self) -> int:
        """1 if a high score was declared better, -1 if worse, and otherwise 0."""
        return self.scale.direction if self.higher else 0

    @property
    def labels(self) -> tuple[str, ...]:
        """The levels in the file's words, such as No and Yes where `levels` has 0 and 1."""
        return self.scale.labels

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(map(str, self.scale.levels))

    @property
    def is_yes_no(self) -> bool:
        """Whether a mean difference in points is also one in how often the higher of two scores is given."""
        return self.scale.is_binary and self.scale.high - self.scale.low == 1


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """Rows are one physician's score and columns the other rater's. Each item counts 1 in all."""

    levels: tuple[str, ...]
    counts: tuple[tuple[float, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """Metrics for the pairs of raters who share the most items, out of `n_pairs` who share any."""

    n_pairs: int
    estimates: Mapping[Pair, Mapping[str, Estimate]]


@dataclass(frozen=True, kw_only=True)
class Verification:
    """One coefficient as another package computes it, or the reason why it could not."""

    package: str
    value: float
    matches: bool | None
    skipped: str = ""


@dataclass(frozen=True, kw_only=True)
class Physician:
    """One physician against the others who scored the same items."""

    agreement: Estimate
    bias: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """`gap` is the range of the physicians' scores, or for unordered labels the share of pairs who differ."""

    item: str
    case: str
    criterion: str
    scores: Mapping[str, str]
    max_score: float
    gap: float


@dataclass(frozen=True, kw_only=True)
class Panel:
    """`main` is the key of the study's own metric among the coefficients."""

    main: str
    metrics: Mapping[str, Metric]
    coefficients: Mapping[str, Estimate]
    components: Mapping[str, Estimate]
    pairs: Pairs
    confusion: Confusion | None
    verification: Mapping[str, Verification]
    physicians: Mapping[str, Physician]
    n_disputed: int
    n_adjudicated: int
    disputes: tuple[Dispute, ...]
    # The main coefficient by other methods, keyed as a judge's are.
    variants: Mapping[str, Estimate]


@dataclass(frozen=True)
class SideBySide:
    """One metric for the judge against physicians and between physicians, on the same items."""

    label: str
    is_share: bool
    judge: Estimate
    panel: Estimate
    references: tuple[Reference, ...] = ()


@dataclass(frozen=True)
class WithoutPhysician:
    difference: Estimate
    verdict: str


@dataclass(frozen=True)
class Variant:
    """A comparison's estimates by another method, as a sensitivity analysis."""

    judge: Estimate
    panel: Estimate
    difference: Estimate
    bias: Estimate
    agreement_verdict: str | None


@dataclass(frozen=True, kw_only=True)
class JudgeDetail:
    """What stands beside a judge's comparison. The counts follow the doubly graded items."""

    definition: Metric
    n_tuned: int
    n_unscored: int
    n_compared: int
    smallest_margin: float
    passes_if_recalibrated: bool
    # By PLAIN_JACKKNIFE and, where selective grading was corrected for, UNWEIGHTED.
    variants: Mapping[str, Variant]
    measures: Mapping[str, SideBySide]
    confusion: Confusion | None
    without_each: Mapping[str, WithoutPhysician]
    subgroups: Mapping[str, Comparison]
    cutoff_errors: Mapping[Pair, Estimate]


@dataclass(frozen=True)
class Remedies:
    """`calibration_table` for one judge, or why there is none."""

    versions: pd.DataFrame
    skipped: str


@dataclass(frozen=True, kw_only=True)
class Model:
    """The tables of a fitted rater model, as `RaterFit` gives them."""

    method: str
    unit: str
    is_nominal: bool
    confidence_level: float
    prior_dominated: bool
    converged: bool
    diagnostics: Diagnostics
    placements: Mapping[str, Placement]
    bias: pd.DataFrame
    noise: pd.DataFrame
    population: pd.DataFrame
    prior_sensitivity: pd.DataFrame | None
    run_noise: pd.DataFrame
    group_bias: pd.DataFrame | None
    prevalence: pd.DataFrame | None
    score_check: pd.DataFrame
    agreement_check: pd.DataFrame
    # For each judge with item ranges, the items furthest outside them: score, low, high.
    furthest_items: Mapping[str, pd.DataFrame]
    notes: Notes


@dataclass(frozen=True, kw_only=True)
class Task:
    """One task or criterion, or all the ratings if they have neither."""

    metric: str
    metric_label: str
    definition: Metric
    design: Design
    comparisons: Mapping[str, Comparison]
    judges: Mapping[str, JudgeDetail]
    judge_differences: Mapping[Pair, Estimate]
    # Whether those are of all pairs, or of one judge against the rest.
    judges_paired: Pairing
    accuracy: Mapping[str, Accuracy]
    # Where selective grading was corrected for: on the items as they were graded.
    unweighted_accuracy: Mapping[str, Accuracy]
    remedies: Mapping[str, Remedies]
    length_bias: Mapping[str, LengthBias]
    panel: Panel | None
    judge_pairs: Pairs
    self_agreement: Mapping[str, Estimate]
    model: Model | None = None
    why_no_model: str = ""

    @property
    def corrections(self) -> Notes:
        """What was done about selective grading and adjudication."""
        notes = [note for comparison in self.comparisons.values() for note in comparison.notes]
        notes += (note for accuracy in self.accuracy.values() for note in accuracy.notes)
        notes += self.panel.coefficients[self.panel.main].notes if self.panel else ()
        return tuple(dict.fromkeys(with_code(notes, *CORRECTIONS)))


@dataclass(frozen=True, kw_only=True)
class Systems:
    """`system_scores` with one judge, or with none. `conclusion` sums it up in words."""

    grader: str
    scores: pd.DataFrame
    differences: pd.DataFrame
    trend: pd.DataFrame
    ranking_survives: bool | None
    correction_made: bool
    conclusion: str
    method: str
    notes: Notes


@dataclass(frozen=True, kw_only=True)
class Rubric:
    """The leading grader's results in full, its scores on parts of the rubrics, and the other graders' scores."""

    main: RubricScores
    parts: Mapping[str, pd.DataFrame]
    other_graders: Mapping[str, pd.DataFrame]
    notes: Notes


@dataclass(frozen=True)
class Preference:
    table: pd.DataFrame
    notes: Notes
    conclusion: str


@dataclass(frozen=True)
class Choice:
    value: Any
    declared: bool
    # Why a declared setting had no effect, or on which tasks it had none.
    why_unused: str = ""


@dataclass(frozen=True, kw_only=True)
class InputFile:
    name: str
    kind: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Provenance:
    ratings_sha256: str
    files: tuple[InputFile, ...]
    format: str
    columns: Mapping[str, Any]
    n_skipped: int
    judges: Mapping[str, Mapping[str, Any]]
    versions: Mapping[str, str]
    # Always empty, since such rows quote their cells. The JSON results keep the key.
    skipped_rows: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Results:
    """`split_by` is "task", "criterion" or "" where there is one analysis of everything, named "all"."""

    title: str
    description: str
    amendment: str
    panel_name: str
    judge_name: str
    simulated: bool
    n_items: int
    n_cases: int
    n_scores: int
    n_physicians: int
    n_judges: int
    panel: tuple[str, ...]
    judges: tuple[str, ...]
    reference: tuple[str, ...]
    raters: Mapping[str, RaterCounts]
    choices: Mapping[str, Choice]
    split_by: str
    analyses: Mapping[str, Task]
    protocols: Mapping[str, Any]
    probes: Mapping[str, Probe]
    notes: Notes
    guesses: tuple[Guess, ...]
    provenance: Provenance
    # The ids, names and labels that hold the word "physician", which `panel_name` must leave alone.
    own_words: tuple[str, ...]
    # Whether items and cases appear by their ids, or else by position.
    item_ids: bool
    key: Key = field(default_factory=Key, repr=False)
    # The rater model was asked for, and these results were taken before its fit ended.
    model_pending: bool = False
    used_seed: bool = False

    @property
    def panels(self) -> list[Panel]:
        return [one.panel for one in self.analyses.values() if one.panel]

    @property
    def comparisons(self) -> list[Comparison]:
        return [one for analysis in self.analyses.values() for one in analysis.comparisons.values()]

    @property
    def speaks_of_new_raters(self) -> bool:
        asked = self.choices["generalize"].value == "cases+raters"
        return asked and any(one.design.can_generalize for one in self.analyses.values())

    @property
    def has_votes(self) -> bool:
        return any(one.design.is_vote for one in self.analyses.values())

    @property
    def has_unnamed(self) -> bool:
        return any(one.design.has_unnamed for one in self.analyses.values())

    @property
    def has_estimates(self) -> bool:
        return any(
            one.panel or one.comparisons or one.judge_pairs.estimates for one in self.analyses.values()
        )
