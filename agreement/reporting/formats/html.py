"""One self-contained page, with no script and nothing to fetch."""

import base64
from typing import Any

import jinja2
from markupsafe import Markup, escape

from agreement.reporting import document as doc
from agreement.reporting.document import Text, captions, plain, spans, words_of
from agreement.reporting.figures.style import Gallery
from agreement.reporting.formats.tables import interval_split
from agreement.reporting.outline import with_reference_list


def _span(span: doc.Span) -> Markup:
    words = words_of(span)
    match span:
        case doc.Number():
            return escape(words.replace("-", "−"))
        case doc.Strong():
            return Markup("<strong>{}</strong>").format(words)
        case doc.Code():
            return Markup("<code>{}</code>").format(words)
        case doc.Badge():
            return Markup('<span class="badge {}">{}</span>').format(span.tone, words)
    return escape(words)


def _inline(content: Text) -> Markup:
    return Markup().join(map(_span, spans(content)))


def _numeric_cell(content: Text) -> Markup:
    """Set an interval lighter than its estimate, and let it move to a line of its own."""
    value, interval = interval_split(content)
    return (
        Markup('{} <span class="interval">{}</span>').format(_inline(value), _inline(interval))
        if interval
        else _inline(value)
    )


def to_html(document: doc.Document, gallery: Gallery) -> str:
    def source(figure: doc.Figure, for_phone: bool = False) -> str:
        return (
            "data:image/svg+xml;base64," + base64.b64encode(gallery.image(figure, "svg", for_phone)).decode()
        )

    document = with_reference_list(document)
    labels = captions(document)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("agreement.reporting.formats"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    filters: dict[str, Any] = {
        "inline": _inline,
        "numeric": _numeric_cell,
        "plain": plain,
        "kind": lambda block: type(block).__name__,
        "label": lambda block: labels[id(block)],
        "source": source,
    }
    environment.filters.update(filters)
    return environment.get_template("report.html").render(document=document, supplement=doc.SUPPLEMENT) + "\n"
