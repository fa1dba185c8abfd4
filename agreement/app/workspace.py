"""One tab's files, choices and report."""

import copy
import json
import logging
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from agreement.app import wording
from agreement.app.amendments import Analysed
from agreement.app.choices import Choices
from agreement.app.editor import Editor, Selection
from agreement.app.job import Job
from agreement.app.layouts import Keywords, Place, rater_column
from agreement.app.plan_form import PlanForm
from agreement.app.questions import open_faults
from agreement.app.worker import STUDY_FILE
from agreement.core import Answer, Fault, RatingsError, printable
from agreement.readers import MOST_BYTES, Preview, confirmed, preview_of, require_at_most
from agreement.study import DEMO_PLAN, Plan, demo_ratings, study_text

DEMO_FILE = "simulated-ratings.csv"
_LONGEST_NAME = 200
_MOST_UNDONE = 100


class Workspace:
    """Whoever changes or shows it holds its `lock`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self.step: Literal["files", "plan", "report"] = "files"
        self.names: list[str] = []
        self.selection = Selection()
        self.choices = Choices()
        # The choices before each change, since the files last changed.
        self.history: list[Choices] = []
        self.settings: dict[str, str] = {"model": "yes"}
        # Why a file or a plan was not taken, and which files took the place of their namesakes.
        self.refused: list[Fault] = []
        self.replaced: list[str] = []
        self.job: Job | None = None
        # What each report with a verdict that was seen in this tab rests on, and what the job's does.
        self._seen: list[Analysed] = []
        self._running: Analysed | None = None
        self._is_demo = False
        self._last_opened: Preview | None = None
        # Each file's headers, as read with no choices.
        self._shapes: dict[str, object] = {}
        # The steps of `Choices.keywords`, and some to spare.
        self._cached = lru_cache(maxsize=8)(self._preview)

    @property
    def has_choices(self) -> bool:
        return self.choices != Choices()

    @property
    def has_report(self) -> bool:
        return bool(self.job and self.job.state.folder)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / "ratings" / name for name in self.names]

    def place_for(self, name: str, size: int) -> Path:
        """A file keeps its name, since that may name its rater."""
        is_plain = name == printable(name) == Path(name).name and not name.startswith((".", "~"))
        if not (is_plain and 0 < len(name.encode()) <= _LONGEST_NAME) or name.lower() == STUDY_FILE:
            raise RatingsError(
                f"{name!r} cannot be the name of a ratings file", "Leave it out, or rename it."
            )
        require_at_most(size, MOST_BYTES, "bytes", name)
        (self.folder / "ratings").mkdir(parents=True, exist_ok=True)
        return self.folder / "ratings" / name

    def add(self, name: str) -> None:
        if self._is_demo and name != DEMO_FILE:
            self.remove(DEMO_FILE)
        is_new = name not in self.names
        if is_new:
            self._keep_rater_names()
        else:
            self.replaced.append(name)
        self.names, self.selection = sorted({*self.names, name}), Selection(name)
        self._files_changed()
        tables = self._cached((name,), "{}").tables
        shape = self._shapes[name] = [(table.sheet if tables[1:] else "", *table.cells) for table in tables]
        alike = (other for other in self.names if other != name and self._shapes[other] == shape)
        if is_new and shape and (source := next(alike, None)):
            self.choices.copy_layout(source, name)

    def remove(self, name: str) -> None:
        if name in self.names:
            self._keep_rater_names()
            (self.folder / "ratings" / name).unlink()
            self.names.remove(name)
            del self._shapes[name]
            self.choices.forget_file(name)
        if self._is_demo or not self.names:
            self.choices, self.settings, self._is_demo = Choices(), {"model": "yes"}, False
        if not self.names:
            self.cancel()
            self.job = None
        self._files_changed()

    def use_demo(self) -> None:
        demo_ratings().to_frame().to_csv(self.place_for(DEMO_FILE, 0), index=False, float_format="%g")
        self.add(DEMO_FILE)
        self.choices, self._is_demo = Choices(given={"higher": {"*": "better"}}), True
        self.settings.update(title=DEMO_PLAN.title or "", description=DEMO_PLAN.description or "")

    def show(self, origin: str) -> None:
        self.selection = Selection(origin)

    def editor(self) -> Editor:
        return Editor(self.choices, self.selection, self.reading().tables, self._shapes)

    def change(self, action: Callable[[], object]) -> None:
        """Make a change to the choices that can be undone. A rater who is renamed by it keeps their role."""
        before, self.refused = copy.deepcopy(self.choices), []
        if not self.names:
            return
        raters = self.reading().roles
        action()
        if self.choices == before:
            return
        self.history = [*self.history[-_MOST_UNDONE:], before]
        gone, come = raters.keys() - (now := self.reading().roles), now.keys() - raters
        if len(gone) == len(come) == 1 and (role := self.choices.roles.get(gone.pop())):
            self.choices.roles.setdefault(come.pop(), role)

    def undo(self) -> None:
        if self.history:
            self.choices, self.selection.draft, self.refused = self.history.pop(), None, []

    def keywords(self) -> Keywords:
        return self.choices.keywords(self.names, self._read)

    def reading(self) -> Preview:
        """Choices that clash are refused before any file is opened. The controls that correct them must stay."""
        reading = self._read(self.keywords())
        if reading.tables:
            self._last_opened = reading
        elif last := self._last_opened:
            return replace(last, ratings=None, faults=reading.faults, can_skip=False)
        return reading

    def faults(self) -> list[Fault]:
        return open_faults(self.reading(), self.choices)

    def answer(self, key: str) -> None:
        """Take an answer by its `answer_key`. One to a question that no longer stands is dropped."""
        # The web app shows once the question that several files raise alike.
        for alike in by_cause(self.faults()):
            answers = {answer_key(answer): answer for fault in alike for answer in fault.answers}
            if chosen := answers.get(key):
                for answer in (answer for answer in answers.values() if answer.reply == chosen.reply):
                    self.choices.take(answer, self.names, self._read)
                self.choices.replies.append(chosen.reply)
                return

    def forget(self) -> None:
        self.choices, self.selection.draft = Choices(), None

    def go(self, step: str) -> None:
        """A report that is there to read stays, and its rater model runs on."""
        if not self.has_report:
            self.cancel()
        self.refused, self.replaced = [], []
        if step == "report" and self.has_report:
            self.step = "report"
        else:
            self.step = "plan" if step == "plan" and self.names and not self.faults() else "files"

    def form(self) -> PlanForm:
        ratings = self.reading().ratings
        assert ratings is not None
        return PlanForm(ratings, self.choices.roles)

    def first_seen(self, plan: Plan) -> tuple[Analysed | None, Analysed]:
        """Return what the first report seen of this study rested on, if any, and what a new one would."""
        now = Analysed(plan, self.form().ratings, self.paths)
        return next(filter(now.is_same_study, self._seen), None), now

    def start(self) -> None:
        """Write the study file, and make the report from that, as the command line would."""
        if self.step != "plan" or self.reading().ratings is None:
            return
        form = self.form()
        plan = form.plan(self.settings)
        self.cancel()
        first, self._running = self.first_seen(plan) if form.deciding else (None, None)
        if first and self._running:
            plan = replace(plan, amendment=self._running.amendment_since(first) or None)
        keywords, _ = confirmed(self.paths, self.keywords(), form.ratings)
        study, folder = self.folder / "ratings" / STUDY_FILE, Path(tempfile.mkdtemp(dir=self.folder))
        wants_model = bool(self.settings["model"]) and not form.has_votes
        # The second repeats the report for as long as that lacks the rater model.
        for path, model in [(study, wants_model), (folder / STUDY_FILE, False)]:
            path.write_text(study_text(self.names, keywords, plan, form.ratings, model), encoding="utf-8")
        self.job, self.refused, self.step = Job(study, folder), [], "report"

    def cancel(self) -> None:
        if self.job:
            self.job.stop()

    def downloads(self) -> dict[str, Path]:
        if not (self.job and (folder := self.job.state.folder)):
            return {}
        of_study = self.folder / "ratings" if self.job.state.phase == "done" else folder.parent
        found = [*folder.iterdir(), of_study / STUDY_FILE, *(self.paths if self._is_demo else ())]
        return {path.name: path for path in found}

    def hand_out(self, name: str) -> Path | None:
        if (path := self.downloads().get(name)) and self._running:
            self._seen, self._running = [*self._seen, self._running], None
        return path

    def close(self) -> None:
        with self.lock:
            self.cancel()
            shutil.rmtree(self.folder, ignore_errors=True)

    def _keep_rater_names(self) -> None:
        """Files that are dropped together name their raters together. After any choice, the names stay."""
        for table in self.reading().tables if self.names and self.has_choices else ():
            if rater_column(table) and table.rater:
                self.choices.rater_names.setdefault(Place(table.file, table.sheet), table.rater)

    def _files_changed(self) -> None:
        self._cached.cache_clear()
        self._last_opened, self.history, self.selection.draft = None, [], None

    def _read(self, keywords: Keywords) -> Preview:
        return self._cached(tuple(self.names), json.dumps(keywords))

    def _preview(self, names: tuple[str, ...], keywords: str) -> Preview:
        try:
            paths = [self.folder / "ratings" / name for name in names]
            return preview_of(paths, json.loads(keywords), wording.LABELS)
        except Exception:  # the web app must still offer to remove the file
            logging.getLogger(__name__).exception("A file could not be read")
            return Preview(faults=(wording.UNFORESEEN,), columns={}, roles={})


def answer_key(answer: Answer) -> str:
    return json.dumps(answer.keywords)


def by_cause(faults: Iterable[Fault]) -> list[list[Fault]]:
    """Faults with one fix and the same replies are shown, and answered, together."""
    groups = defaultdict(list)
    for fault in faults:
        groups[fault.fix or fault.problem, *(answer.reply for answer in fault.answers)].append(fault)
    return list(groups.values())
