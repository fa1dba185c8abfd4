"""What a report says, in a form that every format can render.

A plain string is always shown as it is, so users' names and labels need no escaping before this point.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from agreement.core import Reference, printable

if TYPE_CHECKING:
    import matplotlib.figure

SUPPLEMENT = "Supplement"
_ALTERNATIVES = re.compile(r"\[([^][|]*\|[^][|]*)\]")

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


@dataclass(frozen=True)
class Wording:
    """Words that differ between the report and the drafts for a manuscript, which are in the past tense."""

    report: "Text" = ""
    draft: "Text" = ""


Span: TypeAlias = str | Number | Strong | Code | Badge | Reference
_SPANS = (str, Number, Strong, Code, Badge, Reference)
Text: TypeAlias = "Span | Wording | Sequence[Text]"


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
    """`alignment` has an "l" or "r" for each column. A row of one cell heads a group.

    `method` is what the draft Methods say if the table is shown.
    """

    caption: Text
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    alignment: str
    note: Text = ""
    method: Text = ""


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
    # Sentences for the draft Results.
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
    """Fill each ``{}`` of a template with a part. Users' words go in the parts, never in the template.

    ``[is|was]`` is the wording of the report and that of the drafts.
    """
    first, *rest = (
        tuple(Wording(*words.split("|")) if "|" in words else words for words in _ALTERNATIVES.split(piece))
        if "|" in piece
        else piece
        for piece in template.split("{}")
    )
    return (first, *zip(parts, rest, strict=True))


def if_any(template: str, *parts: Text) -> Text:
    """Fill a template as `text` does, or say nothing if a part is empty."""
    return text(template, *parts) if all(map(is_said, parts)) else ""


def joined(parts: Iterable[Text], separator: str = ", ", last: str | None = None) -> Text:
    """Join the parts that are not empty, with `last` before the final one."""
    kept = list(filter(is_said, parts))
    separators = [separator] * (len(kept) - 2) + [last or separator]
    return (*kept[:1], *zip(separators, kept[1:], strict=False))


def spans(content: Text, for_draft: bool = False) -> Iterator[Span]:
    pending = [content]
    while pending:
        if isinstance(part := pending.pop(), _SPANS):
            yield part
        elif isinstance(part, Wording):
            pending.append(part.draft if for_draft else part.report)
        else:
            pending += reversed(part)


def is_said(content: Text) -> bool:
    return any(spans(content))


def drafted(sentences: Iterable[Text]) -> Text:
    """Join sentences in the wording of the drafts."""
    return joined((tuple(spans(sentence, for_draft=True)) for sentence in sentences), " ")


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


def pruned(blocks: Iterable[Block | None]) -> list[Any]:
    """Drop the blocks that have no text or rows, and the sections that are then empty, with their methods."""
    kept: list[Block] = []
    for block in filter(None, blocks):
        if isinstance(block, Section):
            kept += [replace(block, blocks=inner)] if (inner := pruned(block.blocks)) else []
        elif block.rows if isinstance(block, Table) else is_said(texts_of(block)):
            kept.append(block)
    return kept


def captions(document: Document) -> dict[int, str]:
    """Number the tables and the figures: "Table 1", or in the supplement "Table S1", by the block's id."""
    return {
        id(block): f"{kind.__name__} {prefix}{number}"
        for prefix, blocks in [("", document.main_text), ("S", document.sections)]
        for kind in (Table, Figure)
        for number, block in enumerate((block for block in walk(blocks) if isinstance(block, kind)), 1)
    }
