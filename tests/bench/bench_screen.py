"""The live screen: its first frame, its idle cost, and its memory under churn."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, Terminal, Word, memory_mib, own_cpu_s, require, running

IDLE_S = 15
CHURN_S = 90


def first_frame_ms(marker: bytes, *command: Word) -> float:
    times = []
    for _ in range(5):
        with Terminal(*command) as terminal:
            terminal.read(10, until=marker)
            times.append(1000 * (time.monotonic() - terminal.began))
    return statistics.median(times)


def idle(*command: Word) -> tuple[float, float, float]:
    """Percent of a core, peak MiB, and terminal kB a second, after start-up."""
    with Terminal(*command) as terminal:
        terminal.read(4)
        before_s = own_cpu_s(terminal.pid)
        size = len(terminal.read(IDLE_S))
        percent = 100 * (own_cpu_s(terminal.pid) - before_s) / IDLE_S
        return percent, memory_mib(terminal.pid), size / IDLE_S / 1000


def churn() -> Row:
    loop = "while :; do /usr/bin/python3 -c 'import json, decimal'; done"
    with running("sh", "-c", loop), Terminal(DRILLTOP, "--history", "2M", "-F", 999) as terminal:
        sizes = []
        for _ in range(3):
            terminal.read(CHURN_S / 3)
            sizes.append(memory_mib(terminal.pid, "RssAnon"))
    return Row(f"heap with `--history 2M` at each third of {CHURN_S} s of fork churn, 999 Hz",
               ", ".join(f"{size:.1f}" for size in sizes) + " MiB", "", "levels off",
               sizes[2] <= sizes[1] + 2)


def run(scratch: Path) -> Iterator[Row]:
    require("htop", "btop", "perf")
    with running("sleep", 600, copies=500):
        ours_ms = first_frame_ms(b"LIVE", DRILLTOP)
        yield Row("first frame, 500 processes", f"{ours_ms:.0f} ms",
                  f"htop {first_frame_ms(b'Tasks', 'htop'):.0f} ms", "200 ms", ours_ms <= 200)
        ours, htop = idle(DRILLTOP), idle("htop", "-d", 10)
        yield Row("idle screen, share of a core", f"{ours[0]:.2f}%",
                  f"htop at 1 s {htop[0]:.2f}%", "1/4 of htop", ours[0] <= htop[0] / 4)
        yield Row("idle screen, peak RSS", f"{ours[1]:.0f} MiB",
                  f"htop {htop[1]:.0f} MiB, perf top {idle('perf', 'top', '-F', 99)[1]:.0f} MiB")
        yield Row("idle screen, terminal output", f"{ours[2]:.1f} kB/s",
                  f"btop {idle('btop')[2]:.1f} kB/s")
    yield churn()
