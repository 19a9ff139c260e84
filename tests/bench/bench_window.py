"""Windows of a million real samples of a Python load, beside `perf report` on as many."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, Terminal, Word, cost, query, require, running

SAMPLES = 1_000_000
FREQUENCY_HZ = 10_000


def median_ms(*command: Word, runs: int) -> float:
    return 1000 * statistics.median(cost(*command).wall_s for _ in range(runs))


def key_ms(recording: Path) -> float:
    """From a key that moves the window by half a screen to the frame that shows it."""
    times = []
    with Terminal(DRILLTOP, recording, "--from", 1, "--to", 2) as terminal:
        terminal.read(3)
        for key in [b"\033[6~", b"\033[5~"] * 5:
            began = time.monotonic()
            terminal.type(key)
            terminal.read(5, until=b"%")
            times.append(1000 * (time.monotonic() - began))
            terminal.read(0.1)
    return max(times)


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    cpus = os.cpu_count() or 1
    seconds = round(1.04 * SAMPLES / FREQUENCY_HZ / cpus, 1)
    ours, theirs = scratch / "window.drill", scratch / "perf.data"
    with running("/usr/bin/python3", Path(__file__).with_name("python_load.py"), 3600, copies=cpus):
        cost(DRILLTOP, "--record", ours, "-F", FREQUENCY_HZ, "--duration", seconds)
        cost("perf", "record", "-o", theirs, "-a", "-g", "-F", 2 * FREQUENCY_HZ, "--", "sleep",
             seconds / 2)
    samples = query("report", ours, "--limit", 1)["samples"]
    report = ("perf", "report", "-i", theirs, "--stdio", "--no-children", "-g", "none")

    window = ("--from", seconds * 0.5, "--to", seconds * 0.52)
    cases = (("", (), (), 20), (", a 2% window", window, ("--time", "50%-52%"), 10))
    for work, our_window, their_window, times in cases:
        ours_ms = median_ms(DRILLTOP, "report", ours, *our_window, runs=9)
        perf_ms = median_ms(*report, *their_window, runs=3)
        yield Row(f"`report` on {samples:,} real samples{work}", f"{ours_ms:.0f} ms",
                  f"perf report {perf_ms:.0f} ms", f"{times} times faster",
                  ours_ms * times <= perf_ms, headline=True)
    slowest_ms = key_ms(ours)
    yield Row("moving the window on the screen, slowest of 10", f"{slowest_ms:.0f} ms", "", "50 ms",
              slowest_ms <= 50)
