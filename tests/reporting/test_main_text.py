"""The main text is short and whole, and nothing is left out in silence."""

import re

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

import agreement as ag
from agreement.core import meaning
from agreement.reporting.document import Figure, Finding, Table, plain, spans, texts_of, walk, words_of
from agreement.reporting.figures.style import fonts_for
from agreement.reporting.sections.placement import PLACEMENT
from agreement.study import SETTINGS
from agreement.study.analyses import model
from support.exports import grand_rounds, write
from tests.promises import examples
from tests.reporting.pages import (
    FIRST_SCREEN,
    all_text,
    blocks,
    column,
    headlines,
    main_table,
    note,
    paths,
    shows,
    table_of,
    table_with,
    text_of,
    texts,
)
from tests.reporting.studies import Rater, simulated, table, two_tasks
from tests.reporting.test_formats import Page, read
from tests.reporting.test_kinds import wide
from tests.reporting.test_model import unconverged


def main_text(report):
    return list(walk(report._renderer.document.main_text))


def n_words(report):
    """Count the prose generously: every span of text starts a word, and only a table's cells are left out."""
    prose = [
        (one.caption, one.note) if isinstance(one, Table) else texts_of(one) for one in main_text(report)
    ]
    return sum(len(words_of(span).split()) for span in spans(prose))


def exhibits(report):
    return [type(one) for one in main_text(report) if isinstance(one, Figure | Table)]


@pytest.fixture(scope="module")
def fit():
    """A stored fit has too few draws to converge. Here no rater is marked unusable, so that its figures show."""
    return unconverged(examples.fit("graded"))


def test_one_judge_with_all_that_can_be_asked_takes_under_1000_words(fit):
    ratings = simulated({"j": Rater(bias=1.2, failure_rate=0.1)}, n_cases=10, items_per_case=12)
    asked = ag.report(ratings, target=0.6, cutoff=3, sensitivity=0.8, pool=True)
    modelled = ag.report(examples.SAMPLES / "graded.toml", fit=fit)  # with systems, and two judges
    for report in (asked, modelled):
        assert n_words(report) <= 1000
    assert (exhibits(asked), exhibits(modelled)) == ([Figure, Table], [Figure, Table, Figure])
    assert shows(texts(modelled, PLACEMENT), "placements/gpt/bias/value")


def test_the_model_is_summed_up_over_criteria(fit, monkeypatch):
    monkeypatch.setattr(model, "fit_rater_model", lambda *_, **__: fit)
    rows = (
        examples.graded()
        .select(raters=[*fit.panel, "gpt"])
        .to_frame()[["item", "rater", "role", "run", "score"]]
        .dropna(subset="score")
    )
    ratings = ag.rater_matrix(pd.concat(rows.assign(criterion=name) for name in "ab"))
    ratio = fit.placement("gpt").noise_ratio.value
    report = ag.report(ratings, fit=True)
    said = text_of(report, PLACEMENT)
    assert plain(texts(report, "Methods")).count("Samejima") == 1
    assert shows(
        texts(report, PLACEMENT), *(f"{name}/model/placements/gpt/noise_ratio/value" for name in "ab")
    )
    assert said.count(f"{ratio:.2f} (") >= 2


@pytest.mark.parametrize("judges", ["a", "abc"])
def test_24_criteria_take_under_2000_words(judges):
    raters = {name: Rater(bias=0.7) for name in judges}
    rows = pd.concat(
        table(judges=raters, physicians=2, n_cases=6, items_per_case=2, scale="0..1", rng=index).assign(
            criterion=f"rubric item {index}"
        )
        for index in range(24)
    )
    report = ag.report(ag.rater_matrix(rows, scale="0..1"))
    assert n_words(report) <= 2000
    assert exhibits(report) == [*[Figure] * (1 if judges == "a" else 2), Table]
    assert len(next(one for one in main_text(report) if isinstance(one, Table)).rows) == 25 * len(judges)
    assert sum(path.endswith("judge/value") for path in paths(headlines(report)[0].detail)) == 2
    assert all_text(report).count("The raters.") == 1


