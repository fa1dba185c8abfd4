"""One tab's files, choices and report."""

import json
import logging
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from agreement.app import wording
from agreement.app.choices import Choices, Keywords, job_of
from agreement.app.job import Job
from agreement.app.questions import next_question
from agreement.app.worker import STUDY_FILE
from agreement.core import Answer, Fault, RatingsError, printable
from agreement.readers import MOST_BYTES, Preview, confirmed, preview_of, require_at_most
from agreement.study import DEMO_PLAN, Plan, demo_ratings, study_text

DEMO_FILE = "simulated-ratings.csv"
_LONGEST_NAME = 200
_WORDS = ("title", "panel_name")
# The settings on the page, by the one that a verdict rests on.
_NUMBERS = {"margin": ("margin", "target"), "target": ("target",), "": ()}


class Workspace:
    """Whoever changes or shows it holds its `lock`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self.step: Literal["files", "plan", "report"] = "files"
        self.names: list[str] = []
        self.shown_table = ""
        self.choices = Choices()
        self.settings: dict[str, str] = {"model": "yes"}
        # Why a file or a plan was not taken, and which files took the place of their namesakes.
        self.refused: list[Fault] = []
        self.replaced: list[str] = []
        # Whether files were added to those for which choices had been made.
        self.has_older_choices = False
        self.job: Job | None = None
        # The plan of the first report with a judge that was seen on these files.
        self.first_seen: Plan | None = None
        self._running: Plan | None = None
        self._is_demo = False
        self._last_opened: Preview | None = None
        # A step of `Choices.keywords` each, and one to spare.
        self._cached = lru_cache(maxsize=4)(self._preview)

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
        self.replaced += [name] * (name in self.names)
        self.has_older_choices |= name not in self.names and self.choices != Choices()
        self.names = sorted({*self.names, name})
        self._files_changed()

    def remove(self, name: str) -> None:
        if name in self.names:
            (self.folder / "ratings" / name).unlink()
            self.names.remove(name)
        if self._is_demo or not self.names:
            self.choices, self.settings, self._is_demo = Choices(), {"model": "yes"}, False
        if not self.names:
            self.job = self.first_seen = None
        self._files_changed()

    def use_demo(self) -> None:
        demo_ratings().to_frame().to_csv(self.place_for(DEMO_FILE, 0), index=False, float_format="%g")
        self.add(DEMO_FILE)
        self.choices, self._is_demo = Choices(given={"higher": {"*": "better"}}), True
        self.settings["title"] = DEMO_PLAN.title or ""

    def show(self, origin: str) -> None:
        self.shown_table = origin

    def keywords(self) -> Keywords:
        return self.choices.keywords(self._read)

    def reading(self) -> Preview:
        """Choices that clash are refused before any file is opened. The controls that mend them must stay."""
        reading = self._read(self.keywords())
        if reading.tables:
            self._last_opened = reading
        elif last := self._last_opened:
            return replace(last, ratings=None, faults=reading.faults, can_skip=False)
        return reading

    def faults(self) -> list[Fault]:
        reading = self.reading()
        # With no other column for a job, the reader falls back on its guess. That must not pass unseen.
        overruled = [
            Fault(
                f"{header!r} is still read as “{wording.job_name(job)}”, since no other column has that job",
                "Give that job to another column, or back to this one.",
            )
            for header, chosen in self.choices.jobs.items()
            if not chosen and (job := job_of(header, reading))
        ]
        question = next_question(reading, self.choices)
        return list(reading.faults) or overruled or ([question.as_fault()] if question else [])

    def answer(self, reply: str) -> None:
        """Take an answer by its `answer_key`. One to a question that no longer stands is dropped."""
        offered = {answer_key(one): one for fault in self.reading().faults for one in fault.answers}
        if reply in offered:
            self.choices.take(offered[reply], self._read)
        elif question := next_question(self.reading(), self.choices):
            for answer in question.as_fault().answers:
                if answer_key(answer) == reply:
                    question.replies.get(answer.reply, partial(self.choices.declined.add, question.topic))()

    def forget(self) -> None:
        self.choices, self.has_older_choices = Choices(), False

    def go(self, step: str) -> None:
        self.cancel()
        self.refused, self.replaced, self.has_older_choices = [], [], False
        self.step = "plan" if step == "plan" and self.names and not self.faults() else "files"

    def start(self) -> None:
        """Write the study file, and make the report from that, as the command line would."""
        reading = self.reading()
        if self.step != "plan" or reading.ratings is None:
            return
        try:
            plan = self._plan(reading)
        except RatingsError as error:
            self.refused = list(error.faults)
            return
        keywords, _ = confirmed(self.paths, self.keywords(), reading.ratings)
        study = self.folder / "ratings" / STUDY_FILE
        text = study_text(self.names, keywords, plan, reading.ratings, bool(self.settings["model"]))
        study.write_text(text, encoding="utf-8")
        self.job = Job(study, Path(tempfile.mkdtemp(dir=self.folder)))
        self._running = plan if wording.yardstick(reading, plan.leave_out or ()) else None
        self.refused, self.step = [], "report"

    def cancel(self) -> None:
        if self.job:
            self.job.stop()

    def downloads(self) -> dict[str, Path]:
        if not (self.job and (folder := self.job.state.folder)):
            return {}
        found = [*folder.iterdir(), self.folder / "ratings" / STUDY_FILE, *(self.paths * self._is_demo)]
        return {path.name: path for path in found}

    def hand_out(self, name: str) -> Path | None:
        if (path := self.downloads().get(name)) and self.first_seen is None:
            self.first_seen = self._running
        return path

    def close(self) -> None:
        self.cancel()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _plan(self, reading: Preview) -> Plan:
        left_out = self.choices.left_out(reading.roles)
        offered = wording.plan_choices(reading, left_out)
        settings: dict[str, Any] = {key: self.settings.get(key) or None for key in _WORDS}
        yardstick = wording.yardstick(reading, left_out)
        numbers = {key: float(value) for key in _NUMBERS[yardstick] if (value := self.settings.get(key))}
        # A choice made for other files is no longer on the page.
        settings |= {key: choices.get(self.settings.get(key, "")) for key, choices in offered.items()}
        if yardstick == "margin" and "margin" not in numbers:
            raise RatingsError("the margin is missing", "Declare it before you see any result.")
        description = DEMO_PLAN.description if self._is_demo else None
        settings.update(numbers, item_ids=bool(self.settings.get("item_ids")) or None)
        plan = Plan(**settings, leave_out=left_out or None, description=description)
        if self.first_seen is None or not yardstick:
            return plan
        return replace(plan, amendment=wording.amendment(self.first_seen, plan) or None)

    def _files_changed(self) -> None:
        self._cached.cache_clear()
        self._last_opened = None

    def _read(self, keywords: Keywords) -> Preview:
        return self._cached(json.dumps(keywords))

    def _preview(self, keywords: str) -> Preview:
        try:
            return preview_of(self.paths, json.loads(keywords), wording.LABELS)
        except Exception:  # the page must still offer to remove the file
            logging.getLogger(__name__).exception("A file could not be read")
            return Preview(faults=(wording.UNFORESEEN,), columns={}, roles={})


def answer_key(answer: Answer) -> str:
    return json.dumps(answer.keywords)


class Workspaces:
    """Every open tab's, in one private folder that goes when this is closed."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="agreement-")
        self._open: dict[str, Workspace] = {}
        self.get: Callable[[str], Workspace | None] = self._open.get

    def open(self) -> tuple[str, Workspace]:
        name = secrets.token_hex(12)
        self._open[name] = Workspace(Path(self._folder.name, name))
        return name, self._open[name]

    def discard(self, name: str) -> None:
        if tab := self._open.pop(name, None):
            with tab.lock:
                tab.close()

    def close(self) -> None:
        for name in list(self._open):
            self.discard(name)
        self._folder.cleanup()
