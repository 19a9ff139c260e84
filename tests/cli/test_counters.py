"""The real kernel's counters, under loads of known size, and the loop that polls them."""

import fnmatch
import os
import re
import signal
import statistics
import sys
import time

import pytest

import harness


def record(tmp_path, *args, **options):
    recording = tmp_path / "run.drill"
    harness.run("--headless", "--record", recording, *args, **options)
    return read_series(recording)


def read_series(recording):
    return {one["name"]: one["points"] for one in harness.query("counters", recording)["series"]}


def total(points):
    """What a rate adds up to."""
    starts_s = [0] + [end_s for end_s, _ in points]
    return sum((rate or 0) * (end_s - start_s) for start_s, (end_s, rate) in zip(starts_s, points))


def test_the_usual_metrics_have_values_and_all_are_documented(tmp_path):
    series = record(tmp_path, "--duration", "0.5")
    for name in """cpu.busy cpu.iowait cpu.0.busy sched.run_queue sched.load1 sched.context_switches
            mem.page_faults mem.used mem.oom_kills swap.in disk.throughput net.traffic
            tcp.retransmits""".split():
        assert any(value is not None for _, value in series[name]), name

    page = (harness.ROOT / "docs/reference/metrics.md").read_text()
    documented = re.findall(r"`(\w+\.[\w.]+)`", page)
    patterns = [re.sub(r"DEV|IFACE|CHIP|LABEL|PATH", "*", name) for name in documented]
    for name in series:
        name = re.sub(r"^cpu\.\d+\.", "cpu.", name)
        assert any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns), name


def test_rates_add_up_to_at_least_a_known_load(tmp_path):
    load = """
import mmap, os, socket
memory = mmap.mmap(-1, 20000 * mmap.PAGESIZE, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
memory[::mmap.PAGESIZE] = bytes(20000)
memory.close()
for _ in range(100):
    os.waitpid(os.fork() or os._exit(0), 0)
with socket.socket(type=socket.SOCK_DGRAM) as own:
    own.bind(("127.0.0.1", 0))
    for _ in range(1000):
        own.sendto(bytes(1000), own.getsockname())
        own.recv(1000)
"""
    series = record(tmp_path, "--", sys.executable, "-c", load)
    assert total(series["mem.page_faults"]) >= 20000
    assert total(series["sched.forks"]) >= 99
    assert total(series["net.lo.rx"]) >= 1000 * 1000


@pytest.mark.parametrize("interval", ["10ms", "250ms"])
@pytest.mark.statistical
def test_a_pinned_load_fills_its_cpu_and_the_run_queue(tmp_path, build, spawn, interval):
    cpu = max(os.sched_getaffinity(0))
    for _ in range(3):
        spawn("taskset", "-c", cpu, build("phases.c", "-O2"), "alpha:60000")
    series = record(tmp_path, "-i", interval, "--duration", "1")
    busy = [value for _, value in series[f"cpu.{cpu}.busy"][1:]]
    assert None not in busy and statistics.median(busy) > 90
    assert statistics.median(value for _, value in series["sched.run_queue"]) >= 3


@pytest.mark.alone
def test_polls_keep_to_their_grid_across_a_stop(tmp_path, spawn):
    recording = tmp_path / "run.drill"
    drilltop = spawn(harness.DRILLTOP, "--headless", "--record", recording, "-i", "100ms")
    harness.wait_for(lambda: recording.exists() and recording.stat().st_size > 100, "the start")
    for number, seconds in [(signal.SIGSTOP, 0.65), (signal.SIGCONT, 1.2), (signal.SIGINT, 0)]:
        drilltop.send_signal(number)
        time.sleep(seconds)
    assert drilltop.wait(30) == 0

    ends_s = [end_s for end_s, _ in read_series(recording)["cpu.busy"]]
    lengths_s = [later - earlier for earlier, later in zip([0] + ends_s, ends_s)]
    assert max(lengths_s) > 0.6
    assert min(lengths_s) > 0.045
    assert statistics.median(end_s % 0.1 for end_s in ends_s[-8:]) < 0.02


def test_a_long_interval_still_ends_on_time_and_covers_the_run(tmp_path):
    series = record(tmp_path, "-i", "1m", "--duration", "0.3")
    [(end_s, value)] = series["cpu.busy"]
    assert 0.3 <= end_s < 30 and value is not None
