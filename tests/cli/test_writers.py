"""Every command and method that writes, against a foreign file, an edited output and its own input.

The last three tests fail when a command, a method or a direct write is added that is not listed here.
"""

import ast
import inspect
import re
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.core import files
from support.scripted import JUDGE, completion, serving

ITEMS = [f"r{index}" for index in range(20)]
RATINGS = "item,rater,role,score\n" + "".join(
    f"{item},{rater},{role},{(index + index % shift) % 6}\n"
    for index, item in enumerate(ITEMS)
    for rater, role, shift in [("Ann", "panel", 1), ("Raj", "panel", 2), ("gpt", "judge", 3)]
)
RESPONSES = pd.DataFrame({"item": ITEMS, "response": "Rest. Drink water."}).to_csv(index=False)
DEFINITION = ag.JudgeDefinition(**JUDGE)


@cache
def small_report():
    return ag.report(ag.simulate_panel(n_cases=6, physicians=2).ratings)


@cache
def small_fit():
    return ag.load_fit(Path(__file__).parents[1] / "promises/samples/graded-fit.nc")


def command(line):
    def write(source, overwrite, url):
        arguments = line.format(source=source, url=url).split() + ["--overwrite"] * overwrite
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output

    return write


def method(call):
    """Call it as a script would, after reading the ratings."""
    return lambda source, overwrite, url: call(ag.read_ratings(source), overwrite=overwrite)


def judging(function, **options):
    return lambda source, overwrite, url: function(
        source, DEFINITION, "out.jsonl", url=url, progress=False, overwrite=overwrite, **options
    )


def saving_report(*paths, **options):
    return method(lambda _, **keywords: small_report().save(*paths, **options, **keywords))


SAMPLE = command("sample {source} --n 6 --graders Mei,Tom --out out")
TUNE = command("tune {source} --responses responses.csv --definition judge.toml --few-shot 2 --out out")
# A command or method, a file that it writes (or a pattern), and the call. `source` is its input.
WRITERS = [
    ("demo", "out.bib", command("demo --no-model --out out.bib")),
    ("report", "out.json", command("report {source} --no-model --out out.json")),
    ("plan", "out.csv", command("plan {source} --out out.csv")),
    ("plan", "out.svg", command("plan {source} --out out.svg")),
    ("sample", "out/Mei.xlsx", SAMPLE),
    ("sample", "out/key.json", SAMPLE),
    ("sample", "out/Mei-round1.xlsx", command("sample {source} --looks 4,6 --graders Mei,Tom --out out")),
    ("judge", "out.jsonl", command("judge {source} --definition judge.toml --url {url} --out out.jsonl")),
    (
        "judge",
        "batch.jsonl",
        command("judge {source} --definition judge.toml --out run.jsonl --export-batch batch.jsonl"),
    ),
    (
        "probe",
        "out.jsonl",
        command("probe {source} --definition judge.toml --url {url} --n 3 --out out.jsonl"),
    ),
    *(("tune", f"out/{name}", TUNE) for name in ("judge.toml", "split.json", "tuning.json")),
    *(("Report.save", f"out.{end}", saving_report(f"out.{end}")) for end in ("html", "docx", "md", "xlsx")),
    ("Report.save", "out-figures/*.svg", saving_report("out.md")),
    ("Report.save", "out-numbers.tex", saving_report("out.tex")),
    ("Report.save", "out/*.png", saving_report(figures="out")),
    ("RaterMatrix.save", "out.nc", method(lambda ratings, **keywords: ratings.save("out.nc", **keywords))),
    ("RaterFit.save", "out.nc", method(lambda _, **keywords: small_fit().save("out.nc", **keywords))),
    (
        "ScoreMap.save",
        "out.json",
        method(lambda ratings, **keywords: ag.ScoreMap.fit(ratings, "gpt").save("out.json", **keywords)),
    ),
    (
        "JudgeDefinition.save",
        "out.toml",
        method(lambda _, **keywords: DEFINITION.save("out.toml", **keywords)),
    ),
    ("run_judge", "out.jsonl", judging(ag.run_judge)),
    ("probe_judge", "out.jsonl", judging(ag.probe_judge, n=3)),
    (
        "tune_judge",
        "out/judge.toml",
        method(
            lambda ratings, **keywords: ag.tune_judge(
                ratings, "responses.csv", DEFINITION, "out", few_shot=2, **keywords
            )
        ),
    ),
]
READ_RESPONSES = {"judge", "probe", "run_judge", "probe_judge"}
WRITE_NOTHING = {"app", "check", "load_fit", "ScoreMap.load", "JudgeDefinition.load"}
# The modules that may write without `write_file`, and why.
DIRECT_WRITES = {
    "core/files.py": "it is the rule",
    "app/routes.py": "a private temporary folder",
    "app/workspace.py": "a private temporary folder",
    "cli/web_app.py": "a private temporary folder",
    "study/parallel.py": "a private temporary folder",
    "judges/run_writer.py": "appends to a run file that was checked",
    "judges/tuning/lora.py": "peft writes the adapter, in a folder that was checked",
}


