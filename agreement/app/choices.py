"""What a person has said about their files, and the reading keywords that it comes to."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agreement.core import Answer
from agreement.readers import Preview

LEFT_OUT = "out"
_SWITCHES = ("skip_bad_rows", "counts")
# The reader adds its own guesses to these.
_LISTS = ("missing", "totals")
# The jobs that several columns can share, and those that say where the scores are.
_SHARED = ("item", "rater", "case", "criterion", "run", "raters", "criteria", "items", "pair")
_SCORES = ("score", "raters", "criteria", "items")

Keywords = dict[str, Any]


@dataclass
class Choices:
    """Jobs and roles are kept as changes to the reader's guesses, so that any of them can be taken back."""

    given: Keywords = field(default_factory=dict)
    replies: list[str] = field(default_factory=list)
    # A job is the keywords that name the column, with spaces between them. "" is none.
    jobs: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    judge_scale: dict[str, str] = field(default_factory=dict)
    # Of the page's own questions, by topic: those answered no, and the words put in order so far.
    declined: set[str] = field(default_factory=set)
    orders: dict[str, list[str]] = field(default_factory=dict)

    def set_option(self, keyword: str, value: str) -> None:
        self.given.pop(keyword, None)
        if value := value.strip():
            self.given[keyword] = True if keyword in _SWITCHES else [value] if keyword in _LISTS else value

    def set_named(self, keyword: str, name: str, value: str) -> None:
        """Set one judge's or criterion's value. The name "*" is every other criterion."""
        if keyword != "positive":
            value = re.sub(r"^\s*(\d+) *(?:-|–|to) *(\d+)\s*$", r"\1..\2", value)
        before = self.judge_scale if keyword == "judge_scale" else self.given.get(keyword, {})
        after = {key: one for key, one in (before | {name: value.strip()}).items() if one}
        if keyword == "judge_scale":
            self.judge_scale = after
        else:
            self.given[keyword] = after

    def take(self, answer: Answer, read: Callable[[Keywords], Preview]) -> None:
        """The question was about the columns as they then stood, so those jobs are settled with it."""
        renamed = self.given.get("rename", {}) | answer.keywords.get("rename", {})
        self.given = self._with_jobs(read(_tidy(self.given))) | dict(answer.keywords) | {"rename": renamed}
        if isinstance(scale := self.given.get("scale"), str):
            self.given["scale"] = {"*": scale}
        self.jobs = {}
        self.replies.append(answer.reply)

    def keywords(self, read: Callable[[Keywords], Preview]) -> Keywords:
        """Columns come first, since they decide who the raters are."""
        keywords = _tidy(self._with_jobs(read(_tidy(self.given))))
        return _tidy(keywords | self._role_keywords(read(keywords).roles))

    def left_out(self, raters: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(name for name in raters if self.roles.get(name) == LEFT_OUT)

    def _with_jobs(self, guessed: Preview) -> Keywords:
        headers = dict.fromkeys(header for table in guessed.tables for header in table.cells)
        changed = {header: job.split() for header, job in self.jobs.items() if header in headers}
        touched = {key for job in changed.values() for key in job}
        touched |= {key for key, names in guessed.columns.items() if changed.keys() & names}
        keywords = dict(self.given)
        for key in sorted(touched):
            chosen = [header for header, job in changed.items() if key in job]
            kept = [header for header in guessed.columns.get(key, ()) if header not in changed]
            names = [one for one in headers if one in chosen + kept] if key in _SHARED else chosen or kept
            if not names:
                keywords[key] = None if key in _SCORES else ""
            else:
                keywords[key] = names if key in _SHARED or len(names) > 1 else names[0]
        return keywords

    def _role_keywords(self, guessed: Mapping[str, str]) -> Keywords:
        changed = {
            name: role
            for name, role in self.roles.items()
            if name in guessed and role not in (guessed[name], LEFT_OUT)
        }

        def having(role: str) -> list[str]:
            return [name for name, guess in guessed.items() if changed.get(name, guess) == role]

        judges = having("judge")
        own_scales = {"judge_scale": {name: one for name, one in self.judge_scale.items() if name in judges}}
        if not changed:
            return own_scales
        # To name the panel would silence the warning of a judge that was left on it.
        panel = having("panel") if "panel" in changed.values() else []
        return own_scales | {"judges": judges, "reference": having("reference"), "panel": panel}


def job_of(header: str, reading: Preview) -> str:
    keys = [key for key, headers in reading.columns.items() if header in headers]
    return " ".join(sorted(keys, key=lambda key: key != "item"))


def _tidy(keywords: Keywords) -> Keywords:
    """Drop what says nothing, and give a value for every criterion in its plain form."""
    return {
        key: value["*"] if isinstance(value, dict) and list(value) == ["*"] else value
        for key, value in keywords.items()
        if value not in (None, [], {})
    }
