"""Recording to a folder and reading it, through the command line. test_folder.c has the faults."""

import os
import signal
import stat
import subprocess

import pytest

import harness
from synthetic import Recording

UTC = {"env": {**os.environ, "TZ": "UTC"}}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Three scripted boots, each from 03:00 to 03:30, with weights 1, 2 and 3 at 03:12."""
    folder = tmp_path_factory.mktemp("nights")
    for day in (1, 2, 3):
        recording = Recording(1800 if day < 3 else 900, f"2031-05-0{day}T03:00:00Z", interval=60)
        recording.sample(720, ["main"], day)
        recording.write_to_folder(folder)
    return folder


@pytest.mark.parametrize("window, weight", [
    ([], 6),
    (["--from", "03:10"], 3),
    (["--from", "03:10", "--to", "03:20"], 3),
    (["--from", "03:20", "--to", "03:13"], 3),
    (["--to", "03:20"], 3),
    (["--from", "2031-05-01 03:10", "--to", "03:20"], 1),
    (["--from", "2031-05-01 12:00", "--to", "2031-05-02 12:00"], 2),
])
def test_a_time_of_day_means_the_latest(nights, window, weight):
    result = harness.run("export", nights, "--format", "folded", *window, **UTC)
    assert result.stdout == f"app;main {weight}\n"


def test_the_chosen_day_is_said(nights):
    said = harness.run("report", nights, "--from", "03:10", **UTC).stderr
    assert "'03:10' occurs 3 times" in said and "2031-05-03T03:10:00" in said


def test_a_window_says_how_much_of_it_was_downtime(nights):
    text = harness.run("report", nights, "--from", "29m", "--to", "31m").stdout
    assert "(1740.000 s to 1860.000 s; 60.000 s of it not recorded)" in text


def test_info_lists_the_runs(nights):
    info = harness.query("info", nights)
    assert info["complete"]
    assert [(round(run["from_s"]), round(run["to_s"]), run["closed"]) for run in info["runs"]] == [
        (0, 1800, True), (86400, 88200, True), (172800, 173700, True)]


def test_mistakes_name_their_cure(tmp_path):
    assert "--record DIR/" in harness.run("info", tmp_path, status=1).stderr
    Recording(1).write(tmp_path / "one.drill")
    assert "name one of the recordings" in harness.run("info", tmp_path, status=1).stderr
    said = harness.run("--record", tmp_path / "file", "--max-size", "1G", status=2).stderr
    assert "--record DIR/" in said
    said = harness.run("--record", f"{tmp_path}/no/such/", "--duration", "1", status=1).stderr
    assert "cannot create" in said
    for age in ("7", "1M"):
        said = harness.run("--record", tmp_path, "--max-age", age, status=2).stderr
        assert "no clear unit" in said
    assert "--follow needs" in harness.run("--follow", "-", status=2).stderr
    assert "--follow needs" in harness.run("--follow", status=2).stderr


@harness.needs_root
def test_a_real_run_rotates_into_files_that_stand_alone(build, spawn, tmp_path):
    folder = tmp_path / "new"
    load = spawn(build("phases.c", "-O2", "-g"), "alpha:60000", stdout=subprocess.DEVNULL)
    idle = spawn("sleep", "60")
    recorder = spawn(harness.DRILLTOP, "--record", f"{folder}/", "--max-age", "30s", "-p", load.pid,
                     "-F", "499", stdout=subprocess.DEVNULL)

    def second_file_has_samples():
        files = sorted(folder.glob("*"))
        return len(files) > 1 and files[1].stat().st_size > 0 and b"spin_alpha" in subprocess.run(
            [harness.DRILLTOP, "report", files[1]], capture_output=True).stdout

    harness.wait_for(second_file_has_samples, "a second file")
    assert "another drilltop" in harness.run("--record", folder, status=1).stderr
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait(60) == 0

    files = sorted(folder.iterdir())
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    parts = [harness.query("info", file) for file in files]
    whole = harness.query("info", folder)
    assert all(info["complete"] for info in (*parts, whole))
    assert whole["events"][0]["samples"] == sum(info["events"][0]["samples"] for info in parts)
    rows = harness.query("processes", files[1], "--pid", idle.pid)["rows"]
    assert [row["name"] for row in rows] == ["sleep"]
