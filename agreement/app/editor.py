"""The controls of one table's layout, and which files a change goes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agreement.app.choices import Choices
from agreement.app.layouts import BY_HEADING, FILE, LayoutChoices, Place, job_of, rater_column
from agreement.app.patterns import PatternDraft
from agreement.core import RatingsError
from agreement.readers import FirstRows

# The entry among a column's jobs that splits its values.
SPLIT = "split"
_SWITCHES = ("anonymous", "counts")
# These say which tables a file holds, and so belong to the whole of it.
_OF_THE_FILE = ("sheet", "encoding", "records")
_ARROW, _BLANK = "->", "(blank)"


@dataclass
class Selection:
    """Which table is on show, and what is half done there."""

    origin: str = ""
    # Whether changes spare the other files that have the same columns.
    is_apart: bool = False
    draft: PatternDraft | None = None


@dataclass(frozen=True)
class Editor:
    """Files with the same columns are changed together, unless the person says otherwise."""

    choices: Choices
    selection: Selection
    tables: Sequence[FirstRows]
    # Each file's headers as it was added. Empty if it could not be opened.
    shapes: Mapping[str, object]

    @property
    def origins(self) -> dict[str, str]:
        """From each table, and each file that has none, to its file."""
        return {
            origin: file
            for file in sorted(self.shapes)
            for origin in [table.origin for table in self.tables if table.file == file] or [file]
        }

    @property
    def origin(self) -> str:
        origins, wanted = self.origins, self.selection.origin
        return next(
            (origin for origin, file in origins.items() if wanted in (origin, file)), next(iter(origins))
        )

    @property
    def table(self) -> FirstRows | None:
        return next((table for table in self.tables if table.origin == self.origin), None)

    @property
    def file(self) -> str:
        return self.origins[self.origin]

    @property
    def has_sheets(self) -> bool:
        return sum(table.file == self.file for table in self.tables) > 1

    @property
    def place(self) -> Place:
        """Sheets with the same columns share their file's layout."""
        own = Place(self.file, self.table.sheet if self.table else "")
        headers = {tuple(table.cells) for table in self.tables if table.file == self.file}
        return own if len(headers) > 1 or own in self.choices.layouts else Place(self.file)

    @property
    def alike(self) -> list[str]:
        """The other files with the same columns."""
        shape = self.shapes[self.file]
        return [
            file for file in sorted(self.shapes) if shape and self.shapes[file] == shape and file != self.file
        ]

    @property
    def layout(self) -> LayoutChoices:
        """The choices that hold for the table on show, to look at."""
        of_file, own = (
            self.choices.layouts.get(place, LayoutChoices()) for place in (Place(self.file), self.place)
        )
        return LayoutChoices(of_file.given | own.given, of_file.jobs | own.jobs)

    def text_of(self, keyword: str) -> str:
        value = self.layout.given.get(keyword, "")
        if keyword == "recode":
            return "; ".join(f"{old or _BLANK} {_ARROW} {new}" for old, new in (value or {}).items())
        return value if isinstance(value, str) else ",".join(map(str, value))

    def set_job(self, header: str, job: str) -> None:
        self.selection.draft = None
        if job == BY_HEADING:
            self.selection.draft = PatternDraft(header, header, of_values=False)
        elif job == SPLIT:
            cells = self.table.cells.get(header, []) if self.table else []
            self.selection.draft = PatternDraft(header, next(filter(None, cells), ""), of_values=True)
        elif not job and self.table and job_of(header, self.table) == BY_HEADING:
            for layout in self._changed():  # it would still fit the pattern
                layout.add({"ignore": [header]})
        else:
            for layout in self._changed():
                layout.jobs.pop(header, None)  # the latest comes last
                layout.jobs[header] = job

    def mark(self, piece: str, name: str) -> None:
        if (draft := self.selection.draft) is None:
            return
        draft.marks[int(piece)] = name
        if (pattern := draft.pattern()) is None:
            return
        if draft.of_values:
            self.set_entry(SPLIT, draft.column, pattern)
        else:
            self.set_option(BY_HEADING, pattern)

    def set_option(self, keyword: str, text: str) -> None:
        text = text.strip()
        value: object = bool(text) if keyword in _SWITCHES else text
        if keyword == "recode":
            value = _recodings(text)
        elif keyword in ("totals", "ignore"):
            value = [text] if text else None
        for layout in self._changed(whole_file=keyword in _OF_THE_FILE):
            layout.set(keyword, value)

    def set_entry(self, keyword: str, column: str, text: str) -> None:
        values = [value.strip() for value in text.split(";") if value.strip()]
        for layout in self._changed():
            layout.set_entry(keyword, column, values if values[1:] else "".join(values))

    def filter_by(self, column: str) -> None:
        """Start a condition on the rows from the column's first value."""
        if self.table and column in self.table.cells:
            self.set_entry("where", column, next(filter(None, self.table.cells[column]), "*"))

    def rename(self, original: str, name: str) -> None:
        for layout in self._changed():
            layout.rename(original, name.strip())

    def name_rater(self, name: str) -> None:
        if not (self.table and rater_column(self.table)):
            return
        # A file's name stands for the rater of all its sheets.
        is_of_file = rater_column(self.table) == FILE
        for table in self.tables:
            if table is self.table or (is_of_file and table.file == self.file):
                self.choices.rater_names[Place(table.file, table.sheet)] = name.strip()

    def reset(self) -> None:
        for file in self._files():
            self.choices.forget_file(file)
        self.selection.draft = None

    def _files(self) -> list[str]:
        return [self.file] if self.selection.is_apart else [self.file, *self.alike]

    def _changed(self, whole_file: bool = False) -> list[LayoutChoices]:
        sheet = "" if whole_file else self.place.sheet
        return [self.choices.layout(Place(file, sheet)) for file in self._files()]


def _recodings(text: str) -> dict[str, str]:
    pairs = [[side.strip() for side in entry.split(_ARROW)] for entry in text.split(";") if entry.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise RatingsError(f"cannot tell what replaces what in {text!r}", f"Write each as old {_ARROW} new.")
    return {"" if old == _BLANK else old: new for old, new in pairs}
