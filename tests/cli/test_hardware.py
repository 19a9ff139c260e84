"""What servers bring: periodic loads, idle AIO threads, nohz_full CPUs and CPUs that are added."""

import os
import re
import subprocess

import pytest

import harness
from harness import query, run

pytestmark = harness.needs_root

# Linux lists no nohz_full CPUs unless it booted with some, so a copy of the folder stands in.
WITH_NOHZ_FULL = """
    cpus=/sys/devices/system/cpu
    mkdir real fake
    mount --bind $cpus real
    ln -s "$PWD"/real/* fake
    rm -f fake/nohz_full
    echo 1 >fake/nohz_full
    mount --bind fake $cpus
    exec "$@"
"""
# The machine seems to have CPU 0 alone, until the file `present` is rewritten.
WITH_ONE_CPU = """
    echo 0 >present
    mount --bind present /sys/devices/system/cpu/present
    exec "$@"
"""


def totals(recording, *args):
    return {row["name"]: row["total"] for row in query("report", recording, *args)["rows"]}


@pytest.mark.statistical
@pytest.mark.parametrize("hz", [99, 33])
def test_a_load_in_step_with_the_rate_is_seen_whole(build, tmp_path, hz):
    recording = tmp_path / "run.drill"
    run("--record", recording, "--", build("periodic.c", "-O1"), hz, 2500)
    weights = totals(recording)
    shares = [weights.get(f"quarter_{n}", 0) / weights["main"] for n in (1, 2, 3, 4)]
    assert shares == pytest.approx([0.25] * 4, abs=0.17)


def test_waiting_for_no_asynchronous_io_is_no_disk_wait(build, tmp_path):
    recording = tmp_path / "run.drill"
    run("--record", recording, "--", build("aio_idle.c", "-O1"))
    assert "read_events" not in totals(recording, "--event", "blocked.disk")
    assert query("report", recording, "--event", "blocked.sleep")["total"] > 0.5e9


def record_on_stand_in(setup, folder, *args):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("this needs CPUs 0 and 1")
    command = ["unshare", "--mount", "sh", "-ec", setup, "sh", harness.DRILLTOP,
               "--headless", "--record", "run.drill", "--log", "log", *args]
    subprocess.run([str(word) for word in command], cwd=folder, check=True, capture_output=True)


@pytest.mark.statistical
def test_a_cpu_that_is_added_during_the_run_is_sampled(build, tmp_path):
    # It starts before the CPU is watched, so it stays until its mappings have been read from /proc.
    phases = f"{build('phases.c', '-O2')} alpha:2000 idle:1000"
    script = f"echo 0-1 >present; taskset -c 1 {phases}"
    record_on_stand_in(WITH_ONE_CPU, tmp_path, "--", "sh", "-c", script)
    assert "spin_alpha" in totals(tmp_path / "run.drill", "--cpu", 1)


def record_beside_nohz_full(folder, *args):
    """Records into run.drill, and returns (config, tid, cpu) of each event that samples."""
    record_on_stand_in(WITH_NOHZ_FULL, folder, *args)
    opened = re.findall(r"perf_event_open type \d+ config (\w+) sample \w+ period (\d+)(.*), "
                        r"tid (-?\d+) cpu (-?\d+): opened", (folder / "log").read_text())
    assert opened and not [event for event in opened if "Hz" in event[2]]
    return [(config, int(tid), int(cpu)) for config, period, _, tid, cpu in opened if int(period)]


@pytest.mark.statistical
def test_the_whole_system_leaves_a_nohz_full_cpu_alone(build, spawn, tmp_path):
    spinner = spawn("taskset", "-c", "0", build("phases.c", "-O2"), "alpha:60000")
    events = record_beside_nohz_full(tmp_path, "--duration", "0.8")
    assert {cpu for _, _, cpu in events} & {0, 1} == {0}
    assert "spin_alpha" in totals(tmp_path / "run.drill", "--pid", spinner.pid)
    assert "nohz_full CPUs are left alone" in run("info", tmp_path / "run.drill").stdout


def test_a_command_on_a_nohz_full_cpu_is_sampled_by_its_own_events(build, tmp_path):
    events = record_beside_nohz_full(
        tmp_path, "--", "taskset", "-c", "1", build("phases.c", "-O2"), "alpha:600")
    assert all(tid >= 0 for _, tid, _ in events)
    assert "spin_alpha" in totals(tmp_path / "run.drill", "--cpu", 1)


@pytest.mark.statistical
def test_faults_add_up_without_frequency_mode(build, tmp_path):
    record_beside_nohz_full(tmp_path, "--", build("family.c", "-O1", "-pthread"), "faults", 100000)
    faults = totals(tmp_path / "run.drill", "--event", "faults")
    assert faults["touch_pages"] == pytest.approx(100000, rel=0.3)
