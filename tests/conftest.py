"""Fixtures that the command-line and screen tests share."""

import os
import subprocess
from pathlib import Path

import pytest

import harness
from terminal import Terminal


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("phases.c", "-O2") compiles a file of tests/workloads once and returns the program."""
    built = {}

    def build_workload(source, *flags, compiler="gcc"):
        key = (source, flags, compiler)
        if key not in built:
            program = tmp_path_factory.mktemp("workload") / source.rsplit(".", 1)[0]
            command = [compiler, harness.WORKLOADS / source, "-o", program, *flags]
            subprocess.run(command, check=True)
            built[key] = program
        return built[key]

    return build_workload


@pytest.fixture(autouse=True)
def private_config(tmp_path, monkeypatch):
    """Keeps the config and themes of whoever runs the tests out of them."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def spawn():
    """Like subprocess.Popen, for processes that must not outlive the test."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [m[1] for m in mounts if "perf_event" in m[3]]
    roots += [m[1] for m in mounts if m[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("no cgroup hierarchy can be written to")
    folder = Path(roots[0]) / f"drilltop-test-{os.getpid()}"
    folder.mkdir()
    yield folder
    harness.wait_for(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup to empty")
    folder.rmdir()


@pytest.fixture
def terminal(spawn):
    made = Terminal(spawn)
    yield made
    made.close()


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    """A recording of the made-up profile of tests/cli/collect_orders.c."""
    path = tmp_path_factory.mktemp("orders") / "orders.drill"
    subprocess.run([harness.DRILLTOP.parent / "tests" / "collect_orders", path], check=True)
    return path
