"""No output destroys a recording, its own input or, by failing, the file that it replaces."""

import errno
import os
import shutil
import signal
import subprocess

import pytest

import perf_data
import synthetic
from harness import DRILLTOP, ROOT, needs_root, query, run, wait_for

PRINTERS = ["report a.drill -o b.drill", "info a.drill -o b.drill", "export a.drill -o b.drill",
            "diff a.drill a.drill -o b.drill", "stat -o b.drill -- true", "profiles -o b.drill"]
QUIET = ("-i", "20ms", "-p", os.getpid())


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """A current folder with a.drill, b.drill, perf.data and the rotating folder logs."""
    folder = tmp_path / "here"
    folder.mkdir()
    monkeypatch.chdir(folder)
    recording = synthetic.Recording(10)
    for step in range(40):
        recording.sample(step / 4, ["main", f"function_{step}"])
    shutil.copy(recording.write(folder / "a.drill"), "b.drill")
    samples = [perf_data.sample(step * 10**6, 4096 * step) for step in range(1, 50)]
    (folder / "perf.data").write_bytes(b"".join([perf_data.HEADER, perf_data.event(), *samples]))
    shutil.copytree(ROOT / "tests" / "recordings" / "v1-folder", "logs")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("words", PRINTERS)
def test_only_force_turns_a_recording_into_text(here, words):
    before = contents(here)
    assert "b.drill is a recording" in run(*words.split(), status=1).stderr
    assert contents(here) == before
    run(*words.replace("-o", "--force -o").split())
    assert not (here / "b.drill").read_bytes().startswith(b"DRILLTOP")


@pytest.mark.parametrize("change", [
    lambda data: b"Last login: today\r\n" + data,
    lambda data: b"\0" * 20 + data[20:],
    lambda data: data[:8] + b"\x63\0\0\0" + data[12:],
    lambda data: data[:30],
], ids=["login text", "lost header", "newer", "cut"])
def test_an_odd_recording_is_still_one(here, change):
    data = change((here / "b.drill").read_bytes())
    (here / "b.prom").write_bytes(data)
    os.symlink("b.prom", "link")
    for words in ("report a.drill -o link", "export a.drill -o b.prom"):
        assert "is a recording" in run(*words.split(), status=1).stderr
    assert (here / "b.prom").read_bytes() == data


@pytest.mark.parametrize("words, source", [
    ("report a.drill", "a.drill"), ("cut a.drill", "a.drill"), ("report -", "a.drill"),
    ("diff a.drill b.drill", "a.drill"), ("diff a.drill b.drill", "b.drill"),
    ("report logs", "logs/*"), ("cut logs/", "logs/*"), ("diff logs a.drill", "logs/*"),
    ("import perf.data", "perf.data"),
])
def test_not_even_force_replaces_the_input_by_any_name(here, words, source):
    source = min(here.glob(source))
    os.symlink(source, "soft")
    os.link(source, "hard")
    before = contents(here)
    with open("a.drill") as stdin, open(source, "a") as stdout:
        for name in (source, "soft", "hard", "/dev/stdout", "-"):
            result = run(*words.split(), "--force", "-o", name, status=2, stdin=stdin,
                         stdout=stdout, stderr=subprocess.PIPE, capture_output=False)
            assert "input" in result.stderr
    assert contents(here) == before


def test_the_program_to_run_is_an_input(here):
    shutil.copy(shutil.which("true"), "program")
    for words in ("stat -o program", "--force --record program"):
        assert "program to run" in run(*words.split(), "--", "./program", status=2).stderr


@pytest.mark.parametrize("words", [
    "report a.drill -o b.drill", "export a.drill --format pprof -o b.drill",
    "cut a.drill -o b.drill", "import perf.data -o b.drill", "stat -o b.drill -- true"])
def test_a_failed_write_leaves_the_old_file(here, words):
    before = contents(here)
    result = run(*words.replace("-o", "--force -o").split(), prefix=["prlimit", "--fsize=60"],
                 status=1)
    assert os.strerror(errno.EFBIG) in result.stderr and contents(here) == before


def test_stat_of_a_command_that_cannot_start_leaves_the_old_file(here):
    (here / "times").write_text("earlier")
    run("stat", "-o", "times", "--", "./absent", status=1)
    assert (here / "times").read_text() == "earlier"


def test_a_failed_run_leaves_the_old_recording_and_its_own_beside_it(here):
    before = contents(here)
    said = run("--record", "b.drill", "--force", *QUIET, "--duration", "50ms", status=1,
               prefix=["prlimit", "--fsize=300"]).stderr
    assert "the old file is kept, and the new one is b.drill.drilltop-part" in said
    after = contents(here)
    assert len(after.pop(here / "b.drill.drilltop-part")) == 300 and after == before


def test_a_screen_that_cannot_start_leaves_the_old_recording(here, terminal):
    before = (here / "b.drill").read_bytes()
    terminal.start("--record", "b.drill", "--force", *QUIET, prefix=["env", "TERM=dumb"])
    assert "cannot show the screen" in terminal.finish(1)
    assert (here / "b.drill").read_bytes() == before


