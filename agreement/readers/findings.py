"""What reading turns up: notes for the matrix, faults to report together, and questions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, NoReturn, TypeAlias

from agreement.core import Answer, Fault, Guess, Ints, Note, RatingsError, counted, warning
from agreement.readers.layout import Layout
from agreement.readers.option_names import for_programs
from agreement.readers.table import Table

_FAULTS_OF_A_KIND = 1000
# Each reply, with the keywords that give it. The likeliest comes first.
Answers: TypeAlias = Mapping[str, Mapping[str, Any]]
YES = "Yes, that is right"


@dataclass(frozen=True)
class Question(Fault):
    """A file has more than one reading. Its `answers` give the keywords for each, the likeliest first."""

    code: str = field(default="other", compare=False)


@dataclass
class Findings:
    """Collects while reading goes on, so that one pass reports everything."""

    skip_bad_rows: bool = False
    notes: list[Note] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # Faults that leaving a row out would cure, and how many rows they stand for.
    row_faults: list[Fault] = field(default_factory=list)
    n_bad_rows: int = 0
    # What has been settled so far, for a preview: the tables, their layouts by origin, and each rater's role.
    tables: Sequence[Table] = ()
    layouts: dict[str, Layout] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    role_columns: list[str] = field(default_factory=list)

    def note(self, code: str, text: str, advice: str = "", quoted: str = "") -> None:
        self.notes.append(Note(code, text, advice=advice, quoted=quoted))

    def warn(self, code: str, text: str, advice: str = "", quoted: str = "") -> None:
        self.notes.append(warning(code, text, advice, quoted))

    def guess(self, guess: Guess) -> None:
        if guess not in self.guesses:
            self.guesses.append(guess)

    def withdraw(self, keyword: str) -> None:
        self.guesses = [guess for guess in self.guesses if guess.keyword != keyword]

    def fault(self, problem: str, fix: str = "", place: str = "") -> None:
        self.faults.append(Fault(problem, fix, place))

    def bad_row(self, fault: Fault) -> None:
        self.row_faults.append(fault)
        self.n_bad_rows += 1

    def bad_rows(self, rows: Ints, describe: Callable[[int], Fault]) -> None:
        """Record one kind of fault. Past a thousand rows, the rest are only counted."""
        self.row_faults.extend(describe(int(row)) for row in rows[:_FAULTS_OF_A_KIND])
        if rest := len(rows[_FAULTS_OF_A_KIND:]):
            self.row_faults.append(
                Fault(f"{rest:,} more rows are like the last", self.row_faults[-1].fix, count=rest)
            )
        self.n_bad_rows += len(rows)

    def error(self, *more: Fault, fatal: bool = False) -> RatingsError:
        rows = self.row_faults if fatal or not self.skip_bad_rows else []
        return RatingsError(dict.fromkeys([*self.faults, *more, *rows]))

    def stop_if_faulty(self) -> None:
        if self.faults or (self.row_faults and not self.skip_bad_rows):
            raise self.error()

    def skipped(self) -> list[str]:
        """List what was left out on request, and say so in the notes."""
        lines = [f"{row.place}: {row.problem}" if row.place else row.problem for row in self.row_faults]
        if lines:
            more = f"; and more{for_programs(', which `agreement check` lists')}" if lines[20:] else ""
            entries = counted(self.n_bad_rows, "bad entry", "bad entries")
            self.warn("skipped-rows", f"Left out on request, {entries}: {'; '.join(lines[:20])}{more}.")
        return lines


def wrong_file(origin: str, problem: str) -> RatingsError:
    return RatingsError(f"{origin or 'the table'} {problem}", "Check that it is the right file, and whole.")


def question(code: str, problem: str, fix: str, answers: Answers, place: str = "") -> Question:
    return Question(problem, fix, place, answers=tuple(starmap(Answer, answers.items())), code=code)


def ask(code: str, problem: str, fix: str, answers: Answers, place: str = "") -> NoReturn:
    """Stop at a question. `read_or_ask` then assumes its first answer, to find the questions that follow."""
    raise RatingsError(question(code, problem, fix, answers, place))
