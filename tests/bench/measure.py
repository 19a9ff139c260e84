"""What benchmarks share. Each bench_NAME.py has `run(scratch: Path) -> Iterator[Row]`."""

import fcntl
import json
import os
import re
import resource
import select
import shutil
import struct
import subprocess
import sys
import termios
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
DRILLTOP = Path(os.environ.get("DRILLTOP", ROOT / "build" / "drilltop")).resolve()
PYTHON_LOAD = ("/usr/bin/python3", Path(__file__).with_name("python_load.py"))
MIB = 1 << 20

Word = str | Path | int | float


@dataclass
class Row:
    work: str
    ours: str
    peer: str = ""
    target: str = ""
    met: bool | None = None
    headline: bool = False  # it belongs in the first table, that of the product's targets


@dataclass
class Cost:
    wall_s: float
    own_cpu_s: float  # all its threads, without its children
    all_cpu_s: float  # with the children that it waited for
    output: str


def require(*programs: str) -> None:
    missing = [program for program in programs if shutil.which(program) is None]
    if missing:
        sys.exit(f"this benchmark needs {', '.join(missing)}")


def words(*command: Word) -> list[str]:
    return [str(word) for word in command]


def own_cpu_s(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid() would name."""
    return time.clock_gettime(~pid << 3 | 2)


def thread_cpu_s(pid: int) -> Counter[str]:
    """By the living threads' names, without drilltop's prefix."""
    spent: Any = Counter()
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            name = (thread / "comm").read_text().strip().removeprefix("drilltop-")
            spent[name] += int((thread / "schedstat").read_text().split()[0]) / 1e9
    return spent


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def finish(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process, which has to succeed, and returns its own CPU time."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own_s = own_cpu_s(process.pid)
    assert process.wait() == 0, f"{process.args!r} ended with {process.returncode}"
    return own_s


def duration_s(usual_s: float) -> float:
    return float(os.environ.get("BENCH_SECONDS", usual_s))


def memory_mib(pid: int, field: str = "VmHWM") -> float:
    match = re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)
    assert match is not None, f"process {pid} has ended"
    return int(match[1]) / 1024


def cost(*command: Word, keep_output: bool = False) -> Cost:
    """Runs the command, which has to succeed, to its end."""
    began, before_s = time.monotonic(), children_cpu_s()
    output = subprocess.PIPE if keep_output else subprocess.DEVNULL
    with subprocess.Popen(words(*command), stdout=output, stderr=subprocess.DEVNULL) as process:
        text = process.stdout.read().decode(errors="replace") if process.stdout else ""
        own_s = finish(process)
        wall_s = time.monotonic() - began
    return Cost(wall_s, own_s, children_cpu_s() - before_s, text)


def query(command: str, recording: Path, *options: Word) -> Any:
    return json.loads(
        cost(DRILLTOP, command, recording, "--format", "json", *options, keep_output=True).output)


def build(scratch: Path, source: str, *flags: str) -> Path:
    program = scratch / Path(source).stem
    subprocess.run(words("gcc", WORKLOADS / source, "-o", program, *flags), check=True)
    return program


@contextmanager
def running(*command: Word, copies: int = 1) -> Iterator[list[subprocess.Popen[bytes]]]:
    processes = [subprocess.Popen(words(*command), stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL) for _ in range(copies)]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def sleepers(count: int) -> AbstractContextManager[object]:
    return running("sleep", "infinity", copies=count)


class Terminal:
    """A full-screen program on a 160x50 pseudo-terminal whose output is counted."""

    def __init__(self, *command: Word) -> None:
        self.fd, follower = os.openpty()
        fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self.began = time.monotonic()
        self.process = subprocess.Popen(words("setsid", "--ctty", *command), env=environment,
                                        stdin=follower, stdout=follower, stderr=follower)
        os.close(follower)
        self.pid = self.process.pid

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def read(self, seconds: float, until: bytes | None = None) -> bytes:
        deadline = time.monotonic() + seconds
        seen = bytearray()
        while (left := deadline - time.monotonic()) > 0 and not (until and until in seen):
            if select.select([self.fd], [], [], left)[0]:
                seen += os.read(self.fd, 1 << 16)
        assert until is None or until in seen, f"{until!r} did not appear"
        return bytes(seen)

    def type(self, keys: bytes) -> None:
        os.write(self.fd, keys)
