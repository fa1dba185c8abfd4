"""Finding raters, columns and groups in a rater matrix by the names that users give."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Bools, Fault, Ints, Labels, Note, Notes, RatingsError, counted, listed, suggestion
from agreement.matrix.parts import Parts, labels

MISSING_GROUP = "(missing)"


def as_list(values: object) -> list[Any]:
    """Take one value or several."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def id_text(value: object) -> str:
    """Write an id as text, so that 7, 7.0 and "7" meet, as do composed and decomposed accents."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())


def id_texts(table: pd.DataFrame, column: str, blank: str = "") -> Labels:
    """Write a column as ids, with `blank` in its empty cells, or throughout if the table lacks it."""
    cells = table[column].tolist() if column in table else [None] * len(table)
    return labels(blank if pd.isna(cell) else id_text(cell) for cell in cells)


def rater_indices(parts: Parts, names: str | Iterable[object]) -> Ints:
    """Return the position of each named rater, in the order given."""
    position = {name: index for index, name in enumerate(parts.raters)}
    wanted = [id_text(name) for name in as_list(names)]
    if unknown := [name for name in wanted if name not in position]:
        raise RatingsError(
            Fault(f"there is no rater {name!r}", suggestion(name, position)) for name in unknown
        )
    return np.array([position[name] for name in dict.fromkeys(wanted)], dtype=np.intp)


def standard_raters(parts: Parts) -> Ints:
    """Return those whom judges are held against: the panel or, where there is none, the first reference."""
    panel = np.flatnonzero(parts.roles == "panel")
    return panel if len(panel) else np.flatnonzero(parts.roles == "reference")[:1]


def unit_column(parts: Parts, name: str) -> NDArray[Any]:
    """Return each unit's item, case, criterion or attribute. A role's source column name works too."""
    if (key := name if name in parts.attributes else id_text(name)) in parts.attributes:
        return parts.attributes[key]
    role_of_column = {str(column): role for role, column in parts.source.get("columns", {}).items()}
    role = name if name in ("item", "case", "criterion", "max_score") else role_of_column.get(key)
    if role == "item" or (role == "case" and not len(parts.cases)):
        return parts.items[parts.unit_item]
    if role == "case":
        return parts.cases[parts.unit_case]
    if role == "criterion" and len(parts.criteria):
        return parts.criteria[parts.unit_criterion]
    if role == "max_score" and parts.max_score is not None:
        return parts.max_score
    choices = [*(["criterion"] if len(parts.criteria) else []), *parts.attributes, "case", "item"]
    raise RatingsError(f"the ratings have no item attribute {name!r}", suggestion(name, choices))


def matching(column: NDArray[Any], wanted: object, what: str) -> Bools:
    """Mark the entries that equal a wanted value. A value that occurs nowhere is an error."""
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    position = {id_text(value): index for index, value in enumerate(uniques)}
    texts = [id_text(value) for value in as_list(wanted)]
    if unknown := [text for text in texts if text not in position]:
        raise RatingsError(
            Fault(f"there is no {what} {text!r}", suggestion(text, position)) for text in unknown
        )
    return np.isin(codes, [position[text] for text in texts])


def unit_groups(parts: Parts, by: Sequence[str]) -> Iterator[tuple[Any, Bools]]:
    """Yield each group's key and a mask of its units. Units with no value form a group of their own."""
    table = pd.DataFrame({index: unit_column(parts, name) for index, name in enumerate(by)}, dtype=object)
    table = table.mask(table.isna() | (table == ""), MISSING_GROUP)
    group = table.groupby(list(table.columns), sort=False).ngroup().to_numpy()
    for number, first in enumerate(np.unique(group, return_index=True)[1]):
        key = tuple(table.iloc[first])
        yield (key if len(by) > 1 else key[0]), group == number


def cluster_codes(parts: Parts) -> Ints:
    """Number each unit's cluster, with -1 where it has none, such as a model's response among clinicians'."""
    column = pd.Series(parts.attributes[str(parts.cluster)])
    return np.asarray(pd.factorize(column.mask(column == ""))[0])


def strata_names(parts: Parts) -> tuple[str, ...]:
    """Return the names to split by so that no criteria or tasks are pooled."""
    n_tasks = len(pd.unique(parts.attributes["task"])) if "task" in parts.attributes else 1
    if n_tasks == 1:
        return ("criterion",) if len(parts.criteria) > 1 else ()
    n_strata = len(set(zip(parts.attributes["task"], parts.unit_criterion, strict=True)))
    return ("task",) if n_strata == n_tasks else ("task", "criterion")


def tuned_units(parts: Parts, judge: str) -> Bools:
    """Mark the units of the cases that a judge was tuned on, or saw as examples."""
    trained = parts.provenance.get(judge, {}).get("training_cases", ())
    if not len(trained):
        return np.zeros(len(parts.unit_item), dtype=bool)
    cases = parts.cases if len(parts.cases) else parts.items
    return np.asarray(pd.Index(cases).isin([id_text(case) for case in trained]))[parts.unit_case]


def unseen_training_notes(parts: Parts, judge: str) -> Notes:
    """Say so if none of a judge's training cases can be found, and so none be left out."""
    trained = parts.provenance.get(judge, {}).get("training_cases", ())
    if not len(trained) or tuned_units(parts, judge).any():
        return ()
    return (
        Note(
            "training-cases-absent",
            f"None of the {counted(len(trained), 'case')} that {judge} was tuned on ({listed(trained, 3)}) is "
            "named in these ratings. If they are here under other ids, its agreement is overstated.",
        ),
    )
