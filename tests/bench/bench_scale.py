"""Recordings of 10M and 100M generated samples: opening, moving, and summing any window.

Generating them takes some minutes and 1.2 GB. They are kept in $BENCH_KEEP, if that names a folder.
"""

import json
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, Terminal, Word, cost, memory_mib, query

GENERATE = DRILLTOP.parent / "tests" / "generate"
WINDOW_TARGETS_MS = {10: 200, 100: 1000}
# As parts of the recording. None starts or ends with a segment, except the whole.
WINDOWS = ((0, 1), (0.013, 0.987), (0.21, 0.74), (0.45, 0.55), (0.5, 0.52))
SETTLED_S = 1.5
PAGE_UP, PAGE_DOWN = b"\033[5~", b"\033[6~"


def generate(folder: Path, millions: int) -> tuple[Path, str]:
    """The recording, and a word on the variety of its stacks."""
    recording, notes = folder / f"g{millions}.drill", folder / f"g{millions}.json"
    if not notes.exists():
        notes.write_text(cost(GENERATE, recording, millions * 10**6, keep_output=True).output)
    made = json.loads(notes.read_text())
    return recording, (f"{made['paths']:,} call paths; the first {made['surveyed']:,} samples have "
                       f"{made['stacks']:,} stacks and {made['entropy_bits']} bits of entropy")


def median_ms(*command: Word) -> float:
    return 1000 * statistics.median(cost(*command).wall_s for _ in range(3))


def settle_ms(recording: Path) -> float:
    """A first frame may lack charts that are slow to read, so this waits for the last."""
    with Terminal(DRILLTOP, recording) as terminal:
        terminal.read(30, until=b"busy")
        drawn = time.monotonic()
        while time.monotonic() - drawn < SETTLED_S:
            if terminal.read(0.002):
                drawn = time.monotonic()
        return 1000 * (drawn - terminal.began)


def uncache(recording: Path) -> None:
    with recording.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def move(recording: Path, duration_s: float) -> tuple[float, float]:
    """The slowest answer to a key, in ms, and the screen's peak RSS in MiB."""
    times = []
    with Terminal(DRILLTOP, recording, "--from", 0.01 * duration_s, "--to",
                  0.99 * duration_s) as terminal:
        terminal.read(3)
        terminal.type(b"\r")
        terminal.read(2)
        terminal.type(b"\033")
        terminal.read(1.5)
        # The cursor, then a selection that grows while the last one is still being summed.
        for key in [b"h"] * 5 + [b" "] + [b"h", PAGE_UP, b"l", PAGE_DOWN, b"h"] * 3:
            began = time.monotonic()
            terminal.type(key)
            terminal.read(30, until=b"\033")
            times.append(1000 * (time.monotonic() - began))
            terminal.read(0.15)
        return max(times), memory_mib(terminal.pid)


def run(scratch: Path) -> Iterator[Row]:
    for millions, target_ms in WINDOW_TARGETS_MS.items():
        recording, variety = generate(Path(os.environ.get("BENCH_KEEP", scratch)), millions)
        work = f"{millions}M samples"
        duration_s = query("report", recording, "--limit", 1)["to_s"]
        yield Row(f"{work}: the file", f"{recording.stat().st_size / 1e6:,.0f} MB; {variety}")
        uncache(recording)
        yield Row(f"{work}: open with nothing in the page cache", f"{settle_ms(recording):.0f} ms")
        first_ms = statistics.median(settle_ms(recording) for _ in range(3))
        yield Row(f"{work}: open", f"{first_ms:.0f} ms", "", "0.5 s", first_ms <= 500, True)
        key_ms, peak_mib = move(recording, duration_s)
        yield Row(f"{work}: move the cursor or selection, slowest key", f"{key_ms:.0f} ms", "",
                  "50 ms", key_ms <= 50, True)
        slowest_ms = max(median_ms(DRILLTOP, "report", recording, "--from", start * duration_s,
                                   "--to", end * duration_s) for start, end in WINDOWS)
        yield Row(f"{work}: slowest of five windows, the whole `report` process",
                  f"{slowest_ms:.0f} ms", "", f"{target_ms} ms", slowest_ms <= target_ms, True)
        yield Row(f"{work}: the screen's peak RSS", f"{peak_mib:.0f} MiB", "", "256 MiB",
                  peak_mib < 256, True)
        thread_s = cost(DRILLTOP, "report", recording, "--by", "thread").wall_s
        yield Row(f"{work}: all of it by thread, which reads every sample", f"{thread_s:.1f} s")
        if millions == min(WINDOW_TARGETS_MS):
            line_s = cost(DRILLTOP, "report", recording, "--by", "line").wall_s
            yield Row(f"{work}: all of it by line, which reads every stack too", f"{line_s:.1f} s")
