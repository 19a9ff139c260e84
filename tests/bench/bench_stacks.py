"""Whole stacks of real programs, and whether any is lost."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import (DRILLTOP, MIB, PYTHON_LOAD, ROOT, Row, Word, cost, query, require, running,
                     words)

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


def no_loss(scratch: Path) -> Row:
    """A fresh copy of node, dropped from the page cache, is first run while every CPU is busy."""
    large = shutil.copy(shutil.which("node") or "", scratch / "large")
    with open(large, "r+b") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    recording = scratch / "busy.drill"
    script = "let s = 0; for (let i = 0; i < 3e6; i++) s += JSON.stringify({i}).length"
    with running(*PYTHON_LOAD, 60, copies=os.cpu_count() or 1):
        cost(DRILLTOP, "--record", recording, "-F", 999, "-a", "--", "sh", "-c",
             'sleep 2; "$0" -e "$1"; sleep 2', large, script)
    report = query("report", recording, "--limit", 1)
    size_mb = os.path.getsize(large) / MIB
    return Row(f"samples lost at 999 Hz on every CPU, first seeing a {size_mb:.0f} MiB binary",
               f"{report['lost']} of {report['samples']:,}", "", "none", report["lost"] == 0)


def run(scratch: Path) -> Iterator[Row]:
    require("sqlite3", "gcc", "node")
    recording = scratch / "whole.drill"
    yield whole("python3", recording, *PYTHON_LOAD, 5)
    yield whole("sqlite3", recording, "sqlite3", ":memory:", SQL)
    flags = subprocess.check_output(words("pkg-config", "--cflags", "glib-2.0"), text=True).split()
    sources = sorted((ROOT / "src" / "query").rglob("*.c"))
    yield whole("gcc", recording, "env", "-C", scratch, "gcc", "-c", "-O2", "-g", "-D_GNU_SOURCE",
                f"-I{ROOT / 'include'}", *flags, *sources)
    yield no_loss(scratch)
