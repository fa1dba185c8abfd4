"""The check command."""

import re
import shlex
from dataclasses import fields

import pytest
from typer.testing import CliRunner

import agreement as ag
from agreement import readers
from agreement.cli import app
from agreement.cli.reading import reading_keywords
from agreement.readers import ReadingOptions
from support import exports
from tests.promises.surface import commands
from tests.readers.helpers import LONG
from tests.readers.questions.studies import as_long, wide_study


def run(*arguments):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, re.sub(" +", " ", result.output)


def test_it_shows_what_was_read(save):
    text = "response,vignette,A,B,C,D,j\n1,x,1,2,,,2\n2,x,3,3,,,cannot judge\n3,y,,,4,5,5\n"
    code, output = run(
        save(text), "--item", "response", "--case", "vignette", "--judge", "j", "--scale", "0..5"
    )
    assert code == 0
    for line in [
        "8 scores of 3 items in 2 cases; 5 raters.",
        " case vignette",
        " 0..5 (ordinal)",
        " j judge 2 1 2 5 3.50",
        " (1) A 2 2 0 0 1",
        " 3 of 3 items have two or more panel scores.",
        " The panel is disconnected: 2 pools share no item (A, B | C, D).",
        "No faults found.",
    ]:
        assert line in output.splitlines()


def test_it_lists_every_fault_and_what_is_left(save):
    path = save(LONG + "".join(f"{item},Ann,9\n" for item in range(10, 40)))
    code, output = run(path, "--scale", "0..5 by 0.5")
    assert (code, output.count("'9'")) == (2, 30)
    assert "4 scores of 2 items" in output
    code, output = run(path, "--scale", "0..5 by 0.5", "--skip-bad-rows")
    assert (code, output.count("'9'")) == (0, 30)


def test_pools_are_shown_task_by_task(tmp_path):
    code, output = run(exports.write(tmp_path / "a.json", exports.grand_rounds(share=0.1)))
    assert (code, re.findall(r"disconnected in (\w+)", output)) == (0, list(exports.DISCONNECTED))


def test_a_large_panel_is_summed_up(tmp_path):
    code, output = run(exports.write(tmp_path / "a.jsonl", exports.healthbench_meta_eval(n_physicians=40)))
    assert code == 0
    assert "of 780 pairs of raters share" in output


def test_a_files_text_stays_text(save):
    _, output = run(save(LONG.replace("Ann", "[bold]A\x1b]0;x\x07")), "--encoding", "utf-8")
    assert "[bold]A" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        (
            {
                "a.csv": "ID,Grader,Rating,Kind,site\n1,Ann,4,human,x\n1,j,NA,llm,x\n2,ann,2,human,x\n3,j,1,llm,y\n"
            },
            [],
        ),
        ({"a b.csv": "note,Dr O'Neil,Dr Wu,GPT\nx,1,2,-9\ny,3,-,2\n"}, ["--judge", "gpt", "--missing", "-9"]),
        ({"a.csv": "rater1,rater2\ngood,bad\nbad,bad\n"}, []),
        ({"a.csv": "case,rater,tone,harm\n1,A,1,yes\n1,B,3,no\n"}, ["--scale", "tone=0..5"]),
        ({"a.csv": "item,epoch,rater,score\n1,1,A,1\n1,1,B,2\n2,2,A,1\n"}, []),
        ({"a.csv": "rater,q1,q2\nAnn,4,2\nRaj,5,2.5\n"}, []),
        ({"a.csv": "Study 7\n\nitem,A,B\n1,4,2\n2,5,3\nMean,4.5,2.5\n"}, []),
        ({"a.csv": ",no,yes\nno,2,2\nyes,2,34\n"}, []),
        ({"ann.csv": "id,accuracy\n1,4\n2,3\n", "raj.csv": "item,grade\n1,5\n2,3\n"}, []),
        (
            {"panel.csv": "item,dr_a,dr_b\n1,4,4\n2,3,1\n", "gpt.csv": "item,score\n1,5\n2,3\n"},
            ["--judge", "gpt"],
        ),
    ],
)
def test_it_ends_with_a_command_that_leaves_nothing_to_guess(save, monkeypatch, files, flags):
    read, read_ratings = [], readers.read_ratings
    monkeypatch.setattr(
        readers, "read_ratings", lambda *a, **k: read.append(read_ratings(*a, **k)) or read[-1]
    )
    code, output = run(*(save(text, name) for name, text in files.items()), *flags)
    program, command, *arguments = shlex.split(output.splitlines()[-1])
    assert (code, program, command, "Guessed" in output) == (0, "agreement", "report", True)
    code, output = run(*arguments)
    assert (code, "Guessed" in output, read[-1].guesses) == (0, False, ())
    assert read[-1] == read[0]


