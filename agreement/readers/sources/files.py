"""Opening files by what they hold, whatever they are called."""

import gzip
import importlib
import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from stat import S_ISDIR
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from agreement.core import Guess, RatingsError, protect_input
from agreement.matrix import as_list
from agreement.readers.column import trimmed
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import flag
from agreement.readers.limits import (
    MOST_BYTES,
    MOST_CELLS,
    MOST_NESTING,
    MOST_ROWS,
    require_at_most,
    require_size,
)
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.sources.delimited import read_delimited
from agreement.readers.sources.json_files import PREAMBLE, read_json
from agreement.readers.sources.records import Records
from agreement.readers.sources.spreadsheets import read_workbook
from agreement.readers.sources.statistical import PROGRAMS, read_statistical
from agreement.readers.table import Table, from_frame

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_SUFFIXES = (*PROGRAMS, *_SHEETS, ".csv", ".tsv", ".parquet", ".json", ".jsonl", ".eval", ".gz")
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)
# chardet looks at so many bytes. A file that is ASCII up to there is read as UTF-8, which includes it.
_DETECTED_BYTES = 2**22
_BATCH_ROWS = 16_384
_RUN_FILE = b'{"type":"judge-agreement run"'
_NO_TABLES = (b"<!doctype", b"<html", b"<?xml", b"<table", b"%pdf", b"version https://git-lfs")


def paths_of(given: Paths) -> list[Path]:
    """Return the files named, with each folder's tables in the order of their names."""
    entries = as_list(given)
    if hasattr(given, "columns") or not all(isinstance(entry, str | os.PathLike) for entry in entries):
        raise RatingsError(
            f"a {type(given).__name__} is not a path", "For a table in memory, use rater_matrix."
        )
    if not (paths := [path for entry in entries for path in _files_at(Path(entry).expanduser())]):
        raise RatingsError(f"there is no ratings file in {given}", "Name one or more files.")
    uses = Counter(path.resolve() for path in paths)
    for path in paths:
        if uses[path.resolve()] > 1:
            raise RatingsError(f"{path} is given twice", "Name it once: it would agree with itself.")
        protect_input(path)
    return paths


def _files_at(path: Path) -> list[Path]:
    with opening(path):
        if not S_ISDIR(path.stat().st_mode):
            return [path]
        inside = [file for file in sorted(path.iterdir()) if not file.name.startswith((".", "~$"))]
        return [file for file in inside if file.suffix.lower() in _SUFFIXES and file.is_file()]


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise RatingsError(f"there is no file {path}", "Check the path.") from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise RatingsError(f"cannot read {path}: {reason}", "Check that it is whole and readable.") from error
    except MemoryError as error:
        raise RatingsError(f"{path} does not fit in memory", "Keep only the ratings in it.") from error
    except RecursionError as error:
        raise wrong_file(str(path), f"is nested deeper than the limit of {MOST_NESTING} levels") from error


def is_saved_matrix(path: Path) -> bool:
    return _starts_with(path, b"\x89HDF")


def is_run_file(path: Path) -> bool:
    return _starts_with(path, _RUN_FILE)


def _starts_with(path: Path, start: bytes) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with opening(path), path.open("rb") as file:
        return file.read(len(start)) == start


def stem(path: Path) -> str:
    return trimmed(Path(path.name.removesuffix(".gz")).stem)


def contents(
    path: Path, origin: str, name: str, options: Options, findings: Findings
) -> list[Table | Records]:
    """Return a file's tables or records, as they stand."""
    name = trimmed(name)
    with opening(path):
        require_at_most(path.stat().st_size, MOST_BYTES, "bytes", origin)
        if path.suffix.lower() == ".eval":
            return [_open_eval_log(path, origin)]
        if path.suffix.lower() in PROGRAMS:
            return [read_statistical(path, origin, name, options, findings)]
        raw = path.read_bytes()
        if raw.startswith(b"\x1f\x8b"):
            raw = _unzipped(raw, origin)
        if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return [*read_workbook(raw, origin, name, options, findings)]
        if raw.startswith(b"PAR1"):
            return [_read_parquet(raw, origin, name)]
        require_at_most(raw.count(b"\n") or raw.count(b"\r"), MOST_ROWS, "lines", origin)
        raw = _as_utf8(raw, origin, options.encoding, findings)
        return [replace(_read_text(raw, origin, options, findings), name=name)]


def _read_text(text: bytes, origin: str, options: Options, findings: Findings) -> Table | Records:
    if b"\0" in text and bytes(256) in text:  # the first search is far faster
        raise wrong_file(origin, "is damaged: a stretch of it is only NUL bytes")
    start = text[:4096].lstrip()
    if start.startswith(_RUN_FILE):
        raise RatingsError(
            f"{origin} is a judge's run file",
            for_programs("Add it to the ratings with .with_judge (--judge-run)."),
        )
    if start.lower().startswith(_NO_TABLES):
        raise RatingsError(
            f"{origin} is no table: it starts {start[:24].decode(errors='replace')!r}",
            "Download it again, or save it as CSV or .xlsx.",
        )
    # A CSV's header may start with a bracket too.
    is_named_json = origin.removesuffix(".gz").lower().endswith((".json", ".jsonl", ".ndjson"))
    sign = rb'(?s)[{\[]|.*":' if is_named_json else rb'\{\s*"|\[\s*[{\[]'
    if re.match(sign, re.sub(PREAMBLE.encode(), b"", start).lstrip()):
        return read_json(text.decode(), origin, options, findings)
    return read_delimited(text, origin, options, findings)


