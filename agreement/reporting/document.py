"""What a report says, in a form that every format can render.

A plain string is always shown as it is, so users' names and labels need no escaping before this point.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from agreement.core import Reference, printable

if TYPE_CHECKING:
    import matplotlib.figure

SUPPLEMENT = "Supplement"

Key: TypeAlias = tuple[str, ...]
Tone: TypeAlias = Literal["good", "bad", "unsure", "plain"]


@dataclass(frozen=True)
class Number:
    """A number as it is shown. `key` is its place in the JSON results, and names its LaTeX macro."""

    shown: str
    key: Key = ()


@dataclass(frozen=True)
class Strong:
    words: str


@dataclass(frozen=True)
class Code:
    """A hash, a command or a column's name."""

    words: str


@dataclass(frozen=True)
class Badge:
    """A verdict or a warning, coloured where the format has colour."""

    words: str
    tone: Tone = "plain"


Span: TypeAlias = str | Number | Strong | Code | Badge | Reference
Text: TypeAlias = "Span | Sequence[Text]"


@dataclass(frozen=True)
class Paragraph:
    text: Text
    style: Literal["body", "note", "warning"] = "body"


@dataclass(frozen=True)
class Bullets:
    """`advice` is what the author can do about each item. Only the terminal shows it."""

    items: Sequence[Text]
    style: Literal["body", "note", "warning"] = "note"
    advice: Sequence[str] = ()


@dataclass(frozen=True)
class Finding:
    """A headline: a badge, a sentence, and the figures behind it. `cautions` qualify it, a line each.

    `advice` names flags, so only the terminal shows it.
    """

    badge: Badge
    sentence: Text
    detail: Text = ""
    cautions: Sequence[Text] = ()
    advice: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """`align` has an "l" or "r" for each column, the last one repeating. A row of one cell heads a group."""

    caption: Text
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    note: Text = ""
    align: str = "lr"

    @property
    def alignment(self) -> str:
        return self.align.ljust(len(self.header), self.align[-1])[: len(self.header)]


@dataclass(frozen=True)
class Figure:
    """`name` is the stem of its files. `draw` is called once, and only for a format that shows figures.

    One that `fits_phone` is drawn again at a narrow width, for HTML.
    """

    name: str
    caption: Text
    draw: Callable[[], "matplotlib.figure.Figure"]
    fits_phone: bool = False


@dataclass(frozen=True)
class Section:
    """`methods` are sentences for the draft Methods, which gathers them from all sections, each once."""

    title: str
    blocks: Sequence["Block"]
    methods: Sequence[Text] = ()
    # Paragraphs for the draft Results.
    results: Sequence[Text] = ()


Block: TypeAlias = Paragraph | Bullets | Finding | Table | Figure | Section


@dataclass(frozen=True)
class Document:
    """The main text is `opening`, the first screen, and then `main`. `sections` are the supplement.

    `label` marks every page, as "Simulated data" does.
    """

    title: str
    subtitle: Text
    label: str
    opening: Sequence[Block]
    main: Sequence[Section]
    sections: Sequence[Section]
    references: Sequence[Reference] = ()

    @property
    def main_text(self) -> list[Block]:
        return [*self.opening, *self.main]

    @property
    def blocks(self) -> list[Block]:
        return list(walk([*self.main_text, *self.sections]))


def text(template: str, *parts: Text) -> Text:
    """Fill each ``{}`` of a template with a part. Users' words go in the parts, never in the template."""
    first, *rest = template.split("{}")
    return (first, *((part, piece) for part, piece in zip(parts, rest, strict=True)))


def joined(parts: Iterable[Text], separator: str = ", ", last: str | None = None) -> Text:
    """Join the parts that are not empty, with `last` before the final one."""
    kept = [part for part in parts if part]
    separators = [separator] * (len(kept) - 2) + [last or separator]
    return (*kept[:1], *zip(separators, kept[1:], strict=False))


def spans(content: Text) -> Iterator[Span]:
    if isinstance(content, str | Number | Strong | Code | Badge | Reference):
        yield content
    else:
        for part in content:
            yield from spans(part)


def words_of(span: Span) -> str:
    if isinstance(span, str):
        return printable(span)
    if isinstance(span, Reference):
        return span.label
    return span.shown if isinstance(span, Number) else printable(span.words)


def plain(content: Text) -> str:
    return "".join(map(words_of, spans(content)))


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield every block in reading order, each section before its contents."""
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from walk(block.blocks)


def texts_of(block: Block) -> Text:
    """Return all the text of one block, without that of a section's contents."""
    match block:
        case Paragraph():
            return block.text
        case Bullets():
            return block.items
        case Finding():
            return (block.badge, block.sentence, block.detail, block.cautions)
        case Table():
            return (block.caption, block.header, block.rows, block.note)
        case Figure():
            return block.caption
    return block.title


def captions(document: Document) -> dict[int, str]:
    """Number the tables and the figures: "Table 1", or in the supplement "Table S1", by the block's id."""
    return {
        id(block): f"{kind.__name__} {prefix}{number}"
        for prefix, blocks in [("", document.main_text), ("S", document.sections)]
        for kind in (Table, Figure)
        for number, block in enumerate((one for one in walk(blocks) if isinstance(one, kind)), 1)
    }