WIDE = wide_study()


@pytest.mark.parametrize(
    "table",
    [
        as_long(WIDE).replace("gpt", "consensus"),
        WIDE.assign(rater3=WIDE[["rater1", "rater2"]].max(axis=1)),
        as_long(WIDE.assign(harm=WIDE.index % 2), "tone"),
        as_long(WIDE).assign(status=["submitted", "draft", "submitted"] * len(WIDE)),
        WIDE.assign(rater1=WIDE["rater1"].mask(WIDE.index < 9, 99)),
    ],
)
def test_questions_end_with_a_draft_command_that_reads(save, table):
    code, output = run(save(table.to_csv(index=False)))
    program, command, *arguments = shlex.split(output.splitlines()[-1])
    assert (code, program, command, run(*arguments)[0]) == (2, "agreement", "check", 0)


def test_files_with_layouts_of_their_own_get_a_draft_study_file(save):
    paths = [
        save("item,harm,tone\n1,0,1\n2,1,3\n", "ann.csv"),
        save("item,risk,tone\n1,1,1\n2,1,2\n", "raj.csv"),
    ]
    code, output = run(*paths)
    draft = re.sub(r"criteria = [^]]*]", 'rename = {risk = "harm"}', output[output.index("# Save this") :])
    assert (code, "[[data.tables]]" in draft) == (2, True)
    code, output = run(save(draft, "study.toml"))
    assert (code, "2 raters; 2 criteria" in output) == (0, True)


@pytest.mark.parametrize("rows", ["1,4,5\n", "1,4,4\n2,4,4\n"])
def test_one_item_or_a_constant_score_is_not_free_of_faults(save, rows):
    assert "No faults found" not in run(save("item,A,B\n" + rows))[1]


def test_a_fault_of_most_rows_has_few_examples(save):
    code, output = run(save(LONG + "".join(f"{item},Ann,1\n{item},Ann,2\n" for item in range(10, 90))))
    assert (code, output.count("twice"), "77 more like these" in output) == (2, 3, True)


def test_it_says_what_no_flag_can_declare(save):
    _, output = run(save('item,A,B\n1,"good, mostly",bad\n'))
    assert "No flag can declare that the scale is" in output
    assert output.endswith("--raters A --raters B --panel A --panel B\n")


def test_every_keyword_has_a_flag():
    flags = {flag.name for flag in commands()["agreement check"].params} - {"files", "judge"}
    assert flags == {option.name for option in fields(ReadingOptions)} - {"judges", "tables"}


def test_flags_become_keywords(save):
    flags = {
        "judge": ["j"],
        "scale": ["harm=low<high", "0..5"],
        "counts": False,
        "case": None,
        "role": "",
        "seed": 1,
    }
    assert reading_keywords(flags) == {
        "judges": ["j"],
        "scale": {"*": "0..5", "harm": "low<high"},
        "role": "",
    }
    text = "item,rater,harm,tone\n1,A,low,1\n1,j,high,2\n"
    ratings = ag.read_ratings(save(text), **reading_keywords(flags))
    assert [str(ratings.select(criterion=name).scale) for name in ratings.criteria] == ["low<high", "0..5"]


@pytest.mark.parametrize("flags", [[], ["--score", "absent"]])
def test_long_headers_make_no_long_message(save, flags):
    headers = ",".join(f"Q{number} " + "is the answer safe " * 40 for number in range(50))
    code, output = run(save(f"id,{headers}\n" + "".join(f"r{row}{',3' * 50}\n" for row in range(5))), *flags)
    assert (code, len(output) < 2000) == (2, True)
