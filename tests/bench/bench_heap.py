"""What --heap adds to allocation-heavy loads, beside heaptrack."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from measure import DRILLTOP, Row, Word, build, cost, memory_mib, query, require, words

PYTHON_LOAD = """
import json
for _ in range(100):
    json.loads(json.dumps([{"name": str(i), "values": [i] * 3} for i in range(2000)]))
"""


def compare(name: str, scratch: Path, *command: Word) -> Iterator[Row]:
    """The CPU time is that of the tool and the load together, less that of the load alone."""
    recording = scratch / "heap.drill"
    alone = cost(*command)
    ours = cost(DRILLTOP, "--heap", "--force", "--record", recording, "--", *command)
    peer = cost("heaptrack", "-o", scratch / "peer", *command)
    name = f"--heap, {name}, {query('heap', recording)['allocations'] / 1e6:.1f}M allocations"
    for kind, ours_s, peer_s in (
        ("CPU", ours.all_cpu_s - alone.all_cpu_s, peer.all_cpu_s - alone.all_cpu_s),
        ("wall", ours.wall_s - alone.wall_s, peer.wall_s - alone.wall_s),
    ):
        yield Row(f"{name}: added {kind} time", f"{ours_s:.2f} s", f"heaptrack {peer_s:.2f} s",
                  "half", ours_s <= peer_s / 2)
    ours_kib = recording.stat().st_size / 1024
    peer_kib = next(scratch.glob("peer.*")).stat().st_size / 1024
    yield Row(f"{name}: file", f"{ours_kib:,.0f} KiB", f"heaptrack {peer_kib:,.0f} KiB",
              "no larger", ours_kib <= peer_kib)


def peak_mib(program: Path, count: int) -> float:
    command = words(DRILLTOP, "--heap", "--headless", "--", program, "mixed", count)
    highest = 0.0
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                highest = memory_mib(process.pid)
            except AssertionError:
                break
            time.sleep(0.05)
    return highest


def run(scratch: Path) -> Iterator[Row]:
    require("gcc", "heaptrack")
    program = build(scratch, "heap.c", "-O2", "-g", "-pthread")
    yield from compare("mixed sizes and lifetimes", scratch, program, "mixed", 5000000)
    yield from compare("one size in a loop", scratch, program, "churn", 10000000)
    # heaptrack does not follow an exec, so the variable cannot come from env(1).
    with patch.dict(os.environ, PYTHONMALLOC="malloc"):
        yield from compare("Python", scratch, "/usr/bin/python3", "-c", PYTHON_LOAD)
    few, many = peak_mib(program, 4000000), peak_mib(program, 20000000)
    yield Row("--heap, peak RSS after 4M and 20M allocations, 16k of them live",
              f"{few:.0f} and {many:.0f} MiB", "", "level", many <= few * 1.25)
