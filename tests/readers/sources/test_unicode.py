"""Names that differ only in Unicode normalisation are one name."""

import json
import unicodedata
from dataclasses import replace

import pandas as pd
import pytest

import agreement as ag
from agreement.core import Stored
from agreement.core.netcdf import sealed
from agreement.matrix import labels, parts_of
from agreement.matrix.parts import to_dataset
from agreement.matrix.run_file import Header, Outcome, encode_line
from agreement.readers import read_responses
from agreement.study import Plan
from tests.readers.helpers import column_of, scores


def decomposed(text):
    return unicodedata.normalize("NFD", text)


HEADER = ["item", "case", "rater", "criterion", "modèle", "score"]
ROWS = [
    [f"é{item}", f"cas-é{item // 2}", rater, "sûreté", "Ré" if item % 2 else "Zoë", label]
    for item, label in enumerate(["léger", "sévère", "léger", "sévère"])
    for rater in ("José", "Inês")
]
CLEAN = pd.DataFrame(ROWS, columns=HEADER)
MIXED = pd.DataFrame(
    [row if number % 3 else list(map(decomposed, row)) for number, row in enumerate(ROWS)],
    columns=list(map(decomposed, HEADER)),
)


@pytest.mark.parametrize("kind", ["frame", "categorical", "csv", "json", "xlsx", "parquet"])
def test_cells_and_headers(tmp_path, kind):
    if kind in ("frame", "categorical"):
        ratings = ag.rater_matrix(MIXED if kind == "frame" else MIXED.astype("category"))
    else:
        write = getattr(MIXED, "to_excel" if kind == "xlsx" else f"to_{kind}")
        write(
            path := tmp_path / f"a.{kind}", index=False, **({"orient": "records"} if kind == "json" else {})
        )
        ratings = ag.read_ratings(path)
    assert ratings == ag.rater_matrix(CLEAN)
    assert set(ratings.to_frame()["modèle"]) == {"Ré", "Zoë"}


def test_names_in_keywords_and_arguments():
    ratings = ag.rater_matrix(CLEAN, judges=decomposed("José"), scale=decomposed("léger<sévère"))
    assert (ratings.judges, ratings.scale.levels) == (("José",), ("léger", "sévère"))
    wanted = {"raters": "Inês", "criterion": "sûreté", "modèle": "Ré", "cases": "cas-é0"}
    chosen = ratings.select(**{decomposed(key): decomposed(name) for key, name in wanted.items()})
    assert scores(chosen) == {("é1", "Inês", "sûreté"): "sévère"}
    assert ag.compare_judge(ratings, decomposed("José"), rng=0).judge.value == 1


def test_names_in_a_plan():
    plan = Plan(by=decomposed("modèle"), leave_out=(decomposed("José"),))
    assert (plan.by, plan.leave_out) == ("modèle", ("José",))


def test_names_of_files_and_sheets(save, workbook):
    paths = [save("item,score\n1,4\n2,2\n", decomposed(f"{name}.csv")) for name in ("José", "Inês")]
    assert ag.read_ratings(paths).raters == ("José", "Inês")
    book = workbook(**{decomposed(name): [["item", "score"], [1, 4], [2, 2]] for name in ("José", "Inês")})
    assert ag.read_ratings(book, sheet=["José", "Inês"]).raters == ("José", "Inês")


def test_a_run_file(save):
    header = Header(name=decomposed("juge-é"), date="2025-01-01", definition_hash="0", definition={})
    about = {"criterion": decomposed("sûreté"), "input_hash": "0", "date": "2025-01-01"}
    calls = [Outcome(item=decomposed(f"é{item}"), score=decomposed("léger"), **about) for item in range(4)]
    ratings = ag.rater_matrix(CLEAN).with_judge(
        save(b"".join(map(encode_line, [header, *calls])), "run.jsonl")
    )
    assert (len(ratings.items), column_of(ratings, "juge-é")) == (4, ["léger"] * 4)


def test_a_matrix_that_was_saved_with_decomposed_names(tmp_path):
    clean = ag.rater_matrix(CLEAN)
    parts = parts_of(clean)
    systems = labels(decomposed(name) if row else name for row, name in enumerate(parts.attributes["modèle"]))
    old = replace(
        parts, raters=labels(map(decomposed, parts.raters)), attributes={decomposed("modèle"): systems}
    )
    content = to_dataset(old).assign_attrs(format=Stored.MATRIX.signature, format_version=2)
    content.to_netcdf(path := tmp_path / "old.nc", engine="h5netcdf")
    path.write_bytes(sealed(path.read_bytes()))
    assert ag.read_ratings(path) == clean


def test_a_response_keeps_its_text(save):
    record = {"item": decomposed("é1"), "response": decomposed("fièvre")}
    for path in (save(json.dumps(record), "a.jsonl"), save(pd.DataFrame([record]).to_csv(index=False))):
        assert read_responses(path) == [{"item": "é1", "response": decomposed("fièvre")}]