def test_the_supplement_is_folded_or_on_a_new_page(tmp_path):
    ag.report(simulated()).save(*(tmp_path / f"r.{ending}" for ending in ("html", "docx", "tex")))
    main, _, rest = read(tmp_path / "r.html").partition("</main>")
    assert "details" not in Page(main).tags
    assert "<table" not in re.sub("<details>.*?</details>", "", rest, flags=re.S)
    assert all(f"<summary>{title}" in rest for title in ("Reporting checklists", "For the study lead"))
    (heading,) = (one for one in docx.Document(tmp_path / "r.docx").paragraphs if one.text == "Supplement")
    assert heading.paragraph_format.page_break_before
    assert re.search(r"\\clearpage.*Supplement", read(tmp_path / "r.tex"))


def test_a_pass_beside_physicians_at_chance_is_not_green():
    generator = np.random.default_rng(0)
    ann, raj = generator.integers(0, 2, (2, 600))
    report = ag.report(wide({"Ann": ann, "Raj": raj, "gpt": np.where(generator.random(600) < 0.5, ann, raj)}))
    finding = main_text(report)[0]
    assert (finding.badge.words, finding.badge.tone) == ("inconclusive", "unsure")
    assert note(report._results.comparisons[0].cautions, "weak-panel") in plain(finding.cautions)


def test_tied_systems_that_physicians_graded_in_full_need_no_correction():
    rows = table(judges={"gpt": Rater()}, n_cases=30)
    rows["system"] = np.array(["x", "y"])[pd.factorize(rows["item"])[0] % 2]
    report = ag.report(ag.rater_matrix(rows, scale="0..5"))
    said = all_text(report)
    assert [found.badge.words for found in blocks(report, Finding)][-1] == "no difference shown"
    assert not re.search("conclusions change|prediction-powered|Corrected", said)


def test_figures_that_are_compared_have_the_same_digits():
    """The judge's interval is so narrow that it needs more digits than the physicians'."""
    generator = np.random.default_rng(0)
    truth = np.arange(400) * 5.0
    columns = {
        name: truth + generator.normal(0, noise, 400) for name, noise in [("Ann", 5), ("Raj", 60), ("gpt", 5)]
    }
    report = ag.report(wide(columns, scale="interval -500..2500"))
    for pattern in (
        r"0\.(\d+) with physicians and 0\.(\d+) between",
        r"gpt0\.(\d+) \(.*?\)0\.(\d+) \(",
    ):
        first, second = re.search(pattern, all_text(report)).groups()
        assert len(first) == len(second) > 2


def test_a_difference_and_its_p_show_their_side_of_the_margin_with_the_digits_of_their_neighbours():
    ratings = simulated({"j": Rater(noise=0.8)})
    low = ag.compare_judge(ratings, "j").difference.low
    for nudge, verdict in [(2e-4, "non-inferior"), (-2e-4, "inconclusive")]:
        report = ag.report(ratings, margin=-low + nudge)
        _, judge, panel, gap, *_, word = map(plain, table_of(report, "and bias").rows[0])
        p = re.search("p = (.*?) for", text_of(report, "Results"))[1]
        assert word.startswith(verdict)
        assert float(p) < 0.025 if verdict == "non-inferior" else float(p) > 0.025
        (digits,) = {len(one) for one in re.findall(r"\.(\d+)", judge + panel + gap)}
        assert digits > 2
        assert f"{p} for j" in text_of(report, "Judges against physicians")


def test_a_small_p_beside_an_inconclusive_verdict_comes_with_the_reason():
    generator = np.random.default_rng(0)
    report = ag.report(wide({name: generator.integers(0, 2, 2000) for name in ("Ann", "Raj", "gpt")}))
    (row,) = report.to_frame().itertuples()
    assert (row.verdict, row.p_value < 0.025) == ("inconclusive", True)
    assert meaning("chance") in text_of(report, "Results")
    assert meaning("chance") in plain(column(main_table(report), "Verdict"))


