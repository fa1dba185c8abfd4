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


class Editor:
    """Files with the same columns are changed together, unless the person says otherwise.

    `shapes` holds each file's headers as it was added, and is empty for one that could not be opened.
    """

    def __init__(
        self,
        choices: Choices,
        selection: Selection,
        tables: Sequence[FirstRows],
        shapes: Mapping[str, object],
    ) -> None:
        self.choices, self.selection = choices, selection
        # From each table, and each file that has none, to its file.
        self.origins = {
            origin: file
            for file in sorted(shapes)
            for origin in [table.origin for table in tables if table.file == file] or [file]
        }
        # The table on show, and those of its file.
        self.origin, self.file = next(
            (pair for pair in self.origins.items() if selection.origin in pair),
            next(iter(self.origins.items())),
        )
        self.sheets = [table for table in tables if table.file == self.file]
        self.table = next((table for table in self.sheets if table.origin == self.origin), None)
        shape = shapes[self.file]
        self.alike = [
            file for file in sorted(shapes) if shape and shapes[file] == shape and file != self.file
        ]
        self._files = [self.file] if selection.is_apart else [self.file, *self.alike]
        # Sheets with the same columns share their file's layout.
        own = Place(self.file, self.table.sheet if self.table else "")
        has_own = len({tuple(table.cells) for table in self.sheets}) > 1 or own in choices.layouts
        self._sheet = own.sheet if has_own else ""
        of_file, of_sheet = (choices.layouts.get(place, LayoutChoices()) for place in (Place(self.file), own))
        # The choices that hold for the table on show, to look at.
        self.layout = LayoutChoices(of_file.given | of_sheet.given, of_file.jobs | of_sheet.jobs)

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
        """Set one column's entry of `where` or `split`."""
        values = [value.strip() for value in text.split(";") if value.strip()]
        for layout in self._changed():
            entries = layout.given.get(keyword, {}) | {column: values if values[1:] else "".join(values)}
            layout.set(keyword, {key: entry for key, entry in entries.items() if entry})

    def filter_by(self, column: str) -> None:
        """Start a condition on the rows from the column's first value."""
        if self.table and column in self.table.cells:
            self.set_entry("where", column, next(filter(None, self.table.cells[column]), "*"))

    def rename(self, original: str, name: str) -> None:
        for layout in self._changed():
            layout.rename(original, name.strip())

    def name_rater(self, name: str) -> None:
        if self.table and (column := rater_column(self.table)):
            # A file's name stands for the rater of all its sheets.
            for table in self.sheets if column == FILE else [self.table]:
                self.choices.rater_names[Place(table.file, table.sheet)] = name.strip()

    def reset(self) -> None:
        for file in self._files:
            self.choices.forget_file(file)
        self.selection.draft = None

    def _changed(self, whole_file: bool = False) -> list[LayoutChoices]:
        return [self.choices.layout(Place(file, "" if whole_file else self._sheet)) for file in self._files]


def _recodings(text: str) -> dict[str, str]:
    pairs = [[side.strip() for side in entry.split(_ARROW)] for entry in text.split(";") if entry.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise RatingsError(f"cannot tell what replaces what in {text!r}", f"Write each as old {_ARROW} new.")
    return {"" if old == _BLANK else old: new for old, new in pairs}
