"""Fixtures for the tests that look at the screen."""

import os
import shutil
import tempfile

import pytest

import harness
from tmux_screen import Screen


@pytest.fixture
def screen(tmp_path, monkeypatch):
    if shutil.which("tmux") is None:
        pytest.skip("tmux is not installed")
    # LeakSanitizer's check at exit can spin for ever once tmux has hung up, and one test sends
    # SIGSEGV on purpose. The screen's unit tests keep both checks.
    sanitizer = os.environ.get("ASAN_OPTIONS", "")
    monkeypatch.setenv("ASAN_OPTIONS", f"{sanitizer}:detect_leaks=0:handle_segv=0")
    # A socket's path has to be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory(prefix="screen") as folder:
        opened = Screen(f"{folder}/socket", tmp_path)
        yield opened
        opened.tmux("kill-server", check=False)


@pytest.fixture(scope="session")
def phases(build):
    return build("phases.c", "-O2", "-g")


@pytest.fixture(scope="session")
def recording(phases, tmp_path_factory):
    """A burst of spin_beta between two other phases, and its seconds from the start."""
    path = tmp_path_factory.mktemp("screen") / "burst.drill"
    printed = harness.run(
        "--record", path, "--headless", "-F", "499", "--", phases, "alpha:900", "beta:300",
        "gamma:900",
    ).stdout
    start_ns = harness.query("info", path)["start_monotonic_ns"]
    burst = printed.splitlines()[1].split()[1:]
    return path, [(int(time_ns) - start_ns) / 1e9 for time_ns in burst]
