"""Annotating Python's interpreter loop, beside `perf annotate`."""

import struct
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, Terminal, cost, query, require

FUNCTION = "_PyEval_EvalFrameDefault"
CODE_CHUNK = 12
FILE_HEADER_BYTES = 12
CHUNK_HEADER_BYTES = 40


def code_bytes(recording: Path) -> int:
    data = recording.read_bytes()
    total, offset = 0, FILE_HEADER_BYTES
    while offset < len(data):
        size = CHUNK_HEADER_BYTES + struct.unpack_from("<I", data, offset + 8)[0]
        total += size if data[offset + 4] == CODE_CHUNK else 0
        offset += size
    return total


def open_ms(recording: Path) -> list[float]:
    """From the key to the frame with the function's instructions, the first time and again."""
    times = []
    with Terminal(DRILLTOP, recording) as terminal:
        terminal.read(2)
        for _ in range(6):
            terminal.type(b"\r/" + FUNCTION.encode() + b"\r")
            terminal.read(0.3)
            began = time.monotonic()
            terminal.type(b"v")
            terminal.read(10, until=b"Skid")
            times.append(1000 * (time.monotonic() - began))
            terminal.type(b"\x7f")
            terminal.read(0.3)
    return times


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    ours, theirs = scratch / "code.drill", scratch / "perf.data"
    load = ["/usr/bin/python3", Path(__file__).with_name("python_load.py")]
    cost(DRILLTOP, "--record", ours, "-F", 999, "--", *load, 20)
    cost("perf", "record", "-o", theirs, "-F", 3999, "--", *load, 5)
    samples = query("report", ours, "--limit", 1)["samples"]
    yield Row("file bytes a sample that are code, 20 s of Python",
              f"{code_bytes(ours) / samples:.1f}")

    count = len(query("annotate", ours, FUNCTION)["instructions"])
    our_s = cost(DRILLTOP, "annotate", ours, FUNCTION, "--limit", 0).all_cpu_s
    their_s = cost("perf", "annotate", "-i", theirs, "--stdio", FUNCTION).all_cpu_s
    yield Row(f"CPU to print {count:,} annotated instructions", f"{1000 * our_s:.0f} ms",
              f"perf annotate: {1000 * their_s:.0f} ms")
    first_ms, *again_ms = open_ms(ours)
    yield Row("opening them on the screen: first; slowest of 5 more",
              f"{first_ms:.0f} ms; {max(again_ms):.0f} ms", "", "100 ms", max(again_ms) <= 100)
