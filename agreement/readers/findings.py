"""What reading turns up: notes for the matrix, and faults to report together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from agreement.core import Answer, Fault, Guess, Ints, Note, RatingsError, counted, warning
from agreement.readers.option_names import for_programs
from agreement.readers.table import Table

_FAULTS_OF_A_KIND = 1000
_SKIPPED_IN_NOTE = 20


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
    has_asked: bool = False
    # What has been settled so far, for a preview: the tables, each keyword's headers and each rater's role.
    tables: Sequence[Table] = ()
    columns: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)

    def settle(self, keyword: str, headers: Iterable[str]) -> None:
        self.columns[keyword] = list(dict.fromkeys([*self.columns.get(keyword, ()), *headers]))

    def note(self, code: str, text: str, advice: str = "", quoted: str = "") -> None:
        self.notes.append(Note(code, text, advice=advice, quoted=quoted))

    def warn(self, code: str, text: str, advice: str = "", quoted: str = "") -> None:
        self.notes.append(warning(code, text, advice, quoted))

    def guess(
        self, guess: Guess, against: str = "", otherwise: str = "", answers: Iterable[Answer] = ()
    ) -> None:
        """Keep a guess, or ask if the data speaks against it. Never call this for what the user declared.

        `against` is what the data shows, and `otherwise` is what to do if the guess is wrong. The `answers`
        are the replies other than yes.
        """
        if against:
            yes = Answer("Yes, that is right", {guess.keyword: guess.value})
            self.fault(f"is it right that {guess.claim}? {against}", otherwise, answers=[yes, *answers])
            self.has_asked = True
        elif guess not in self.guesses:
            self.guesses.append(guess)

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
        if self.has_asked:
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
