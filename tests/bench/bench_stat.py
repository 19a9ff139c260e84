"""drilltop stat beside perf stat: the same counts, and what each costs."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, build, cost, require

ROUNDS = 9


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    workload = (build(scratch, "touch_then_spin.c", "-O1"), 20000, 50)
    ours, peer = scratch / "ours.json", scratch / "peer.csv"
    our_costs, peer_costs = [], []
    for _ in range(ROUNDS):
        our_costs.append(cost(DRILLTOP, "stat", "--format", "json", "-o", ours, "--", *workload))
        peer_costs.append(cost("perf", "stat", "-x,", "-o", peer, "--", *workload))
    our_ms, peer_ms = (1000 * statistics.median(each.own_cpu_s for each in costs)
                       for costs in (our_costs, peer_costs))
    yield Row("stat: own CPU time", f"{our_ms:.1f} ms", f"perf stat {peer_ms:.1f} ms")

    events = json.loads(ours.read_text())["events"]
    faults = next(event["count"] for event in events if event["name"] == "page-faults")
    line = next(line for line in peer.read_text().splitlines() if ",page-faults" in line)
    peer_faults = int(line.split(",")[0])
    yield Row("stat: page faults of a program that touches 20,000 pages", f"{faults:,}",
              f"perf stat {peer_faults:,}", "within 1%", abs(faults / peer_faults - 1) < 0.01)
