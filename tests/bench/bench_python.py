"""A real Python load at 999 Hz, from sampling to folded stacks. Start-up and naming count.

Both recorders watch the one process at the same time, so they have the same work.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from measure import (DRILLTOP, PYTHON_LOAD, Row, cost, finish, own_cpu_s, query, require, running,
                     thread_cpu_s)

SECONDS = 40
WARM_S = 10
WORK = f"{SECONDS} s of Python at 999 Hz, to folded stacks"


def samples_in(recording: Path, *window: str) -> int:
    """Of all profiles."""
    return sum(query("report", recording, *window, "-e", event["name"], "--limit", 1)["samples"]
               for event in query("info", recording)["events"])


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    recording, data = scratch / "python.drill", scratch / "perf.data"
    with (running(*PYTHON_LOAD, 600) as (load,),
          running("perf", "record", "-o", data, "-F", 999, "-z", "--call-graph", "dwarf", "-p",
                  load.pid, "--", "sleep", SECONDS) as (theirs,),
          running(DRILLTOP, "--record", recording, "-F", 999, "-p", load.pid, "--duration",
                  SECONDS) as (ours,)):
        time.sleep(WARM_S)
        before_s, threads_before_s = own_cpu_s(ours.pid), thread_cpu_s(ours.pid)
        time.sleep(SECONDS - WARM_S - 1)
        warm_s = own_cpu_s(ours.pid) - before_s
        threads_s = thread_cpu_s(ours.pid) - threads_before_s
        ours_s, theirs_s = finish(ours), finish(theirs)
    start_s = ours_s - warm_s * SECONDS / (SECONDS - WARM_S - 1)
    ours_s += cost(DRILLTOP, "export", recording, "--format", "folded").own_cpu_s
    theirs_s += cost("perf", "script", "-i", data).all_cpu_s
    yield Row(f"{WORK}: CPU", f"{ours_s:.2f} s", f"perf record -z and script {theirs_s:.2f} s",
              "1/5 of perf", ours_s <= theirs_s / 5, headline=True)
    size, their_size = recording.stat().st_size, data.stat().st_size
    yield Row(f"{WORK}: file, names and counters included", f"{size / 1e3:,.0f} kB",
              f"perf record -z {their_size / 1e3:,.0f} kB", "1/10 of perf", size <= their_size / 10,
              headline=True)
    yield Row(f"{WORK}: the CPU that is spent once, on rings, symbols and new addresses",
              f"{start_s:.2f} s")

    samples = samples_in(recording, f"--from={WARM_S}", f"--to={SECONDS - 1}")
    each_us = 1e6 * warm_s / samples
    pipeline_us = 1e6 * (threads_s["drain"] + threads_s["unwind"]) / samples
    yield Row("CPU a sample once warm, Python at 999 Hz",
              f"{each_us:.1f} µs; {pipeline_us:.1f} to drain, unwind and store", "", "10 µs",
              each_us <= 10)
