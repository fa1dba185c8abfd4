"""What reading took for granted, kept as data."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Guess:
    """Something that neither the user nor the file declared, and that the data did not speak against.

    Attributes
    ----------
    claim : str
        What was taken to be so, such as "the score is the column grade".
    evidence : str
        Why, such as "a usual name".
    keyword, value
        The reading keyword that declares it, and its value, of a type that JSON can hold.
    """

    claim: str
    evidence: str
    keyword: str
    value: Any

    def __str__(self) -> str:
        return f"{self.claim} ({self.evidence})"
