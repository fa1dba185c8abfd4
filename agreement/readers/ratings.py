"""The two public ways to make a rater matrix."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from agreement.core import RatingsError, keyword_entries, listed, with_keywords
from agreement.matrix import MATRIX_FILE, RaterMatrix, as_list, from_dataset
from agreement.readers.asking import read_or_ask
from agreement.readers.findings import Findings
from agreement.readers.formats import recognised
from agreement.readers.keywords import ReadingOptions, TableOptions
from agreement.readers.loading import load, with_format
from agreement.readers.option_names import for_programs, option_name
from agreement.readers.options import ROLE_KEYWORDS, Options, checked_options
from agreement.readers.pipeline import read_tables
from agreement.readers.samples import is_key, read_sample
from agreement.readers.scores import is_as_declared, with_directions
from agreement.readers.sources import InMemory, Paths, is_saved_matrix, paths_of, table_of

_Keywords = ParamSpec("_Keywords")
_Source = TypeVar("_Source")


def _with_options(
    declared: Callable[_Keywords, TableOptions],
) -> Callable[[Callable[[_Source], RaterMatrix]], Callable[Concatenate[_Source, _Keywords], RaterMatrix]]:
    """Give a function the fields of a dataclass as keywords, which type checkers see too."""
    return cast(Any, with_keywords(keyword_entries(cast(type, declared))))  # type: ignore[no-any-return]


def _given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Drop those that are None. Files may be read more than once, and an iterator only once, so list it."""
    return {
        name: list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else value
        for name, value in keywords.items()
        if value is not None
    }


@_with_options(TableOptions)
def rater_matrix(table: InMemory, **keywords: Any) -> RaterMatrix:
    """Make a rater matrix from a table in memory.

    A column that is not named is found by its usual name, and the choice is in the matrix's ``notes``. Pass
    ``""`` to turn that off for one keyword. Names ignore letter case and spaces, and ``*`` stands for any
    text. Other columns that hold one value for each item become item attributes.

    A rater with no role is on the panel. Named roles that contradict a column of roles are an error. `scale`
    also takes a `Scale`, or a mapping from criterion to scale.

    Parameters
    ----------
    table : DataFrame (pandas or polars), pyarrow Table or DataArray
        A DataArray's dimensions and coordinates count as its columns.
    **keywords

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

    def read(given: Mapping[str, Any], findings: Findings) -> RaterMatrix:
        options = checked_options(ReadingOptions(**given))
        loaded = with_format(recognised(table_of(table, options), options, findings), given)
        return RaterMatrix(read_tables([loaded], options, findings))

    return read_or_ask(read, _given(keywords), Findings(keywords.get("skip_bad_rows", False)))


@_with_options(ReadingOptions)
def read_ratings(path_or_paths: Paths, **keywords: Any) -> RaterMatrix:
    """Read a rater matrix from files.

    Reads CSV, TSV, Excel, OpenDocument, Parquet, JSON, JSONL, SPSS, Stata and SAS tables and saved matrices,
    and recognises GRAND-ROUNDS, HealthBench, Inspect, Label Studio, REDCap and Qualtrics files. Columns are
    found as in `rater_matrix`. The key and the filled workbooks of ``agreement sample`` need no keywords.

    Parameters
    ----------
    path_or_paths : path or list of paths
        Files, or a folder of them. Among several files or sheets, one with no rater column is one rater's.
    **keywords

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
    return read_files(path_or_paths, _given(keywords), Findings(keywords.get("skip_bad_rows", False)))


def read_files(given: Paths, keywords: Mapping[str, Any], findings: Findings) -> RaterMatrix:
    options = checked_options(ReadingOptions(**keywords))
    given = given if hasattr(given, "columns") else as_list(given)
    paths, named = paths_of(given), as_list(given)
    if any(map(is_saved_matrix, paths)):
        return _saved_matrix(paths, options)

    def read(given: Mapping[str, Any], findings: Findings) -> RaterMatrix:
        options = checked_options(ReadingOptions(**given))
        if any(map(is_key, paths)):
            return RaterMatrix(read_sample(paths, options))
        return RaterMatrix(read_tables(load(paths, given, findings), options, findings))

    return read_or_ask(read, keywords, findings, [Path(path).expanduser() for path in named])


def _saved_matrix(paths: list[Path], options: Options) -> RaterMatrix:
    """A saved matrix is settled. Keywords may repeat its roles and scale, and may not change them."""
    fix = "Read it alone." + for_programs(" To change it, pass its .to_frame() to rater_matrix.")
    if len(paths) > 1:
        raise RatingsError(f"one of {listed(paths)} is a saved matrix, which joins no other file", fix)
    parts = MATRIX_FILE.load(paths[0], lambda content: from_dataset(content.to_dataset()))
    agreeing = {
        keyword
        for keyword, role in ROLE_KEYWORDS.items()
        if set(options.roles.get(role, ())) <= set(parts.raters[parts.roles == role])
    }
    findings = Findings()
    directed = with_directions(parts, [], options, findings).scales
    findings.stop_if_faulty()
    repeats = {
        "scale": all(is_as_declared(scale, options.scale) for scale in parts.scales),
        "higher": directed == parts.scales,
        "positive": directed == parts.scales,
        "judge_scale": options.judge_scale.items() <= parts.judge_scales.items(),
        "pair": parts.pair is not None
        and ",".join(options.jobs.get("pair", ()))
        in (",".join(parts.pair.systems), parts.source["columns"].get("pair")),
        "weight": options.jobs.get("weight") == ((parts.weight,) if parts.weight else ()),
    }
    agreeing.update(keyword for keyword, is_same in repeats.items() if is_same)
    if others := [option_name(name) for name in options.given() if name not in agreeing]:
        raise RatingsError(f"{paths[0]} is a saved matrix, which {listed(others)} cannot change", fix)
    if options.jobs.get("weight") == ():
        parts = replace(parts, source={**parts.source, "unweighted": True})
    return RaterMatrix(parts)