def test_w_does_not_replace_a_file_of_the_folder_that_is_shown(here, terminal):
    before = contents(here)
    terminal.start("logs")
    terminal.expect(b"REPLAY")
    terminal.type(b"w%s\r" % bytes(min(here.glob("logs/*")).relative_to(here)))
    terminal.expect(b"name.")  # the end of the refusal; the rest is drawn over the prompt in pieces
    terminal.type(b"q")
    terminal.finish()
    assert contents(here) == before


def test_a_report_keeps_the_link_and_the_mode_and_writes_to_descriptors(here):
    expected = run("report", "a.drill").stdout
    (here / "text").write_text("earlier")
    os.chmod("text", 0o640)
    os.symlink("text", "link")
    run("report", "a.drill", "-o", "link")
    assert os.path.islink("link") and (here / "text").read_text() == expected
    assert os.stat("text").st_mode & 0o777 == 0o640
    with open("text", "a") as file:
        run("report", "a.drill", "-o", f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
    assert (here / "text").read_text() == expected * 2
    assert run("report", "a.drill", "-o", "/dev/stdout").stdout == expected


@needs_root
def test_a_report_goes_into_a_file_that_is_mounted_by_itself(here):
    (here / "outer").write_text("earlier " * 1000)
    (here / "inner").touch()
    run("report", "a.drill", "-o", "inner",
        prefix=["unshare", "-m", "sh", "-c", 'mount --bind outer inner && exec "$@"', "sh"])
    assert (here / "outer").read_text() == run("report", "a.drill").stdout


@pytest.fixture
def start(spawn, here):
    """start(PLACE) returns a running recorder and the file that it writes."""
    def start_recorder(place):
        recorder = spawn(DRILLTOP, "--record", place, *QUIET, stdout=subprocess.DEVNULL,
                         stderr=subprocess.PIPE, text=True)
        found = wait_for(lambda: [path for path in [here / place, *here.glob("new/*")]
                                  if path.is_file() and path.stat().st_size > 100], "the file")
        return recorder, found[0]
    return start_recorder


def stop(recorder):
    recorder.send_signal(signal.SIGTERM)
    said = recorder.communicate(timeout=60)[1]
    return recorder.returncode, said


@pytest.mark.parametrize("place", ["new.drill", "new/"])
@pytest.mark.parametrize("harm, fate", [
    (os.unlink, "deleted or replaced"),
    (lambda path: os.replace("b.drill", path), "deleted or replaced"),
    (lambda path: os.truncate(path, 0), "truncated or overwritten"),
    (lambda path: shutil.rmtree(path.parent), "deleted or replaced"),
], ids=["deleted", "replaced", "truncated", "folder deleted"])
def test_a_lost_recording_is_a_failure(start, place, harm, fate):
    recorder, path = start(place)
    harm(path)
    status, said = stop(recorder)
    assert status == 1 and f"{path.name} was {fate}" in said and "recorded to" not in said


def test_a_lost_file_behind_standard_output_is_a_failure(here, spawn):
    path = here / "new.drill"
    with path.open("wb") as file:
        recorder = spawn(DRILLTOP, "--record", "-", *QUIET, stdout=file, stderr=subprocess.PIPE,
                         text=True)
    wait_for(lambda: path.stat().st_size > 100, "the file")
    path.unlink()
    status, said = stop(recorder)
    assert status == 1 and "standard output was deleted" in said and "recorded to" not in said


def test_a_running_recording_can_be_renamed_but_not_replaced(here, start):
    recorder, path = start("new.drill")
    for words in ("report a.drill -o", "cut a.drill -o", "--duration 1 --record"):
        assert "still writing" in run(*words.split(), path, "--force", status=1).stderr
    path.rename("moved.drill")
    status, said = stop(recorder)
    assert status == 0 and f"recorded to {here}/moved.drill" in said
    assert query("info", "moved.drill")["complete"]


def test_a_renamed_folder_is_reported_under_its_new_name(here, start):
    recorder, _ = start("new/")
    os.rename("new", "moved")
    os.mkdir("new")
    status, said = stop(recorder)
    assert status == 0 and f"recorded to {here}/moved" in said


@pytest.mark.parametrize("words", [
    "cut a.drill -o out/a.drill", "report a.drill -o out/a",
    "--record out/a.drill -- true", "--record out/ -- true",
])
def test_a_finished_file_and_its_folder_are_synced(here, words):
    os.mkdir("out")
    run(*words.split(), env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        prefix=["strace", "-fy", "--seccomp-bpf", "-e", "trace=fsync", "-o", "trace"])
    calls = [line for line in (here / "trace").read_text().splitlines() if "fsync(" in line]
    assert ["file" if "/out/" in line else "out" if "/out>" in line else line
            for line in calls] == ["file", "out"]
