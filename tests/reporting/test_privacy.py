"""A report quotes no cell of the ratings, apart from the names of raters, criteria, labels and analysed groups."""

import json
import zipfile
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.matrix import Parts, parts_of
from agreement.reporting import Report
from agreement.study import Plan, read_inputs, run_plan
from support import exports
from tests.reporting import studies

MARK = "zqxjkvwy"
JUDGE = {"judges": "gpt"}


def long_rows(n_items=24):
    """Simulated ratings, with the marker in every cell that is no score, rater, criterion or system."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        [(item, rater) for item in range(n_items) for rater in (f"{MARK}.ann@clinic.org", "Bo", "gpt")],
        columns=["number", "rater"],
    )
    number = rows.pop("number")
    return rows.assign(
        item=[f"{MARK}-mrn{n}" for n in number],
        case=[f"{MARK}-patient{n // 2}" for n in number],
        score=np.clip(number % 6 + rng.integers(-1, 2, len(rows)), 0, 5).astype(object),
        system=np.where(number % 2, "a", "b"),
        ward=[f"{MARK}-ward{n % 6}" for n in number],
        response=[f"Simulated patient {MARK} {n} went home." for n in number],
        comment=[f"{MARK} remark {n}" for n in range(len(rows))],
        **{f"{MARK} header": 1},
    )


def wide_rows():
    rows = long_rows()
    wide = rows.pivot(index=["item", "case", "system", "response"], columns="rater", values="score")
    return wide.reset_index()


def written(folder, rows, name="ratings.csv", **keywords):
    rows.to_csv(folder / name, index=False, **keywords)
    return [folder / name]


def long(folder):
    """Also bad cells, reasons, codes for missing, ids spelled twice, runs, maxima and clusters."""
    rows = long_rows().assign(reason="", run=f"{MARK}-monday", max_score=5.0)
    again = rows[rows["rater"] == "gpt"].assign(run=f"{MARK}-friday")
    rows.loc[[2, 4], ["score", "reason"]] = None, f"{MARK} was discharged"
    rows.loc[7, "score"], rows.loc[10, "score"] = f"{MARK} bad cell", f"{MARK}-na"
    rows.loc[13, "item"] = rows.loc[13, "item"].upper()
    rows.loc[16, "ward"] = rows.loc[16, "ward"].upper()
    rows = pd.concat([rows, again])
    rows.loc[rows["item"] == f"{MARK}-mrn20", "max_score"] = None
    rows.loc[rows["item"] == f"{MARK}-mrn0", "max_score"] = 4
    keywords = {"scale": "0..5", "missing": f"{MARK}-na", "skip_bad_rows": True, "cluster": "ward"}
    return written(folder, rows), JUDGE | keywords


def text_as_id(folder):
    return written(folder, long_rows()[["response", "rater", "score"]]), JUDGE


def raters_in_columns(folder):
    return written(folder, wide_rows()), JUDGE


def criteria_in_columns(folder):
    rows = long_rows().rename(columns={"score": "accuracy"}).drop(columns=f"{MARK} header")
    return written(folder, rows.assign(safety=5 - rows["accuracy"])), JUDGE | {
        "criteria": ["accuracy", "safety"]
    }


def items_in_columns(folder):
    rows = long_rows().pivot(index="rater", columns="item", values="score")
    return written(folder, rows.reset_index()), JUDGE | {"items": list(rows.columns)}


def file_for_each_patient(folder):
    groups = long_rows(8).groupby("case")
    return [path for case, rows in groups for path in written(folder, rows, f"{case}.csv")], JUDGE


def file_for_each_rater(folder):
    groups = long_rows().groupby("rater")
    paths = [written(folder, rows[["item", "score"]], f"{rater}.csv")[0] for rater, rows in groups]
    return paths, JUDGE


def workbook(folder):
    with pd.ExcelWriter(folder / "ratings.xlsx", engine="xlsxwriter") as book:
        wide_rows().to_excel(book, sheet_name=f"{MARK} ward", index=False, startrow=2)
        book.sheets[f"{MARK} ward"].write(0, 0, f"Patients of {MARK}")
        pd.DataFrame({"notes": [MARK]}).to_excel(book, sheet_name=f"{MARK} notes", index=False)
    return [folder / "ratings.xlsx"], JUDGE


def votes(folder):
    rows = long_rows()
    number = np.arange(len(rows)) // 3
    table = rows[["rater", "comment"]].assign(
        question=rows["response"],
        model_a=np.array(["llama", "qwen", "olmo"])[number % 3],
        model_b=np.array(["qwen", "olmo", "llama"])[number % 3],
        response_a=rows["response"] + " A",
        response_b=rows["response"] + " BB",
        winner=np.where(rows["score"].astype(int) > 2, "a", "b"),
    )
    return written(folder, table), JUDGE | {"pair": ["model_a", "model_b"]}


def rubrics(folder):
    text = json.dumps(exports.healthbench_results(n_prompts=6, repeats=2))
    for key in ("prompt_id", "completion_id", "content", "explanation"):
        text = text.replace(f'"{key}": "', f'"{key}": "{MARK}')
    (folder / "model_allresults.json").write_text(text)
    return [folder / "model_allresults.json"], {}


def fields_in_headers(folder):
    rows = long_rows().pivot(index="rater", columns="item", values="score").add_suffix("_accuracy")
    return written(folder, rows.reset_index()), JUDGE | {"columns": "{item}_{criterion}"}


def fields_in_ids(folder):
    """Also rows that are filtered out, recoded cells, and anonymous raters."""
    rows = long_rows().drop(columns="rater")
    rows["id"] = rows.pop("case") + "__" + rows.pop("item") + "__" + rows.pop("ward")
    rows["status"] = np.where(rows.index % 7, f"{MARK}-final", f"{MARK}-draft")
    rows.loc[[1, 2], "score"] = f"{MARK}-none"
    keywords = {"split": {"id": "{case}__{item}__{ward}"}, "where": {"status": f"{MARK}-final"}}
    return written(folder, rows), keywords | {"recode": {f"{MARK}-none": 0}, "anonymous": True}


def nested_records(folder):
    records = [
        {
            "item": item,
            "response": rows["response"].iloc[0],
            "grades": rows[["rater", "score", "comment"]].to_dict("records"),
        }
        for item, rows in long_rows().groupby("item")
    ]
    return [exports.write(folder / "ratings.jsonl", records)], JUDGE | {"records": "grades"}


def grand_rounds(folder):
    records = exports.grand_rounds(share=0.02)
    for record in records:
        record |= {key: f"{MARK}{record[key]}" for key in ("id", "case_id", "response", "study")}
    return [exports.write(folder / "release.json", records)], {}


def label_studio(folder):
    def annotation(row):
        results = [
            {"from_name": "quality", "to_name": "text", "type": "rating", "value": {"rating": row.score}},
            {"from_name": "note", "to_name": "text", "type": "textarea", "value": {"text": [row.comment]}},
        ]
        user = {"id": row.Index % 3, "email": f"{MARK}{row.Index % 3}@clinic.org"}
        return {"id": row.Index, "completed_by": user, "was_cancelled": row.Index == 4, "result": results}

    tasks = [
        {
            "id": number,
            "file_upload": f"{MARK}.csv",
            "data": {"text": rows["response"].iloc[0], "mrn": item, "patient": rows["case"].iloc[0]},
            "annotations": list(map(annotation, rows.itertuples())),
        }
        for number, (item, rows) in enumerate(long_rows().groupby("item"))
    ]
    return [exports.write(folder / "project.json", tasks)], {"case": "patient"}


def redcap(folder):
    rows = long_rows().rename(columns={"item": "record_id", "ward": "redcap_data_access_group"})
    base = rows[["record_id", "redcap_data_access_group", "response"]].drop_duplicates()
    repeats = rows[["record_id", "rater", "score", "comment"]].assign(
        redcap_repeat_instrument=f"{MARK}_form", redcap_repeat_instance=(rows.index % 3 + 1).astype(str)
    )
    repeats.loc[7, "score"] = f"{MARK} bad cell"
    return written(folder, pd.concat([base, repeats])), JUDGE | {"scale": "0..5", "skip_bad_rows": True}


def qualtrics(folder):
    scores = long_rows().pivot(index="rater", columns="response", values="score")
    names = ["StartDate", "IPAddress", "ResponseId", "RecipientLastName"]
    questions = [f"{MARK}{number}" for number in range(len(scores.columns))]
    rows = [
        [*names, *scores.columns, f"Comments on {MARK}"],
        [json.dumps({"ImportId": name}) for name in [*names, *questions, "Q99"]],
        *(
            ["2025-01-01", MARK, f"R_{n}", MARK, *row, f"{MARK} {n}"]
            for n, row in enumerate(scores.to_numpy())
        ),
    ]
    return written(folder, pd.DataFrame(rows, columns=[*names, *questions, "Q99"])), {"items": questions}


def inspect_log(folder):
    samples = [
        {
            "id": item,
            "epoch": 1,
            "input": rows["response"].iloc[0],
            "metadata": {"patient": rows["case"].iloc[0]},
            "scores": {
                scorer: {"value": "C" if score > 2 else "I", "answer": MARK, "explanation": MARK}
                for scorer, score in zip("abc", rows["score"], strict=True)
            },
        }
        for item, rows in long_rows().groupby("item")
    ]
    samples[2]["invalidation"] = {"author": MARK, "reason": MARK}
    scorers = [{"name": name, "options": {"template": MARK}} for name in "abc"]
    log = {"version": 2, "status": "error", "error": {"message": MARK}, "samples": samples}
    log["eval"] = {"task": "triage", "model": "m", "task_args": {"system": MARK}, "scorers": scorers}
    (folder / "log.json").write_text(json.dumps(log))
    return [folder / "log.json"], {}


def frequencies(folder):
    rows = wide_rows().assign(n=3)
    return written(folder, rows), JUDGE | {"frequency": "n", "raters": list(long_rows()["rater"].unique())}


def category_counts(folder):
    rows = long_rows()
    counts = pd.crosstab([rows["item"], rows["response"]], rows["score"]).add_prefix("cat")
    return written(folder, counts.reset_index()), {"categories": "cat*"}


LAYOUTS = [
    label_studio,
    redcap,
    qualtrics,
    inspect_log,
    frequencies,
    category_counts,
    fields_in_headers,
    fields_in_ids,
    nested_records,
    grand_rounds,
    long,
    text_as_id,
    raters_in_columns,
    criteria_in_columns,
    items_in_columns,
    file_for_each_patient,
    file_for_each_rater,
    workbook,
    votes,
    rubrics,
]


def report_of(layout, folder, **settings):
    (folder / MARK).mkdir()
    inputs = read_inputs(*layout(folder / MARK))
    return Report(run_plan(inputs, Plan(**settings)).results, inputs.paths)


def content(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes().lower()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).lower()


def leaks(value, place=""):
    """Every format is made from the results and the document, so a marker in neither is in none."""
    if isinstance(value, dict):
        return [leak for key, inner in value.items() for leak in leaks([key, inner], f"{place}/{key}")]
    if isinstance(value, list):
        return [leak for inner in value for leak in leaks(inner, place)]
    return [f"{place}: {value}"] if MARK in str(value).lower() else []


def assert_no_marker(report):
    assert leaks(report.to_dict()) == []
    assert leaks(repr(report._renderer.document).split("',")) == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_layout_puts_a_marker_in_the_results_or_the_document(layout, tmp_path):
    report = report_of(layout, tmp_path)
    assert MARK in repr(report._results.key).lower()
    assert_no_marker(report)


def test_no_format_holds_a_marker_but_the_worksheet(tmp_path):
    report, out = report_of(long, tmp_path, by="case"), tmp_path / "out"
    out.mkdir()
    report.save(*(out / f"report.{kind}" for kind in ("html", "docx", "md", "tex", "json", "bib")))
    files = [path for path in out.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} >= {".html", ".docx", ".md", ".tex", ".json", ".svg", ".pdf"}
    assert [path.name for path in files if MARK.encode() in content(path)] == []

    report.save(out / "worksheet.xlsx")
    sheet = pd.read_excel(out / "worksheet.xlsx", engine="calamine")
    disputes = report.to_dict()["analyses"]["all"]["panel"]["disputes"]
    ratings = read_inputs(*long(tmp_path)).ratings
    assert list(sheet["item"]) == [ratings.items[int(row["item"][1:]) - 1] for row in disputes] != []
    assert set(sheet["case"]) <= set(ratings.cases)


@pytest.mark.parametrize("column", ["task", "system"])
@pytest.mark.parametrize("is_long", [False, True])
def test_prompts_and_ids_under_the_header_of_a_group_are_not_shown_as_its_names(column, is_long):
    rows = long_rows(12)[["item", "case", "rater", "score"]]
    prompts = (
        np.where(rows.index < 18, "First", "Second").astype(object)
        + f" simulated patient, {MARK}, came in." * 3
    )
    ratings = ag.rater_matrix(rows.assign(**{column: prompts if is_long else rows["case"]}), **JUDGE)
    report = ag.report(ratings)
    assert_no_marker(report)
    assert f"{column} #2" in json.dumps(report.to_dict())


def test_item_ids_shows_ids_and_still_no_other_cell(tmp_path):
    results = report_of(long, tmp_path, item_ids=True).to_dict()
    disputes = results["analyses"]["all"]["panel"].pop("disputes")
    assert all(row["item"].startswith(f"{MARK}-mrn") and MARK in row["case"] for row in disputes)
    assert [leak for leak in leaks(results) if f"{MARK}-mrn" not in leak] == []


def test_the_terminal_has_the_key_and_the_cells_that_a_warning_quotes(tmp_path):
    report = report_of(long, tmp_path)
    assert report.rater_codes == {"rater-1": f"{MARK}.ann@clinic.org"}
    assert report.to_dict()["panel"] == ["rater-1", "Bo"]
    assert f"{MARK}.ann@clinic.org" in repr(report)
    assert f"{MARK}-mrn4" in repr(report)
    assert MARK not in report._repr_html_()


def test_codes_follow_a_rater_into_the_settings_and_avoid_taken_names():
    names = {
        "P1": "rater-1",
        "P2": "Ann <a@b.org>",
        "P3": "c@d.org",
        "good": "e@f.org",
        "noisy": "llm@20240620",
    }
    ratings = ag.rater_matrix(studies.table().replace({"rater": names}))
    results = ag.report(ratings, primary="e@f.org", leave_out="c@d.org").to_dict()
    assert (results["panel"], results["judges"]) == (["rater-3", "rater-1"], ["rater-4", "llm@20240620"])
    assert ".org" not in json.dumps(results)


@pytest.mark.parametrize("code", ["twin-items", "uncoded", "a-code-of-tomorrow"])
def test_a_stored_note_is_withheld_unless_its_cells_are_kept_apart(code):
    notes = (
        ag.Note(code, f"See {MARK}.", True, f"Fix {MARK}."),
        ag.Note("new", "3 ids differ.", quoted=MARK),
    )
    guesses = (ag.core.Guess(MARK, MARK, code, [MARK]),)
    parts = replace(parts_of(studies.simulated({})), notes=notes, guesses=guesses)
    report = ag.report(ag.RaterMatrix(parts))
    assert_no_marker(report)
    assert report.to_dict()["note_codes"] == [code, "new"]
    assert report.to_dict()["notes"][1] == "3 ids differ."


def test_a_judges_record_shows_its_settings_and_no_folder_server_or_training_case():
    parts = parts_of(studies.simulated())
    parts = replace(parts, cases=MARK + parts.cases)
    recorded = {"model": f"/home/{MARK}/m", "adapter": f"../{MARK}/a", "url": MARK, "temperature": 0}
    trained = {"good": [*parts.cases[:5]], "noisy": [f"{MARK}-elsewhere"]}
    provenance = {judge: recorded | {"training_cases": cases} for judge, cases in trained.items()}
    report = ag.report(ag.RaterMatrix(replace(parts, provenance=provenance)))
    assert_no_marker(report)
    results = report.to_dict()
    assert results["analyses"]["all"]["judges"]["good"]["n_tuned"] == 20
    shown = {"model": ".../m", "adapter": ".../a", "temperature": 0, "n_training_cases": 5}
    assert results["provenance"]["judges"]["good"] == shown


@pytest.mark.parametrize("columns", [["item", "case"], ["item"]])
def test_positions_change_no_number_of_a_recalibrated_judge(columns):
    """Folds follow the ids' order, which here is not that of the rows."""
    rows = studies.table(judges={"strict": studies.Rater(bias=-1.0)}, n_cases=25).sample(
        frac=1, random_state=0
    )
    ratings = ag.rater_matrix(rows[[*columns, "rater", "role", "score"]], scale="0..5")
    ratings = ag.recalibrate(ratings, "strict", name="mapped")
    reported = ag.report(ratings, primary="mapped").to_dict()["analyses"]["all"]["comparisons"]["mapped"]
    direct = ag.compare_judge(ratings, "mapped").difference
    assert "map-refitted" in reported["difference"]["note_codes"]
    assert (reported["difference"]["low"], reported["difference"]["high"]) == (direct.low, direct.high)


def test_an_unfinished_run_is_named_beside_the_verdict():
    parts = parts_of(studies.simulated())
    provenance = {"good": {"unfinished": True, "calls_made": 80, "calls_planned": 400}}
    report = ag.report(ag.RaterMatrix(replace(parts, provenance=provenance)))
    good, noisy = report._renderer.document.opening[:2]
    assert "80 of 400" in repr(good.cautions)
    assert good.badge.tone != "good"
    assert "400" not in repr(noisy.cautions)


def test_every_field_of_a_matrix_has_been_checked_for_text():
    """A new field that holds the user's text needs a place in `deidentified`."""
    numbers = "rating_unit rating_rater rating_run score rating_order rating_read unit_item unit_criterion"
    numbers += " max_score item_case"
    names = "criteria scales roles cluster weight pair unnamed"
    replaced = "items cases runs reasons rating_reason attributes raters judge_scales notes guesses provenance source"
    assert {member.name for member in fields(Parts)} == set(f"{numbers} {names} {replaced}".split())
