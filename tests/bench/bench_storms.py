"""What the always-on profiles cost in storms of switches, faults and forks."""

import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, own_cpu_s, require, running, words

SECONDS = 4
ROUNDS = 5
# After a first, short storm has had its symbols loaded, waits are traced again within this time.
CALM_S = 3
STORMS = {
    "pipe ping-pong": ("--switch", 1, "--taskset", 0),
    "faults": ("--fault", 1),
    "forks": ("--fork", 1),
}


def throughput(scratch: Path, storm: tuple[str | int, ...], seconds: int = SECONDS) -> float:
    command = words("stress-ng", *storm, "--timeout", seconds, "--metrics-brief")
    printed = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=True)
    match = re.search(r"\] \w+ +(\d+) +([\d.]+) ", printed.stdout + printed.stderr)
    assert match is not None, printed.stderr
    return int(match.group(1)) / float(match.group(2))


def run(scratch: Path) -> Iterator[Row]:
    require("stress-ng")
    for name, storm in STORMS.items():
        kept, percents = [], []
        for _ in range(ROUNDS):
            alone = throughput(scratch, storm)
            recording = scratch / "storm.drill"
            with running(DRILLTOP, "--headless", "--force", "--record", recording) as (ours,):
                throughput(scratch, storm, 1)
                time.sleep(CALM_S)
                began, used_s = time.monotonic(), own_cpu_s(ours.pid)
                kept.append(100 * throughput(scratch, storm) / alone)
                percents.append(100 * (own_cpu_s(ours.pid) - used_s) / (time.monotonic() - began))
        share, percent = statistics.median(kept), statistics.median(percents)
        yield Row(f"storm of {name}: share of a core", f"{percent:.1f}%", "", "under 5%",
                  percent < 5)
        yield Row(f"storm of {name}: throughput kept", f"{share:.0f}%", "", "90%", share >= 90)
