"""What reading turns up: notes for the matrix, and faults to report together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from agreement.core import Answer, Fault, Guess, Ints, Note, RatingsError, counted, warning
from agreement.readers.keywords import LAYOUT_KEYWORDS
from agreement.readers.layout import Layout
from agreement.readers.option_names import for_programs
from agreement.readers.table import Table

_FAULTS_OF_A_KIND = 1000
_SKIPPED_IN_NOTE = 20


@dataclass(frozen=True)
class Question(Fault):
    """A file has more than one reading. Its `answers` give the keywords for each, the likeliest first."""

    code: str = field(default="other", compare=False)

    @classmethod
    def of(cls, fault: Fault) -> Fault:
        """Make a question of a fault that has answers."""
        return cls(**vars(fault)) if fault.answers else fault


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
    must_stop: bool = False
    # What has been settled so far, for a preview: the tables, their layouts by origin, and each rater's role.
    tables: Sequence[Table] = ()
    layouts: dict[str, Layout] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    role_columns: list[str] = field(default_factory=list)
    # The raters whose role neither a keyword nor a column gives.
    without_role: frozenset[str] = frozenset()

    def settle(self, table: Table, layout: Layout) -> None:
        self.layouts[table.origin] = layout

    def note(self, code: str, text: str, advice: str = "", quoted: str = "") -> None:
        self.notes.append(Note(code, text, advice=advice, quoted=quoted))

    def warn(self, code: str, text: str, advice: str = "", quoted: str = "") -> None:
        self.notes.append(warning(code, text, advice, quoted))

    def guess(self, guess: Guess) -> None:
        if guess not in self.guesses:
            self.guesses.append(guess)

    def ask(self, code: str, problem: str, fix: str, answers: Iterable[Answer], place: str = "") -> None:
        """Record a question. Never call this for what the user declared."""
        self.faults.append(Question(problem, fix, place, answers=tuple(answers), code=code))
        self.must_stop = True

    def doubt(self, code: str, guess: Guess, against: str, fix: str, answers: Iterable[Answer] = ()) -> None:
        """Ask whether a guess is right. `against` is what the file shows, and `answers` are those other than yes."""
        yes = Answer("Yes, that is right", {guess.keyword: guess.value})
        self.ask(code, f"is it right that {guess.claim}? {against}", fix, [*answers, yes])

    @staticmethod
    def scoped(faults: Iterable[Fault], file: str, sheet: str = "") -> list[Fault]:
        """Make the answers change the layout of only this file or sheet."""

        def narrowed(answer: Answer) -> Answer:
            own = {key: value for key, value in answer.keywords.items() if key in LAYOUT_KEYWORDS}
            rest = {key: value for key, value in answer.keywords.items() if key not in own}
            scope = {"files": file, "sheet": sheet} if sheet else {"files": file}
            return Answer(answer.reply, rest | {"tables": [scope | own]}) if own and file else answer

        return [replace(fault, answers=tuple(map(narrowed, fault.answers))) for fault in faults]

    def fault(self, problem: str, fix: str = "", place: str = "", answers: Iterable[Answer] = ()) -> None:
        self.faults.append(Fault(problem, fix, place, answers=tuple(answers)))

    def bad_row(self, fault: Fault) -> None:
        self.row_faults.append(fault)
        self.n_bad_rows += 1

    def bad_rows(self, rows: Ints, describe: Callable[[int], Fault]) -> None:
        """Record one kind of fault. Past a thousand rows, the rest are only counted."""
        self.row_faults.extend(describe(int(row)) for row in rows[:_FAULTS_OF_A_KIND])
        if len(rows) > _FAULTS_OF_A_KIND:
            rest = len(rows) - _FAULTS_OF_A_KIND
            self.row_faults.append(
                Fault(f"{rest:,} more rows are like the last", self.row_faults[-1].fix, count=rest)
            )
        self.n_bad_rows += len(rows)

    def error(self, *more: Fault, fatal: bool = False) -> RatingsError:
        rows = self.row_faults if fatal or not self.skip_bad_rows else []
        return RatingsError(dict.fromkeys([*self.faults, *more, *rows]))

    def stop_to_ask(self) -> None:
        """Ask now, before a wrong guess breeds faults of its own."""
        if self.must_stop:
            raise RatingsError(dict.fromkeys(self.faults))

    def stop_if_faulty(self) -> None:
        if self.faults or (self.row_faults and not self.skip_bad_rows):
            raise self.error()

    def skipped(self) -> list[str]:
        """List what was left out on request, and say so in the notes."""
        lines = [f"{one.place}: {one.problem}" if one.place else one.problem for one in self.row_faults]
        if lines:
            more = f"; and more{for_programs(', which `agreement check` lists')}" * (
                len(lines) > _SKIPPED_IN_NOTE
            )
            entries = counted(self.n_bad_rows, "bad entry", "bad entries")
            shown = "; ".join(lines[:_SKIPPED_IN_NOTE])
            self.warn("skipped-rows", f"Left out on request, {entries}: {shown}{more}.")
        return lines


def wrong_file(origin: str, problem: str) -> RatingsError:
    return RatingsError(f"{origin or 'the table'} {problem}", "Check that it is the right file, and whole.")
