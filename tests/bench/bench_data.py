"""What following data mappings costs in a storm of them, beside `perf record -d`."""

from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, build, cost, query, require, running

SECONDS = 10


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    program = build(scratch, "touch.c", "-O2", "-g", "-pthread")
    ours = scratch / "storm.drill"
    with running(program, "storm", 4 * SECONDS) as storms:
        our = cost(DRILLTOP, "--record", ours, "--duration", SECONDS)
        their = cost("perf", "record", "-a", "-d", "-e", "page-faults", "-F", 300, "-o",
                     scratch / "perf.data", "--", "sleep", SECONDS)
    share = 100 * our.own_cpu_s / our.wall_s
    yield Row("share of a core, recording a storm of mmap, fault and munmap", f"{share:.1f}%",
              f"perf record -d: {100 * their.own_cpu_s / their.wall_s:.1f}%", "5%", share <= 5)

    report = query("memory", ours, "--pid", storms[0].pid)
    named = sum(row["self"] for row in report["rows"] if row["kind"] != "unknown")
    yield Row("faults of that storm whose object is known", f"{100 * named / report['total']:.0f}%")
