"""Situations of docs/internals/testing.md that no one feature's tests cover from end to end."""

import glob
import os
import re
import shutil
import subprocess

import pytest

from harness import DRILLTOP, ROOT, needs_root, open_files, query, run, wait_for


def test_each_test_that_the_page_names_exists():
    named = re.findall(r"`([\w/]+\.(?:py|c))`((?::?,? `\w+`)+)",
                       (ROOT / "docs/internals/testing.md").read_text())
    assert len(named) > 30
    for file, tests in named:
        (path,) = (ROOT / "tests").rglob(file)
        source = path.read_text()
        for test in re.findall(r"\w+", tests):
            defined = rf"^def test_{test}\(" if file.endswith(".py") else rf"\((test_)?{test}[,)]"
            assert re.search(defined, source, re.M), f"{file} has no {test}"


@needs_root
@pytest.mark.parametrize("prefix", [(), ("unshare", "--pid", "--fork", "--mount-proc")],
                         ids=["with exit records", "from /proc alone"])
@pytest.mark.statistical
def test_an_odd_name_spoils_no_figure(build, tmp_path, prefix):
    names = {"a) R 1\n(b": "a) R 1\n(b", "\x1b[31mX": "\x1b[31mX", "漢字": "漢字",
             os.fsdecode(b"\xff\xfebad"): r"\xff\xfebad"}
    script = 'for name; do "$0" "name:$name" spin:60 sleep:700 & done; wait'
    path = tmp_path / "a.drill"
    printed = run("--record", path, "-i", "50ms", "--", "sh", "-c", script,
                  build("consumer.c", "-O1", "-pthread"), *names, prefix=prefix).stdout
    rows = {row["pid"]: row for row in query("processes", path)["rows"]}
    found = set()
    for pid, cpu_ns, _ in (map(int, line.split()) for line in printed.splitlines()):
        found.add(rows[pid]["name"])
        assert cpu_ns - 15e6 <= rows[pid]["cpu_ns"] <= cpu_ns * 1.25 + 30e6
    assert found == set(names.values())


@needs_root
def test_a_binary_replaced_during_a_recording_and_its_successor_keep_their_names(
        build, spawn, tmp_path):
    program = shutil.copy(build("names.c", "-O2", "-g", "-fno-inline"), tmp_path)
    successor = shutil.copy(build("names.c", "-O2", "-g", "-DHIDDEN=impostor"), tmp_path / "next")
    script = '"$0" 60 & read started; mv "$1" "$0"; "$0" 0.2; read opened; kill $!'
    path = tmp_path / "a.drill"
    recorder = spawn(DRILLTOP, "--record", path, "-F", 999, "--", "sh", "-c", script, program,
                     successor, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    recorder.stdin.write(recorder.stdout.readline())
    # A file that is gone can be opened only through a process that still runs it.
    wait_for(lambda: f"{program} (deleted)" in open_files(recorder.pid), "the old file to be read")
    recorder.communicate(b"\n")
    assert recorder.returncode == 0

    def pids(function):
        rows = query("report", path, "--by", "process", "--function", function)["rows"]
        return [row["pid"] for row in rows]

    (old,), (new,) = pids("hidden_work"), pids("impostor")
    assert old != new


@needs_root
def test_a_static_function_of_a_stripped_library_is_not_the_export_before_it(build, tmp_path):
    flags = ("-O2", "-shared", "-fPIC", "-fno-toplevel-reorder")
    whole = build("library.c", *flags)
    symbols = subprocess.check_output(["nm", "-n", whole], text=True)
    start = re.search(r" T exported_before\n0*(\w+) t hidden_spin\n", symbols)[1]
    library = tmp_path / "libx.so"
    subprocess.run(["strip", whole, "-o", library], check=True)
    path = tmp_path / "a.drill"
    run("--record", path, "-F", 999, "--", "env", f"LD_PRELOAD={library}", "true")
    rows = [row for row in query("report", path)["rows"] if row["module"] == "libx.so"]
    assert [row["name"] for row in rows if row["self"] > 0][0] == f"libx.so+0x{start}"
    assert "exported_before" not in [row["name"] for row in rows]


@needs_root
@pytest.mark.skipif(any(glob.glob(f"/sys/bus/event_source/devices/*/events/cpu{dash}cycles")
                        for dash in "-_"), reason="this machine has a PMU")
def test_without_a_pmu_the_timer_samples_and_a_line_says_so(build, tmp_path):
    path = tmp_path / "a.drill"
    said = run("--record", path, "-F", 499, "--", build("phases.c", "-O2"), "alpha:100").stderr
    event = query("info", path)["events"][0]
    assert (event["source"], event["unit"]) == ("cpu-clock", "nanoseconds") and event["samples"]
    assert re.search("No PMU.* timer.*drilltop doctor", said)
