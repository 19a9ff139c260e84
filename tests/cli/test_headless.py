"""Collecting without a screen: files, streams, signals and exit statuses."""

import os
import pty
import re
import signal
import subprocess
import threading

import pytest

from harness import DRILLTOP, needs_root, query, run, wait_for


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.drill"


def has_data(path):
    return path.exists() and path.stat().st_size > 0


@needs_root
@pytest.mark.alone
def test_a_command_is_recorded_and_summed_up(build, path):
    phases = build("phases.c", "-O2")
    result = run("--record", path, "-F499", "-i", "50ms", "--", phases, "beta:400")
    assert result.stdout.startswith("beta ")
    assert path.stat().st_mode & 0o777 == 0o600
    info = query("info", path)
    assert info["complete"] and info["interval_s"] == 0.05
    assert info["events"][0]["frequency_hz"] == 499
    samples = sum(event["samples"] for event in info["events"])
    assert f" {samples:,} samples, 0 lost" in result.stderr.splitlines()[-1]
    assert query("report", path)["rows"][0]["name"] == "spin_beta"
    assert re.search(r"^phases;_start;.*main;spin_beta \d+$", run("export", path).stdout, re.M)


@needs_root
@pytest.mark.alone
def test_pids_and_several_events(build, spawn, path):
    busy = [spawn(build("phases.c", "-O2"), "alpha:20000") for _ in range(3)]
    run("--record", path, "--duration", 0.5, "-p", f"{busy[0].pid}\n{busy[1].pid}",
        "-e", "page-faults, task-clock")
    assert {row["pid"] for row in query("report", path, "--by", "process")["rows"]} \
        == {busy[0].pid, busy[1].pid}
    events = query("info", path)["events"]
    assert {"page-faults", "task-clock"} <= {event["name"] for event in events}


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_a_command_keeps_its_streams_and_status(path, script, status):
    result = run("--record", path, "--", "sh", "-c", f"cat; echo oops >&2; {script}", input="hello",
                 status=status)
    assert result.stdout == "hello" and "oops" in result.stderr
    assert query("info", path)["complete"]


def test_a_command_inherits_nothing_of_ours(path):
    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        alone = subprocess.run(command, capture_output=True, text=True).stdout
        assert run("--record", path, "--force", "--", *command).stdout == alone


def test_a_stream_is_not_mixed_with_the_commands_output(path):
    result = run("--record", "-", "--", "echo", "chatter", text=False)
    path.write_bytes(result.stdout)
    assert query("info", path)["complete"] and b"chatter\n" in result.stderr


def test_recording_into_a_fifo(tmp_path, path):
    os.mkfifo(tmp_path / "fifo")
    reader = threading.Thread(target=lambda: path.write_bytes((tmp_path / "fifo").read_bytes()),
                              daemon=True)
    reader.start()
    run("--record", tmp_path / "fifo", "--duration", "50ms")
    reader.join()
    assert query("info", path)["complete"]


def test_only_force_replaces_a_file(path, tmp_path):
    path.write_text("precious")
    assert "--force" in run("--record", path, "--", "touch", tmp_path / "ran", status=1).stderr
    assert path.read_text() == "precious" and not (tmp_path / "ran").exists()
    run("--record", path, "--force", "--duration", "50ms")
    assert query("info", path)["duration_s"] >= 0.05
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("options", [["--", "no-such-program"], ["-p", "2147483647"],
                                     ["-e", "no-such-event"], ["--cgroup", "/no/such"]])
def test_a_failed_start_leaves_files_as_they_were(path, options):
    def fails(*force):
        command = [DRILLTOP, "--record", path, "--duration=1", *force, *options]
        return subprocess.run(command, capture_output=True).returncode in (1, 2)

    assert fails() and not path.exists()
    path.write_text("precious")
    assert fails("--force") and path.read_text() == "precious"


@pytest.mark.parametrize("place", ["absent/run.drill", "absent/folder/"])
def test_no_command_runs_if_the_file_cannot_be_made(tmp_path, place):
    run("--record", place, "--force", "--", "touch", "ran", status=1, cwd=tmp_path)
    assert os.listdir(tmp_path) == []


def test_duration_ends_a_command(path):
    assert "time is up" in run("--record", path, "--duration", "0.1", "--", "sleep", 600).stderr
    assert query("info", path)["complete"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", [[], ["--", "sleep", "600"]])
def test_signals_close_the_recording(spawn, path, number, command):
    process = spawn("env", "--default-signal", DRILLTOP, "--record", path, *command,
                    stdout=subprocess.DEVNULL)
    wait_for(lambda: has_data(path), "the recording to start")
    process.send_signal(number)
    assert process.wait(30) == (128 + number if command else 0)
    assert query("info", path)["complete"]


def test_nohup_outlives_a_hangup(spawn, path):
    process = spawn("nohup", DRILLTOP, "--record", path, "--duration", 0.7,
                    stdout=subprocess.DEVNULL)
    wait_for(lambda: has_data(path), "the recording to start")
    process.send_signal(signal.SIGHUP)
    assert process.wait(30) == 0
    assert query("info", path)["duration_s"] >= 0.69


def test_ctrl_c_reaches_the_command_once_and_its_cleanup_is_recorded(spawn, path):
    script = ("import signal, sys\n"
              "signal.pthread_sigmask(signal.SIG_BLOCK, [2])\n"
              "print('ready', flush=True)\n"
              "signal.sigwait([2])\n"
              "sys.exit(41 if signal.sigtimedwait([2], 0.6) else 40)\n")
    master, slave = pty.openpty()
    process = spawn("setsid", "--ctty", DRILLTOP, "--headless", "--record", path, "--",
                    "/usr/bin/python3", "-c", script, stdin=slave, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    os.write(master, b"\x03")
    assert process.wait(30) == 40
    info = query("info", path)
    assert info["complete"] and info["duration_s"] >= 0.6
    os.close(master)
    os.close(slave)


def test_a_failed_recording_is_said_at_once_and_the_command_runs_on(spawn):
    process = spawn(DRILLTOP, "--record", "/dev/full", "--", "cat", stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert any("No space left" in line for line in process.stderr)
    output, said = process.communicate("still here", timeout=30)
    assert (output, process.returncode) == ("still here", 1) and "No space" not in said
    run("--record", "/dev/full", status=1)


def test_a_closed_pipe_ends_the_recording(spawn):
    process = spawn(DRILLTOP, "--record", "-", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(30) == 1 and b"Broken pipe" in process.stderr.read()


def test_messages_stay_out_of_the_file_when_stderr_is_closed(path):
    run("--record", path, "--duration", "50ms", prefix=("sh", "-c", 'exec "$@" 2>&- <&-', "sh"))
    assert query("info", path)["complete"]
