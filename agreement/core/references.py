"""Publications that a report can cite."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    """A publication. In a text it shows as "Cohen 1960". Authors are written "Surname, I. and Surname, I."."""

    key: str
    authors: str
    year: int
    title: str
    journal: str = ""
    volume: str = ""
    pages: str = ""
    publisher: str = ""
    doi: str = ""

    @property
    def surnames(self) -> str:
        names = [author.partition(",")[0] for author in self.authors.split(" and ")]
        return f"{names[0]} et al." if len(names) > 2 or "others" in names else " and ".join(names)

    @property
    def label(self) -> str:
        return f"{self.surnames} {self.year}"

    def __str__(self) -> str:
        authors = self.authors.replace(",", "").replace(".", "").replace(" and ", ", ")
        place = f"{self.journal} {self.year}" if self.journal else f"{self.publisher}; {self.year}"
        place += (f";{self.volume}" if self.volume else "") + (f":{self.pages}" if self.pages else "")
        doi = f" doi:{self.doi}" if self.doi else ""
        return f"{authors.replace(', others', ', et al')}. {self.title}. {place}.{doi}"


def article(key: str, authors: str, title: str, place: str, doi: str = "") -> Reference:
    """`place` is "journal|volume|pages", and the key ends in the year."""
    journal, volume, pages = place.split("|")
    return Reference(key, authors, int(key[-4:]), title, journal, volume, pages, doi=doi)
