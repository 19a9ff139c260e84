"""doctor and --log. tests/vm runs the commands that doctor gives, since they change the kernel."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import synthetic
from harness import needs_root, run, wait_for

WITH_SENSORS = harness.ROOT.parent / "shared" / "with-sensors"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def checks(*options, prefix=()):
    said = json.loads(run("doctor", "--format", "json", *options, prefix=prefix).stdout)
    return {check["name"]: check for check in said["checks"]}


def after(script):
    """A prefix that first runs the script in a private mount namespace."""
    return "unshare", "-m", "sh", "-ec", f'{script}; exec "$@"', "sh"


@pytest.fixture
def nobody(monkeypatch):
    """A prefix that runs a copy of drilltop as an ordinary user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.setattr(harness, "DRILLTOP", shutil.copy(harness.DRILLTOP, folder))
        yield AS_NOBODY


@needs_root
def test_root_is_told_what_a_run_finds(tmp_path):
    found = checks()
    assert list(found) == [
        "permissions", "other_users", "pmu", "locked_memory", "sampling", "wait_tracing", "ebpf",
        "kernel_symbols", "process_exits", "counters", "pressure", "sensors"]
    for name in "permissions", "locked_memory", "sampling", "counters":
        assert (found[name]["ok"], found[name]["status"], found[name]["fix"]) == (True, "ok", None)

    run("--record", tmp_path / "r.drill", "--duration", "0.1")
    info = harness.query("info", tmp_path / "r.drill")
    metrics = {metric["name"] for metric in info["metrics"]}
    assert found["pmu"]["ok"] == (info["events"][0]["source"] == "cycles")
    assert found["pressure"]["ok"] == ("pressure.io" in metrics)
    assert found["wait_tracing"]["ok"] == ("Waits are polled" not in str(info["notices"]))


@needs_root
@pytest.mark.skipif(PARANOID < 1, reason="here anyone may sample the whole system")
def test_an_ordinary_user_gets_commands(nobody):
    found = checks(prefix=nobody)
    assert found["permissions"]["fix"] == "sudo sysctl kernel.perf_event_paranoid=0"
    assert found["permissions"]["status"] in ("limited", "missing")
    assert found["ebpf"]["fix"] == found["process_exits"]["fix"] == "sudo drilltop"
    assert found["counters"]["ok"]
    lines = run("doctor", prefix=nobody).stdout.splitlines()
    assert "sudo sysctl kernel.perf_event_paranoid=0" in map(str.strip, lines)
    assert all(len(line) < 80 for line in lines[1:] if "sudo" not in line)


@needs_root
def test_little_locked_memory():
    prefix = ("prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock")
    check = checks(prefix=prefix)["locked_memory"]
    assert check["status"] in ("limited", "missing")
    assert re.fullmatch(r"sudo sysctl kernel\.perf_event_mlock_kb=\d+", check["fix"])


@needs_root
def test_what_the_kernel_hides(tmp_path):
    (tmp_path / "kallsyms").write_text("0000000000000000 T schedule\n")
    found = checks(prefix=after(
        f"mount --bind {tmp_path}/kallsyms /proc/kallsyms; mount -t tmpfs none /sys/class; "
        "mount --bind /dev/null /proc/vmstat; ! [ -e /proc/pressure ] || "
        "mount -t tmpfs none /proc/pressure"))
    assert [found[name]["status"] for name in ("kernel_symbols", "pressure", "sensors")] == [
        "missing"] * 3
    assert "psi=1" in found["pressure"]["fix"] and "sensors-detect" in found["sensors"]["fix"]
    assert "/proc/vmstat" in found["counters"]["detail"] and not found["counters"]["ok"]


@needs_root
def test_a_file_that_hangs_is_reported(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    found = checks(prefix=after(f"mount --bind {tmp_path}/fifo /proc/vmstat"))
    assert "does not answer" in found["counters"]["detail"] and not found["counters"]["ok"]


@pytest.mark.skipif(not WITH_SENSORS.exists(), reason="the captures of real boards are absent")
def test_sensors_are_read():
    check = checks(prefix=[WITH_SENSORS])["sensors"]
    assert (check["status"], check["detail"]) == ("ok", "18 metrics are read")


@needs_root
def test_the_log_of_a_run(tmp_path):
    log = tmp_path / "run.log"
    environment = {**os.environ, "G_MESSAGES_DEBUG": "all", "TOKEN": "hunter2"}
    result = run("--record", "-", "--log", log, "--command-lines", "--", "sh", "-c",
                 "exit 3 #\x1b[31m\n", status=3, text=False, env=environment)
    assert json.loads(run("info", "-", "--format", "json", input=result.stdout,
                          text=False).stdout)["complete"]
    text = log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    for part in (run("--version").stdout.strip(), os.uname().release, r"-c exit 3 #\x1b[31m\n",
                 "perf_event_paranoid: ", "Max locked memory", "counters: stat is open",
                 "profile cpu: from ", "recorded to standard output"):
        assert part in text
    assert re.search(r"perf_event_open type 1 .*: opened", text)
    assert text.endswith("exit status 3\n") and "hunter2" not in text and "\x1b" not in text
    for line in result.stderr.decode().splitlines():
        assert line.removeprefix("drilltop: ") in text


def test_every_command_logs_its_final_error(tmp_path):
    commands = re.findall(r"^  ([a-z]+)  ", run("--help").stdout.split("Collecting")[0], re.M)
    assert {"doctor", "report", "import"} <= set(commands)
    for command in commands:
        said = run(command, "--log", tmp_path / "log", "--nonsense", status=2).stderr
        *_, error, end = (tmp_path / "log").read_text().splitlines()
        assert error.endswith(said.removeprefix("drilltop: ").strip())
        assert end.endswith("exit status 2")


def test_the_log_replaces_nothing_but_a_log(tmp_path):
    recording = synthetic.shop(tmp_path / "shop.drill")
    before = recording.read_bytes()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    os.mkfifo(tmp_path / "fifo")
    for name in "shop.drill", "link", "fifo", ".":
        said = run("info", recording, "--log", tmp_path / name, status=1).stderr
        assert "no log of yours" in said
    assert recording.read_bytes() == before and not (tmp_path / "target").exists()


def test_a_log_that_cannot_be_written_fails_nothing(tmp_path):
    result = run("profiles", "--log", tmp_path / "log", prefix=("prlimit", "--fsize=100"))
    assert "the log is incomplete: File too large" in result.stderr


def test_signals_still_close_the_recording(tmp_path, spawn):
    log, recording = tmp_path / "log", tmp_path / "r.drill"
    process = spawn(harness.DRILLTOP, "--record", recording, "--log", log,
                    stderr=subprocess.DEVNULL)
    wait_for(lambda: recording.exists() and "stat is open" in log.read_text(), "the log, live")
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0 and harness.query("info", recording)["complete"]
