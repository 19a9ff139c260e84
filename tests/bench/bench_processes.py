"""The process table: what sweeping costs on a crowded host, and what it adds to a file."""

from collections.abc import Iterator
from pathlib import Path

from bench_screen import first_frame_ms
from measure import DRILLTOP, Row, Terminal, Word, own_cpu_s, require, running

IDLE_S = 8
DAY_S = 86400


def idle_percent(*command: Word, keys: bytes = b"") -> float:
    with Terminal(*command) as terminal:
        terminal.read(1)
        terminal.type(keys)
        terminal.read(2)
        before_s = own_cpu_s(terminal.pid)
        terminal.read(IDLE_S)
        return 100 * (own_cpu_s(terminal.pid) - before_s) / IDLE_S


def day_mb(path: Path) -> float:
    """The steady growth of a headless recording, and its start again for each ten minutes."""
    with Terminal(DRILLTOP, "--headless", "--record", path) as terminal:
        terminal.read(3)
        start = path.stat().st_size
        terminal.read(IDLE_S)
        return ((path.stat().st_size - start) / IDLE_S + start / 600) * DAY_S / 1e6


def run(scratch: Path) -> Iterator[Row]:
    require("htop")
    with running("sleep", 600, copies=500):
        size_mb = day_mb(scratch / "quiet.drill")
        yield Row("a quiet day's file, 500 processes, extrapolated", f"{size_mb:.0f} MB", "",
                  "near 100 MB", size_mb <= 125)
    with running("sleep", 600, copies=5000):
        ours_ms = first_frame_ms(b"LIVE", DRILLTOP)
        yield Row("first frame, 5,000 processes", f"{ours_ms:.0f} ms", "", "200 ms", ours_ms <= 200)
        htop = idle_percent("htop", "-d", 10)
        for work, keys in (("idle screen", b""), ("with the table in the pane", b"u")):
            ours = idle_percent(DRILLTOP, keys=keys)
            yield Row(f"{work}, 5,000 processes, share of a core", f"{ours:.2f}%",
                      f"htop at 1 s {htop:.2f}%", "1/10 of htop", ours <= htop / 10)
