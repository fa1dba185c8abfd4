"""The two public ways to make a rater matrix."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from agreement.core import RatingsError, listed
from agreement.matrix import MATRIX_FILE, RaterMatrix, Scale, from_dataset
from agreement.readers.arrays import table_of
from agreement.readers.assembly import assemble
from agreement.readers.files import is_saved_matrix, paths_of, tables_in
from agreement.readers.findings import Findings
from agreement.readers.formats import recognised
from agreement.readers.options import ROLE_KEYWORDS, Options, checked_options

Names: TypeAlias = str | Iterable[str] | None
Scales: TypeAlias = Scale | str | Mapping[str, Scale | str] | None
Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def rater_matrix(
    table: Any,
    *,
    item: Names = None,
    rater: Names = None,
    score: str | None = None,
    raters: Names = None,
    criteria: Names = None,
    items: Names = None,
    counts: bool = False,
    case: Names = None,
    criterion: Names = None,
    run: Names = None,
    scale: Scales = None,
    max_score: str | None = None,
    reason: str | None = None,
    judges: Names = None,
    reference: Names = None,
    panel: Names = None,
    role: str | None = None,
    duplicates: Literal["error", "first", "last", "runs"] = "error",
    skip_bad_rows: bool = False,
) -> RaterMatrix:
    """Make a rater matrix from a table in memory.

    A column that is not named is found by its usual name, and the choice is in the matrix's ``notes``. Pass
    ``""`` to turn that off for one keyword. Names ignore letter case and spaces, and ``*`` stands for any
    text. Other columns that hold one value for each item become item attributes.

    Parameters
    ----------
    table : DataFrame (pandas or polars), pyarrow Table or DataArray
        A DataArray's dimensions and coordinates count as its columns.
    item, rater, score : str
        The columns of a long table. Several columns may name an item or a rater together.
    raters, criteria, items : list of str
        For a wide table, its score columns: one for each rater, criterion or item.
    counts : bool
        The table counts how often two raters gave each pair of scores.
    case : str
        The column of cases, in which items are nested. With none, each item is its own case.
    criterion, run : str
        The columns for what was scored, and for a rater's repeats.
    scale : Scale, str, or a mapping from criterion to either
        For example ``"0..5"`` or ``"poor<fair<good"``. By default it is inferred, with a note.
    max_score, reason : str
        The columns of each item's highest possible score, and of why a score is missing.
    judges, reference, panel : list of str
        Raters by role. A rater with no role is on the panel; if only `panel` is named, the rest are judges.
    role : str
        The column of roles, or of human and LLM. Named roles that contradict such a column are an error.
    duplicates : {"error", "first", "last", "runs"}
        What to do when a rater scored an item twice in one run.
    skip_bad_rows : bool
        Leave out bad scores and rows, listing them in the notes, and do not raise.

    Returns
    -------
    RaterMatrix

    Raises
    ------
    RatingsError
        With all the faults found, each with its value, place and fix.

    Examples
    --------
    >>> import pandas as pd
    >>> grades = pd.DataFrame({"item": ["a", "b"], "Ann": [4, 2], "Raj": [5, 2], "gpt": [5, 3]})
    >>> ratings = rater_matrix(grades, raters=["Ann", "Raj", "gpt"], scale="0..5", judges=["gpt"])
    >>> ratings.panel, ratings.judges
    (('Ann', 'Raj'), ('gpt',))
    """
    options = checked_options(locals())
    findings = Findings(options.skip_bad_rows)
    return RaterMatrix(assemble([recognised(table_of(table, options), options, findings)], options, findings))


def read_ratings(
    path_or_paths: Paths,
    *,
    item: Names = None,
    rater: Names = None,
    score: str | None = None,
    raters: Names = None,
    criteria: Names = None,
    items: Names = None,
    counts: bool = False,
    case: Names = None,
    criterion: Names = None,
    run: Names = None,
    scale: Scales = None,
    max_score: str | None = None,
    reason: str | None = None,
    judges: Names = None,
    reference: Names = None,
    panel: Names = None,
    role: str | None = None,
    duplicates: Literal["error", "first", "last", "runs"] = "error",
    skip_bad_rows: bool = False,
    sheet: Names = None,
    encoding: str | None = None,
) -> RaterMatrix:
    """Read a rater matrix from files.

    Reads CSV, TSV, Excel, OpenDocument, Parquet, JSON and JSONL tables and saved matrices, and recognises
    GRAND-ROUNDS, HealthBench, Inspect, Label Studio, REDCap and Qualtrics files. The keywords are those of
    `rater_matrix`, and two more.

    Parameters
    ----------
    path_or_paths : path or list of paths
        Files, or a folder of them. Among several files or sheets, one with no rater column is one rater's.
    sheet : str or list of str
        The sheets of a workbook to read, or ``"*"`` for all.
    encoding : str
        A text file's encoding, where it is neither Unicode nor Western European.

    Returns
    -------
    RaterMatrix

    Raises
    ------
    RatingsError
        With all the faults found, each with its value, place and fix.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "grades.csv")
    ...     _ = path.write_text("item,grader,score\\na,Ann,4\\na,Raj,5\\nb,Ann,2\\nb,Raj,2\\n")
    ...     read_ratings(path, scale="0..5").panel
    ('Ann', 'Raj')
    """
    options = checked_options(locals())
    paths = paths_of(path_or_paths)
    if any(map(is_saved_matrix, paths)):
        return _saved_matrix(paths, options)
    findings = Findings(options.skip_bad_rows)
    return RaterMatrix(assemble(tables_in(paths, options, findings), options, findings))


def _saved_matrix(paths: list[Path], options: Options) -> RaterMatrix:
    """A saved matrix is settled. Keywords may repeat its roles and scale, and may not change them."""
    fix = "Read it alone. To change it, pass its .to_frame() to rater_matrix."
    if len(paths) > 1:
        raise RatingsError(f"one of {listed(paths)} is a saved matrix, which joins no other file", fix)
    parts = MATRIX_FILE.load(paths[0], lambda content: from_dataset(content.to_dataset()))
    agreeing = {
        keyword
        for keyword, role in ROLE_KEYWORDS.items()
        if set(options.roles.get(role, ())) <= set(parts.raters[parts.roles == role])
    }
    if all(scale == options.scale for scale in parts.scales):
        agreeing.add("scale")
    if others := [f"{name}=" for name in options.given() if name not in agreeing]:
        raise RatingsError(f"{paths[0]} is a saved matrix, which {listed(others)} cannot change", fix)
    return RaterMatrix(parts)
