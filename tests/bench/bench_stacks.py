"""Whole stacks of real programs, what each costs, and whether any is lost."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import (DRILLTOP, MIB, ROOT, Row, Word, cost, own_cpu_s, query, require, running,
                     words)

PYTHON = ("/usr/bin/python3", Path(__file__).with_name("python_load.py"))
SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n
         where i < 1500000) select i, hex(randomblob(12)) as name from n;
         create index by_name on t(name);
         select count(*) from (select substr(name, 1, 4), sum(i) from t group by 1 order by 2);"""


def whole(name: str, recording: Path, *command: Word) -> Row:
    cost(DRILLTOP, "--record", recording, "--force", "-F", 999, "--", *command)
    report = query("report", recording, "--limit", 1)
    percent = 100 - 100 * report["truncated"] / report["samples"]
    return Row(f"whole stacks, {name}", f"{percent:.2f}% of {report['samples']:,}", "", "99.5%",
               percent >= 99.5)


def pipeline_cpu_s(pid: int) -> float:
    return sum(int((thread / "schedstat").read_text().split()[0]) / 1e9
               for thread in Path(f"/proc/{pid}/task").iterdir()
               if (thread / "comm").read_text().strip() in ("drilltop-drain", "drilltop-unwind"))


def warm_cost(scratch: Path) -> Iterator[Row]:
    """Everything that the process does counts, polling the counters included."""
    recording = scratch / "warm.drill"
    with running(*PYTHON, 60) as (load,):
        with running(DRILLTOP, "--record", recording, "-F", 999, "-p", load.pid) as (recorder,):
            time.sleep(10)
            before_s, pipeline_before_s = own_cpu_s(recorder.pid), pipeline_cpu_s(recorder.pid)
            time.sleep(10)
            spent_s = own_cpu_s(recorder.pid) - before_s
            pipeline_s = pipeline_cpu_s(recorder.pid) - pipeline_before_s
            recorder.terminate()
            recorder.wait()
        data = scratch / "perf.data"
        record = cost("perf", "record", "-o", data, "-F", 999, "-z", "--call-graph", "dwarf", "-p",
                      load.pid, "--", "sleep", 10)
    script = cost("perf", "script", "-i", data, "--no-inline", keep_output=True)
    theirs = script.output.count("\n\n")
    events = query("info", recording)["events"]
    late = [query("report", recording, "--from=-10s", "-e", event["name"], "--limit", 1)
            for event in events]
    each_us = 1e6 * spent_s / sum(report["samples"] for report in late)
    peer_us = 1e6 * (record.all_cpu_s + script.all_cpu_s) / theirs
    yield Row("CPU a sample once warm, Python at 999 Hz",
              f"{each_us:.1f} µs; {each_us * pipeline_s / spent_s:.1f} to drain, unwind and store",
              f"perf record -z and script {peer_us:.0f} µs", "10 µs", each_us <= 10)
    samples = sum(event["samples"] for event in events)
    yield Row("file bytes a sample, names and counters included",
              f"{recording.stat().st_size / samples:.1f}",
              f"perf record -z {data.stat().st_size / theirs:.0f}")


def no_loss(scratch: Path) -> Row:
    """A fresh copy of node, dropped from the page cache, is first run while every CPU is busy."""
    large = shutil.copy(shutil.which("node") or "", scratch / "large")
    with open(large, "r+b") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    recording = scratch / "busy.drill"
    script = "let s = 0; for (let i = 0; i < 3e6; i++) s += JSON.stringify({i}).length"
    with running(*PYTHON, 60, copies=os.cpu_count() or 1):
        cost(DRILLTOP, "--record", recording, "-F", 999, "-a", "--", "sh", "-c",
             'sleep 2; "$0" -e "$1"; sleep 2', large, script)
    report = query("report", recording, "--limit", 1)
    size_mb = os.path.getsize(large) / MIB
    return Row(f"samples lost at 999 Hz on every CPU, first seeing a {size_mb:.0f} MiB binary",
               f"{report['lost']} of {report['samples']:,}", "", "none", report["lost"] == 0)


def run(scratch: Path) -> Iterator[Row]:
    require("sqlite3", "gcc", "perf", "node")
    recording = scratch / "whole.drill"
    yield whole("python3", recording, *PYTHON, 5)
    yield whole("sqlite3", recording, "sqlite3", ":memory:", SQL)
    flags = subprocess.check_output(words("pkg-config", "--cflags", "glib-2.0"), text=True).split()
    sources = sorted((ROOT / "src" / "store").glob("*.c"))
    yield whole("gcc", recording, "env", "-C", scratch, "gcc", "-c", "-O2", "-g", "-D_GNU_SOURCE",
                f"-I{ROOT / 'include'}", *flags, *sources)
    yield from warm_cost(scratch)
    yield no_loss(scratch)
