"""The live screen with a small history, through 20 minutes of compiling and forking."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, WORKLOADS, Row, Terminal, duration_s, memory_mib, require, running

HISTORY = "2M"
READINGS = 120
PARTS = 4
# Each round builds, runs and deletes a program that no round before has had.
COMPILE = """round=0
while :; do
    round=$((round + 1))
    program=$1/program$round
    gcc -O2 -g -pthread "-Wl,--defsym=round=$round" "$2" -o "$program"
    timeout 0.2 "$program" storm 1
    rm "$program"
done"""
FORK = "while :; do /usr/bin/python3 -c 'import json, decimal'; ls / | sort | wc; done"


def levelled(work: str, readings: list[float], unit: str, slack: float) -> Row:
    """Medians of the run's quarters. The first fills the history and the caches."""
    size = len(readings) // PARTS
    parts = [statistics.median(readings[i * size:(i + 1) * size]) for i in range(PARTS)]
    return Row(f"{work} in each quarter", ", ".join(f"{part:.0f}" for part in parts) + unit, "",
               f"grows under {slack:.0%} after the second", parts[-1] <= parts[1] * (1 + slack),
               headline=True)


def run(scratch: Path) -> Iterator[Row]:
    require("gcc")
    seconds = duration_s(1200)
    sizes_mib, descriptors = [], []
    with (running("sh", "-c", COMPILE, "sh", scratch, WORKLOADS / "touch.c"),
          running("sh", "-c", FORK), Terminal(DRILLTOP, "--history", HISTORY) as terminal):
        for _ in range(READINGS):
            terminal.read(seconds / READINGS)
            sizes_mib.append(memory_mib(terminal.pid, "VmRSS"))
            descriptors.append(float(len(os.listdir(f"/proc/{terminal.pid}/fd"))))
    work = f"{seconds / 60:.3g} minutes of compile and fork churn, `--history {HISTORY}`"
    yield levelled(f"{work}: RSS", sizes_mib, " MiB", 0.05)
    yield levelled(f"{work}: descriptors", descriptors, "", 0.1)
