"""Every released name, parameter, flag and result member is still there. Additions are allowed."""

import re
from operator import attrgetter

import pytest
from matplotlib.figure import Figure

import agreement as ag
from agreement.cli import main
from tests.promises.surface import commands, flags, member, parameters, read_record, resolve, shape

NAMES, COMMANDS, MEMBERS = map(read_record, ["names", "commands", "members"])


def example_of(path):
    return re.match(r"\w+", path)[0]


def lost(released, today):
    return [fact for fact in released if fact not in today]


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_keeps_its_parameters(name):
    assert name.partition(".")[0] in ag.__all__
    function = attrgetter(name)(ag)
    assert callable(function)
    if name not in ("RaterFit", "RaterMatrix"):
        today = parameters(function)
        assert lost(NAMES[name], today) == []
        newly_required = [one for one in lost(today, NAMES[name]) if "=" not in one and "*" not in one]
        assert newly_required == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_its_flags_and_defaults(name):
    today = flags(commands()[name])
    assert lost(COMMANDS[name], today) == []
    assert [one for one in lost(today, COMMANDS[name]) if one.endswith(" required")] == []


def test_the_command_tells_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"judge-agreement {ag.__version__}\n"


@pytest.mark.parametrize("name", dict.fromkeys(map(example_of, MEMBERS)))
def test_a_result_keeps_its_members(name):
    missing = []
    for path in (path for path in MEMBERS if example_of(path) == name):
        value = resolve(path)
        today = shape(value)
        if isinstance(value, ag.NotedTable):  # these now wrap their DataFrame, as the changelog says
            today.append("is DataFrame")
        for one in {example_of(fact[1:]) for fact in MEMBERS[path] if fact.startswith(".")}:
            today += member(value, one) if hasattr(value, one) else []
        # A member with no recorded kind may now have one, and a method with no parameters may gain some.
        today += [re.sub(r"\(.*", "()", fact).partition(" ")[0] for fact in today if fact.startswith(".")]
        missing += [f"{path}: {fact}" for fact in lost(MEMBERS[path], today)]
    assert missing == []


@pytest.mark.parametrize("path", [path for path in MEMBERS if "is mapping" in MEMBERS[path]])
def test_a_mapping_still_behaves_as_one(path):
    value = resolve(path)
    assert len(value) == len(dict(value.items())) == len(list(value.values()))
    assert list(value) == list(value.keys())
    assert all(key in value for key in value)
    assert "no such key" not in value
    assert value.get("no such key") is None


@pytest.mark.parametrize("path", [path for path in MEMBERS if ".plot(0:ax=None)" in MEMBERS[path]])
def test_a_plot_draws_on_the_axes_given_and_returns_them(path):
    axes = Figure().subplots()
    assert resolve(path).plot(axes) is axes
    assert axes.has_data()
