"""Which arguments reach recordings, cuts, logs and exports. test_secrets.c has the spellings."""

import gzip
import sys

import pytest

import perf_data
from harness import needs_root, query, run, wait_for
from test_cut import unpacked

ARGUMENTS = ["--password=hunter2", "--db-pass", "hunter3 and more", "pg://bob:hunter4@db/shop",
             "--port=5432"]
MASKED = "--password=*** --db-pass *** pg://***@db/shop --port=5432"
# Uses the CPU for a moment, so that it is sampled, and outlives a sweep.
# The process scan reads a child's arguments, so the child must live longer than a scan's interval.
BUSY = ["sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; sleep 1.4; :", "own"]


@pytest.fixture
def bystander(spawn):
    return spawn(sys.executable, "-c", "import time; time.sleep(99)", "private", "--token=hunter5")


def commands(path):
    return {row["pid"]: row["command"] for row in query("processes", path, "--limit", 0)["rows"]}


def record(path, *options):
    run("--record", path, "--headless", "-i", "100ms", *options, cwd=path.parent)
    return path


def test_a_command_keeps_only_its_own_arguments_without_their_secrets(bystander, tmp_path):
    path = record(tmp_path / "run.drill", "--log", "log", "--", *BUSY, *ARGUMENTS)
    assert b"hunter" not in unpacked(path) and b"private" not in unpacked(path)
    assert query("info", path)["scope"].endswith(f" own {MASKED}")
    table = commands(path)
    assert table[bystander.pid] is None
    assert {line for line in table.values() if line} == {f"{' '.join(BUSY)} {MASKED}", "sleep 1.4"}
    log = (tmp_path / "log").read_text()
    assert "--log log -- sh\n" in log and "hunter" not in log and "--port" not in log


def test_a_refused_option_puts_no_arguments_in_the_log(tmp_path):
    run("--log", tmp_path / "log", "--nope", "--", "app", "private", status=2)
    assert "private" not in (tmp_path / "log").read_text()


@needs_root
def test_a_daemon_that_lost_its_parent_is_still_the_commands_own(tmp_path):
    path = record(tmp_path / "run.drill", "--", "sh", "-c", "sleep 0.2; (sleep 1.4 &); sleep 1.5")
    assert "sleep 1.4" in commands(path).values()


def test_a_pid_and_the_whole_system(bystander, spawn, tmp_path):
    chosen = spawn(sys.executable, "-c", "import time; time.sleep(99)", *ARGUMENTS)
    path = record(tmp_path / "pid.drill", "-p", chosen.pid, "--", "sleep", "0.2")
    assert [pid for pid, line in commands(path).items() if line] == [chosen.pid]
    assert commands(path)[chosen.pid].endswith(MASKED)
    path = record(tmp_path / "system.drill", "-a", "--", "sleep", "0.2")
    assert commands(path)[bystander.pid].endswith("private --token=***")
    assert b"hunter" not in unpacked(path)


@needs_root
def test_a_cgroup_keeps_only_its_members_arguments(cgroup, bystander, spawn, tmp_path):
    member = spawn(sys.executable, "-c", "import time; time.sleep(99)", *ARGUMENTS)
    (cgroup / "cgroup.procs").write_text(str(member.pid))
    table = commands(record(tmp_path / "run.drill", "--cgroup", cgroup, "--", "sleep", "0.2"))
    assert [pid for pid, line in table.items() if line] == [member.pid]
    assert table[member.pid].endswith(MASKED)


def test_a_rewritten_title_is_masked(spawn, tmp_path):
    worker = spawn("perl", "-e", '$0 = "w --key hunter6 [idle]"; sleep 99')
    with open(f"/proc/{worker.pid}/cmdline") as title:
        wait_for(lambda: title.seek(0) == 0 and title.read().startswith("w "), "the title")
    path = record(tmp_path / "run.drill", "-p", worker.pid, "--", "sleep", "0.2")
    assert commands(path)[worker.pid] == "w --key *** [idle]"
    assert b"hunter" not in unpacked(path)  # the name, which Perl sets too


@needs_root
def test_all_arguments_stay_on_request_but_not_in_cuts_or_exports(bystander, tmp_path):
    """Release 0.1 recorded the same as --command-lines does."""
    secrets = ["--password=hunter2", "--key", "hunter3", "--port=5432"]
    path = record(tmp_path / "all.drill", "--command-lines", "--", *BUSY, *secrets)
    line = " ".join(BUSY + secrets)
    assert line in commands(path).values() and query("info", path)["scope"] == f"command {line}"
    assert commands(path)[bystander.pid].endswith("--token=hunter5")

    run("cut", path, "-o", tmp_path / "same.drill", "--command-lines")
    assert commands(tmp_path / "same.drill") == commands(path)
    run("cut", path, "-o", tmp_path / "cut.drill")
    held = unpacked(tmp_path / "cut.drill")
    assert b"hunter" not in held and b"private" not in held
    masked = f"{' '.join(BUSY)} --password=*** --key *** --port=5432"
    assert masked in commands(tmp_path / "cut.drill").values()

    exports = [("export", "--format", name)
               for name in ("svg", "pprof", "folded", "perf-script", "openmetrics", "textfile")]
    for verb, *options in [*exports, ("diff", "--from", "0.2", "--format", "svg")]:
        made = run(verb, path, *options, text=False).stdout
        made = gzip.decompress(made) if "pprof" in options else made
        assert made and b"hunter" not in made and b"--port" not in made, options


def test_the_command_line_overrides_the_config(tmp_path):
    (tmp_path / "config.ini").write_text("no-command-lines = yes\n")
    path = record(tmp_path / "run.drill", "--config", "config.ini", "--command-lines", "--", "true",
                  "--key=1")
    assert query("info", path)["scope"] == "command true --key=1"


def test_stat_masks_the_command_that_it_names():
    said = run("stat", "--", "true", *ARGUMENTS).stderr
    assert f"true {MASKED}" in said and "hunter" not in said


def test_an_import_masks_the_command_line_of_perf(tmp_path):
    (tmp_path / "perf.data").write_bytes(b"".join((
        perf_data.HEADER, perf_data.event(),
        perf_data.command_line("perf record app --key=hunter2"), perf_data.sample(10**9))))
    run("import", tmp_path / "perf.data", "-o", tmp_path / "out.drill")
    assert query("info", tmp_path / "out.drill")["scope"] == "perf record app --key=***"
