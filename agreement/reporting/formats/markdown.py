"""Markdown as GitHub renders it, with the figures as SVG files in a folder beside it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from agreement.reporting import document as doc
from agreement.reporting.document import Block, Text, captions, plain, spans, words_of
from agreement.reporting.outline import with_reference_list

# An underscore inside a word is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^([-+=])|^(\d+)([.)])(?= |$)")


def _escaped(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", words)


def _span(span: doc.Span) -> str:
    words = words_of(span)
    if isinstance(span, doc.Code) and not re.search("[`|]", words):
        return f"`{words}`"
    if isinstance(span, doc.Strong | doc.Badge) and (core := words.strip()):
        # Asterisks next to punctuation are not always read as emphasis.
        safe = core[0].isalnum() and (core[-1].isalnum() or words[-1] == " " or core[-1] == ":")
        marked = f"**{_escaped(core)}**" if safe else f"<b>{_escaped(core)}</b>"
        return marked + (" " if words.endswith(" ") else "")
    return _escaped(words)


def _inline(content: Text) -> str:
    return "".join(map(_span, spans(content))).strip()


def _line(content: Text) -> str:
    """Text at the start of a line, where it must not begin a list."""
    return _BLOCK_START.sub(lambda match: f"{match[2] or ''}\\{match[1] or match[3]}", _inline(content))


def to_markdown(document: doc.Document, figure_paths: Mapping[int, str]) -> str:
    document = with_reference_list(document)
    labels = captions(document)

    def render(blocks: Sequence[Block], depth: int) -> Iterator[str]:
        for block in blocks:
            match block:
                case doc.Section():
                    yield f"{'#' * depth} {_inline(block.title)}"
                    yield from render(block.blocks, depth + 1)
                case doc.Paragraph():
                    yield ("> " if block.style == "warning" else "") + _line(block.text)
                case doc.Bullets():
                    yield "\n".join(
                        f"{'> ' if block.style == 'warning' else ''}- {_line(item)}" for item in block.items
                    )
                case doc.Finding():
                    yield f"**\\[{_escaped(block.badge.words)}\\]** {_inline((block.sentence, ' ', block.detail))}"
                    yield from (f"> {_line(caution)}" for caution in block.cautions)
                case doc.Figure():
                    yield f"![{labels[id(block)]}]({quote(figure_paths[id(block)])})"
                    yield f"**{labels[id(block)]}.** {_inline(block.caption)}"
                case doc.Table():
                    yield f"**{labels[id(block)]}.** {_inline(block.caption)}"
                    yield _table(block)
                    yield from filter(None, [_line(block.note)])

    label = doc.Strong(f"{document.label}. ") if document.label else ""
    heading = [f"# {_inline(document.title)}", _line((label, document.subtitle, "."))]
    supplement = ["---", f"# {doc.SUPPLEMENT}", *render(document.sections, 2)]
    return "\n\n".join([*heading, *render(document.main_text, 2), *supplement]) + "\n"


def _table(table: doc.Table) -> str:
    rows = [
        list(map(_inline, table.header)),
        ["---:" if align == "r" else "---" for align in table.alignment],
    ]
    for row in table.rows:
        heading: Sequence[Text] = [doc.Strong(plain(row[0])), *[""] * (len(table.header) - 1)]
        cells = heading if len(row) == 1 else row
        rows.append(list(map(_inline, cells)))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
