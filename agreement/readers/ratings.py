"""The two public ways to make a rater matrix."""

from pathlib import Path

from agreement.core import Fault, RatingsError, listed
from agreement.matrix import MATRIX_FILE, RaterMatrix, from_dataset
from agreement.readers.assembly import assemble
from agreement.readers.findings import Findings
from agreement.readers.formats import recognised, side_by_side
from agreement.readers.keywords import ReadingOptions, TableOptions, with_keywords
from agreement.readers.option_names import for_programs, option_name
from agreement.readers.options import ROLE_KEYWORDS, Options, checked_options
from agreement.readers.samples import is_key, read_sample
from agreement.readers.scores import is_as_declared, with_directions
from agreement.readers.shapes import plain_shapes
from agreement.readers.sources import (
    InMemory,
    Paths,
    contents,
    is_saved_matrix,
    opening,
    paths_of,
    stem,
    table_of,
)
from agreement.readers.table import Table


@with_keywords(TableOptions)
def rater_matrix(table: InMemory, keywords: ReadingOptions) -> RaterMatrix:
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
    {options}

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
    options = checked_options(keywords)
    findings = Findings(options.skip_bad_rows)
    tables = plain_shapes([recognised(table_of(table, options), options, findings)], options, findings)
    return RaterMatrix(assemble(tables, options, findings))


@with_keywords(ReadingOptions)
def read_ratings(path_or_paths: Paths, keywords: ReadingOptions) -> RaterMatrix:
    """Read a rater matrix from files.

    Reads CSV, TSV, Excel, OpenDocument, Parquet, JSON, JSONL, SPSS, Stata and SAS tables and saved matrices,
    and recognises GRAND-ROUNDS, HealthBench, Inspect, Label Studio, REDCap and Qualtrics files. Columns are
    found as in `rater_matrix`. The key and the filled workbooks of ``agreement sample`` need no keywords.

    Parameters
    ----------
    path_or_paths : path or list of paths
        Files, or a folder of them. Among several files or sheets, one with no rater column is one rater's.
    {options}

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
    return read_files(path_or_paths, keywords, Findings(keywords.skip_bad_rows))


def read_files(given: Paths, keywords: ReadingOptions, findings: Findings) -> RaterMatrix:
    options = checked_options(keywords)
    paths = paths_of(given)
    if any(map(is_saved_matrix, paths)):
        return _saved_matrix(paths, options)
    if any(map(is_key, paths)):
        return RaterMatrix(read_sample(paths, options))
    return RaterMatrix(assemble(_tables_in(paths, options, findings), options, findings))


def _tables_in(paths: list[Path], options: Options, findings: Findings) -> list[Table]:
    """Read every file, and report the faults of all of them together."""
    tables, faults = [], list[Fault]()
    for path in paths:
        # Files of one name, such as each rater's ratings.csv, go by their folders.
        twin = sum(other.name == path.name for other in paths) > 1
        origin, name = (str(path), path.resolve().parent.name) if twin else (path.name, stem(path))
        try:
            with opening(path):
                found = contents(path, origin, name, options, findings)
                tables += [recognised(one, options, findings) for one in found]
        except RatingsError as error:
            faults += error.faults
    if faults:
        raise findings.error(*faults)
    findings.tables = tables
    # A keyword serves all files, so what was guessed of only some stays a note.
    for keyword in ("encoding", "sheet"):
        values = [guess.value for guess in findings.guesses if guess.keyword == keyword]
        if values != values[:1] * len(paths):
            findings.guesses = [guess for guess in findings.guesses if guess.keyword != keyword]
    return plain_shapes(side_by_side(tables, options), options, findings)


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
        and ",".join(options.columns.get("pair", ()))
        in (",".join(parts.pair.systems), parts.source["columns"].get("pair")),
        "weight": options.columns.get("weight") == ((parts.weight,) if parts.weight else ()),
    }
    agreeing.update(keyword for keyword, is_same in repeats.items() if is_same)
    if others := [option_name(name) for name in options.given() if name not in agreeing]:
        raise RatingsError(f"{paths[0]} is a saved matrix, which {listed(others)} cannot change", fix)
    return RaterMatrix(parts)
