"""A report's files: which may be written, and their bytes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from agreement.core import Fault, RatingsError, check_writable, listed
from agreement.reporting.document import Document, Figure, plain, texts_of
from agreement.reporting.figures.style import Gallery
from agreement.reporting.formats.latex import to_latex
from agreement.reporting.formats.latex_text import to_bibtex
from agreement.reporting.formats.markdown import to_markdown
from agreement.reporting.outline import compose
from agreement.study import Results

SUFFIXES = (".html", ".md", ".docx", ".tex", ".json", ".bib", ".xlsx")


def check_outputs(
    paths: Sequence[Path], figures: Path | None, inputs: Iterable[Path], overwrite: bool
) -> None:
    """Refuse, before any work, what could not or must not be written."""
    if faults := list(_faults(paths, figures)):
        raise RatingsError(faults)
    check_writable(paths, inputs=inputs, overwrite=overwrite)


def _faults(paths: Sequence[Path], figures: Path | None) -> Iterator[Fault]:
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            yield Fault(f"cannot tell the format of {path}", f"End its name in one of {listed(SUFFIXES)}.")
    for path in [*paths, *filter(None, [figures])]:
        if not path.absolute().parent.is_dir():
            yield Fault(f"cannot write {path}: its folder does not exist", "Create the folder first.")
    if figures is not None and figures.is_file():
        yield Fault(f"cannot put figures in {figures}: it is a file", "Give a folder.")


def _characters(document: Document, results: Results) -> set[str]:
    names = [name for design in results.designs for name in (*design.labels, *design.raters)]
    return set(plain([names, *map(texts_of, document.blocks)]))


class Renderer:
    """Turns one report into the bytes of its files."""

    def __init__(self, results: Results) -> None:
        self.results, self.document = results, compose(results)
        self.gallery = Gallery(self.document.label, _characters(self.document, results))
        self.figures: dict[str, Figure] = {}
        for figure in (block for block in self.document.blocks if isinstance(block, Figure)):
            taken = figure.name in self.figures
            self.figures[f"{figure.name}--{len(self.figures) + 1}" if taken else figure.name] = figure

    def html(self) -> str:
        from agreement.reporting.formats.html import to_html

        return to_html(self.document, self.gallery)

    def images(self, folder: Path, *kinds: str) -> dict[Path, bytes]:
        return {
            folder / f"{name}.{kind}": self.gallery.image(figure, kind)
            for name, figure in self.figures.items()
            for kind in kinds
        }

    def files(self, path: Path, responses: Mapping[str, str] | None) -> dict[Path, bytes]:
        """Return the file that a path asks for, with those that it refers to."""
        # LaTeX cannot include every name that a file can have.
        stem = re.sub(
            r"[^A-Za-z0-9_-]", lambda match: "-" if match[0] in " ." else f"{ord(match[0]):x}", path.stem
        )
        folder = path.with_name(f"{stem}-figures")

        def links(kind: str) -> dict[int, str]:
            return {id(figure): f"{folder.name}/{name}.{kind}" for name, figure in self.figures.items()}

        match path.suffix.lower():
            case ".html":
                return {path: self.html().encode()}
            case ".md":
                return self.images(folder, "svg") | {path: to_markdown(self.document, links("svg")).encode()}
            case ".tex":
                macros_path = path.with_name(f"{stem}-numbers.tex")
                article, macros = to_latex(
                    self.document, self.results.to_dict(), links("pdf"), macros_path.name
                )
                return self.images(folder, "pdf") | {macros_path: macros.encode(), path: article.encode()}
            case ".bib":
                return {path: to_bibtex(self.document.references).encode()}
            case ".docx":
                from agreement.reporting.formats.word import to_word

                return {path: to_word(self.document, self.gallery)}
            case ".xlsx":
                from agreement.reporting.formats.worksheet import to_worksheet

                return {path: to_worksheet(self.results, responses)}
        return {path: (json.dumps(self.results.to_dict(), indent=1, allow_nan=False) + "\n").encode()}