def test_of_many_judges_it_is_said_that_only_the_best_was_set_against_the_rest():
    report = ag.report(simulated({name: Rater() for name in "abcdefg"}, physicians=1, raters_per_item=1))
    assert len(table_with(report, "judge_differences").rows) == 6
    assert report.to_dict()["analyses"]["all"]["judges_paired"] == "best"
    assert all("best" in text_of(report, title) for title in (FIRST_SCREEN, "Methods"))


def test_two_figures_between_physicians_come_with_the_reason():
    def panel_values(report):
        return [
            path.split("/")[3] for path in paths(texts(report, "Results")) if path.endswith("panel/value")
        ]

    whole = ag.report(simulated({"j": Rater()}))
    assert panel_values(whole) == ["j"]
    partial = ag.report(simulated({"j": Rater(failure_rate=0.2), "k": Rater()}))
    assert panel_values(partial) == ["k", "j"]
    assert "no score" in text_of(partial, "Results")


def test_two_items_get_no_icc_interval():
    report = ag.report(wide({"Ann": [1, 3], "Raj": [2, 4]}, judges=(), scale="1..5"))
    assert ["ICC(A,1)", "0.800 (no interval)"] in [[*map(plain, row[:2])] for row in main_table(report).rows]


def test_skipped_rows_are_one_line_and_counted_in_the_methods():
    rows = table()
    rows.loc[rows.index[:23], "score"] = 45
    report = ag.report(ag.rater_matrix(rows, scale="0..5", skip_bad_rows=True))
    (line,) = (one for one in repr(report).splitlines() if "23" in one and one.startswith("Warning"))
    assert re.findall(r"\d+", line) == ["23"]
    assert "agreement check" in line
    assert shows(texts(report, "Methods"), "provenance/n_skipped")


def test_many_systems_are_scored_and_labels_say_why_they_are_not():
    rows = table(judges={}, n_cases=2, items_per_case=41)
    rows["system"] = [f"s{index % 41}" for index in pd.factorize(rows["item"])[0]]
    assert len(table_of(ag.report(ag.rater_matrix(rows, scale="0..5")), "[rank] by system").rows) == 41
    labels = ag.rater_matrix(rows, scale="0,1,2,3,4,5")
    report = ag.report(labels)
    assert report.to_dict()["protocols"]["not_run"]["systems"] in text_of(report, "The groups' scores")


def test_an_unused_setting_is_not_listed_as_merely_declared():
    report = ag.report(simulated({}), cutoff=3)
    why = report.to_dict()["choices"]["cutoff"]["why_unused"]
    assert why
    assert why in repr(report)
    assert why in plain(column(table_of(report, "choices"), "Source"))


def test_criteria_on_different_scales_are_not_called_findings():
    rows = two_tasks().to_frame()
    report = ag.report(ag.rater_matrix(rows, scale={"diagnosis": "interval 0..5", "safety": "0..1"}))
    assert "findings" in report.to_dict()["protocols"]
    assert not any(
        "protocols/findings" in path for shown in blocks(report, Table) for path in paths(shown.rows)
    )


def test_weighted_ac2_and_macro_f1_cite_their_own_sources():
    def cited(ratings, **settings):
        return {one.key for one in ag.report(ratings, **settings)._renderer.document.references}

    assert "gwet2014" in cited(simulated(), metric="gwet_ac", weights="linear")
    assert "opitz2019" in cited(simulated(scale="0..1"))
    assert "opitz2019" in cited(simulated(scale="0..1", physicians=1, raters_per_item=1))


