"""Reading a report by its structure and its numbers' places in the JSON, so that a test need not quote its words."""

from agreement.core import Reference, with_code
from agreement.reporting.document import Finding, Number, Section, Table, plain, spans, texts_of, walk

FIRST_SCREEN = ""


def blocks(report, kind):
    return [block for block in report._renderer.document.blocks if isinstance(block, kind)]


def texts(report, title):
    """The texts of the first section with this title. The Methods include their supplement."""
    if title == FIRST_SCREEN:
        return [*map(texts_of, report._renderer.document.opening)]
    sections = blocks(report, Section)
    found = [next(section for section in sections if section.title == title)]
    found += [
        section for section in sections if (title, section.title) == ("Methods", "Supplementary methods")
    ]
    return [*map(texts_of, walk(found))]


def text_of(report, title):
    return "\n".join(map(plain, texts(report, title)))


def all_text(report):
    return "\n".join(plain(texts_of(block)) for block in report._renderer.document.blocks)


def headlines(report):
    return [block for block in report._renderer.document.opening if isinstance(block, Finding)]


def paths(content):
    """The JSON path of each number in a text, in order."""
    return ["/".join(span.key) for span in spans(content) if isinstance(span, Number)]


def shows(content, *endings):
    """Whether a text has a number for each of these ends of a JSON path."""
    return all(any(path.endswith(ending) for path in paths(content)) for ending in endings)


def sources(content):
    return {span.key for span in spans(content) if isinstance(span, Reference)}


def table_with(report, part):
    """The first table with a number whose JSON path has this part."""
    return next(table for table in blocks(report, Table) if any(part in path for path in paths(table.rows)))


def table_of(report, caption):
    return next(table for table in blocks(report, Table) if caption in plain(table.caption))


def main_table(report):
    return next(block for block in walk(report._renderer.document.main) if isinstance(block, Table))


def column(table, heading):
    index = [*map(plain, table.header)].index(heading)
    return [row[index] for row in table.rows if len(row) > 1]


def note(notes, code):
    (found,) = with_code(notes, code)
    return found
