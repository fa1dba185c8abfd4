"""A rubric's or template's text, from a text file or a Word document."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, protect_input

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MOST_XML_BYTES = 50_000_000
# Tracked deletions and moves, and the second copy that Word keeps of a text box.
_UNSEEN = (
    f"{_W}del",
    f"{_W}moveFrom",
    f"{_W}pPr",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)
_CHARACTERS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"


def read_text(path: Path) -> str:
    """Read the file. A Word document is read with its tracked changes accepted, and its tables as Markdown."""
    protect_input(path)
    try:
        text = _word_text(path) if path.suffix.lower() == ".docx" else path.read_text(encoding="utf-8-sig")
    except RatingsError:
        raise
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise RatingsError(
            f"cannot read {path}: {error}", "Give a UTF-8 text file or a .docx file."
        ) from error
    if not text.strip():
        raise RatingsError(f"{path} is empty", "Write the text into it.")
    return text


def _word_text(path: Path) -> str:
    import docx

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_XML_BYTES:
            raise RatingsError(f"{path} is far larger than a rubric", "Copy the rubric into a new document.")
    document = docx.Document(str(path))
    return "\n".join(filter(str.strip, _WordReader(document).lines(document.element.body)))


class _WordReader:
    """python-docx's own text leaves out tracked insertions and the numbers of lists, which may be the scores."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self._counters: dict[str, dict[int, int]] = {}

    def lines(self, parent: Any) -> Iterator[str]:
        for element in parent:
            if element.tag == f"{_W}p":
                yield self._list_label(element) + "".join(_characters(element)).strip()
            elif element.tag == f"{_W}tr":
                if not element.xpath("w:trPr/w:del"):
                    yield f"| {' | '.join(self._cells(element))} |"
            elif element.tag not in _UNSEEN:
                yield from self.lines(element)

    def _cells(self, row: Any) -> Iterator[str]:
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            source = cell
            while source.vMerge == "continue":  # a merged cell speaks for each of its rows
                source = source._tc_above
            yield from [" ".join(" ".join(self.lines(source)).split())] * cell.grid_span

    def _list_label(self, paragraph: Any) -> str:
        styles = self._document.styles.element.xpath("w:style")
        own_style = [style for style in styles if style.styleId == paragraph.style]
        list_id, depth = (
            next(
                (
                    value
                    for source in (paragraph, *own_style)
                    for value in source.xpath(f"w:pPr/w:numPr/w:{name}/@w:val")
                ),
                "0",
            )
            for name in ("numId", "ilvl")
        )
        if list_id == "0":
            return ""
        numbering, level = self._document.part.numbering_part.element, int(depth)
        instance = f"w:num[@w:numId={int(list_id)}]"

        def setting(index: int, name: str, default: str) -> str:
            paths = [
                f"{instance}/w:lvlOverride[@w:ilvl={index}]/w:{name}Override",
                f"{instance}/w:lvlOverride[@w:ilvl={index}]/w:lvl/w:{name}",
                f"w:abstractNum[@w:abstractNumId=../{instance}/w:abstractNumId/@w:val]/w:lvl[@w:ilvl={index}]/w:{name}",
            ]
            return next(
                (str(value) for path in paths for value in numbering.xpath(f"{path}/@w:val")), default
            )

        if setting(level, "numFmt", "bullet") == "bullet":
            return "  " * level + "- "
        counters = {
            index: count for index, count in self._counters.get(list_id, {}).items() if index <= level
        }
        counters[level] = counters[level] + 1 if level in counters else int(setting(level, "start", "0"))
        self._counters[list_id], label = counters, setting(level, "lvlText", "")
        for index in range(level + 1):
            label = label.replace(
                f"%{index + 1}", _numeral(counters.get(index, 1), setting(index, "numFmt", ""))
            )
        return f"{'  ' * level}{label} "


def _numeral(number: int, style: str) -> str:
    names = (
        "abcdefghijklmnopqrstuvwxyz"
        if style.endswith("Letter")
        else _ROMAN.split()
        if style.endswith("Roman")
        else ""
    )
    text = names[number - 1] if 1 <= number <= len(names) else str(number)
    return text.upper() if style.startswith("upper") else text


def _characters(parent: Any) -> Iterator[str]:
    for element in parent:
        if element.tag.endswith("}t"):  # text, also in an equation
            yield element.text or ""
        elif element.tag in _CHARACTERS:
            yield _CHARACTERS[element.tag]
        elif element.tag == f"{_W}p":  # in a text box
            yield from ("\n", *_characters(element), "\n")
        elif element.tag not in _UNSEEN:
            yield from _characters(element)
