"""The recording end of `ssh HOST drilltop --record - | drilltop --replay -`, through pipes."""

import fcntl
import os
import subprocess

import pytest

from harness import DRILLTOP, query, run

CHATTY = ("sh", "-c", "echo out; echo err >&2; sleep 0.1; echo out")


def info_of(stream, tmp_path):
    (tmp_path / "piped.drill").write_bytes(stream)
    return query("info", tmp_path / "piped.drill")


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
@pytest.mark.parametrize("stderr", [subprocess.PIPE, subprocess.STDOUT])
def test_only_the_recording_goes_down_the_pipe(name, stderr, tmp_path):
    result = run("--record", name, "--", *CHATTY, capture_output=False, text=False,
                 stdout=subprocess.PIPE, stderr=stderr)
    assert info_of(result.stdout, tmp_path)["complete"]
    assert stderr == subprocess.STDOUT or result.stderr.splitlines().count(b"out") == 2


def test_a_broken_connection_ends_the_recorder_and_its_command(spawn):
    process = spawn(DRILLTOP, "--record", "-", "-i", "1h", "--", "sh", "-c",
                    "echo pid $$ >&2; exec sleep 600", stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE)
    pid = next(int(line.split()[1]) for line in process.stderr if line.startswith(b"pid"))
    process.stdout.close()
    assert process.wait(30) == 1 and b"ending sh" in process.stderr.read()
    assert not os.path.exists(f"/proc/{pid}")


def test_a_stalled_pipe_stalls_neither_collection_nor_the_end(spawn, tmp_path):
    read_fd, write_fd = os.pipe()
    os.write(write_fd, bytes(fcntl.fcntl(write_fd, fcntl.F_SETPIPE_SZ, 4096)))
    process = spawn(DRILLTOP, "--record", "-", "-i", "50ms", "--trigger", "mem.used > 1K for 0.5s",
                    stdout=write_fd, stderr=subprocess.PIPE, cwd=tmp_path, text=True)
    os.close(write_fd)
    assert any("fired at" in line for line in process.stderr)
    process.terminate()
    assert any("trigger saved" in line for line in process.stderr)
    process.terminate()
    assert process.wait(30) == 1 and "gave up waiting" in process.stderr.read()
    os.close(read_fd)
