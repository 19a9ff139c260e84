"""drilltop import beside perf report, on stack dumps of a Python load."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, MIB, Row, cost, query, require, words


def run(scratch: Path) -> Iterator[Row]:
    require("perf")
    data, recording = scratch / "perf.data", scratch / "imported.dt"
    load = Path(__file__).with_name("python_load.py")
    subprocess.run(words("perf", "record", "-q", "-N", "-F", 4000, "--call-graph", "dwarf", "-o",
                         data, sys.executable, load, 4), check=True)
    ours = cost(DRILLTOP, "import", data, "-o", recording)
    peer = cost("perf", "report", "-i", data, "--stdio", "--no-inline")
    samples = query("info", recording)["events"][0]["samples"]
    yield Row(f"import: CPU time for {samples:,} stack dumps", f"{ours.own_cpu_s:.2f} s",
              f"perf report {peer.own_cpu_s:.2f} s")
    yield Row("import: size of the result", f"{recording.stat().st_size / MIB:.2f} MiB",
              f"perf.data {data.stat().st_size / MIB:.0f} MiB")
