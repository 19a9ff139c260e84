"""Thousands of random keys, clicks, resizes and stops, sent to the real program in a terminal."""

import array
import fcntl
import os
import re
import signal
import subprocess
import termios
import time

import pytest

from faults import EFFORT, chance, check_intact
from harness import DRILLTOP, needs_root, run, wait_for

pytestmark = [needs_root, pytest.mark.threads]

SPECIAL_KEYS = [b"\x1b" + rest for rest in b"OA OB OC OD [5~ [6~ OH OF [Z [3~ OP [1;5C".split()]
SPECIAL_KEYS += [b"\r", b"\r", b"\r", b"\t", b"\t", b"\x7f", b"\x7f", b" ", b"\x0c", b"\x1b\x1b"]
# All but those that quit, signal or stop the terminal, and `w`, which must not get a random path.
ANY_BYTE = [bytes([byte]) for byte in range(256) if byte not in b"qw\x03\x1c\x1a\x11\x13"]


def bound_keys():
    keys = run("--help").stdout.partition("\nKeys:\n")[2]
    return [key.encode() for key in re.findall(r"^  ([^qw\s])[, ]", keys, re.M)]


def random_input(random, letters, size):
    kind = random.random()
    if kind < 0.003:
        return b"w\ry"
    if kind < 0.05:
        return random.choice(ANY_BYTE)
    if kind < 0.15:
        button = random.choice([0, 0, 2, 32, 64, 65])
        x, y = (random.randint(0, side + 1) for side in size)
        return f"\x1b[<{button};{x};{y}{random.choice('MMm')}".encode()
    return random.choice(letters if kind < 0.55 else SPECIAL_KEYS)


def is_waiting(terminal):
    """Whether there are keys that drilltop has yet to read."""
    count = array.array("i", [0])
    fcntl.ioctl(terminal.slave, termios.FIONREAD, count)
    return count[0] > 0


def wait_until_taken(terminal):
    deadline = time.monotonic() + 60
    while time.sleep(0.001) or is_waiting(terminal):
        assert not terminal.ended() and time.monotonic() < deadline, terminal.output[-2000:]


def is_restored(terminal):
    return termios.tcgetattr(terminal.slave) == terminal.settings


def repeat_until(terminal, keys, condition):
    """drilltop reads ahead, so keys are repeated ever more seldom, lest they pile up in it."""
    began = time.monotonic()
    repeat_s = 0
    while not condition():
        waited_s = time.monotonic() - began
        assert waited_s < 300, terminal.output[-2000:]
        if waited_s >= repeat_s:
            terminal.type(keys)
            repeat_s = 0.2 + 1.5 * waited_s
        time.sleep(0.05)
        terminal.read()


def torment(terminal, folder, purpose):
    random, letters, size = chance(purpose), bound_keys(), (120, 30)
    terminal.expect(b"quit")
    for _ in range(50 * EFFORT):
        terminal.type(b"".join(random_input(random, letters, size) for _ in range(15)))
        wait_until_taken(terminal)
        terminal.read()
        size = random.choice([(1, 1), (random.randint(1, 12), random.randint(1, 8)), (80, 24),
                              *[(random.randint(20, 200), random.randint(5, 60))] * 4])
        terminal.resize(*size)
        if random.random() < 0.1:
            terminal.process.send_signal(random.choice([signal.SIGSTOP, signal.SIGTSTP]))
            terminal.process.send_signal(signal.SIGCONT)

    terminal.resize(120, 30)
    # Backspace and Enter lead out of any prompt, to where the keys below mean what they say.
    repeat_until(terminal, b"\x15\r\x7f\x7fw\ry", lambda: b"Wrote " in terminal.output)
    repeat_until(terminal, b"\x15\rq", lambda: is_restored(terminal))
    terminal.finish()
    assert b"Hotspots" in terminal.output
    assert {check_intact(path) for path in folder.glob("*.drill")} == {True}


@pytest.fixture(scope="module")
def rich_recording(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("random") / "rich.drill"
    run("--record", path, "--calls", "-i", "10ms", "-F", 999, "--", "env",
        build("phases.c", "-O2", "-g", "-finstrument-functions"), "alpha:150", "beta:150")
    return path


def test_a_live_screen(terminal, phases, tmp_path):
    script = 'while :; do "$0" alpha:20 idle:200 beta:10; done'
    terminal.start("--record", "all.drill", "--log", "log", "--heap", "-i", "20ms", "--history",
                   "256K", "--", "sh", "-c", script, phases, cwd=tmp_path)
    torment(terminal, tmp_path, "live")


def test_a_replay(terminal, rich_recording, tmp_path, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", f"file://{tmp_path}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    terminal.start(rich_recording, "--debuginfod", cwd=tmp_path)
    torment(terminal, tmp_path, "replay")


def test_a_replay_through_a_pipe(terminal, spawn, tmp_path):
    recorder = spawn(DRILLTOP, "--record", "-", "-i", "20ms", "-p", os.getpid(),
                     stdout=subprocess.PIPE)
    terminal.start("--replay", "-", "--ascii", stdin=recorder.stdout, cwd=tmp_path)
    recorder.stdout.close()
    torment(terminal, tmp_path, "pipe")
    assert recorder.wait(120) in (0, 1)


def test_following_a_folder_that_rotates_and_triggers(terminal, spawn, tmp_path):
    folder = tmp_path / "folder"
    recorder = spawn(DRILLTOP, "--record", f"{folder}/", "--max-age", "16s", "--trigger",
                     "mem.used > 0", "--trigger-after", "100ms", "-i", "20ms", "-p", os.getpid(),
                     stdout=subprocess.DEVNULL)
    wait_for(lambda: any(folder.glob("triggers/*.drill")), "the trigger's file", timeout=120)
    terminal.start("--follow", folder, cwd=tmp_path)
    torment(terminal, tmp_path, "follow")
    recorder.terminate()
    assert recorder.wait(120) == 0
    assert {check_intact(path) for path in folder.rglob("*.drill")} == {True}