def test_what_holds_on_one_task_is_said_of_that_task(tmp_path):
    ratings = ag.read_ratings(write(tmp_path / "combined.json", grand_rounds(share=0.22)))
    ratings = ratings.select(task=["management_reasoning", "diagnostic_reasoning"])
    alone = ag.report(ratings)
    assert re.search(r"participant_id \w+ diagnostic_reasoning\.", repr(alone))
    assert note(alone._results.notes, "ungraded-records").text in text_of(alone, "Methods")
    assert "Verdict" not in table_with(alone, "accuracy_low").header
    scores = ratings.to_frame().dropna(subset="score").groupby("item")["score"].min()
    judged = ag.report(ratings.with_judge(scores.to_dict(), name="model-large"))
    said = text_of(judged, "Preference for a judge's own model")
    groups = [plain(row) for row in table_with(judged, "self_preference").rows if len(row) == 1]
    assert ["maximum" in group for group in groups] == [group.startswith("management") for group in groups]
    assert len(groups) == 2
    found = judged._results.protocols["self_preference"]["management_reasoning"]
    assert re.search(f"management_reasoning: .*{re.escape(note(found.notes, 'maxima-differ').text)}", said)


def test_favour_on_many_criteria_is_summed_up():
    def rows(index):
        own = table(judges={"j": Rater(noise=0.3)}, n_cases=30, rng=index).assign(criterion=f"c{index}")
        own["system"] = np.where(pd.factorize(own["item"])[0] % 2, "j", "other")
        own.loc[(own["rater"] == "j") & (own["system"] == "j") & (index == 0), "score"] = 5
        return own

    report = ag.report(ag.rater_matrix(pd.concat(map(rows, range(4))), scale="0..5"))
    assert {path.split("/")[2] for path in paths(texts(report, "Results")) if "self_preference" in path} == {
        "c0"
    }


@pytest.mark.filterwarnings("error")
def test_figures_take_a_missing_glyph_from_another_font(tmp_path):
    """Matplotlib's own STIX fonts have this letter, and DejaVu Sans has not."""
    assert fonts_for("abc") == []
    assert fonts_for("ⓐ")
    ag.report(simulated({"ⓐ": Rater()})).save(figures=tmp_path / "figures")


@pytest.mark.parametrize(("judges", "is_used"), [("a", False), ("ab", True)])
def test_a_seed_changes_the_results_or_says_that_it_does_not(judges, is_used):
    """Only the simultaneous intervals of several judges draw at random."""
    ratings = simulated(dict.fromkeys(judges, Rater()))
    first, second = (ag.report(ratings, rng=seed) for seed in (1, 2))
    assert first.to_frame().equals(second.to_frame()) != is_used
    assert bool(first.to_dict()["choices"]["seed"]["why_unused"]) != is_used
    assert (SETTINGS["seed"].unused in text_of(first, "Provenance")) != is_used
    assert ("the seed 1" in text_of(first, "Methods")) == is_used


def test_a_font_installed_after_matplotlib_listed_the_fonts_is_found(monkeypatch):
    manager = font_manager.fontManager
    (family,) = fonts_for("ⓐ")
    installed = [one.fname for one in manager.ttflist if one.name == family]
    removed = font_manager.FontEntry("/removed.ttf", name="A Sans", weight=400)
    listed = [one for one in manager.ttflist if one.name == "DejaVu Sans"]
    monkeypatch.setattr(manager, "ttflist", [*listed, removed])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    assert fonts_for("ⓐ") == [family]


@pytest.mark.parametrize("scores", [[1] * 10, [1] * 9 + [0]])
def test_a_judge_that_matches_every_score_is_not_said_to_agree_by_chance(scores):
    varied = np.arange(10) % 2
    table = pd.DataFrame(
        {"item": item, "criterion": criterion, "rater": rater, "score": score}
        for rater in ("Ann", "Raj", "gpt")
        for criterion, given in (("same", scores), ("varied", varied))
        for item, score in enumerate(given)
    )
    report = ag.report(ag.rater_matrix(table, judges="gpt"), fit=False)
    assert "too uniform" in plain(table_of(report, "and bias").rows)
