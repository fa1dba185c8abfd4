"""One look for all figures: a journal's full width, and Okabe and Ito's colour-blind-safe palette."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from agreement.core import printable
from agreement.reporting.document import Figure

if TYPE_CHECKING:
    import matplotlib.figure

Drawing: TypeAlias = "matplotlib.figure.Figure"

BLUE, ORANGE, GREEN, RED, GREY, INK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#6B7280", "#1F2933"
TONES = {"good": "#00704F", "unsure": "#8A5F00", "bad": "#B04300", "plain": INK}
WIDTH, _PHONE_WIDTH = 7.0, 4.4  # inches; 7 is 178 mm
_LONGEST_LABEL = 32
_SETTINGS: Any = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "text.hinting": "none",  # or small labels are measured narrower than a vector format draws them
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "judge-agreement",
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
}
# No dates, so that the same results give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def new_figure(height: float) -> Drawing:
    from matplotlib.figure import Figure

    return Figure(figsize=(WIDTH, height), layout="constrained")


def short(name: str, most: int = _LONGEST_LABEL) -> str:
    """Shorten a label in its middle, because long names tend to differ at an end."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2 - 1) :]}"


def fonts_for(characters: Iterable[str]) -> list[str]:
    """Find the machine's fonts for the characters that the house font lacks."""
    from matplotlib import font_manager

    def covered(path: str) -> set[int]:
        return set(font_manager.get_font(path).get_charmap())

    lacking = set(map(ord, characters)) - covered(font_manager.findfont("DejaVu Sans"))
    if not lacking:
        return []
    # Matplotlib lists the fonts once and for all, so it knows of none that was installed or removed since.
    manager, families = font_manager.fontManager, []
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(RuntimeError):  # a font that it cannot draw with
            manager.addfont(path)
    present = (font for font in manager.ttflist if Path(font.fname).exists())
    for font in sorted(present, key=lambda font: ("Sans" not in font.name, font.name, font.fname)):
        # Last Resort has a box for every character.
        is_plain = (
            font.style == "normal" and font.weight in (400, "normal") and "Last Resort" not in font.name
        )
        if lacking and is_plain and (found := lacking & covered(font.fname)):
            families.append(font.name)
            lacking -= found
    return families


@contextmanager
def _house_style(kind: str, fallbacks: Sequence[str]) -> Iterator[None]:
    """Use these settings whatever the user's are, and restore theirs."""
    import matplotlib.style

    with (
        matplotlib.style.context(["default", _SETTINGS, {"font.family": ["sans-serif", *fallbacks]}]),
        warnings.catch_warnings(),
    ):
        if kind == "svg":  # whose text is set by the viewer, in any script
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


class Gallery:
    """Draws each figure once, and keeps each file made of it. `label` is stamped on every figure.

    `characters` are all that a figure may hold.
    """

    def __init__(self, label: str, characters: Iterable[str]) -> None:
        self._label, self._characters = label, characters
        self._drawn: dict[tuple[int, bool], Drawing] = {}
        self._images: dict[tuple[int, str, bool], bytes] = {}

    @cached_property
    def _fallbacks(self) -> list[str]:
        return fonts_for(self._characters)

    def image(self, figure: Figure, kind: str, for_phone: bool = False) -> bytes:
        """Return the figure as "svg", "pdf" or "png"."""
        if (key := (id(figure), kind, for_phone)) not in self._images:
            file = io.BytesIO()
            with _house_style(kind, self._fallbacks):
                self._drawing(figure, for_phone).savefig(file, format=kind, metadata=_METADATA[kind])
            self._images[key] = file.getvalue()
        return self._images[key]

    def _drawing(self, figure: Figure, for_phone: bool) -> Drawing:
        if (key := (id(figure), for_phone)) not in self._drawn:
            drawing = self._drawn[key] = figure.draw()
            drawing.set_figwidth(_PHONE_WIDTH if for_phone else WIDTH)
            if self._label:
                drawing.suptitle(self._label, x=0.995, ha="right", fontsize=7, color=GREY, style="italic")
            # Laid out once, so that a file does not depend on which formats were made before it.
            if (layout := drawing.get_layout_engine()) is not None:
                layout.execute(drawing)
                drawing.set_layout_engine(None)
        return self._drawn[key]
