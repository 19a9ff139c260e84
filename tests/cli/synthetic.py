"""Recordings with known contents, made by the real writer through write_recording.c."""

import os
import re
import subprocess
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import harness

WRITER = harness.DRILLTOP.parent / "tests" / "write_recording"


def ns(seconds: float) -> int:
    return round(seconds * 1e6) * 1000


def wall_ns(iso: str) -> int:
    return ns(datetime.fromisoformat(iso).timestamp())


def frame(module: str, *functions: str) -> str:
    """A function and those inlined into it; with none, an address that has no name."""
    return "\1".join((module, *functions))


class Recording:
    def __init__(self, seconds: float, start: str = "2031-05-17T14:03:00Z", interval: float = 1,
                 host: str = "box", sampled: bool = True, segment_bytes: int = 1 << 24) -> None:
        self.seconds = seconds
        self.lines: list[bytes] = []
        self.add("run", host, ns(interval), wall_ns(start), segment_bytes)
        if sampled:
            self.add("profile", "cpu", "cpu-clock", "nanoseconds")
        # cpu.busy counts the intervals, and disk.sda.busy has a gap in every other one.
        for i in range(round(seconds / interval)):
            disk = ("disk.sda.busy", 0.5) if i % 2 == 0 else ()
            self.add("readings", ns(i * interval), ns((i + 1) * interval), "cpu.busy", i, *disk)

    def add(self, *fields: object) -> None:
        self.lines.append(b"\t".join(
            re.sub(rb"[\t\n\\]", lambda match: b"\\%03o" % match[0][0], os.fsencode(str(field)))
            for field in fields))

    def sample(self, time: float, stack: Sequence[str], weight: int = 10, *, pid: int = 100,
               tid: int = 0, process: str = "app", thread: str | None = None, cpu: int = 0,
               cgroup: str = "/", truncated: bool = False, profile: int = 0) -> None:
        """The stack is root first. A plain name is a function of /bin/app."""
        frames = [name if name.startswith("/") else frame("/bin/app", name) for name in stack]
        self.add("sample", profile, ns(time), weight, cpu, pid, tid or pid, process,
                 process if thread is None else thread, cgroup, int(truncated), *frames)

    def write(self, path: Path) -> Path:
        self.add("finish", ns(self.seconds))
        with path.open("wb") as file:
            subprocess.run([WRITER], input=b"\n".join(self.lines), stdout=file, check=True)
        return path

    def write_to_folder(self, folder: Path) -> None:
        """Adds it as the run of a boot of its own."""
        self.add("finish", ns(self.seconds))
        subprocess.run([WRITER, folder], input=b"\n".join(self.lines), check=True)


def shop(path: Path) -> Path:
    """Ten seconds of two processes. The weights of `cpu` add up to 1,000."""
    recording = Recording(10)
    recording.add("profile", "cache-misses", "LLC_MISSES", "count")
    memcpy = frame("/lib/libc.so.6", "memcpy")
    recording.sample(1.5, ["main", "parse", memcpy], 400, cgroup="/web/a")
    recording.sample(2.5, ["main", "parse"], 50, cgroup="/web/a")
    recording.sample(3.5, ["main", "walk", "walk", frame("/bin/app", "visit", "hash")], 250,
                     tid=101, thread="worker", cpu=1, cgroup="/web/a")
    recording.sample(4.5, ["main", "walk"], 7, profile=1, cgroup="/web/a")
    other = {"pid": 200, "process": "db", "cgroup": "/db"}
    recording.sample(6.5, [frame("/bin/db", "serve"), memcpy], 200, **other)
    recording.sample(8.5, [frame("/lib/libbare.so")], 100, truncated=True, **other)
    recording.add("losses", ns(7.5), 3, 2)
    return recording.write(path)
