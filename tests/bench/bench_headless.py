"""A headless recording with default settings, while every core is busy.

One load only computes. The other has deeper and more varied stacks, and never stops faulting.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, PYTHON_LOAD, Row, own_cpu_s, require, running, thread_cpu_s

CPUS = os.cpu_count() or 1
LOADS = {"sha256sum": ("sha256sum", "/dev/zero"), "Python": (*PYTHON_LOAD, 600)}
WARM_S = 20
BUSY_S = 30
PEER_S = 2


def perf_percent(data: Path) -> float:
    with running("perf", "record", "-a", "-z", "-F", 99, "--call-graph", "dwarf", "-o",
                 data) as (perf,):
        time.sleep(PEER_S)
        before_s = own_cpu_s(perf.pid)
        time.sleep(PEER_S)
        return 100 * (own_cpu_s(perf.pid) - before_s) / PEER_S / CPUS


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    for name, load in LOADS.items():
        with running(*load, copies=CPUS):
            with running(DRILLTOP, "--headless", "--record", scratch / f"{name}.drill") as (ours,):
                time.sleep(WARM_S)
                before_s, threads_before_s = own_cpu_s(ours.pid), thread_cpu_s(ours.pid)
                time.sleep(BUSY_S)
                percent = 100 * (own_cpu_s(ours.pid) - before_s) / BUSY_S / CPUS
                threads_s = thread_cpu_s(ours.pid) - threads_before_s
            peer = f"perf record -z, without unwinding, {perf_percent(scratch / 'perf.data'):.2f}%"
        work = f"headless, default rate, all {CPUS} cores busy with {name}"
        yield Row(f"{work}: share of the machine", f"{percent:.2f}%", peer, "0.5%", percent <= 0.5,
                  headline=True)
        yield Row(f"{work}: ms of CPU a second, by thread",
                  ", ".join(f"{thread} {1000 * spent_s / BUSY_S:.1f}"
                            for thread, spent_s in threads_s.most_common(5)))
