"""256 busy CPUs at the default rate. many_cpus.c writes their rings, and this their /proc/stat."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, MIB, PYTHON_LOAD, Row, query, running, thread_cpu_s, words

CPUS = 256
RATE_HZ = 99
PROCESSES = 16
WARM_S = 3
BUSY_S = 6
TICKS_PER_S = 100
DISGUISE = """mount --bind "$1" /proc/stat
mount --bind "$2" /sys/devices/system/cpu/present
mount --bind "$2" /sys/devices/system/cpu/possible
shift 2
exec "$@"
"""


class Stat:
    """A /proc/stat of busy CPUs. Its length is fixed, so that it can be rewritten in place."""

    def __init__(self, path: Path) -> None:
        self.path, self.began = path, time.monotonic()
        self.system = [0] * CPUS
        path.touch()
        self.advance()

    def advance(self) -> None:
        ticks = int((time.monotonic() - self.began) * TICKS_PER_S) + 10**6
        self.system = [spent + random.randrange(3) for spent in self.system]
        lines = [f"cpu{cpu} {ticks - spent:10} 0 {spent:10} 0 0 0 0 0 0 0\n"
                 for cpu, spent in enumerate(self.system)]
        with self.path.open("r+") as file:
            file.write(f"cpu  {CPUS * ticks:12} 0 0 0 0 0 0 0 0 0\n{''.join(lines)}"
                       f"intr 1\nctxt 1\nprocesses 1\nprocs_running {CPUS}\nprocs_blocked 0\n")

    def advance_for(self, seconds: float) -> None:
        for deadline in [time.monotonic() + step / 10 for step in range(1, int(10 * seconds) + 1)]:
            time.sleep(max(deadline - time.monotonic(), 0))
            self.advance()


def run(scratch: Path) -> Iterator[Row]:
    recording, listing, stat = scratch / "many.drill", scratch / "cpus", Stat(scratch / "stat")
    listing.write_text(f"0-{CPUS - 1}\n")
    with running("nice", "-n", 19, *PYTHON_LOAD, 600, copies=PROCESSES) as loads:
        time.sleep(1)
        command = words("unshare", "--mount", "sh", "-ec", DISGUISE, "sh", stat.path, listing,
                        DRILLTOP.parent / "tests" / "bench" / "many_cpus", "--record", recording)
        pids = " ".join(str(load.pid) for load in loads)
        with subprocess.Popen(command, env={**os.environ, "LOAD_PIDS": pids}, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ours:
            stat.advance_for(WARM_S)
            began, before_s = time.monotonic(), thread_cpu_s(ours.pid)
            stat.advance_for(BUSY_S)
            spent_s, seconds = thread_cpu_s(ours.pid) - before_s, time.monotonic() - began
            ours.terminate()
            written, no_room, ring_bytes = map(int, ours.communicate()[0].split())
    del spent_s["kernel"]
    percent = 100 * spent_s.total() / seconds
    report = query("report", recording, "--by", "cpu")
    lost = no_room + report["lost"]
    series = query("counters", recording, "--metric", "cpu.*.busy")["series"]
    assert len(series) == CPUS and report["samples"] + report["lost"] >= written
    rate_hz = query("report", recording, f"--from=-{BUSY_S}s", "--limit", 1)["samples"] / BUSY_S
    work = f"{CPUS} busy CPUs, simulated, default rate"
    yield Row(f"{work}: share of a core",
              f"{percent:.0f}% at {rate_hz:,.0f} samples a second; {lost:,} lost", "",
              "50%, none lost", percent <= 50 and lost == 0 and rate_hz >= 0.95 * CPUS * RATE_HZ,
              headline=True)
    yield Row(f"{work}: ring memory", f"{ring_bytes / MIB:.0f} MiB", "", "1 GiB",
              ring_bytes <= 1024 * MIB, headline=True)
    whole = 1 - report["truncated"] / report["samples"]
    yield Row(f"{work}: whole stacks", f"{whole:.2%}")
    yield Row(f"{work}: ms of CPU a second, by thread",
              ", ".join(f"{name} {1000 * each_s / seconds:.0f}"
                        for name, each_s in spent_s.most_common(5)))
