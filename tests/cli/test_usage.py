"""Wrong usage, and the config file."""

import os
import re
from pathlib import Path

import pytest

import synthetic
from harness import ROOT, query, run


@pytest.mark.parametrize("arguments, message", [
    ("reprot x.drill", "did you mean report?"),
    ("reprot x.drill --by module", "did you mean report?"),
    ("sleep 1", "drilltop -- sleep"),
    ("--ascii report x.drill", "the command comes first"),
    ("--recrod x", "did you mean --record?"),
    ("record x.drill", "did you mean --record?"),
    ("cut x.drill -o y.drill --comm db --comm dd", "--comm is given twice"),
    ("report x.drill -p 1 --pid 2", "--pid is given twice"),
    ("--cgroup /a --cgroup /b", "--cgroup is given twice"),
    ("--headless --trigger cpu.busy>1 --trigger used.mem>1G", "did you mean mem.used?"),
    ("-z", "unknown option -z"),
    ("--record", "--record needs a value"),
    ("-F", "--frequency needs a value"),
    ("--record=", "empty"),
    ("--headless --", "name a command"),
    ("-i 5ms", "give 10ms to 1h"),
    ("--duration soon", "not a length of time"),
    ("--duration 0", "out of range"),
    ("-F fast", "not a rate"),
    ("-p 12,x", "not a whole number"),
    ("-p 1 --cgroup /", "choose one of"),
    ("--stack-size 1M", "give 512 to 63K"),
    ("--history lots", "not a size"),
    ("--debug-dir /nowhere", "not a folder"),
    ("--from 3", "does not apply to a live run"),
    ("--replay a.drill --record b.drill", "does not apply to a replay"),
    ("a.drill b.drill", "one recording"),
    ("report", "name a recording"),
    ("info x.drill --by module", "unknown option --by"),
    ("report x.drill --limit -1", "not a whole number"),
    ("", "needs a terminal"),
])
def test_wrong_usage_is_status_2(arguments, message, tmp_path):
    result = run(*arguments.split(), status=2, cwd=tmp_path)
    assert message in result.stderr and result.stdout == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("way", [["info"], ["report"], ["--replay"], []])
def test_a_file_that_cannot_be_read_is_status_1(way, tmp_path):
    assert "No such file" in run(*way, tmp_path / "absent.drill", status=1).stderr
    assert "recording" in run(*way, ROOT / "README.md", status=1).stderr


def test_messages_keep_arguments_as_text():
    assert r"\x1b[2J" in run("\x1b[2J", status=2).stderr


def test_version():
    version = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]
    assert run("--version").stdout == f"drilltop {version}\n"


@pytest.fixture
def config():
    path = Path(os.environ["XDG_CONFIG_HOME"]) / "drilltop" / "config.ini"
    path.parent.mkdir(parents=True)
    return path


def recorded_interval(folder, *options):
    run("--record", folder / "a.drill", "--force", *options, "--", "true")
    return query("info", folder / "a.drill")["interval_s"]


@pytest.mark.parametrize("text", [
    b"interval = 20ms\n",
    b"\xef\xbb\xbf; mine\r\n\r\n[Drilltop]\r\n  INTERVAL=\"20 ms\"  # quick\r\nStack_Size = 8 KiB",
    b"[defaults]\ninterval = 1s\ninterval = 0.02\nascii = Yes\nfrequency = 49 Hz\n",
])
def test_config_as_people_write_it(config, tmp_path, text):
    config.write_bytes(text)
    assert recorded_interval(tmp_path) == 0.02


def test_options_override_the_config(config, tmp_path):
    config.write_text("interval = 20ms\nevent = no-such-event\n")
    assert recorded_interval(tmp_path, "-i30ms", "-e", "page-faults") == 0.03
    other = tmp_path / "other.ini"
    other.write_text("interval = 40ms\n")
    assert recorded_interval(tmp_path, "--config", other) == 0.04
    assert "absent.ini" in run("--config", tmp_path / "absent.ini", status=1).stderr


def test_a_flag_of_the_config_can_be_turned_off(config, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    config.write_text("ascii = on\n")
    path = synthetic.Recording(1, host="é").write(tmp_path / "a.drill")
    assert "é" not in run("info", path).stdout
    assert "é" in run("info", path, "--ascii=no").stdout


@pytest.mark.parametrize("line, message", [
    ("intervall = 1s", "did you mean interval?"),
    ("interval = often", "not a length of time"),
    ("frequency =", "empty"),
    ("ascii = maybe", "neither yes nor no"),
    ("theme = drak", "dark"),
    ("force = yes", "no setting 'force'"),
    ("just words", "key = value"),
])
def test_config_errors_name_the_file_and_line(config, line, message):
    config.write_text(f"# defaults\nhistory = 8M\n{line}\n")
    said = run("--headless", "--duration", "10ms", status=1).stderr
    assert f"{config}:3: " in said and message in said


def test_the_documented_config_is_valid_and_whole(config, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "debug").mkdir()
    (tmp_path / "src").mkdir()
    page = (ROOT / "docs/reference/config.md").read_text()
    example = re.search(r"```ini\n(.*?)```", page, re.S)[1]
    config.write_text(example)
    assert recorded_interval(tmp_path) == 0.1
    config.write_text("nonsense = 1\n")
    known = re.search(r"among (.*)", run("--headless", status=1).stderr)[1].split(", ")
    assert set(re.findall(r"^([a-z-]+) =", example, re.M)) == set(known)
