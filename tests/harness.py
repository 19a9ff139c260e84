"""Runs the drilltop under test: $DRILLTOP, or else build/drilltop."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "tests" / "workloads"
DRILLTOP = Path(os.environ.get("DRILLTOP", ROOT / "build" / "drilltop")).resolve()

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="this needs root's privileges")


def run(*args, status=0, prefix=(), **options):
    """Runs drilltop to its end, behind the command `prefix`, and checks its exit status."""
    command = [str(word) for word in (*prefix, DRILLTOP, *args)]
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    result = subprocess.run(command, **options)
    if result.returncode != status:
        pytest.fail(f"{command}: status {result.returncode}\n{result.stderr}")
    return result


def query(command, recording, *args):
    """The JSON that a reading command prints."""
    return json.loads(run(command, recording, "--format", "json", *args).stdout)


def open_files(pid):
    """Where the process's descriptors lead."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(link))
    return found


def wait_for(condition, what, timeout=30):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"timed out waiting for {what}")
        time.sleep(0.02)
    return value
