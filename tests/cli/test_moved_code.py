"""Code that is not where its file's headers suggest: Go linked with C, and remapped programs."""

import os
import re
import shutil
import subprocess

import pytest

from harness import DRILLTOP, WORKLOADS, needs_root, open_files, query, run, wait_for

pytestmark = [needs_root, pytest.mark.statistical]


def share(recording, pattern, among=""):
    """Of the stacks that match `among`, the part that is whole and matches `pattern`."""
    lines = run("export", recording, "--format", "folded").stdout.splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines if re.search(among, line)]
    assert stacks, lines[:5]
    good = [stack for stack in stacks if re.search(pattern, stack[0]) and "[trunc" not in stack[0]]
    return sum(int(weight) for _, weight in good) / sum(int(weight) for _, weight in stacks)


@pytest.mark.parametrize("flags", [
    ["-ldflags=-s -w"],
    ["-buildmode=pie", "-ldflags=-s -w"],
], ids=" ".join)
def test_go_with_cgo(tmp_path, flags):
    """$GO chooses another toolchain. From 1.26 on, Go's table lacks the start of its code."""
    go = shutil.which(os.environ.get("GO", "go"))
    if go is None:
        pytest.skip("go is not installed")
    program, recording = tmp_path / "cgo", tmp_path / "cgo.drill"
    subprocess.run([go, "build", "-o", program, *flags, WORKLOADS / "cgo.go"], check=True,
                   env={**os.environ, "CGO_ENABLED": "1", "CC": "gcc"})
    run("--record", recording, "-F", 999, "--", program)
    assert share(recording, r"runtime\.main;(main\.main;)?main\.outer;main\.spin") > 0.1
    assert share(recording, r"runtime\.asmcgocall[^;]*;([^;]+;)?(in_c|cgo\+0x)") > 0.1


def record_remapped(tmp_path, spawn, program, kind, when):
    recording = tmp_path / "remap.drill"
    if when == "now":
        run("--record", recording, "-F", 999, "--", program, kind, when, cwd=tmp_path)
        return recording
    process = spawn(program, kind, when, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    cwd=tmp_path)
    assert process.stdout.readline() == b"started\n"
    recorder = spawn(DRILLTOP, "--headless", "--record", recording, "-F", "999", "-p",
                     str(process.pid))
    wait_for(lambda: any("perf_event" in name for name in open_files(recorder.pid)), "sampling")
    process.communicate(b"\n")
    assert recorder.wait(30) == 0
    return recording


@pytest.mark.parametrize("kind, when", [("anonymous", "now"), ("anonymous", "later"),
                                        ("memfd", "now"), ("file", "later")])
def test_remapped_code_keeps_its_names_and_stacks(tmp_path, spawn, build, kind, when):
    program = build("remap.c", "-O1", "-g")
    assert share(record_remapped(tmp_path, spawn, program, kind, when), "main;middle;leaf") > 0.8


@pytest.mark.parametrize("when", ["now", "later"])
def test_a_remapped_library_does_too(tmp_path, spawn, build, when):
    library = build("remap.c", "-O1", "-shared", "-fPIC")
    subprocess.run(["gcc", library, "-o", tmp_path / "host"], check=True)
    recording = record_remapped(tmp_path, spawn, tmp_path / "host", "anonymous", when)
    assert share(recording, "main;middle;leaf") > 0.8


@pytest.mark.parametrize("when", ["now", "later"])
def test_other_code_at_those_addresses_gets_no_name(tmp_path, spawn, build, when):
    recording = record_remapped(tmp_path, spawn, build("remap.c", "-O1", "-g"), "generated", when)
    rows = query("report", recording)["rows"]
    assert rows[0]["module"] == "[jit]"
    assert "leaf" not in [row["name"] for row in rows]
