"""A LaTeX article with booktabs tables, and a file with a macro for every number in the JSON results."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agreement.core import Reference
from agreement.reporting import document as doc
from agreement.reporting import numbers
from agreement.reporting.document import Block, Text, captions, plain, spans, words_of
from agreement.reporting.formats.latex_text import UNICODE_MACRO, escaped
from agreement.reporting.formats.tables import column_kinds, fit_columns, interval_split

_PAGE_LETTERS = 112
# pdfTeX has room for 5.8 million characters of macros' names, and a manuscript's packages need some.
_MOST_NAME_CHARACTERS = 3_500_000
_MOST_UNBROKEN_ROWS = 14
_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[a4paper,margin=20mm]{geometry}
\usepackage{array,booktabs,graphicx,longtable,natbib}
\setcitestyle{aysep={}}
\setcounter{secnumdepth}{0}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\tabcolsep}{3pt}
\setlength{\LTpre}{1.4em}
\setlength{\LTpost}{0pt}
\setlength{\emergencystretch}{3em}
\renewcommand{\arraystretch}{1.15}
\raggedbottom
\newcolumntype{L}[1]{>{\raggedright\arraybackslash}p{\dimexpr#1\linewidth-2\tabcolsep}}
\newcolumntype{I}[1]{>{\raggedright\arraybackslash\leftskip=1em}p{\dimexpr#1\linewidth-2\tabcolsep}}
\newcolumntype{R}[1]{>{\raggedleft\arraybackslash}p{\dimexpr#1\linewidth-2\tabcolsep}}
% Start a new page unless this much of the present one is left.
\newcommand{\keep}[1]{\par\penalty-100\relax\ifdim\dimexpr\pagegoal-\pagetotal\relax<#1\newpage\fi}"""
_MACROS = r"""% From judge-agreement. Input this file in a preamble, and write \result{KEY} for a number.
% A key is the number's path in the JSON results. An unknown key is an error, so no number goes stale unseen.
\providecommand{\defineresult}[2]{\expandafter\def\csname result:\detokenize{#1}\endcsname{#2}}
\providecommand{\result}[1]{\ifcsname result:\detokenize{#1}\endcsname\csname result:\detokenize{#1}\endcsname
  \else\errmessage{There is no result \detokenize{#1}}\fi}"""


def macro_name(key: doc.Key) -> str:
    """Join a JSON path. A character that TeX could misread becomes its code point between plus signs."""
    return "/".join(re.sub(r"[^A-Za-z0-9._-]", lambda match: f"+{ord(match[0]):X}+", step) for step in key)


def _typeset(number: doc.Number) -> str:
    return number.shown.replace("%", r"\%").replace("-", r"\ensuremath{-}")


class _Writer:
    def __init__(self, document: doc.Document, figure_paths: Mapping[int, str]) -> None:
        self.labels = captions(document)
        self.figure_paths = figure_paths
        self.macros: dict[str, str] = {}

    def number(self, number: doc.Number) -> str:
        shown = _typeset(number)
        if not number.key:
            return shown
        name, variant = macro_name(number.key), 1
        while self.macros.setdefault(name, shown) != shown:  # the same number, to other digits
            variant += 1
            name = f"{macro_name(number.key)}/{variant}"
        return f"\\result{{{name}}}"

    def span(self, span: doc.Span) -> str:
        if isinstance(span, doc.Number):
            return self.number(span)
        if isinstance(span, Reference):
            return f"\\citealp{{{span.key}}}"
        words = escaped(words_of(span))
        if isinstance(span, doc.Strong | doc.Badge):
            return f"\\textbf{{{words}}}"
        return f"\\texttt{{{words}}}" if isinstance(span, doc.Code) else words

    def inline(self, content: Text) -> str:
        return "".join(map(self.span, spans(content)))

    def blocks(self, blocks: Sequence[Block], depth: int) -> Iterator[str]:
        for block in blocks:
            match block:
                case doc.Section():
                    room, command = _room_for(block), "sub" * min(depth, 2) + "section"
                    yield f"\\keep{{{room}\\baselineskip}}\\{command}{{{self.inline(block.title)}}}"
                    yield from self.blocks(block.blocks, depth + 1)
                case doc.Paragraph():
                    yield _styled(self.inline(block.text), block.style)
                case doc.Bullets():
                    items = "".join(f"\\item {self.inline(item)}\n" for item in block.items)
                    yield _styled(
                        f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{0pt}}\n{items}\\end{{itemize}}",
                        block.style,
                    )
                case doc.Finding():
                    detail = f"\\newline{{\\small {self.inline(block.detail)}}}" if block.detail else ""
                    yield (
                        f"\\parbox[t]{{0.16\\linewidth}}{{\\raggedright{self.inline(block.badge)}}}\\hfill\n"
                        f"\\parbox[t]{{0.83\\linewidth}}{{{self.inline(block.sentence)}{detail}\\strut}}"
                    )
                    for caution in block.cautions:
                        box = f"\\parbox[t]{{0.83\\linewidth}}{{\\small {self.inline(caution)}\\strut}}"
                        yield f"\\hspace*{{\\fill}}{box}"
                case doc.Figure():
                    yield (
                        "\\begin{minipage}{\\linewidth}\\medskip\n"
                        f"\\includegraphics[width=\\linewidth]{{{self.figure_paths[id(block)]}}}\\par\n"
                        f"\\small {self.caption(block)}\\medskip\n\\end{{minipage}}"
                    )
                case doc.Table():
                    yield self.table(block)

    def caption(self, block: doc.Table | doc.Figure) -> str:
        return f"\\textbf{{{self.labels[id(block)]}.}} {self.inline(block.caption)}"

    def table(self, table: doc.Table) -> str:
        layout, width = fit_columns(table, _PAGE_LETTERS), len(table.header)
        columns = "".join(
            f"{align.upper()}{{{share - 0.00005:.4f}}}"
            for align, share in zip(column_kinds(table), layout.shares, strict=True)
        )

        def across(content: str) -> str:
            return f"\\multicolumn{{{width}}}{{L{{0.999}}}}{{{content}}}"

        def cell(content: Text, side: str) -> str:
            value, interval = interval_split(content) if layout.stacked and side == "r" else (content, "")
            return self.inline(value) + (f"\\linebreak\\mbox{{{self.inline(interval)}}}" if interval else "")

        heading = " & ".join(f"\\textbf{{{self.inline(title)}}}" for title in table.header)
        head = f"\\toprule\n{heading} \\\\\n\\midrule"
        rows = [
            across(f"\\textbf{{{self.inline(row[0])}}}") + " \\\\*"
            if len(row) == 1
            else " & ".join(map(cell, row, table.alignment))
            + " \\\\"
            + ("\\addlinespace[3pt]" if layout.stacked else "")
            for row in table.rows
        ]
        if rows:  # a space after the last row could fall on a page of its own
            rows[-1] = rows[-1].removesuffix("\\addlinespace[3pt]")
        note = (
            f"\n{{\\footnotesize\\parskip=0pt {self.inline(table.note)}\\par}}" if plain(table.note) else ""
        )
        caption = across(f"\\small {self.caption(table)}")
        lines = [
            f"\\keep{{{_room_for(table)}\\baselineskip}}{{\\footnotesize\\begin{{longtable}}{{{columns}}}",
            f"{caption} \\\\[2pt]\n{head}\n\\endfirsthead\n{head}\n\\endhead",
            "\\bottomrule\n\\endfoot",
            *rows,
            f"\\end{{longtable}}}}{note}",
        ]
        return "\n".join(lines)


