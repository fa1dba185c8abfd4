"""Files that release 0.1.0 wrote or read, all of simulated data, open whole and give the same numbers.

`NAME-results.json.gz` is the JSON report of `NAME.toml`. Its model comes from the stored fit, so no sampler runs.
The fits have very few draws, and are samples of the format alone. `contents.json.gz` is what the release found
in each of the other files, and `latex-macros.json.gz` holds the macros that it wrote for each study.
"""

import gzip
import json
import re
import tomllib
from collections import defaultdict

import pytest

import agreement as ag
from agreement.reporting.formats.latex import to_latex
from tests.promises.examples import SAMPLES, report
from tests.promises.stored import CONTENTS, FULL_STUDIES, differences
from tests.promises.surface import read_record


def released(name):
    return json.loads(gzip.decompress((SAMPLES / f"{name}.json.gz").read_bytes()))


def is_corrected(study, key):
    """The release counted differences between pooled criteria as agreement."""
    return study == "rubric" and bool(re.match("analyses/all/panel/(coefficients|pairs|verification)/", key))


@pytest.mark.parametrize("study", FULL_STUDIES)
def test_json_results_hold_all_that_the_release_wrote(study, tmp_path):
    report(study).save(tmp_path / "results.json")
    written = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    changed = differences(released(f"{study}-results"), written)
    assert [line for line in changed if "is gone" in line or not is_corrected(study, line[1:])] == []
    assert report(study).to_dict() == written


def is_same_number(before, now):
    """Whether two macros show one number in one unit, perhaps to other digits or without a plus sign."""
    if before == now or now is None or "undefined" in (before, now) or ("%" in before) != ("%" in now):
        return before == now
    first, second = (re.sub(r"[^-\d.]", "", shown) for shown in (before, now))
    rounding = sum(0.5 / 10 ** len(shown.partition(".")[2]) for shown in (first, second))
    return abs(float(first) - float(second)) < rounding


@pytest.mark.parametrize("study", FULL_STUDIES)
def test_latex_macros_hold_all_that_the_release_wrote(study):
    document, results = report(study)._renderer.document, report(study).to_dict()
    _, macros = to_latex(document, results, defaultdict(str), "numbers.tex")
    written = dict(re.findall(r"^\\defineresult\{(.*?)\}\{(.*)\}$", macros, re.M))
    changed = {
        key: (shown, written.get(key))
        for key, shown in released("latex-macros")[study].items()
        if not is_same_number(shown, written.get(key)) and not is_corrected(study, key)
    }
    assert changed == {}


def test_the_released_results_leave_no_section_empty():
    results = [released(f"{study}-results") for study in FULL_STUDIES]
    analyses = [one for result in results for one in result["analyses"].values()]
    judges = [one for analysis in analyses for one in analysis["judges"].values()]
    for level in (analyses, judges):
        assert {key for one in level for key in one if one[key]} >= level[0].keys() - {
            "why_no_model",
            "n_tuned",
            "n_unscored",
        }
    assert {analysis["model"]["is_nominal"] for analysis in analyses if analysis["model"]} == {False, True}
    kinds = {"benchmark_table", "meta_evaluation", "findings", "rubric", "systems", "self_preference"}
    assert {kind for result in results for kind in result["protocols"]} >= kinds | {"not_run"}


@pytest.mark.parametrize("name", CONTENTS)
def test_a_stored_file_opens_whole(name):
    assert list(differences(released("contents")[name], json.loads(json.dumps(CONTENTS[name]())))) == []


@pytest.mark.parametrize("name", ["graded.nc", "criteria.nc"])
def test_a_stored_matrix_survives_being_saved_again(name, tmp_path):
    ratings = ag.read_ratings(SAMPLES / name)
    ratings.save(tmp_path / name)
    assert ag.read_ratings(tmp_path / name) == ratings


def test_the_sample_study_files_use_every_released_setting():
    files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in SAMPLES.rglob("*.toml")]
    for table, settings in read_record("study-file").items():
        tables = [file if table == "top" else file.get(table, {}) for file in files if "data" in file]
        assert set(settings) - {setting for one in tables for setting in one} == set()


@pytest.mark.parametrize("changed", [{}, {"a": [1.0]}, {"a": [1.001, 2]}, {"a": [1.0, 2.0]}, {"a": None}])
def test_the_comparison_sees_a_lost_key_or_entry_and_another_number_or_type(changed):
    assert len(list(differences({"a": [1.0, 2]}, changed))) == 1
