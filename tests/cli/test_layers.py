"""The rules of docs/internals/architecture.md: what includes what, and how types are named."""

import graphlib
import re
from collections import defaultdict

import pytest

from harness import ROOT

INCLUDE = re.compile(r'^#\s*include\s*(?:"|<(?=drilltop/))([^">]+)', re.M)

# Each may also use base, and whatever these use.
USES = {
    "base": [],
    "model": [],
    "counters": ["sampler", "model"],
    "sampler": ["model"],
    "image": ["model"],
    "unwind": ["image"],
    "disasm": ["model"],
    "symbol": ["image", "disasm"],
    "store": ["model"],
    "preload": [],
    "capture": ["preload", "counters", "sampler", "image", "unwind", "symbol", "store"],
    "query": ["store", "symbol"],
    "report": ["query"],
    "trigger": ["report"],
    "ui": ["query"],
    "cli": ["capture", "query", "report", "trigger", "ui"],
}


def reachable(module):
    return {module, "base"}.union(*(reachable(used) for used in USES[module]))


def test_every_module_is_in_the_table():
    folders = [*(ROOT / "src").iterdir(), *(ROOT / "include" / "drilltop").iterdir()]
    assert {folder.name for folder in folders if folder.is_dir()} == set(USES)


@pytest.mark.parametrize("module", USES)
def test_includes_point_down(module):
    private, public = ROOT / "src" / module, ROOT / "include" / "drilltop" / module
    files = [*private.rglob("*.[ch]"), *public.rglob("*.h")]
    assert files
    wrong = []
    for file in files:
        for name in INCLUDE.findall(file.read_text()):
            if name.startswith("drilltop/"):
                allowed = name.split("/")[1] in reachable(module)
            else:
                allowed = (file.parent / name).resolve().is_relative_to(private)
            if not allowed:
                wrong.append(f"{file.relative_to(ROOT)} includes {name}")
    assert wrong == []


@pytest.mark.parametrize("module", USES)
def test_a_modules_folders_include_each_other_one_way(module):
    uses = defaultdict(set)
    for file in (ROOT / "src" / module).rglob("*.[ch]"):
        for name in INCLUDE.findall(file.read_text()):
            folder = (file.parent / name).resolve().parent
            if not name.startswith("drilltop/") and folder != file.parent:
                uses[file.parent].add(folder)
    graphlib.TopologicalSorter(uses).prepare()  # raises CycleError, which lists the folders


def test_no_two_types_share_a_name():
    definition = re.compile(
        r"^(?:typedef (?:struct|enum|union)[^;{]*\{.*?^\} (\w+);|struct (\w+) \{)", re.M | re.S)
    files = defaultdict(list)
    for file in [*(ROOT / "src").rglob("*.[ch]"), *(ROOT / "include").rglob("*.h")]:
        for typedef, struct in definition.findall(file.read_text()):
            files[typedef or struct].append(str(file.relative_to(ROOT)))
    assert len(files) > 500
    assert {name: where for name, where in files.items() if len(where) > 1} == {}
