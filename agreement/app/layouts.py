"""What a person has said about the layout of one file or sheet."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from agreement.readers import FirstRows, with_answer

Keywords = dict[str, Any]

FILE, SHEET = "file", "sheet"
# The job of a score column whose heading holds several fields.
BY_HEADING = "columns"
# Each of several score columns holds one of these.
WIDE = ("raters", "criteria", "items", "categories")
_SCORES = ("score", *WIDE)
# The jobs that several columns can share.
_SHARED = ("item", "rater", "case", "criterion", "run", "pair", *WIDE)
_NAMING_COLUMNS = (
    *_SHARED,
    *("score", "read_order", "role", "cluster", "weight", "max_score", "reason", "abstained"),
    *("frequency", "ignore"),
)


class Place(NamedTuple):
    """A whole file, or one sheet of it."""

    file: str
    sheet: str = ""


@dataclass
class LayoutChoices:
    """Jobs are kept as changes to the reader's proposal, so that any of them can be taken back."""

    given: Keywords = field(default_factory=dict)
    # By header. A job is the keywords that name the column, with spaces between them. "" is none.
    jobs: dict[str, str] = field(default_factory=dict)

    def set(self, keyword: str, value: object) -> None:
        """Replace one keyword. An empty value removes it."""
        self.given.pop(keyword, None)
        self.given = with_answer(self.given, {keyword: value or None})
        if keyword == BY_HEADING and value:
            self.jobs = {header: job for header, job in self.jobs.items() if job not in _SCORES}

    def add(self, changes: Keywords) -> None:
        """Take the keywords of an answer."""
        for header, name in changes.get("rename", {}).items():
            self.rename(self.original(header), name)
        self.given = with_answer(self.given, {key: changes[key] for key in changes if key != "rename"})

    def original(self, header: str) -> str:
        """Return the header as the file has it."""
        return next((old for old, new in self.given.get("rename", {}).items() if new == header), header)

    def rename(self, original: str, name: str) -> None:
        """Columns are renamed before they are looked for, so every other choice follows the new name."""
        names = self.given.get("rename", {})
        before, after = names.get(original, original), name or original

        def moved(header: str) -> str:
            return after if header == before else header

        self.jobs = {moved(header): job for header, job in self.jobs.items()}
        for key, value in self.given.items():
            if key in ("where", "split"):
                self.given[key] = {moved(header): entry for header, entry in value.items()}
            elif key in _NAMING_COLUMNS:
                self.given[key] = moved(value) if isinstance(value, str) else list(map(moved, value))
        self.set("rename", {old: new for old, new in (names | {original: after}).items() if old != new})

    def with_jobs(self, proposed: FirstRows | None) -> Keywords:
        """Return the keywords with the jobs declared, given how the table is read without them."""
        if proposed is None:
            return dict(self.given)
        headers, columns = list(dict.fromkeys([*proposed.cells, FILE, SHEET])), columns_of(proposed)
        changed = {header: job.split() for header, job in self.jobs.items() if header in headers}
        # A table's score columns are all of one kind, so to change one is to change the rest.
        if kinds := [job for job in changed.values() if job and job[0] in WIDE]:
            siblings = (header for key in WIDE for header in columns.get(key, ()))
            changed = dict.fromkeys(siblings, kinds[-1]) | changed
        touched = {key for job in changed.values() for key in job}
        touched |= {key for key, names in columns.items() if changed.keys() & names}
        keywords = dict(self.given)
        if touched & set(_SCORES):
            keywords.pop(BY_HEADING, None)
        for key in sorted(touched - {BY_HEADING}):
            chosen = [header for header, job in changed.items() if key in job]
            kept = [header for header in columns.get(key, ()) if header not in changed]
            if key == "rater" and chosen:  # a column of raters takes over from the file's name
                kept = [header for header in kept if header not in (FILE, SHEET)]
            names = [name for name in headers if name in chosen + kept] if key in _SHARED else chosen or kept
            if not names:
                keywords[key] = None if key in _SCORES else ""
            else:
                keywords[key] = names if key in _SHARED or len(names) > 1 else names[0]
        return {key: value for key, value in keywords.items() if value is not None}


def columns_of(table: FirstRows) -> dict[str, list[str]]:
    """Return the headers by job, with `FILE` and `SHEET` where the reader took those names unasked."""
    stands_for = {"rater": FILE, "criterion": SHEET}
    columns = {
        key: [name if name in table.cells or name != key else stands_for.get(key, name) for name in names]
        for key, names in table.columns.items()
    }
    if table.rater:
        columns["rater"] = [SHEET if table.sheet and table.rater in table.sheet else FILE]
    named = {name for names in columns.values() for name in names}
    if rest := [header for header in table.fields if header not in named]:
        columns[BY_HEADING if any(table.fields.values()) else "categories"] = rest
    return columns


def job_of(header: str, table: FirstRows) -> str:
    keys = [key for key, headers in columns_of(table).items() if header in headers]
    return " ".join(sorted(keys, key=lambda key: key != "item"))


def own_name(table: FirstRows, column: str) -> str:
    """Return the value of the column `FILE` or `SHEET`."""
    return table.sheet if column == SHEET else Path(table.file.removesuffix(".gz")).stem


def rater_column(table: FirstRows) -> str:
    """Return `FILE` or `SHEET` if that names the table's one rater, and else ""."""
    names = columns_of(table).get("rater")
    return names[0] if names in ([FILE], [SHEET]) else ""
