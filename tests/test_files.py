"""Writing files: in the home folder, past a reader, and one run at a time."""

import os
import shutil
from pathlib import Path

import pytest

from kerasrdd import InputError, files


@pytest.fixture
def held_open(monkeypatch, tmp_path):
    """A file that nothing can be renamed over, as on Windows while a program has it open."""
    path, replace = tmp_path / "log.jsonl", Path.replace
    path.write_text("old")
    reader = {"tries_left": 10**6}

    def replace_unless_held(source, target):
        if target == path and reader["tries_left"]:
            reader["tries_left"] -= 1
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    monkeypatch.setattr(files, "REPLACE_PAUSES", (0, 0, 0))
    return path, reader


def test_a_reader_that_lets_go_is_waited_for(held_open):
    path, reader = held_open
    reader["tries_left"], before = 2, path.stat().st_ino
    files.write_atomically(path, "new")
    assert path.read_text() == "new" and path.stat().st_ino != before


def test_a_file_that_stays_open_is_written_in_place(held_open):
    path, _ = held_open
    files.write_atomically(path, "new")
    assert path.read_text() == "new" and list(path.parent.iterdir()) == [path]


def test_a_locked_file_gets_its_new_content_beside_it(held_open, monkeypatch, caplog):
    def denied(source, target):
        raise PermissionError(13, "used by another process")

    path, reader = held_open
    monkeypatch.setattr(shutil, "copyfile", denied)
    files.write_atomically(path, "new")
    assert path.read_text() == "old" and "log.kerasrdd-new.jsonl" in caplog.text
    assert path.with_name("log.kerasrdd-new.jsonl").read_text() == "new"
    reader["tries_left"] = 0
    files.write_atomically(path, "newer")
    assert path.read_text() == "newer" and list(path.parent.iterdir()) == [path]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    files.write_atomically("~/runs/a.txt", "text")
    assert (tmp_path / "home/runs/a.txt").read_text() == "text" and os.listdir() == ["home"]
    with pytest.raises(InputError, match="overwrite an input"):
        files.check_not_input([Path("~/runs/a.txt")], [tmp_path / "home/runs/a.txt"])