def _as_utf8(raw: bytes, origin: str, declared: str | None, findings: Findings) -> bytes:
    """Return the text as UTF-8, in which Arrow parses it."""
    import chardet

    encoding = (
        declared
        or chardet.detect(raw, max_bytes=_DETECTED_BYTES, include_encodings=_ENCODINGS, compat_names=False)[
            "encoding"
        ]
    )
    if encoding is None:
        raise RatingsError(
            f"{origin} is neither text nor a format that can be read",
            f"Give CSV, Excel, Parquet, JSON or JSONL. If it is text, name its encoding with {flag('encoding')}.",
        )
    encoding = declared or encoding.replace("ascii", "utf-8")
    try:
        if encoding != "utf-8" or not raw.isascii():  # or converting would only copy it twice
            raw = raw.decode(encoding).encode()
    except (ValueError, LookupError) as error:
        fix = f"Save it as UTF-8, or name its encoding with {flag('encoding')}."
        raise RatingsError(f"the text cannot be read as {encoding} ({error})", fix, origin) from error
    if not declared and not encoding.startswith("utf"):
        advice = f"If names look wrong, set {flag('encoding')}."
        findings.note("guessed-encoding", f"{origin} is not UTF-8 and was read as {encoding}.", advice)
        findings.guess(Guess(f"{origin} is in {encoding}", "it is not UTF-8", "encoding", encoding))
    return raw.removeprefix("\ufeff".encode()).rstrip(b"\0\x1a")  # padding, and the end-of-file mark of DOS


def _unzipped(raw: bytes, origin: str) -> bytes:
    """Measure first, so that a refusal takes no memory."""
    n_lines = 0
    with gzip.open(io.BytesIO(raw)) as file:
        while piece := file.read(2**24):
            require_at_most(file.tell(), MOST_BYTES, "or more unpacked bytes", origin)
            require_at_most(n_lines := n_lines + piece.count(b"\n"), MOST_ROWS, "or more lines", origin)
    return gzip.decompress(raw)


def _read_parquet(raw: bytes, origin: str, name: str) -> Table:
    import pyarrow.parquet

    try:
        about = pyarrow.parquet.read_metadata(pa.BufferReader(raw))
        require_size(about.num_columns, about.num_rows, origin)
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        require_at_most(sum(chunk.num_values for chunk in chunks), MOST_CELLS, "cells", origin)
        require_at_most(
            sum(chunk.total_uncompressed_size for chunk in chunks), MOST_BYTES, "unpacked bytes", origin
        )
        # As a dictionary, a string that is repeated is held once.
        leaves = {chunk.path_in_schema for chunk in chunks}
        leaves -= {chunk.path_in_schema for chunk in chunks if any("DELTA" in way for way in chunk.encodings)}
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw), read_dictionary=leaves)
        size = 0
        for group in range(about.num_row_groups):
            for batch in file.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                size += sum(map(_text_bytes, batch.columns))
                require_at_most(size, MOST_BYTES, "or more bytes in its cells", origin)
        cells = pyarrow.parquet.ParquetFile(pa.BufferReader(raw)).read(use_threads=False)
        # As objects, long integer ids keep their digits beside a missing value.
        table = from_frame(cells.to_pandas(integer_object_nulls=True), origin=origin, name=name)
    except (RatingsError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise RatingsError(f"{origin} cannot be opened as Parquet ({error})", "Export it again.") from error
    if not table.columns:
        raise wrong_file(origin, "is empty")
    return replace(table, rows=range(1, len(table) + 1), row_word="row")


def _text_bytes(cells: Any) -> int:
    """Measure an Arrow array's text as it would be with every repeat written out."""
    if pa.types.is_struct(cells.type):
        return sum(map(_text_bytes, cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _text_bytes(cells.values)
    is_coded = pa.types.is_dictionary(cells.type)
    values = cells.dictionary if is_coded else cells
    if str(values.type).removeprefix("large_") not in ("string", "binary"):
        return 0
    lengths = pc.binary_length(values)
    return int(pc.sum(lengths.take(cells.indices) if is_coded else lengths, min_count=0).as_py())


def _open_eval_log(path: Path, origin: str) -> Records:
    """Open the compressed form with Inspect's own reader."""
    try:
        inspect_log = importlib.import_module("inspect_ai.log")
    except ImportError as error:
        raise RatingsError(
            f"{origin} is a compressed Inspect log, which needs Inspect's own reader",
            "Run pip install inspect-ai, or convert it with: inspect log convert --to json.",
        ) from error
    try:
        log = inspect_log.read_eval_log(str(path.resolve()), format="eval")
    except Exception as error:
        raise RatingsError(f"Inspect cannot open {origin} ({error})", "Copy the log again.") from error
    samples = [
        sample.model_dump(include={"id", "epoch", "scores", "metadata", "error", "invalidation"})
        for sample in log.samples or []
    ]
    about = {"model": log.eval.model, "task": log.eval.task}
    document = {"eval": about, "status": log.status, "samples": samples}
    return Records(objects=[document], rows=[1], origin=origin, name=path.stem)
