"""The split of cases into training and held-out cases."""

import json
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from agreement.core import RatingsError, Stored, counted, listed, protect_input
from agreement.judges.definition import digest
from agreement.matrix import RaterMatrix, parts_of, require_scores

_TRAINING_SHARE = 0.2
_FEWEST_TRAINING, _FEWEST_HELD_OUT = 2, 2


class Split(BaseModel):
    version: int = Stored.SPLIT.version
    seed: int | None = None
    training_cases: tuple[str, ...]
    held_out_cases: tuple[str, ...]


def split_cases(ratings: RaterMatrix, seed: int) -> Split:
    """Give 20% of each task's cases to training, or 2 where it has fewer than 10.

    Only cases that the panel scored count, and a task with under 4 gives none. A case's rank follows from the
    seed and its id, not from the order of the rows or from a library's random numbers.

    Examples
    --------
    >>> import agreement as ag
    >>> split = split_cases(ag.simulate_panel(n_cases=30).ratings, seed=0)
    >>> len(split.training_cases), len(split.held_out_cases)
    (6, 24)
    """
    if (table := panel_scores(ratings)).empty:
        raise RatingsError(
            "the ratings hold no score from the panel", "A judge learns from physicians' scores."
        )
    tasks = table["task"].map(str) if "task" in table else table["role"]
    by_task = {task: set(cases) for task, cases in table["case"].groupby(tasks)}
    fewest = _FEWEST_TRAINING + _FEWEST_HELD_OUT
    if (most := max(map(len, by_task.values()))) < fewest:
        raise RatingsError(
            f"the panel scored only {counted(most, 'case')}{' of any task' if len(by_task) > 1 else ''}",
            f"Tuning needs at least {fewest}: two to learn from, and two to hold out.",
        )
    training: set[str] = set()
    for _, cases in sorted(by_task.items()):
        if len(cases) < fewest:
            continue
        wanted = max(_FEWEST_TRAINING, round(_TRAINING_SHARE * len(cases)))
        shuffled = sorted(cases - training, key=lambda case: digest([seed, case]))
        training.update(shuffled[: max(0, wanted - len(cases & training))])
    held_out = set(table["case"]) - training
    return Split(seed=seed, training_cases=tuple(sorted(training)), held_out_cases=tuple(sorted(held_out)))


def panel_scores(ratings: RaterMatrix) -> pd.DataFrame:
    """Return a row for each score from the panel, with its case."""
    require_scores(parts_of(ratings), "tuning")
    table = ratings.to_frame()
    table = table[(table["role"] == "panel") & table["score"].notna()]
    return table.assign(case=table.get("case", table["item"]))


def load_split(path: Path, ratings: RaterMatrix) -> Split:
    """Read a saved split. Cases that were added since are held out."""
    protect_input(path)
    try:
        stored = dict(json.loads(path.read_bytes()))
        split = Split.model_validate(Stored.SPLIT.up_to_date(stored, stored.pop("version", 1), path))
    except RatingsError:
        raise
    except (OSError, TypeError, ValueError, RecursionError) as error:
        raise RatingsError(
            f"cannot read {path} as a split", "Give the split.json of an earlier tuning."
        ) from error
    if both := set(split.training_cases) & set(split.held_out_cases):
        raise RatingsError(f"{path} has cases on both sides: {listed(sorted(both))}", "Keep each on one.")
    cases = set(panel_scores(ratings)["case"])
    training, held_out = cases & set(split.training_cases), cases - set(split.training_cases)
    if len(training) < _FEWEST_TRAINING or len(held_out) < _FEWEST_HELD_OUT:
        raise RatingsError(
            f"{path} leaves {counted(len(training), 'case')} to learn from and {len(held_out)} to hold out",
            "Each side needs at least 2. Use the ratings that the split was made for, or make a new split.",
        )
    return split.model_copy(update={"held_out_cases": tuple(sorted(held_out))})
