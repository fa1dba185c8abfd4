"""All formats say the same, keep users' text as text, and are written whole or not at all."""

import html
import json
import os
import re
import shutil
import subprocess
import warnings
from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import docx
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from playwright.sync_api import sync_playwright

import agreement as ag
from agreement.core import write_file
from agreement.reporting.document import Number, Table, plain, spans, texts_of
from agreement.reporting.formats import word
from agreement.reporting.formats.latex import macro_name, to_latex
from agreement.reporting.formats.latex_text import escaped
from agreement.study.demo import demo_ratings
from tests.reporting.studies import AWKWARD, awkward, simulated

SUFFIXES = ["html", "md", "docx", "tex", "json", "bib"]


def saved(report, folder, **keywords):
    report.save(*(folder / f"report.{suffix}" for suffix in SUFFIXES), **keywords)
    return folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    report = ag.report(demo_ratings(), cutoff=3)
    return report, saved(report, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    report, folder = ag.report(awkward(), title="<script>&"), tmp_path_factory.mktemp("awkward")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # not every machine has a font for every script
        return report, saved(report, folder)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def read(path):
    return path.read_text(encoding="utf-8")


def markdown_page(folder):
    return Page(
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(read(folder / "report.md"))
    )


def shown_text(folder, suffix):
    if suffix == "docx":
        return "".join(docx.Document(folder / "report.docx").element.body.xpath("//w:t/text()"))
    return (Page(read(folder / "report.html")) if suffix == "html" else markdown_page(folder)).text


def squeezed(words):
    return re.sub(r"\s", "", words).replace("−", "-")


def numbers_of(report):
    blocks = report._renderer.document.blocks
    return [(block, span) for block in blocks for span in spans(texts_of(block)) if isinstance(span, Number)]


def assert_numbers_match_json(report, results):
    for _, number in numbers_of(report):
        assert number.key, f"{number.shown} is not in the results"
        value = results
        for step in number.key:
            value = value[int(step)] if isinstance(value, list) else value[step]
        if value is None:
            assert number.shown == "undefined"
            continue
        digits = number.shown.rstrip("%").replace(",", "")
        value *= 100 if number.shown.endswith("%") else 1
        assert abs(float(digits) - value) <= 0.5000001 * 10 ** -len(digits.partition(".")[2]), number


def test_each_number_in_prose_and_tables_is_the_one_in_the_json(demo):
    report, folder = demo
    assert_numbers_match_json(report, json.loads(read(folder / "report.json")))
    in_tables, in_prose = (
        {number for block, number in numbers_of(report) if isinstance(block, Table) == wanted}
        for wanted in (True, False)
    )
    estimates = {one for one in in_prose if {"comparisons", "coefficients"} & {*one.key} and "." in one.shown}
    assert len(estimates) > 40
    assert {one for one in estimates if one.key[-1] not in ("margin", "p_value")} <= in_tables


@pytest.mark.parametrize("suffix", ["html", "md", "docx"])
@pytest.mark.parametrize("study", ["demo", "marked_up"])
def test_each_format_shows_every_sentence_and_cell_as_it_is(study, suffix, request):
    report, folder = request.getfixturevalue(study)
    shown = squeezed(shown_text(folder, suffix))
    for block in report._renderer.document.blocks:
        parts = [block.caption, block.header, *block.rows] if isinstance(block, Table) else texts_of(block)
        for part in parts if isinstance(parts, list | tuple) else [parts]:
            assert squeezed(plain(part)) in shown


def test_latex_has_a_macro_for_each_number(demo):
    report, folder = demo
    macros = dict(re.findall(r"^\\defineresult\{(.*?)\}\{(.*)\}$", read(folder / "report-numbers.tex"), re.M))
    article = read(folder / "report.tex")
    assert set(re.findall(r"\\result\{(.*?)\}", article)) <= set(macros)
    for _, number in numbers_of(report):
        variants = [macros.get(macro_name(number.key) + ending, "") for ending in ("", "/2", "/3")]
        assert number.shown in [one.replace(r"\ensuremath{-}", "-").replace("\\", "") for one in variants]
    difference = report.to_dict()["analyses"]["all"]["comparisons"]["good-judge"]["judge"]["value"]
    assert macros["analyses/all/comparisons/good-judge/judge/value"] == f"{difference:.2f}"
    assert all((folder / path).is_file() for path in re.findall(r"includegraphics\[.*?\]\{(.*?)\}", article))


def compiled(folder):
    """Run pdfLaTeX on a report, and return its number of pages."""
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "report.tex"]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    assert ended.returncode == 0, ended.stdout[-2000:]
    return int(re.search(r"Output written on report.pdf \((\d+) page", ended.stdout)[1])


@pytest.mark.parametrize("study", ["demo", "marked_up"])
def test_the_latex_compiles(study, request, tmp_path):
    shutil.copytree(request.getfixturevalue(study)[1], tmp_path, dirs_exist_ok=True)
    assert compiled(tmp_path) > 3


def test_bibtex_holds_just_what_is_cited(demo):
    _, folder = demo
    cited = set(re.findall(r"\\citealp\{(.*?)\}", read(folder / "report.tex")))
    assert cited == set(re.findall(r"^@\w+\{(.*),$", read(folder / "report.bib"), re.M))
    assert "cohen1968" in cited


def test_a_second_run_writes_the_same(demo, tmp_path):
    _, first = demo
    second = saved(ag.report(demo_ratings(), cutoff=3), tmp_path)
    files = [path.relative_to(first) for path in first.rglob("*.*") if path.suffix != ".docx"]
    assert len(files) > 10
    assert [path for path in files if (first / path).read_bytes() != (second / path).read_bytes()] == []
    assert shown_text(first, "docx") == shown_text(second, "docx")


