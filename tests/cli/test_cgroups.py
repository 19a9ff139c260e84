"""A real CPU limit under cgroup v1."""

import os
from pathlib import Path

import pytest

import harness
from harness import query, run, wait_for

pytestmark = harness.needs_root


@pytest.fixture
def capped():
    """A cgroup of v1's cpu controller that may use a twentieth of a CPU."""
    root = Path("/sys/fs/cgroup/cpu")
    if not os.access(root / "cpu.cfs_quota_us", os.W_OK):
        pytest.skip("this needs cgroup v1's cpu controller")
    folder = root / f"drilltop-capped-{os.getpid()}"
    folder.mkdir()
    (folder / "cpu.cfs_quota_us").write_text("5000")
    yield folder
    wait_for(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup to empty")
    folder.rmdir()


def entering(cgroup):
    return ["sh", "-c", f'echo $$ > {cgroup}/cgroup.procs && exec "$@"', "sh"]


def throttled_s(cgroup):
    return int((cgroup / "cpu.stat").read_text().split("throttled_time")[1].split()[0]) / 1e9


@pytest.mark.statistical
def test_throttling_is_charted_and_its_process_is_placed(capped, build, tmp_path):
    recording = tmp_path / "run.drill"
    run("--headless", "--record", recording, "--", *entering(capped), "timeout", "2",
        build("phases.c", "-O2"), "alpha:60000", status=124)
    series = {one["name"]: one["points"] for one in query("counters", recording)["series"]}
    points = series[f"cgroup.{capped.name}.throttled"]
    peak_percent = max(value or 0 for _, value in points)
    assert peak_percent >= 0.5 * 100 * throttled_s(capped) / points[-1][0] > 0

    assert f"/{capped.name}" in {row["cgroup"] for row in query("processes", recording)["rows"]}
    hottest = query("report", recording, "--cgroup", f"/{capped.name}")["rows"][0]
    assert hottest["name"] == "spin_alpha"


def test_a_scope_that_perf_knows_nothing_of(capped, build, spawn, tmp_path):
    phases = build("phases.c", "-O2")
    (capped / "cpu.cfs_quota_us").write_text("-1")
    spawn(phases, "beta:60000")
    inside = spawn(*entering(capped), phases, "alpha:60000")
    wait_for(lambda: (capped / "cgroup.procs").read_text(), "the move")
    recording = tmp_path / "run.drill"
    run("--headless", "--record", recording, "--duration", "1", "--cgroup", f"/{capped.name}")
    inside.kill()
    inside.wait()
    names = {row["name"] for row in query("report", recording)["rows"]}
    assert "spin_alpha" in names and "spin_beta" not in names
    commands = {row["pid"]: row["command"] for row in query("processes", recording)["rows"]}
    assert "alpha" in commands[inside.pid]
