"""Any text as LaTeX that prints it, and the references as BibTeX."""

import re
import unicodedata
from collections.abc import Iterable

from agreement.core import Reference

_SPECIAL = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # which a line break before them would swallow
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "†": r"\dag{}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
# What pdfLaTeX's T1 fonts lack among the Latin letters, and the punctuation that they have.
_NOT_IN_T1, _PUNCTUATION = "ĦħĸĿŀŉŦŧſ", "–—‘’“”…€"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa mu nu xi pi rho sigma tau phi chi psi omega"
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_LONG_WORD = re.compile(r"\S{15,}")
_BREAK = "\0"
_LONGEST_RUN = 12

# Under pdfLaTeX a character with no glyph prints as its code point. LuaLaTeX and XeLaTeX pass it to the font.
UNICODE_MACRO = (
    r'\providecommand{\unicodechar}[1]{\ifdefined\Umathchar\char"#1\relax\else{\tiny[U+#1]}\allowbreak\fi}'
)


def _character(character: str) -> str:
    if character == _BREAK:
        return r"\allowbreak{}"
    if character in _SPECIAL:
        return _SPECIAL[character]
    if (character < "ƀ" and character not in _NOT_IN_T1) or character in _PUNCTUATION:
        return character
    name = unicodedata.name(character, "").removeprefix("GREEK SMALL LETTER ").lower()
    return f"$\\{name}$" if name in _GREEK.split() else f"\\unicodechar{{{ord(character):04X}}}"


def _breakable(word: re.Match[str]) -> str:
    pieces = re.findall(rf"[^_/:.]{{1,{_LONGEST_RUN}}}[_/:.]*|[_/:.]+", word[0])
    return (
        word[0]
        if word[0].strip(".,;:()").replace("-", "").isalpha() and len(word[0]) < 24
        else _BREAK.join(pieces)
    )


def escaped(words: str) -> str:
    """Escape printable text, and let long ids and hashes break across lines."""
    words = _LONG_WORD.sub(_breakable, unicodedata.normalize("NFC", words))
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, words)))


def to_bibtex(references: Iterable[Reference]) -> str:
    entries = []
    for source in references:
        fields = {
            "author": source.authors,
            "title": f"{{{''.join(map(_character, source.title))}}}",
            "journal": source.journal,
            "publisher": source.publisher,
            "volume": source.volume,
            "pages": source.pages.replace("-", "--"),
            "year": source.year,
            "doi": source.doi,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@{'article' if source.journal else 'book'}{{{source.key},\n{lines}}}\n")
    return "\n".join(entries)
