"""Records with the service's capabilities, and tells what worked in tests/install/scene."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import ROOT, query, run

FEATURES = {"stacks", "container", "jit", "kernel", "sleeper", "io", "exits"}
UNIT = (ROOT / "data" / "drilltop.service.in").read_text()


def setting(name: str) -> list[str]:
    return " ".join(re.findall(rf"^{name}=(.*)", UNIT, re.M)).split()


def record(recording: Path, *args: object, prefix: Sequence[object] = (),
           without: str | None = None, instead: str | None = None) -> Path:
    capabilities = setting("AmbientCapabilities")
    assert capabilities == setting("CapabilityBoundingSet")
    granted = [instead if name == without else name for name in capabilities]
    names = ",".join("+" + name[4:].lower() for name in granted if name is not None)
    prefix = [*prefix, "setpriv", "--reuid=54322", "--regid=54322", "--clear-groups",
              "--no-new-privs", f"--bounding-set=-all,{names}", f"--inh-caps={names}",
              f"--ambient-caps={names}"]
    with recording.open("wb") as file:
        run("--record", "-", *args, prefix=prefix, capture_output=False, stdout=file)
    return recording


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
    rows = query("processes", recording)["rows"]
    exits = Counter(row["name"] for row in rows if row["exited"])
    works = {
        "stacks": mostly(cpu, "spinner", r"^spinner;_start;.*;main;spin_alpha"),
        "container": mostly(cpu, "boxed", r"^boxed;_start;.*;main;spin_beta"),
        "jit": mostly(cpu, "jit", r"_tenant"),
        "kernel": mostly(cpu, "dd", r"vfs_read"),
        "sleeper": mostly(blocked, "sleeper", r"^sleeper;_start;.*;main;.*nanosleep"),
        "io": any(row["io_complete"] for row in rows if row["name"] == "dd"),
        # The two take turns, and sweeps alone see far fewer of the briefer one.
        "exits": exits["blinker"] >= max(exits["napper"] - 1, 2),
    }
    return {feature for feature in FEATURES if works[feature]}


def lost_without(capability: str | None, build: Callable[..., Path], folder: Path) -> set[str]:
    """On this machine. Where it is busy, waits are polled, so the sleeper is not judged."""
    shutil.copy(build("phases.c", "-O2", "-g"), folder)
    shutil.copy(build("jit_reuse.c", "-O2"), folder)
    scene = [ROOT / "tests" / "install" / "scene", folder, folder / "scene"]
    recording = record(folder / "a.drill", "--duration", "1.5s", "-F", 999, "--stack-size", "4K",
                       prefix=scene, without=capability)
    return FEATURES - working_features(recording) - {"sleeper"}
