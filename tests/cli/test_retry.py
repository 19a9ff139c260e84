"""tests/run-suite, on small suites whose tests fail only the first time that they run."""

import subprocess
import sys

import pytest

from harness import ROOT

SUITE = """
import os, pathlib, subprocess, pytest, harness

@pytest.fixture
def background():
    process = subprocess.Popen(["sh", "-c", "ulimit -c 0; read x; kill -ABRT $$"], stdin=-1)
    yield
    process.communicate()

@pytest.mark.parametrize("number", range({count}))
{marker}
def test_once(number, request):
    if not pathlib.Path(str(number)).exists():
        pathlib.Path(str(number)).touch()
        {failure}
"""


def run_suite(folder, failure, *options, marker="@pytest.mark.statistical", count=1):
    """Returns whether the suite passed, and whether it had a second try."""
    (folder / "test_it.py").write_text(SUITE.format(failure=failure, marker=marker, count=count))
    result = subprocess.run([ROOT / "tests" / "run-suite", sys.executable, "-q", *options],
                            cwd=folder, capture_output=True, text=True, timeout=120)
    assert (folder / "0").exists(), result.stdout + result.stderr
    return result.returncode == 0, "SECOND TRY" in result.stdout


def test_a_statistical_failure_gets_a_second_try(tmp_path):
    assert run_suite(tmp_path, "assert 1 == 2", "--numprocesses", "1") == (True, True)


def test_an_unmarked_test_gets_none(tmp_path):
    assert run_suite(tmp_path, "assert 1 == 2", marker="") == (False, False)


def test_many_failures_get_none(tmp_path):
    assert run_suite(tmp_path, "assert 1 == 2", count=4) == (False, False)


@pytest.mark.parametrize("failure", [
    "assert subprocess.run(['sh', '-c', 'ulimit -c 0; kill -SEGV $$']).returncode == 0",
    "request.getfixturevalue('background'); assert 1 == 2",
    "harness.run('--no-such-option')",
    "subprocess.run(['sleep', '9'], timeout=0.01)",
    "harness.wait_for(lambda: False, 'nothing', timeout=0)",
], ids=["crash", "crash-in-the-background", "exit-status", "hang", "endless-wait"])
def test_a_crash_or_a_hang_is_final(tmp_path, failure):
    assert run_suite(tmp_path, failure) == (False, False)


def test_the_death_of_a_pytest_worker_is_final(tmp_path):
    assert run_suite(tmp_path, "os._exit(1)", "--numprocesses", "1") == (False, False)
