"""A recording survives what happens to its recorder, its disk, its bytes and its binaries."""

import json
import os
import shutil
import signal
import stat
import subprocess
import time

import pytest

from harness import DRILLTOP, needs_root, query, run, wait_for

pytestmark = needs_root


@pytest.fixture
def phases(build):
    return build("phases.c", "-O2")


def top(recording, *args):
    return query("report", recording, *args)["rows"][0]["name"]


def test_names_outlive_the_binary_in_a_private_file(phases, tmp_path):
    program = shutil.copy(phases, tmp_path / "doomed")
    recording = tmp_path / "r.drill"
    recording.write_text("old")
    recording.chmod(0o666)
    run("--record", recording, "--force", "--", program, "beta:500")
    os.unlink(program)
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600
    assert top(recording) == "spin_beta"


@pytest.mark.parametrize("interval", ["250ms", "10s"])
def test_kill_9_loses_at_most_two_seconds(phases, spawn, tmp_path, interval):
    recording = tmp_path / "r.drill"
    load = spawn(phases, "alpha:60000", stdout=subprocess.DEVNULL)
    recorder = spawn(DRILLTOP, "--record", recording, "-i", interval, "-p", load.pid)
    wait_for(recording.exists, "the recording")
    time.sleep(3.9)
    recorder.kill()
    killed_ns = time.monotonic_ns()
    recorder.wait()

    info = query("info", recording)
    assert info["complete"] is False
    killed_s = (killed_ns - info["start_monotonic_ns"]) / 1e9
    assert top(recording, "--from", f"{killed_s - 2:.3f}") == "spin_alpha"
    result = run("report", recording)
    assert "incomplete" in result.stdout + result.stderr


def test_damage_in_the_middle_is_named_and_both_ends_open(phases, tmp_path):
    recording = tmp_path / "r.drill"
    run("--record", recording, "-i", "50ms", "--", phases, "alpha:3500")
    whole = query("report", recording)["samples"]
    data = bytearray(recording.read_bytes())
    samples = [at for at in range(len(data)) if data.startswith(b"\xd7ilt\x05\x00", at)]
    data[samples[1] + 45] ^= 0xFF
    recording.write_bytes(data)

    assert query("info", recording)["complete"] is False
    assert whole / 2 < query("report", recording)["samples"] < whole
    assert top(recording, "--to", "0.4") == top(recording, "--from", "3") == "spin_alpha"
    result = run("report", recording)
    assert "damaged" in result.stdout + result.stderr


def test_a_full_disk_stops_the_recording_and_not_the_command(phases, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = ('mount -t tmpfs -o size=4m none "$0" && "$@"; status=$?; '
              'cp "$0/r.drill" "$0/.."; exit $status')
    load = '"$0" gamma:2200; cat /dev/zero >"$1" 2>/dev/null; "$0" beta:2200'
    command = ["unshare", "-m", "sh", "-c", script, disk, DRILLTOP, "--record", disk / "r.drill",
               "-i", "10ms", "--", "sh", "-c", load, phases, disk / "filler"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "No space left on device" in result.stderr
    assert "beta " in result.stdout
    assert query("info", tmp_path / "r.drill")["complete"] is False
    assert top(tmp_path / "r.drill", "--to", "2") == "spin_gamma"


def test_a_recording_opens_while_it_is_written_and_closes_on_a_signal(phases, spawn, tmp_path):
    recording = tmp_path / "r.drill"
    load = spawn(phases, "beta:60000", stdout=subprocess.DEVNULL)
    recorder = spawn(DRILLTOP, "--record", recording, "-p", load.pid)

    def has_samples():
        result = subprocess.run([DRILLTOP, "info", recording, "--format", "json"],
                                capture_output=True)
        events = json.loads(result.stdout)["events"] if result.returncode == 0 else []
        return any(event["samples"] > 0 for event in events)

    wait_for(has_samples, "samples in the file")
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait(30) == 0
    assert query("info", recording)["complete"] is True
