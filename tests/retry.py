"""The pytest plugin with which tests/run-suite decides whether failures deserve a second try.

One does if its test is marked `statistical`, an `assert` in the test's body failed, and no process
that it started crashed. The harness reports a wrong exit status and a timeout with pytest.fail(),
so those are final.
"""

import os
import signal
import subprocess
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

MOST_RETRIED = 3
SANITIZER_STATUS = 99
CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE,
           signal.SIGTRAP, signal.SIGSYS)
# As Python reports them, and as a shell does.
CRASH_STATUSES = {SANITIZER_STATUS, *(-n for n in CRASHES), *(128 + n for n in CRASHES)}

crashed: list[object] = []
failed_tests: set[str] = set()
failures: list[bool] = []  # whether each may be retried


def noting_crashes(method: Callable[..., int | None]) -> Callable[..., int | None]:
    def wrapper(process: subprocess.Popen[Any], *args: Any, **options: Any) -> int | None:
        status = method(process, *args, **options)
        if status in CRASH_STATUSES:
            crashed.append(process.args)
        return status
    return wrapper


def pytest_configure() -> None:
    subprocess.Popen.wait = noting_crashes(subprocess.Popen.wait)
    subprocess.Popen.poll = noting_crashes(subprocess.Popen.poll)


def pytest_runtest_logstart() -> None:
    crashed.clear()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item,
                              call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """The report's attributes travel from an xdist worker to the process that decides."""
    report = (yield).get_result()
    report.crashed = bool(crashed)
    report.retryable = (call.when == "call" and item.get_closest_marker("statistical") is not None
                        and call.excinfo is not None and call.excinfo.errisinstance(AssertionError))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    # The report of a worker that died has neither attribute.
    if report.failed:
        failed_tests.add(report.nodeid)
        failures.append(getattr(report, "retryable", False))
    # A process in the background is only waited for in the teardown.
    if report.nodeid in failed_tests and getattr(report, "crashed", True):
        failures.append(False)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        failures.append(False)


def pytest_sessionfinish(session: pytest.Session) -> None:
    stopped_early = session.shouldfail or session.shouldstop
    is_worker = hasattr(session.config, "workerinput")
    if 0 < len(failures) <= MOST_RETRIED and all(failures) and not stopped_early and not is_worker:
        Path(os.environ["DRILLTOP_RETRY_FILE"]).touch()
