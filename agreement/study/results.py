"""The one results object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agreement.comparison import Accuracy, Comparison
from agreement.core import (
    NOT_IN_JSON,
    Estimate,
    Guess,
    Notes,
    Noun,
    Stored,
    calling_the_panel,
    codes,
    to_json,
    with_code,
)
from agreement.probing import Probe
from agreement.study.analyses.model import Model
from agreement.study.analyses.panel import Panel
from agreement.study.analysis import Record
from agreement.study.deidentify import Key
from agreement.study.design import Design, RaterCounts
from agreement.study.measures import Pair, Pairs
from agreement.study.plan import Choice
from agreement.study.provenance import Provenance

# The notes that say why selective grading could not be corrected for.
REFUSALS = codes(severity="refusal")


class Task(Record):
    """One task or criterion, or all the ratings if they have neither. Then its `name` is empty.

    It has an attribute for each analysis of a task, and each of `judges` has one for each analysis of a judge. Those
    that the main text reads are annotated here.
    """

    name: str
    metric_label: str
    design: Design
    judges: Mapping[str, Record]
    comparisons: Mapping[str, Comparison]
    judge_differences: Mapping[Pair, Estimate]
    accuracy: Mapping[str, Accuracy]
    panel: Panel | None
    judge_pairs: Pairs
    model: Model | None
    why_no_model: str

    @property
    def judged(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons.values() if comparison.verdict]

    @property
    def corrections(self) -> Notes:
        """What was done about selective grading and adjudication."""
        notes = [note for comparison in self.comparisons.values() for note in comparison.notes]
        notes += (note for accuracy in self.accuracy.values() for note in accuracy.notes)
        notes += self.panel.coefficients[self.panel.main].notes if self.panel else ()
        return tuple(dict.fromkeys(with_code(notes, *codes(shown="sensitivity"))))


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
    # Whether items and cases appear by their ids, or else by position.
    item_ids: bool
    key: Key = field(default_factory=Key, repr=False, metadata=NOT_IN_JSON)
    # The rater model was asked for, and these results were taken before its fit ended.
    model_pending: bool = False
    used_seed: bool = field(metadata=NOT_IN_JSON)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON results. Add keys freely, and never rename or remove one."""
        with calling_the_panel(self.panel_name):
            return {"format": Stored.RESULTS.signature, "version": Stored.RESULTS.version, **to_json(self)}

    @property
    def tasks(self) -> dict[str, Task]:
        """By their names, so the only task of a study has the empty key."""
        return {task.name: task for task in self.analyses.values()}

    @property
    def task_noun(self) -> Noun:
        return Noun.of({"criterion": "criterion/criteria"}.get(self.split_by, "task"))

    @property
    def designs(self) -> list[Design]:
        return [task.design for task in self.analyses.values()]

    @property
    def panels(self) -> dict[str, Panel]:
        return {name: task.panel for name, task in self.tasks.items() if task.panel}

    @property
    def models(self) -> dict[str, Model]:
        return {name: task.model for name, task in self.tasks.items() if task.model}

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for task in self.analyses.values() for comparison in task.comparisons.values()]

    @property
    def measured(self) -> list[Comparison]:
        """The comparisons that rest on any item."""
        return [comparison for comparison in self.comparisons if comparison.judge.n_items]

    def of_judge(self, judge: str) -> dict[str, Comparison]:
        return {
            name: task.comparisons[judge] for name, task in self.tasks.items() if judge in task.comparisons
        }

    @property
    def has_votes(self) -> bool:
        return any(design.is_vote for design in self.designs)

    @property
    def has_unnamed(self) -> bool:
        return any(design.has_unnamed for design in self.designs)

    @property
    def has_estimates(self) -> bool:
        return any(
            task.panel or task.comparisons or task.judge_pairs.estimates for task in self.tasks.values()
        )
