"""What a recording of tests/install/scene shows to have worked."""

import re
from pathlib import Path

from harness import query, run

FEATURES = {"stacks", "container", "jit", "kernel", "sleeper", "io", "exits"}


def mostly(stacks: list[tuple[str, int]], process: str, pattern: str) -> bool:
    own = [(stack, weight) for stack, weight in stacks if stack.startswith(process + ";")]
    fitting = sum(weight for stack, weight in own if re.search(pattern, stack))
    return fitting > 0.8 * sum(weight for _, weight in own)


def read_stacks(recording: Path, event: str) -> list[tuple[str, int]]:
    lines = run("export", recording, "--event", event).stdout.splitlines()
    return [(stack, int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in lines)]


def working_features(recording: Path) -> set[str]:
    sampled = query("info", recording)["events"] != []
    cpu = read_stacks(recording, "cpu") if sampled else []
    blocked = read_stacks(recording, "blocked.all") if sampled else []
    processes = {row["name"]: row for row in query("processes", recording)["rows"]}
    works = {
        "stacks": mostly(cpu, "spinner", r"^spinner;_start;.*;main;spin_alpha"),
        "container": mostly(cpu, "boxed", r"^boxed;_start;.*;main;spin_beta"),
        "jit": mostly(cpu, "jit", r"_tenant"),
        "kernel": mostly(cpu, "dd", r"vfs_read"),
        "sleeper": mostly(blocked, "sleeper", r"^sleeper;_start;.*;main;.*nanosleep"),
        "io": processes["dd"]["io_complete"],
        "exits": "true" in processes and processes["true"]["exited"],
    }
    return {feature for feature in FEATURES if works[feature]}
