"""The live screen among sleeping processes: its first frame and its idle cost."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import DRILLTOP, Row, Terminal, Word, memory_mib, own_cpu_s, require, sleepers

WARM_S = 3
IDLE_S = 8
HTOP = ("htop", "-d", 10)


@dataclass
class Idle:
    percent: float  # of a core, after start-up
    peak_mib: float
    kb_per_s: float  # to the terminal


def first_frame_ms(marker: bytes, *command: Word) -> float:
    times = []
    for _ in range(5):
        with Terminal(*command) as terminal:
            terminal.read(10, until=marker)
            times.append(1000 * (time.monotonic() - terminal.began))
    return statistics.median(times)


def idle(*command: Word, keys: bytes = b"", seconds: float = IDLE_S) -> Idle:
    with Terminal(*command) as terminal:
        terminal.read(1)
        terminal.type(keys)
        terminal.read(WARM_S - 1)
        before_s = own_cpu_s(terminal.pid)
        size = len(terminal.read(seconds))
        percent = 100 * (own_cpu_s(terminal.pid) - before_s) / seconds
        return Idle(percent, memory_mib(terminal.pid), size / seconds / 1000)


def cpu_row(work: str, ours: Idle, htop: Idle, ratio: int, headline: bool = True) -> Row:
    return Row(f"{work}: share of a core", f"{ours.percent:.2f}%",
               f"htop at 1 s {htop.percent:.2f}%", f"1/{ratio} of htop",
               ours.percent <= htop.percent / ratio, headline)


def among_500() -> Iterator[Row]:
    ours_ms = first_frame_ms(b"LIVE", DRILLTOP)
    yield Row("first frame, 500 processes", f"{ours_ms:.0f} ms",
              f"htop {first_frame_ms(b'Tasks', *HTOP):.0f} ms", "200 ms", ours_ms <= 200)
    work, ours = "live screen, idle, 500 processes", idle(DRILLTOP)
    yield cpu_row(work, ours, idle(*HTOP), 4)
    perf = idle("perf", "top", "-F", 99)
    yield Row(f"{work}: peak RSS", f"{ours.peak_mib:.0f} MiB", f"perf top {perf.peak_mib:.0f} MiB",
              "perf top's", ours.peak_mib <= perf.peak_mib, headline=True)
    btop = idle("btop")
    yield Row(f"{work}: terminal output", f"{ours.kb_per_s:.1f} kB/s",
              f"btop {btop.kb_per_s:.1f} kB/s", "half of btop", ours.kb_per_s <= btop.kb_per_s / 2,
              headline=True)


def among_5000() -> Iterator[Row]:
    ours_ms = first_frame_ms(b"LIVE", DRILLTOP)
    yield Row("first frame, 5,000 processes", f"{ours_ms:.0f} ms", "", "200 ms", ours_ms <= 200)
    htop = idle(*HTOP, seconds=IDLE_S / 2)
    yield cpu_row("live screen, idle, 5,000 processes", idle(DRILLTOP), htop, 10)
    yield cpu_row("the process table in the pane, 5,000 processes", idle(DRILLTOP, keys=b"u"), htop,
                  10, headline=False)


def run(scratch: Path) -> Iterator[Row]:
    require("htop", "btop", "perf")
    with sleepers(500):
        yield from among_500()
        with sleepers(4500):
            yield from among_5000()
