"""Sphinx's settings for the manual. A reader's browser fetches nothing from outside the site."""

import re

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from numpydoc.xref import DEFAULT_LINKS
from pygments.lexers.special import TextLexer

import agreement

project = html_title = "judge-agreement"
release = agreement.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
exclude_patterns = ["_templates"]

# Pages keep to the Markdown that GitHub shows too: its heading anchors, and formulas between dollar signs.
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False

templates_path = ["_templates"]
default_role = "py:obj"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# Types link to this package's pages, and not to other projects'.
numpydoc_xref_aliases = {name: name for name in DEFAULT_LINKS}
numpydoc_xref_aliases |= {name: f"agreement.{name}" for name in agreement.__all__ if name[0].isupper()}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
# Excerpts would have to be fetched, which a site opened from disk cannot do.
html_show_search_summary = False
html_math_renderer = "mathml"


def write_formula(writer, node):
    """Write MathML, which browsers draw themselves."""
    is_block = isinstance(node, nodes.math_block)
    # docutils puts the subscript of an accented letter beneath it, unless the letter is part of a group.
    latex = re.sub(r"\\(?:hat|bar|tilde) ?(?:\\[a-zA-Z]+|[a-zA-Z]|\{[^{}]*\})", r"{\g<0>{}}", node.astext())
    formula = tex2mathml(latex, as_block=is_block)
    writer.body.append(f'<div class="formula">{formula}</div>' if is_block else formula)
    raise nodes.SkipNode


def skip_inherited_from_libraries(app, kind, name, member, skip, options):
    """Some classes are mappings, strings or models. Their pages show only what this package adds."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return skip or not (getattr(function, "__module__", None) or "").startswith("agreement")


def setup(app):
    app.connect("autodoc-skip-member", skip_inherited_from_libraries)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    # GitHub colours CSV, and Pygments does not know it.
    app.add_lexer("csv", TextLexer)
