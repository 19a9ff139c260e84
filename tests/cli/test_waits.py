"""faults, blocked and queued, against what tests/workloads/stalls.c measured of itself."""

import collections
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import DRILLTOP, needs_root, query, run

pytestmark = [needs_root, pytest.mark.alone]
AS_USER = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@pytest.fixture(scope="module")
def stalls(build):
    return build("stalls.c", "-O2", "-g", "-pthread")


@pytest.fixture(scope="module")
def open_folder():
    """One that an ordinary user can reach, on a real disk."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        shutil.copy(DRILLTOP, folder)
        yield Path(folder)


def record(folder, program, mode, seconds, prefix=()):
    if prefix == AS_USER and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("ordinary users may not profile here")
    path = folder / f"{mode}{len(prefix)}.drill"
    command = [*prefix, folder / DRILLTOP.name, "--record", path, "--force", "--",
               shutil.copy(program, folder), mode, str(seconds)]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True,
                             timeout=60)
    truth = collections.Counter()
    for line in printed.stdout.splitlines():
        name, amount = line.split()
        truth[name] += int(amount)
    return path, truth


def totals(path, event, *options):
    rows = query("report", path, "--event", event, *options)["rows"]
    return collections.Counter({row["name"].split(".")[0]: row["total"] for row in rows})


@pytest.mark.statistical
def test_a_storm_of_faults_is_thinned_and_scaled(open_folder, stalls):
    path, truth = record(open_folder, stalls, "faults", 1)
    report = query("report", path, "--event", "faults")
    assert report["total"] == pytest.approx(truth.total(), rel=0.15)
    assert totals(path, "faults")["touch_many"] == pytest.approx(truth["touch_many"], rel=0.15)
    assert 0 < report["thinned"] <= report["samples"] < truth.total() / 10
    assert "thinned" in run("report", path, "--event", "faults").stdout


@pytest.mark.statistical
def test_sleeps_pipes_and_locks_count_and_a_pool_does_not(open_folder, stalls):
    path, truth = record(open_folder, stalls, "sleeps", 1.2)
    found = totals(path, "blocked")
    for name in ("nap_long", "read_pipe", "take_lock"):
        assert found[name] == pytest.approx(truth[name], rel=0.1), name
    assert found["idle_in_pool"] < truth["read_pipe"]
    assert totals(path, "blocked.all")["idle_in_pool"] > 20e9
    assert query("report", path, "--event", "blocked")["idle"] > 20e9
    assert query("report", path, "--event", "blocked", "--where", "idle=*")["total"] > 20e9
    reasons = query("report", path, "--event", "blocked", "--by", "reason")["rows"]
    assert reasons[0]["name"] == "other"
    assert reasons[0]["self"] == query("report", path, "--event", "blocked.sleep")["total"]


@pytest.mark.statistical
def test_a_user_gets_whole_stacks_of_waits_without_a_frame_pointer_register(open_folder, build):
    path, truth = record(open_folder, build("stalls.c", "-O0", "-pthread"), "sleeps", 2, AS_USER)
    found = totals(path, "blocked")
    assert found["be_stalled"] == pytest.approx(truth["read_pipe"] + truth["take_lock"], rel=0.1)
    assert found["main"] == pytest.approx(truth["nap_long"] + truth["nap_short"], rel=0.1)
    assert any("polled" in notice["text"] for notice in query("info", path)["notices"])


@pytest.mark.statistical
def test_waits_are_traced_without_ebpf_too(open_folder, stalls, build):
    path, truth = record(open_folder, stalls, "sleeps", 0.8, (build("without_bpf.c"),))
    assert totals(path, "blocked")["take_lock"] == pytest.approx(truth["take_lock"], rel=0.1)


@pytest.mark.statistical
def test_disk_wait_and_major_faults_are_separable(open_folder, stalls):
    path, truth = record(open_folder, stalls, "disk", 0.5)
    if truth["read_cold_pages"] < 100:
        pytest.skip("/var/tmp is not on a disk")
    disk, sleep = totals(path, "blocked.disk"), totals(path, "blocked.sleep")
    assert disk["write_through"] > 4 * sleep["write_through"]
    assert sleep["nap_long"] > 10 * disk["nap_long"]
    assert totals(path, "faults.major")["read_cold_pages"] > truth["read_cold_pages"] / 2
    assert totals(path, "faults.minor")["read_cold_pages"] < truth["read_cold_pages"] / 10


@pytest.mark.statistical
def test_queued_time_comes_with_who_held_the_cpus(open_folder, stalls):
    path, truth = record(open_folder, stalls, "crowd", 1)
    report = query("report", path, "--event", "queued")
    assert report["total"] == pytest.approx(truth["compete"], rel=0.2)
    assert report["held_by"][0]["name"] == "stalls"


@pytest.mark.statistical
def test_sums_hold_in_a_storm_of_switches(open_folder, stalls):
    path, truth = record(open_folder, stalls, "pingpong", 2)
    report = query("report", path, "--event", "blocked", "--function", "be_bystander")
    assert report["total"] == pytest.approx(truth["nap_long"], rel=0.1)
    report = query("report", path, "--event", "queued")
    assert report["total"] == pytest.approx(truth["queued"], rel=0.2)
    assert report["thinned"] > 0 and report["samples"] < 1000


@pytest.mark.statistical
def test_a_wait_from_before_the_start_to_the_end_is_cut_to_the_window(stalls, spawn, tmp_path):
    stuck = spawn(stalls, "hang", 0, stdout=subprocess.PIPE)
    stuck.stdout.readline()
    path = tmp_path / "hang.drill"
    run("--record", path, "--duration", "1", "-p", stuck.pid)
    found = totals(path, "blocked", "--from", "0.5", "--to", "0.9")
    assert found["take_lock"] == pytest.approx(4e8, rel=0.1)


def test_own_sleeps_are_no_finding_and_the_network_has_its_part(spawn, tmp_path):
    load = """
import socket, time
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
    own.bind(("127.0.0.1", 0))
    while time.process_time() < 0.4:
        own.sendto(b"x", own.getsockname())
        own.recv(1)
"""
    path = tmp_path / "all.drill"
    recorder = spawn(DRILLTOP, "--record", path, "-a", "-F", "499",
                     "--", sys.executable, "-c", load)
    assert recorder.wait(60) == 0
    assert query("report", path, "--event", "blocked.all", "--pid", recorder.pid)["samples"] == 0
    found = totals(path, "cpu.network")
    assert found["udp_sendmsg"] > 0
    assert query("report", path, "-e", "cpu.network")["total"] < query("report", path)["total"]
