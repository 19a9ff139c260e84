"""Includes follow the module table of docs/internals/architecture.md."""

import re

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
    "ui": ["query"],
    "cli": ["capture", "query", "report", "ui"],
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