@pytest.fixture(scope="module")
def url():
    with serving(lambda request: completion("Score: 3")) as server:
        yield server.url


@pytest.fixture(scope="module")
def study_size():
    return ag.plan_study(panel_agreement=0.7, n_cases=5, items_per_case=2, n_studies=2)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("name", "pattern", "write"), WRITERS, ids=[f"{n} {p}" for n, p, _ in WRITERS])
def test_the_rule(name, pattern, write, url, study_size, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AGREEMENT_STATE_DIR", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setattr("agreement.planning.plan_study", lambda *_, **__: study_size)  # its fit takes seconds
    own_input = RESPONSES if name in READ_RESPONSES else RATINGS
    Path("source.csv").write_text(own_input)
    Path("responses.csv").write_text(RESPONSES)
    DEFINITION.save("judge.toml")

    def run(source="source.csv", overwrite=False):
        """Run it as a new process would."""
        monkeypatch.setattr(files, "_inputs", set())
        monkeypatch.setattr(files, "_written_by_this_process", set())
        write(source, overwrite, url)

    def refused(**options):
        before = snapshot()
        with pytest.raises(ag.RatingsError) as error:
            run(**options)
        assert snapshot() == before
        return str(error.value)

    run()
    target, outputs = min(Path().glob(pattern)), set(snapshot())
    run()
    for content in (b"Edited.\n" + target.read_bytes(), b"A manuscript.\n"):
        target.write_bytes(content)
        assert "--overwrite" in refused()
    run(overwrite=True)
    assert target.read_bytes() != content
    assert set(snapshot()) == outputs
    assert not list(Path().rglob(".*"))
    if name != "demo":  # it has no input
        target.write_text(own_input)  # files are read by what they hold, whatever their names
        refused(source=target)
        assert re.search(rf"{target.name} .*input", refused(source=target, overwrite=True))


def test_every_command_is_listed():
    commands = typer.main.get_command(app).commands
    assert set(commands) - WRITE_NOTHING == {name for name, _, _ in WRITERS if name in commands}


def test_every_public_function_and_method_with_a_path_is_listed():
    public = {name: getattr(ag, name) for name in ag.__all__}
    for name, kind in list(public.items()):
        if inspect.isclass(kind):
            public |= {f"{name}.{member}": value for member, value in inspect.getmembers(kind)}
    with_a_path = {
        name
        for name, function in public.items()
        if inspect.isroutine(function)
        and (getattr(function, "__module__", None) or "").startswith("agreement")
        and "._" not in name
        and {"path", "paths", "out", "folder", "overwrite"} & set(inspect.signature(function).parameters)
    }
    listed = {name for name, _, _ in WRITERS} - set(typer.main.get_command(app).commands)
    assert with_a_path - WRITE_NOTHING - {"read_ratings"} == listed


def writes_directly(call):
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    if name == "open":
        given = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
        modes = [node.value for node in given if isinstance(node, ast.Constant)]
        return any(set(str(mode)) & set("wax+") for mode in modes)
    if name in ("to_csv", "to_json", "to_excel", "to_parquet"):
        return isinstance(call.func, ast.Attribute) and bool(call.args)  # pandas' methods, given a path
    return name in ("write_text", "write_bytes", "atomic_path", "save_pretrained", "copyfile", "copytree")


def test_no_module_writes_around_the_rule():
    package = Path(ag.__file__).parent
    found = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and writes_directly(node)
    }
    assert found <= set(DIRECT_WRITES)
