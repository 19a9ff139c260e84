"""A headless recording with default settings, while a Python load keeps every core busy."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, PYTHON_LOAD, Row, cost, own_cpu_s, require, running, thread_cpu_s

WARM_S = 12
BUSY_S = 10
PEER_S = 3


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    cpus = os.cpu_count() or 1
    with running(*PYTHON_LOAD, 600, copies=cpus):
        with running(DRILLTOP, "--headless", "--record", scratch / "busy.drill") as (ours,):
            time.sleep(WARM_S)
            before_s, threads_before_s = own_cpu_s(ours.pid), thread_cpu_s(ours.pid)
            time.sleep(BUSY_S)
            percent = 100 * (own_cpu_s(ours.pid) - before_s) / BUSY_S / cpus
            threads_s = thread_cpu_s(ours.pid) - threads_before_s
        # The difference of two runs leaves out perf's start-up too.
        short, long = (cost("perf", "record", "-a", "-z", "-F", 99, "--call-graph", "dwarf", "-B",
                            "-o", scratch / "perf.data", "--", "sleep", seconds).own_cpu_s
                       for seconds in (0.5, 0.5 + PEER_S))
    yield Row(f"headless, all {cpus} cores busy, default rate: share of the machine",
              f"{percent:.2f}%",
              f"perf record -z, before unwinding, {100 * (long - short) / PEER_S / cpus:.2f}%",
              "0.5%", percent <= 0.5, headline=True)
    yield Row("headless, all cores busy: ms of CPU a second, by thread",
              ", ".join(f"{name} {1000 * spent_s / BUSY_S:.1f}"
                        for name, spent_s in threads_s.most_common(5)))
