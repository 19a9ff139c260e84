"""What --calls adds to each call, beside uftrace, and what --count does."""

from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, Word, build, cost, query, require


def record(recording: Path, options: list[str], *command: Word) -> tuple[float, int]:
    """The CPU time of drilltop and the load together, and the calls that it counted."""
    spent = cost(DRILLTOP, *options, "--force", "--record", recording, "--", *command)
    return spent.all_cpu_s, query("report", recording, "--event", "calls")["total"]


def compare(name: str, scratch: Path, *command: Word) -> Iterator[Row]:
    recording, trace = scratch / "calls.drill", scratch / "uftrace.data"
    alone_s = cost(*command).all_cpu_s
    ours_s, calls = record(recording, ["--calls"], *command)
    peer = ("uftrace", "record", "--no-libcall", "--no-event", "-d", trace)
    peer_s = cost(*peer, *command).all_cpu_s
    ours_ns, peer_ns = ((spent_s - alone_s) / calls * 1e9 for spent_s in (ours_s, peer_s))
    name = f"--calls, {name}, {calls / 1e6:.0f}M calls"
    yield Row(f"{name}: added CPU time a call", f"{ours_ns:.0f} ns", f"uftrace {peer_ns:.0f} ns",
              "no more", ours_ns <= peer_ns)
    ours_kib = recording.stat().st_size / 1024
    peer_kib = sum(file.stat().st_size for file in trace.iterdir()) / 1024
    yield Row(f"{name}: file", f"{ours_kib:,.0f} KiB", f"uftrace {peer_kib:,.0f} KiB",
              "100 times smaller", ours_kib * 100 <= peer_kib)


def run(scratch: Path) -> Iterator[Row]:
    require("gcc", "uftrace")
    program = build(scratch, "calls.c", "-O2", "-g", "-pthread", "-finstrument-functions")
    yield from compare("one function in a loop", scratch, program, "repeat", 10000000)
    yield from compare("recursion", scratch, program, "fib", 33)

    program = build(scratch, "calls.c", "-O2", "-g", "-pthread")
    spent_s, calls = record(scratch / "count.drill", ["--count=leaf"], program, "repeat", 1000000)
    yield Row("--count, 1M calls: CPU time a call, and calls counted",
              f"{spent_s / calls * 1e9:,.0f} ns, {calls:,}", "", "exact", calls == 1000000)