def _styled(content: str, style: str) -> str:
    return {
        "body": content,
        "note": f"{{\\small {content}\\par}}",
        "warning": f"{{\\small\\slshape {content}\\par}}",
    }[style]


def _room_for(block: Block) -> int:
    """The lines that a block needs on a page: a short table whole, a heading with what follows."""
    if isinstance(block, doc.Section):
        introduced = bool(block.blocks) and isinstance(block.blocks[0], doc.Paragraph)
        return 4 + sum(map(_room_for, block.blocks[: 1 + introduced]))
    if isinstance(block, doc.Table):
        lines_each = 2 if fit_columns(block, _PAGE_LETTERS).stacked else 1
        return 7 + lines_each * (len(block.rows) if len(block.rows) <= _MOST_UNBROKEN_ROWS else 3)
    return 20 if isinstance(block, doc.Figure) else 3


def _numbers(part: Any, key: doc.Key = ()) -> Iterator[doc.Number]:
    """Give each number of the JSON results as the report would show it by default."""
    if isinstance(part, dict) and part.get("converged") is False:
        return  # only the usable numbers of such a fit, which the report shows, can be cited
    if isinstance(part, dict | list):
        for step, inner in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _numbers(inner, (*key, str(step)))
    elif part is None:
        yield doc.Number("undefined", key)
    elif not isinstance(part, str | bool):
        # Two decimals, or as many as show two digits of a small number.
        digits = next((digits for digits in range(2, 6) if not 0 < abs(part) < 10 ** (1 - digits)), 6)
        is_whole = isinstance(part, int) or key[-1].endswith(
            "rank"
        )  # a table's ranks can be NaN, so are floats
        yield doc.Number(numbers.number(part, 0 if is_whole else digits).shown, key)


def to_latex(
    document: doc.Document, results: Mapping[str, Any], figure_paths: Mapping[int, str], macros_path: str
) -> tuple[str, str]:
    """Return the article, and the file of macros that it reads from `macros_path`."""
    writer = _Writer(document, figure_paths)
    label = f"\\textbf{{{escaped(document.label)}.}} " if document.label else ""
    body = [
        f"{{\\LARGE\\bfseries\\raggedright {writer.inline(document.title)}\\par}}",
        f"{label}{writer.inline(document.subtitle)}.",
        *writer.blocks(document.main_text, 0),
        f"\\clearpage{{\\LARGE\\bfseries {doc.SUPPLEMENT}\\par}}",
        *writer.blocks(document.sections, 0),
    ]
    room = _MOST_NAME_CHARACTERS - sum(map(len, writer.macros))
    for number in sorted(_numbers(results), key=lambda number: len(number.key)):
        if (name := macro_name(number.key)) not in writer.macros and (room := room - len(name)) >= 0:
            writer.macros[name] = _typeset(number)
    entries = [
        f"\\bibitem[{source.surnames}({source.year})]{{{source.key}}} {escaped(str(source))}"
        for source in document.references
    ]
    running_head = (
        f"\\pagestyle{{myheadings}}\\markright{{{escaped(document.label)}}}" if document.label else ""
    )
    article = [
        "\n".join(filter(None, [_PREAMBLE, UNICODE_MACRO, running_head, f"\\input{{{macros_path}}}"])),
        "\\begin{document}",
        *body,
        "\n".join(
            [
                "{\\small\\setlength{\\bibsep}{2pt}\\begin{thebibliography}{99}",
                *entries,
                "\\end{thebibliography}}",
            ]
        ),
        "\\end{document}\n",
    ]
    macros = (f"\\defineresult{{{name}}}{{{shown}}}" for name, shown in sorted(writer.macros.items()))
    return "\n\n".join(article), "\n".join([_MACROS, *macros]) + "\n"
