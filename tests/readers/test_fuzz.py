"""Whatever the input, reading gives a matrix or a RatingsError."""

import contextlib
import copy
import io
import json
import random

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.readers import read_responses
from support import exports
from tests.readers.formats.test_formats import INSPECT_LOG, LABEL_STUDIO, QUALTRICS, REDCAP

ROUNDS = 100
TABLE = "item,case,criterion,run,rater,kind,score,max_score,reason,system\n" + "".join(
    f"{item},c{item // 2},{criterion},1,{rater},{kind},{(item + len(rater)) % 4},5,,s{item % 2}\n"
    for item in range(3)
    for criterion in "xy"
    for rater, kind in (("Ann", "human"), ("Bo", "human"), ("j", "llm"))
)
TEXTS = {
    "long": TABLE,
    "wide": "item;dr_a;dr_b;gpt\n1;good;poor;good\n2;1,5;2;3\n3;1;2;2\n",
    "counts": ",no,yes\nno,2,2\nyes,2,34\n",
    "qualtrics": QUALTRICS,
    "redcap": REDCAP,
}
ODD = [
    *[
        "",
        " ",
        '"',
        "\n",
        "\r",
        "\0",
        ",",
        ";",
        "\t",
        "*",
        "[",
        "{",
        "\\",
        "\ufeff",
        "²",
        "٣",
        "1e999",
        "-0",
        "1e300",
        "9" * 30,
    ],
    *[
        "4/0",
        "1/2",
        "1,234",
        "None",
        "yes",
        "Total",
        "item",
        "score",
        "rater",
        "run",
        "case",
        "llm",
        "abstained",
        "sep=;\n",
    ],
]
VALUES = [
    None,
    True,
    0,
    -1,
    2.5,
    1e308,
    10**400,
    float("nan"),
    "\ud800",
    [],
    {},
    [None],
    [[1]],
    {"a": {}},
    [{}],
    *ODD,
]
KEYWORDS = [
    *[{}] * 6,
    {"skip_bad_rows": True},
    {"skip_bad_rows": True, "scale": "0..2"},
    {"scale": "poor<good"},
    {"duplicates": "runs"},
    {"duplicates": "last", "criterion": ""},
    {"raters": "*"},
    {"items": "*"},
    {"counts": True},
    {"judges": "*"},
    {"item": ["case", "system"]},
]


def documents():
    log = json.loads(INSPECT_LOG.read_text())
    samples = [
        {key: sample[key] for key in ("id", "epoch", "scores", "metadata")} for sample in log["samples"]
    ]
    return {
        "records": pd.read_csv(io.StringIO(TABLE)).head(6).to_dict("records"),
        "by rater": {"A": {"1": 1, "2": 2, "3": 1}, "B": {"1": 1, "2": 1}},
        "grand rounds": exports.grand_rounds(share=0)[::9],
        "meta-eval": exports.healthbench_meta_eval(2, 1),
        "results": exports.healthbench_results(1, 2),
        "eval": [row | {"response": "x"} for row in exports.healthbench_eval(1)],
        "inspect": {"eval": {"model": "m", "task": "t"}, "samples": samples[:3]},
        "label studio": LABEL_STUDIO,
    }


def attempt(path, rng):
    """Return whether a matrix came out, which must then be usable."""
    with contextlib.suppress(ag.RatingsError):
        read_responses(path)
    try:
        ratings = ag.read_ratings(path, **rng.choice(KEYWORDS))
    except ag.RatingsError as error:
        assert str(error)  # noqa: PT017
        return False
    frame = ratings.to_frame()
    assert not frame.duplicated([key for key in ("item", "rater", "criterion", "run") if key in frame]).any()
    assert frame["score"].notna().any()
    return True


def damaged_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        lines = [line.split(",") for line in text.split("\n")]
        start, row = rng.randrange(len(text) + 1), rng.choice(lines)
        column, odd = rng.randrange(len(row)), rng.choice(ODD)
        match rng.randrange(5):
            case 0:
                text = text[:start] + odd + text[start:]
                continue
            case 1:
                text = text[:start] + text[start + rng.choice([1, 5, 50, 5000]) :]
                continue
            case 2:
                row[column] = odd
            case 3:
                lines.insert(rng.randrange(len(lines)), row)
            case _:
                lines[1:] = [
                    [odd if i == column else cell for i, cell in enumerate(line)] for line in lines[1:]
                ]
        text = "\n".join(map(",".join, lines))
    return text


def damage_value(node, rng):
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8:
        damage_value(node[key], rng)
    elif rng.random() < 0.2 and len(node) > 1:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice(VALUES))


@pytest.mark.parametrize("name", TEXTS)
def test_damaged_text(save, name):
    rng = random.Random(name)
    outcomes = {attempt(save(damaged_text(TEXTS[name], rng)), rng) for _ in range(ROUNDS)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", documents())
def test_damaged_json(save, name):
    rng, original = random.Random(name), documents()[name]
    outcomes = set()
    for _ in range(ROUNDS):
        document = copy.deepcopy(original)
        for _ in range(rng.randint(1, 3)):
            damage_value(document, rng)
        outcomes.add(attempt(save(json.dumps(document), "a.json"), rng))
    assert False in outcomes


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet", "csv.gz", "nc"])
def test_damaged_bytes(save, suffix):
    rng, path = random.Random(suffix), save(b"", f"a.{suffix}")
    frame = pd.read_csv(io.StringIO(TABLE))
    writers = {"parquet": frame.to_parquet, "csv.gz": frame.to_csv, "nc": ag.rater_matrix(frame).save}
    writers["ods"] = lambda path: frame.to_excel(path, engine="odf")
    writers.get(suffix, frame.to_excel)(path)
    original, outcomes = path.read_bytes(), set()
    for _ in range(ROUNDS // 5):
        start = rng.randrange(len(original))
        rest = b"" if rng.random() < 0.3 else rng.randbytes(4) + original[start + 4 :]
        outcomes.add(attempt(save(original[:start] + rest, path.name), rng))
    assert False in outcomes


def test_frames_of_odd_values():
    rng = random.Random(0)
    odd = [*VALUES, pd.NA, pd.NaT, pd.Timestamp(0), np.inf, np.float16(1), b"\xff", (1, 2), 1j]
    outcomes = set()
    for _ in range(2 * ROUNDS):
        frame = pd.read_csv(io.StringIO(TABLE))
        name = rng.choice(list(frame))
        cells = frame[name].tolist()
        cells[rng.randrange(len(cells))] = rng.choice(odd)
        column = pd.Series(cells if rng.random() < 0.7 else [rng.choice(odd)] * len(cells), dtype=object)
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            column = rng.choice(
                [
                    column.copy,
                    column.infer_objects,
                    column.convert_dtypes,
                    lambda c=column: c.astype("category"),
                ]
            )()
        try:
            outcomes.add(type(ag.rater_matrix(frame.assign(**{name: column}), **rng.choice(KEYWORDS))))
        except ag.RatingsError:
            outcomes.add(ag.RatingsError)
    assert outcomes == {ag.RaterMatrix, ag.RatingsError}
