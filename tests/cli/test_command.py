"""A launched command runs as it would have without drilltop, and the run ends with it."""

import os
import resource
import signal
import subprocess
import sys

import pytest

import harness


@pytest.fixture
def recording(tmp_path):
    return tmp_path / "run.drill"


def launch(recording, *command, **options):
    return harness.run("--headless", "--record", recording, "--", *command, **options)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_it_keeps_its_streams_and_status(recording, script, status):
    script = f"cat; echo oops >&2; {script}"
    result = launch(recording, "sh", "-c", script, input="in", status=status)
    assert result.stdout == "in"
    assert "oops" in result.stderr
    assert harness.query("info", recording)["complete"]


@pytest.mark.parametrize(
    "probe",
    [["grep", "^Sig[BI]", "/proc/self/status"], ["cat", "/proc/self/limits"], ["ls", "/dev/fd/"],
     ["env"]],
    ids=["signals", "limits", "descriptors", "environment"],
)
def test_it_inherits_what_it_would_have(recording, probe):
    def unusual_parent():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1000))

    with open(os.devnull) as extra:
        options = {"preexec_fn": unusual_parent, "pass_fds": [extra.fileno()]}
        alone = subprocess.run(probe, capture_output=True, text=True, check=True, **options)
        assert launch(recording, *probe, **options).stdout == alone.stdout


@pytest.mark.parametrize(
    "content, mode, cause",
    [
        (None, 0, "not found"),
        (b"#!/bin/sh\n", 0o644, "Permission denied"),
        (b"#!/bin/sh\r\n", 0o755, "interpreter"),
    ],
)
def test_a_failed_exec_is_a_clear_error(tmp_path, recording, content, mode, cause):
    program = tmp_path / "program"
    if content is not None:
        program.write_bytes(content)
        program.chmod(mode)
    said = launch(recording, program, status=1).stderr
    assert str(program) in said and cause in said
    assert not recording.exists()


def test_it_does_not_run_when_the_options_are_refused(tmp_path, recording):
    options = ["--headless", "--record", recording, "-e", "no-such-event"]
    result = subprocess.run([harness.DRILLTOP, *options, "--", "touch", tmp_path / "ran"])
    assert result.returncode != 0
    assert not (tmp_path / "ran").exists()


@harness.needs_root
def test_the_span_covers_every_sample(recording, build):
    load = [build("phases.c", "-O2"), "alpha:370"]
    harness.run("--headless", "--record", recording, "-a", "-F", "999", "--", *load)
    info = harness.query("info", recording)
    report = harness.query("report", recording, "--from", 0, "--to", info["duration_s"])
    assert report["samples"] == info["events"][0]["samples"] > 0


def test_a_run_ends_when_the_last_of_its_pids_does(recording, spawn):
    first, second = spawn("sleep", 60), spawn("sleep", 60)
    pids = f"{first.pid},{second.pid}"
    drilltop = spawn(harness.DRILLTOP, "--headless", "--record", recording, "-p", pids)
    harness.wait_for(lambda: recording.exists() and recording.stat().st_size > 100, "the start")
    first.kill()
    with pytest.raises(subprocess.TimeoutExpired):
        drilltop.wait(0.5)
    second.kill()
    assert drilltop.wait(30) == 0


def test_a_dead_child_from_before_the_exec_is_not_taken_for_it(recording):
    result = harness.run("--headless", "--record", recording, "--duration", 0.5, "--", "sleep", 60,
                         prefix=("sh", "-c", 'true & exec "$@"', "sh"), timeout=30)
    assert "time is up; ending sleep" in result.stderr


@harness.needs_root
@pytest.mark.statistical
def test_its_cpu_is_charted_with_its_childrens(recording):
    spin = "import time\nwhile time.process_time() < 0.2: pass"
    launch(recording, "sh", "-c", '"$0" -c "$1"; "$0" -c "$1"; sleep 0.3', sys.executable, spin)
    (series,) = harness.query("counters", recording, "--metric", "command.cpu")["series"]
    ends, percents = zip(*series["points"])
    used_s = sum((end - start) * percent / 100
                 for start, end, percent in zip((0, *ends), ends, percents))
    assert series["unit"] == "percent" and 0.35 < used_s < ends[-1] - 0.15
