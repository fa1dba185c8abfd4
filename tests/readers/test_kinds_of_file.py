"""Simulated files of the kinds that people really have. Each is a question or right, and right once declared."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import agreement as ag
from tests.readers.helpers import asked, codes

N = 36
RNG = np.random.default_rng(11)
QUALITY = RNG.uniform(0.6, 5.4, (2, N))
# By criterion, rater and item.
SCORES = np.clip(np.round(QUALITY[:, None] + RNG.normal(0, 0.7, (2, 3, N))), 1, 5).astype(int)
A, B, C = SCORES[0]
IDS = [f"n{number}" for number in range(N)]
WORDS = np.array(["", "poor", "poor", "fair", "good", "good"])


def qwk(first, second):
    return cohen_kappa_score(first, second, weights="quadratic", labels=range(1, 6))


def alpha(scores, level="ordinal"):
    return krippendorff.alpha(np.array(scores, float), level_of_measurement=level)


def of_pair(first, second, statistic=ag.qwk, **where):
    return lambda ratings: statistic(ratings.select(**where), raters=[first, second]).value


def of_panel(level="ordinal", **where):
    return lambda ratings: ag.krippendorff_alpha(ratings.select(**where), level=level).value


def long(**scores):
    return pd.DataFrame({"item": IDS, **scores}).melt("item", var_name="rater", value_name="score")


@dataclass
class Kind:
    """`files` holds a frame, sheets, JSON or JSON lines by name. `question` is asked if there are no keywords."""

    files: dict
    keywords: dict
    question: str | None
    statistic: Callable
    expected: float

    def written(self, folder):
        for name, content in self.files.items():
            if name.endswith(".csv"):
                content.to_csv(folder / name, index=False)
            elif name.endswith(".xlsx"):
                with pd.ExcelWriter(folder / name) as book:
                    for title, sheet in content.items():
                        sheet.to_excel(book, sheet_name=title, index=False)
            else:
                records = content if name.endswith(".jsonl") else [content]
                (folder / name).write_text("\n".join(json.dumps(record, default=int) for record in records))
        return folder


def two_id_columns():
    files = {
        f"{name}.csv": pd.DataFrame({"chart": range(N), "score": own})
        for name, own in [("ida", A), ("wei", B)]
    }
    files["gpt.csv"] = pd.DataFrame({"chart": range(N), "item_id": RNG.permutation(N), "score": C})
    return Kind(files, {"item": "chart"}, "id-columns", of_pair("ida", "gpt"), qwk(A, C))


def sheet_for_each_system():
    def book(rater):
        halves = {"oak": slice(N // 2), "elm": slice(N // 2, N)}
        return {
            title: pd.DataFrame(
                {"case_id": range(N // 2), "tone": SCORES[0, rater, half], "harm": SCORES[1, rater, half]}
            )
            for title, half in halves.items()
        }

    keywords = {"rater": "file", "item": ["case_id", "sheet"]}
    files = {"ida.xlsx": book(0), "wei.xlsx": book(1)}
    return Kind(files, keywords, "sheets", of_pair("ida", "wei", criterion="tone"), qwk(A, B))


def groups_over_criteria():
    rows = [
        ("Evaluator Name", "case", "Exam", "", "Advice", ""),
        ("", "", "Right", "Clear", "Right", "Clear"),
    ]
    rows += [
        (name, item, own[item], 1, 2, own[item])
        for name, own in [("Ida", A), ("Wei", B)]
        for item in range(N)
    ]
    table = pd.DataFrame(rows[1:], columns=rows[0])
    statistic = of_pair("Ida", "Wei", criterion="Exam Right")
    return Kind({"a.csv": table}, {"rater": "Evaluator Name"}, None, statistic, qwk(A, B))


def criteria_in_ids():
    by_rater = {
        name: {
            f"{item}__{word}": SCORES[c, r, i]
            for i, item in enumerate(IDS)
            for c, word in enumerate(["size", "edge"])
        }
        for r, name in enumerate(["dr_a", "dr_b"])
    }
    keywords = {"split": {"item": "{item}__{criterion}"}}
    return Kind(
        {"a.json": by_rater}, keywords, "id-parts", of_pair("dr_a", "dr_b", criterion="size"), qwk(A, B)
    )


def rater_and_criterion_in_headers():
    table = pd.DataFrame(
        {"Subject": IDS} | {f"Coder{r}Q{c}": SCORES[c, r] for r in range(3) for c in range(2)}
    )
    keywords = {"columns": "{rater}Q{criterion}"}
    return Kind({"a.csv": table}, keywords, "rater-grid", of_panel(criterion="1"), alpha(SCORES[1]))


def rater_and_repeat_in_headers():
    table = pd.DataFrame(
        {"id": IDS} | {f"reader{r}_day{c}": SCORES[c, r] for r in range(2) for c in range(2)}
    )
    expected = pingouin.intraclass_corr(long(a=A, b=B), "item", "rater", "score")["ICC"][1]
    statistic = lambda ratings: ag.icc(ratings.select(run=0)).value  # noqa: E731
    return Kind({"a.csv": table}, {"columns": "{rater}_day{run}"}, "rater-grid", statistic, expected)


def votes_in_a_cell():
    table = pd.DataFrame({"id": IDS, "crowd": [str(list(map(str, WORDS[own]))) for own in SCORES[0].T]})
    table = table.assign(
        topic_expert=np.where(SCORES[1, 0] > 2, "heart", "lung"), tone_expert=WORDS[SCORES[1, 1][::-1]]
    )
    expected = alpha(np.searchsorted([3, 4], SCORES[0], side="right"), "nominal")
    return Kind(
        {"a.csv": table},
        {"score": "crowd", "anonymous": True},
        "labels-differ",
        of_panel("nominal"),
        expected,
    )


def unnamed_raters():
    table = long(a=A, b=B).drop(columns="rater")[:-10]
    expected = alpha([A[:-10], B[:-10]])
    return Kind({"a.csv": table}, {"anonymous": True}, "rater", of_panel(), expected)


def failed_calls_as_a_label():
    failed = np.arange(N) % 6 == 0
    table = pd.DataFrame(
        {"id": IDS, "dr_a": WORDS[A], "dr_b": WORDS[B], "gpt": np.where(failed, "PARSE_ERROR", WORDS[C])}
    )

    def statistic(ratings):
        assert (ratings.to_frame()["reason"] == "call failed").sum() == failed.sum()
        return ag.cohen_kappa(ratings, raters=["dr_a", "gpt"]).value

    expected = cohen_kappa_score(WORDS[A][~failed], WORDS[C][~failed])
    return Kind({"a.csv": table}, {"missing": "PARSE_ERROR"}, "own-label", statistic, expected)


def two_vocabularies():
    table = pd.DataFrame({"id": IDS, "human": A > 3, "gpt": np.where(B > 3, "fine", "flawed")})
    keywords, statistic = {"recode": {"fine": True, "flawed": False}}, of_pair("human", "gpt", ag.cohen_kappa)
    return Kind({"a.csv": table}, keywords, "labels-differ", statistic, cohen_kappa_score(A > 3, B > 3))


def blank_is_no():
    table = pd.DataFrame({"id": IDS, "dr_a": np.where(A > 3, "1", ""), "dr_b": np.where(B > 3, "1", "")})
    statistic = of_pair("dr_a", "dr_b", ag.cohen_kappa)
    return Kind(
        {"a.csv": table}, {"recode": {"": 0}}, "blank-is-no", statistic, cohen_kappa_score(A > 3, B > 3)
    )


def _with_drafts(entry, key):
    def responses(i):
        return [entry("ida", A[i], True), entry("wei", B[i] if i % 4 else 1, i % 4 > 0)]

    records = [{"id": item, key: responses(i)} for i, item in enumerate(IDS)]
    done = np.arange(N) % 4 > 0
    return {"a.jsonl": records}, of_pair("ida", "wei"), qwk(A[done], B[done])


def status_beside_the_score():
    def entry(who, score, is_done):
        return {"annotator": who, "score": score, "status": "submitted" if is_done else "draft"}

    files, *check = _with_drafts(entry, "responses")
    return Kind(files, {"records": "responses", "where": {"status": "submitted"}}, "status", *check)


def status_beside_a_nested_score():
    def entry(who, score, is_done):
        return {
            "user_id": who,
            "values": {"tone": {"value": score}},
            "status": "submitted" if is_done else "discarded",
        }

    files, *check = _with_drafts(entry, "responses")
    return Kind(files, {"records": "responses", "where": {"status": "submitted"}}, "status", *check)


def superseded_assessments():
    def entry(who, score, is_done):
        return {"source": {"source_id": who}, "feedback": {"value": score}, "valid": is_done}

    files, *check = _with_drafts(entry, "assessments")
    return Kind(files, {"records": "assessments", "where": {"valid": True}}, "status", *check)


def records_under_a_key():
    rows = [
        {"id": i, "marks": {"mean_human": float(own.mean()), "human_scores": list(own)}}
        for i, own in enumerate(SCORES[0].T)
    ]
    files = {"a.json": {"name": "simulated", "scales": [{"low": 1, "high": 5}], "rows": rows}}
    return Kind(files, {"records": "rows", "anonymous": True}, "records", of_panel(), alpha(SCORES[0]))


def survey_in_long_form():
    rows = [(r, f"G{i:02}Q01", SCORES[0, r, i]) for r in range(3) for i in range(N)]
    rows += [(r, f"G{i:02}Q02", f"Remark {r} {i}") for r in range(3) for i in range(N)] + [
        (r, "Age", 3) for r in range(3)
    ]
    table = pd.DataFrame(rows, columns=["id", "name", "value"])
    return Kind({"a.csv": table}, {"where": {"name": "*Q01"}}, "rater", of_panel(), alpha(SCORES[0]))


def frequencies():
    table = pd.DataFrame({"rater1": A, "rater2": B}).value_counts().rename("count").reset_index()

    def statistic(ratings):
        assert ag.qwk(ratings).n_items == N
        return ag.qwk(ratings).value

    return Kind({"a.csv": table}, {"frequency": "count"}, "frequency", statistic, qwk(A, B))


def counts_by_category():
    counts = aggregate_raters(SCORES[0].T)[0]
    table = pd.DataFrame(counts, index=pd.Index(IDS, name="subject")).add_prefix("level").reset_index()
    statistic = lambda ratings: ag.fleiss_kappa(ratings).value  # noqa: E731
    return Kind({"a.csv": table}, {"categories": "level*"}, "columns", statistic, fleiss_kappa(counts))


def a_file_of_judges():
    def keyed(**scores):
        return {name: dict(zip(IDS, own, strict=True)) for name, own in scores.items()}

    files = {"humans.json": keyed(ida=A, wei=B), "models.json": keyed(llama=C, falcon=SCORES[1, 0])}
    return Kind(files, {"judges": ["llama", "falcon"]}, "llm-on-panel", of_panel(), alpha([A, B]))


def adjudicated_rater():
    table = long(dr1=A, dr2=B, adjudicated=np.maximum(A, B))
    return Kind(
        {"a.csv": table}, {"reference": "adjudicated"}, "adjudicated-on-panel", of_panel(), alpha([A, B])
    )


def scores_of_a_tracing_tool():
    table = long(u1=WORDS[A], u2=WORDS[B], model=WORDS[C]).rename(
        columns={"item": "trace_id", "score": "string_value"}
    )
    is_model = table["rater"] == "model"
    table = table.assign(id=table.index, value=0, source=np.where(is_model, "EVAL", "ANNOTATION"))
    table["author_user_id"] = table.pop("rater").mask(is_model)
    keywords = {"score": "string_value", "rater": ["source", "author_user_id"]}
    statistic = lambda ratings: ag.cohen_kappa(ratings).value  # noqa: E731
    return Kind({"a.csv": table}, keywords, "rater", statistic, cohen_kappa_score(WORDS[A], WORDS[B]))


def a_file_with_other_headings():
    files = {
        f"dr_{name}.csv": pd.DataFrame({"Note ID": IDS, "Tone": SCORES[0, r], "Harm": SCORES[1, r]})
        for r, name in enumerate("ab")
    }
    files["gpt.csv"] = pd.DataFrame({"note_id": IDS, "risk": SCORES[1, 2], "manner": C})
    keywords = {"tables": [{"files": "gpt.csv", "rename": {"risk": "Harm", "manner": "Tone"}}]}
    return Kind(files, keywords, "criteria-differ", of_pair("dr_a", "gpt", criterion="Tone"), qwk(A, C))


def survey_with_long_questions():
    header = ["StartDate", "ResponseId", *(f"Q{i}" for i in range(N))]
    rows = [["Start Date", "Response ID", *["Rest; drink.\n\n" * 20] * N], ['{"ImportId":"x"}'] * (N + 2)]
    rows += [["2025-01-01", f"R_{r}", *SCORES[0, r]] for r in range(3)]
    return Kind({"a.csv": pd.DataFrame(rows, columns=header)}, {}, None, of_panel(), alpha(SCORES[0]))


def batches_of_crowd_work():
    table = long(W1=WORDS[A], W2=WORDS[B]).set_axis(["HITId", "WorkerId", "Answer.rating"], axis=1)
    table = table.assign(MaxAssignments=2, WorkTimeInSeconds=RNG.integers(20, 300, 2 * N))
    is_first = table["HITId"].isin(IDS[:20])
    files = {"Batch_1.csv": table[is_first], "Batch_2.csv": table[~is_first]}
    statistic = of_pair("W1", "W2", ag.cohen_kappa)
    return Kind(files, {"rater": "WorkerId"}, None, statistic, cohen_kappa_score(WORDS[A], WORDS[B]))


def a_form_with_a_row_for_each_rating():
    rows = [
        (
            f"9:{r}{i:02}",
            f"p{r}@example.org",
            f"Topic {i // 3}",
            f"bot {i % 3}",
            SCORES[0, r, i],
            SCORES[1, r, i],
        )
        for r in range(3)
        for i in range(N)
    ]
    sheets = {
        "Responses": pd.DataFrame(
            rows, columns=["Timestamp", "Email Address", "Report", "Model", "Q1", "Q2"]
        ),
        "Questions": pd.DataFrame({"Code": ["Q1", "Q2"], "Wording": ["Is it right?", "Is it clear?"]}),
    }
    keywords = {"sheet": "Responses", "rater": "Email Address", "item": ["Report", "Model"], "criteria": "Q*"}
    return Kind({"a.xlsx": sheets}, keywords, "item", of_panel(criterion="Q2"), alpha(SCORES[1]))


KINDS = [
    *(
        two_id_columns,
        sheet_for_each_system,
        groups_over_criteria,
        criteria_in_ids,
        rater_and_criterion_in_headers,
    ),
    *(
        rater_and_repeat_in_headers,
        votes_in_a_cell,
        unnamed_raters,
        failed_calls_as_a_label,
        two_vocabularies,
    ),
    *(blank_is_no, status_beside_the_score, status_beside_a_nested_score, superseded_assessments),
    *(records_under_a_key, survey_in_long_form, frequencies, counts_by_category, a_file_of_judges),
    *(adjudicated_rater, scores_of_a_tracing_tool, a_file_with_other_headings, survey_with_long_questions),
    *(batches_of_crowd_work, a_form_with_a_row_for_each_rating),
]


@pytest.mark.parametrize("make", KINDS)
def test_with_and_without_its_keywords(make, tmp_path):
    kind = make()
    folder = kind.written(tmp_path)
    assert kind.statistic(ag.read_ratings(folder, **kind.keywords)) == approx(kind.expected)
    if kind.question is None:
        assert kind.statistic(ag.read_ratings(folder)) == approx(kind.expected)
        return
    assert kind.question in codes(ag.read_ratings, folder)
    error = asked(ag.read_ratings, folder)
    assert len(str(error)) < 2000
    # Nothing in a file says which heading means which, so that draft keeps them apart.
    if make is not a_file_with_other_headings:
        assert kind.statistic(ag.read_ratings(folder, **error.draft)) == approx(kind.expected)
