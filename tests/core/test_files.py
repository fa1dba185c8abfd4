"""The rule for writing. tests/cli/test_writers.py tries it on every command and method."""

import os

import pytest

from agreement import RatingsError
from agreement.core import check_writable, files, protect_input, record_written, write_file, write_files


@pytest.fixture(autouse=True)
def restart(monkeypatch, tmp_path_factory):
    """Forget what a new process would not know."""
    monkeypatch.setenv("AGREEMENT_STATE_DIR", str(tmp_path_factory.mktemp("state") / "new"))

    def forget():
        monkeypatch.setattr(files, "_inputs", set())
        monkeypatch.setattr(files, "_written_by_this_process", set())

    forget()
    return forget


def test_a_later_process_replaces_an_unedited_output_even_after_a_move(tmp_path, restart):
    write_file(tmp_path / "a", b"first")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    restart()
    write_file(moved, b"second")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"b": b"second"}


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(tmp_path):
    path = tmp_path / "a"
    write_file(path, b"score 1")
    before = path.stat()
    path.write_bytes(b"score 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(RatingsError, match="--overwrite"):
        write_file(path, b"new")
    write_file(path, b"new", overwrite=True)
    assert path.read_bytes() == b"new"


def test_one_refused_file_stops_all_and_makes_no_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(RatingsError):
        write_files({tmp_path / "x" / "y" / "a": b"a", tmp_path / "mine": b"b"}, create_folders=True)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_safe_under_another_name(tmp_path, link):
    (tmp_path / "mine").write_text("mine")
    link(tmp_path / "mine", tmp_path / "alias")
    protect_input(tmp_path / "mine")
    with pytest.raises(RatingsError, match="input"):
        write_file(tmp_path / "alias", b"new", overwrite=True)


def test_an_output_becomes_an_input_only_for_another_process(tmp_path, restart):
    path = tmp_path / "a"
    write_file(path, b"first")
    protect_input(path)
    write_file(path, b"second")
    restart()
    protect_input(path)
    with pytest.raises(RatingsError, match="input"):
        write_file(path, b"third", overwrite=True)


def test_an_empty_file_is_replaced_and_a_pipe_is_not(tmp_path):
    (tmp_path / "empty").touch()
    write_file(tmp_path / "empty", b"new")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RatingsError, match="regular file"):
        write_file(tmp_path / "pipe", b"new", overwrite=True)


def test_without_a_state_folder_files_are_written_and_then_protected(tmp_path, monkeypatch, restart):
    (tmp_path / "home").write_text("not a folder")
    monkeypatch.setenv("AGREEMENT_STATE_DIR", str(tmp_path / "home" / "state"))
    write_file(tmp_path / "a", b"first")
    write_file(tmp_path / "a", b"second")
    restart()
    with pytest.raises(RatingsError, match="--overwrite"):
        write_file(tmp_path / "a", b"third")


def test_the_state_folder_holds_only_hashes_each_once(tmp_path, restart):
    (tmp_path / "adapter").write_text("weights")
    record_written([tmp_path / "adapter"])
    for _ in range(2):
        write_file(tmp_path / "Jane Doe.html", b"Jane Doe")
    (state,) = files._hash_list().parent.iterdir()
    assert [len(bytes.fromhex(line)) for line in state.read_text().split()] == [32, 32]
    restart()
    check_writable([tmp_path / "adapter"])
