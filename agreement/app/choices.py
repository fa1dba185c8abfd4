"""What a person has said about their files, and the reading keywords that it comes to."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from agreement.app.layouts import Keywords, LayoutChoices, Place, own_name, rater_column
from agreement.core import Answer, Fault
from agreement.matrix import as_list
from agreement.readers import LAYOUT_KEYWORDS, FirstRows, Preview, with_answer

LEFT_OUT = "out"
_ROLES = {"judges": "judge", "reference": "reference", "panel": "panel"}
_BY_CRITERION = ("scale", "higher", "positive")

Reader = Callable[[Keywords], Preview]


@dataclass
class Choices:
    """Each file has its own layout and each rater their own role, so other files can come and go."""

    # The keywords that hold for the whole study.
    given: Keywords = field(default_factory=dict)
    layouts: dict[Place, LayoutChoices] = field(default_factory=dict)
    # The names of raters who are named after their file or sheet. The reader's depend on the other files.
    rater_names: dict[Place, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    replies: list[str] = field(default_factory=list)
    # Of the web app's own questions, by topic: those answered no, and the words put in order so far.
    declined: set[str] = field(default_factory=set)
    orders: dict[str, list[str]] = field(default_factory=dict)

    def layout(self, place: Place) -> LayoutChoices:
        return self.layouts.setdefault(place, LayoutChoices())

    def set_option(self, keyword: str, value: str) -> None:
        self.given.pop(keyword, None)
        if value := value.strip():
            self.given[keyword] = {"skip_bad_rows": True, "missing": [value]}.get(keyword, value)

    def set_named(self, keyword: str, name: str, value: str) -> None:
        """Set one judge's or criterion's value. The name "*" is every other criterion."""
        if keyword != "positive":
            value = re.sub(r"^\s*(\d+) *(?:-|–|to) *(\d+)\s*$", r"\1..\2", value)
        entries = self.given.get(keyword, {}) | {name: value.strip()}
        self.given[keyword] = {key: entry for key, entry in entries.items() if entry}

    def take(self, answer: Answer, files: Sequence[str], read: Reader) -> None:
        """Sort an answer's keywords to the raters, the study, and the files that it is about."""
        proposed = self._proposed(files, read)
        entries = [{**answer.keywords, "files": list(files)}, *answer.keywords.get("tables", ())]
        sheets = [table.sheet for table in proposed]
        for entry in entries:
            # In an entry of `tables`, a sheet that is being read says where the other keywords hold.
            is_scoped = entry is not entries[0] and len(entry) > 2 and entry.get("sheet") in sheets
            sheet = entry["sheet"] if is_scoped else ""
            scope = ("files", "tables", "sheet") if sheet else ("files", "tables")
            changes = {key: value for key, value in entry.items() if key not in scope}
            own = {key: changes.pop(key) for key in LAYOUT_KEYWORDS if key in changes and key != "missing"}
            for file in as_list(entry["files"]) if own else ():
                # A workbook that is read for one sheet has one layout.
                place = Place(file, sheet if sum(table.file == file for table in proposed) > 1 else "")
                # The question was about the columns as they then stood, so those jobs are settled with it.
                settled = self.layout(place).with_jobs(_table_at(place, proposed))
                self.layouts[place] = LayoutChoices(settled)
                self.layouts[place].add(own)
            self._take_for_the_study(changes)

    def copy_layout(self, source: str, target: str) -> None:
        for place in [place for place in self.layouts if place.file == source]:
            self.layouts[Place(target, place.sheet)] = copy.deepcopy(self.layouts[place])

    def forget_file(self, file: str) -> None:
        self.layouts = {place: layout for place, layout in self.layouts.items() if place.file != file}
        self.rater_names = {place: name for place, name in self.rater_names.items() if place.file != file}

    def keywords(self, files: Sequence[str], read: Reader) -> Keywords:
        """Columns come first, since they decide who the raters are."""
        proposed = self._proposed(files, read)
        layouts = {place: own.with_jobs(_table_at(place, proposed)) for place, own in self.layouts.items()}
        for table in read(self._declared(files, layouts, read)).tables if self.rater_names else ():
            column, name = rater_column(table), self.rater_names.get(Place(table.file, table.sheet))
            if column and name and name != (table.rater or own_name(table, column)):
                place, old = Place(table.file), own_name(table, column)
                naming = {"rater": column, "rename": {old: name} if name != old else None}
                layouts[place] = with_answer(layouts.get(place, {}), _filled(naming))
        return self._with_roles(self._declared(files, layouts, read), read)

    def _take_for_the_study(self, changes: Keywords) -> None:
        for keyword, role in _ROLES.items():
            self.roles |= dict.fromkeys(as_list(changes.pop(keyword, [])), role)
        self.declined.update(changes.pop("declined", ()))
        self.orders |= changes.pop("orders", {})
        changes |= {key: {"*": changes[key]} for key in _BY_CRITERION if isinstance(changes.get(key), str)}
        self.given = with_answer(self.given, changes)

    def _proposed(self, files: Sequence[str], read: Reader) -> Sequence[FirstRows]:
        """Return the tables as they are read before any column's job is changed."""
        return read(
            self._declared(files, {place: own.given for place, own in self.layouts.items()}, read)
        ).tables

    def _declared(self, files: Sequence[str], layouts: Mapping[Place, Keywords], read: Reader) -> Keywords:
        """Write the layouts as keywords: once if all files share one, and else as `tables`."""
        of_files = {file: _filled(layouts.get(Place(file), {})) for file in files}
        of_sheets = [
            with_answer(of_files[place.file], _filled(layout)) | {"files": place.file, "sheet": place.sheet}
            for place, layout in layouts.items()
            if place.sheet and _filled(layout)
        ]
        study = {
            key: value["*"] if isinstance(value, dict) and list(value) == ["*"] else value
            for key, value in _filled(self.given).items()
            if key != "judge_scale"  # until it is known who the judges are
        }
        if of_sheets:  # beside a sheet with a layout of its own, the others are read only if they are named
            whole = {place: layout for place, layout in layouts.items() if not place.sheet}
            tables = read(self._declared(files, whole, read)).tables
            is_read = {(table.file, table.sheet) for table in tables}
            of_sheets = [entry for entry in of_sheets if (entry["files"], entry["sheet"]) in is_read]
            for file in {entry["files"] for entry in of_sheets}:
                of_files[file] |= {"sheet": [table.sheet for table in tables if table.file == file]}
        sharing = defaultdict(list)
        for file, layout in of_files.items():
            sharing[json.dumps(layout, sort_keys=True)].append(file)
        if len(sharing) == 1:
            return _filled(study | of_files[files[0]] | {"tables": of_sheets})
        entries = [{"files": names, **of_files[names[0]]} for names in sharing.values() if of_files[names[0]]]
        return _filled(study | {"tables": [*entries, *of_sheets]})

    def _with_roles(self, keywords: Keywords, read: Reader) -> Keywords:
        guessed = read(keywords).roles
        chosen = {name: role for name, role in self.roles.items() if name in guessed}
        roles = dict(guessed) | {name: role for name, role in chosen.items() if role != LEFT_OUT}
        having = {key: [name for name in roles if roles[name] == role] for key, role in _ROLES.items()}
        scales = {
            name: scale
            for name, scale in self.given.get("judge_scale", {}).items()
            if name in having["judges"]
        }
        keywords = _filled(keywords | {"judge_scale": scales})
        if roles != guessed:
            keywords = _filled(keywords | having | {"panel": None})
        # To name the panel would silence the reader's question about a new rater who is named like a judge.
        doubted = _doubted(read(keywords).faults, having["panel"])
        joins_panel = any(guessed[name] != "panel" for name in having["panel"])
        if joins_panel or (doubted and doubted <= chosen.keys()):
            return _filled(keywords | having)
        return keywords


def _doubted(faults: Iterable[Fault], panel: Sequence[str]) -> set[str]:
    """Return the raters whose place on the panel is asked about."""
    doubted = set[str]()
    for fault in faults:
        if any("panel" in answer.keywords for answer in fault.answers):
            others = (
                answer.keywords.get(key, ()) for answer in fault.answers for key in ("judges", "reference")
            )
            doubted |= set(panel) & {name for names in others for name in names} or set(panel)
    return doubted


def _table_at(place: Place, tables: Iterable[FirstRows]) -> FirstRows | None:
    return next(
        (table for table in tables if table.file == place.file and place.sheet in ("", table.sheet)), None
    )


def _filled(keywords: Keywords) -> Keywords:
    return {key: value for key, value in keywords.items() if value not in (None, [], {})}
