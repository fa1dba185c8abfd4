"""Files to tables, each with the keywords that hold for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from agreement.core import Fault, RatingsError, listed, suggestion
from agreement.matrix import as_list
from agreement.readers.asking import merged, scoped
from agreement.readers.findings import Findings
from agreement.readers.formats import inspect_logs, label_studio, recognised
from agreement.readers.headers import matching_names
from agreement.readers.keywords import LAYOUT_KEYWORDS, ReadingOptions
from agreement.readers.layout import Loaded
from agreement.readers.options import FIELDS, SPREADS, Options, checked_options
from agreement.readers.sources import contents, opening, stem
from agreement.readers.table import Table


def load(paths: Sequence[Path], keywords: Mapping[str, Any], findings: Findings) -> list[Loaded]:
    """Read every file, and report the faults of all of them together."""
    shared = {key: value for key, value in keywords.items() if key != "tables"}
    entries = _entries(paths, keywords.get("tables"))
    loaded, faults = list[Loaded](), list[Fault]()
    for path in paths:
        own = [entry for entry, files in entries if path in files]
        try:
            loaded += _load_file(path, paths, _layouts(shared, own), findings)
        except RatingsError as error:
            faults += scoped(error.faults, path.name if own or paths[1:] else "")
    findings.tables = [table for table, _ in loaded]
    if faults:
        raise findings.error(*faults)
    # A keyword serves all files, so what was guessed of only some stays a note.
    for keyword in ("encoding", "sheet"):
        values = [guess.value for guess in findings.guesses if guess.keyword == keyword]
        if values != values[:1] * len(paths):
            findings.guesses = [guess for guess in findings.guesses if guess.keyword != keyword]
    # An id may mean different things in different files of one tool.
    label_studio.require_distinct_projects(findings.tables, loaded[0].options)
    apart = inspect_logs.tell_logs_apart(findings.tables)
    return [Loaded(table, options) for table, (_, options) in zip(apart, loaded, strict=True)]


def with_format(table: Table, keywords: Mapping[str, Any]) -> Loaded:
    """Let a known format supply what the user left out. Its fields go by their original names too."""
    stated = table.format
    layout = dict(stated.keywords)
    # A format names its columns as the file does, and `rename` comes first.
    for old, new in checked_options(ReadingOptions(**keywords)).rename.items() if layout else ():
        for key in layout.keys() & {*FIELDS, *SPREADS}:
            layout[key] = [new if matching_names(old, [name]) else name for name in as_list(layout[key])]
    options = checked_options(ReadingOptions(**merged(layout, keywords)))
    columns = {
        key: (key,) if names == (stated.columns.get(key),) and key in table.columns else names
        for key, names in options.jobs.items()
    }
    if pair := stated.pair.get("columns"):
        columns.setdefault("pair", tuple(pair))
    return Loaded(table, replace(options, jobs=columns))


def _entries(paths: Sequence[Path], given: object) -> list[tuple[dict[str, Any], list[Path]]]:
    """Check each entry of ``tables``, and find its files."""
    entries = []
    for entry in [] if given is None else [given] if isinstance(given, Mapping) else as_list(given):
        if not isinstance(entry, Mapping) or not entry.get("files"):
            raise RatingsError(
                f"the entry {entry!r} of tables names no files", 'Write {"files": "gpt.csv", "item": "id"}.'
            )
        layout = {key: value for key, value in entry.items() if key != "files"}
        for key in layout.keys() - set(LAYOUT_KEYWORDS):
            is_known = key in Options.__dataclass_fields__
            fix = (
                "It holds for the whole study: give it outside."
                if is_known
                else suggestion(key, LAYOUT_KEYWORDS)
            )
            raise RatingsError(f"{key!r} is no setting of one table", fix)
        entries.append((layout, [path for name in as_list(entry["files"]) for path in _named(name, paths)]))
    return entries


def _named(name: object, paths: Sequence[Path]) -> list[Path]:
    wanted = Path(str(name))
    found = [path for path in paths if path.resolve() == wanted.resolve() or path.name == str(name)]
    found = found or [path for path in paths if path.match(str(wanted)) or wanted in path.parents]
    if not found:
        raise RatingsError(
            f"tables names {str(name)!r}, which is not among the files", f"They are {listed(paths)}."
        )
    return found


def _layouts(shared: Mapping[str, Any], entries: list[dict[str, Any]]) -> list[Mapping[str, Any]]:
    """Return the keywords of a file, or of its sheets. Beside those, other sheets are read if `sheet` names them."""
    of_file = reduce(merged, (entry for entry in entries if not entry.get("sheet")), shared)
    of_sheets = [merged(of_file, entry) for entry in entries if entry.get("sheet")]
    return [of_file, *of_sheets] if not of_sheets or of_file.get("sheet") else [*of_sheets]


def _load_file(
    path: Path, paths: Sequence[Path], layouts: list[Mapping[str, Any]], findings: Findings
) -> list[Loaded]:
    # Files of one name, such as each rater's ratings.csv, go by their folders.
    has_twin = sum(other.name == path.name for other in paths) > 1
    origin, name = (str(path), path.resolve().parent.name) if has_twin else (path.name, stem(path))
    by_origin = {}
    for given in layouts:
        options = checked_options(ReadingOptions(**given))
        if (
            options.uses("sheet") and not options.sheet
        ):  # to use the sheet's name is to ask for all the sheets
            options = replace(options, sheet=("*",))
        with opening(path):
            for content in contents(path, origin, name, options, findings):
                table = replace(recognised(content, options, findings), file=origin)
                by_origin[table.origin] = with_format(table, given)
    # A sheet that was read by itself has its file's name, which it must not share with the others.
    return [
        Loaded(replace(table, name=table.sheet) if table.sheet and len(by_origin) > 1 else table, options)
        for table, options in by_origin.values()
    ]