def test_simulated_data_is_labelled_everywhere(demo):
    report, folder = demo
    for path in [*folder.glob("report-figures/*.svg"), folder / "report.tex", folder / "report.md"]:
        assert "Simulated data" in read(path)
    assert all("Simulated data" in words for words in [shown_text(folder, "docx"), repr(report)])
    assert report.to_dict()["simulated"] is True


def test_names_never_become_markup(marked_up):
    _, folder = marked_up
    assert not {"script", "i", "u"} & Page(read(folder / "report.html")).tags
    assert not {"script", "i", "u", "em", "a", "s"} & markdown_page(folder).tags
    assert "$x$" not in read(folder / "report.md").replace("\\$", "")
    drawn = {
        node.text for path in folder.glob("report-figures/*.svg") for node in ElementTree.parse(path).iter()
    }
    assert {*AWKWARD[4:], "$y$ & z", "</td>$\\frac$"} <= drawn


def test_latex_escapes_names(marked_up):
    expected = {
        "<b>": r"\textless{}b\textgreater{}",
        "R&D_2 100%": r"R\&D\_2 100\%",
        "a|b": r"a\textbar{}b",
        "$x$": r"\$x\$",
        "{0} \\input ~^#": r"\{0\} \textbackslash{}input \textasciitilde{}\textasciicircum{}\#",
        "Müller--β 医": r"Müller-{}-$\beta$ \unicodechar{533B}",
    }
    article = read(marked_up[1] / "report.tex")
    for name, latex in expected.items():
        assert escaped(name) == latex
        assert latex in article
    assert all(re.fullmatch(r"[\w.+/-]+", key, re.ASCII) for key in re.findall(r"\\result\{(.*?)\}", article))
    assert macro_name(("a|b",)) != macro_name(("a b",))


def test_the_page_opens_with_no_error_no_request_and_no_overflow(demo, marked_up):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_page(), []
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
        for _, folder in (marked_up, demo):
            events.clear()
            page.goto((folder / "report.html").as_uri())
            assert events == [(folder / "report.html").as_uri()]
            assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)").count(True) >= 2
            for width in (360, 1280):
                page.set_viewport_size({"width": width, "height": 900})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
        figure = page.locator("header img").bounding_box()
        assert figure["y"] + figure["height"] <= 900
        assert page.locator("header .finding").count() == 3
        browser.close()


def test_figures_come_in_three_formats_at_a_journal_s_width(demo, tmp_path):
    demo[0].save(figures=tmp_path / "figures")
    assert {path.suffix for path in (tmp_path / "figures").glob("verdicts.*")} == {".svg", ".pdf", ".png"}
    with Image.open(tmp_path / "figures" / "verdicts.png") as image:
        assert image.width == 7 * 300


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_failure_in_one_format_leaves_all_earlier_output(demo, tmp_path, monkeypatch):
    for suffix in SUFFIXES:
        write_file(tmp_path / f"report.{suffix}", b"earlier")
    before = snapshot(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(word, "to_word", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            saved(demo[0], tmp_path)
    assert snapshot(tmp_path) == before

    (tmp_path / "report-numbers.tex").mkdir()
    before = snapshot(tmp_path)
    with pytest.raises(ag.RatingsError, match=r"cannot write .*report-numbers\.tex"):
        saved(demo[0], tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("path", "message"), [("report.pdf", "cannot tell the format"), ("no/report.html", "does not exist")]
)
def test_a_bad_path_is_refused(demo, tmp_path, path, message):
    with pytest.raises(ag.RatingsError, match=message):
        demo[0].save(tmp_path / "report.json", tmp_path / path)
    assert snapshot(tmp_path) == {}


def test_json_that_holds_ratings_is_not_overwritten(demo, tmp_path):
    path = tmp_path / "data.json"
    demo[0].save(path)
    demo[0].save(path)
    path.write_text(content := simulated().to_frame().to_json(orient="records"))
    with pytest.raises(ag.RatingsError, match="--overwrite"):
        demo[0].save(path)
    assert read(path) == content


def test_a_notebook_shows_the_page_in_a_frame_of_its_own(demo):
    report, folder = demo
    (source,) = re.findall(r'^<iframe [^>]*srcdoc="([^"]*)"', report._repr_html_())
    assert html.unescape(source) == read(folder / "report.html")


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths_in(inner, (*path, key))


def test_results_keep_every_entry_of_version_1():
    sample = json.loads(read(Path(__file__).with_name("results_v1.json")))
    results = ag.report(simulated({"judge": ag.SimulatedRater()}, physicians=2, n_cases=3)).to_dict()
    assert (results["format"], results["version"]) == (sample["format"], 1)
    assert set(paths_in(sample)) <= set(paths_in(results))


def test_numbers_that_the_report_does_not_show_have_macros_while_tex_has_room(monkeypatch):
    document = ag.report(simulated())._renderer.document
    results = {"a": {"deep": [0.00123, None]}, "count": 1200, "share": 0.456, "flag": True, "word": "x"}

    def macros(results):
        file = to_latex(document, results, defaultdict(str), "numbers.tex")[1]
        return dict(re.findall(r"^\\defineresult\{(.*?)\}\{(.*)\}$", file, re.M))

    shown, shallow = macros({}), {"count": "1,200", "share": "0.46"}
    assert macros(results) == shown | shallow | {"a/deep/0": "0.0012", "a/deep/1": "undefined"}
    monkeypatch.setattr(
        "agreement.reporting.formats.latex._MOST_NAME_CHARACTERS", sum(map(len, shown | shallow))
    )
    assert macros(results) == shown | shallow
