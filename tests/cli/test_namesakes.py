"""Different functions of one name are different rows, in every view."""

import re
import shutil
import subprocess

import pytest

from harness import WORKLOADS, needs_root, query, run

pytestmark = [needs_root, pytest.mark.statistical]

SOURCES = WORKLOADS / "namesakes"
STATICS = ["main.c", "left/util.c", "right/util.c"]


def record(folder, command, sources):
    compiler, *flags = command.split()
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    folder.mkdir(exist_ok=True)
    subprocess.run([compiler, *flags, *sources, "-o", folder / "app"], cwd=SOURCES, check=True)
    run("--record", folder / "app.drill", "-F", 999, "--", folder / "app")
    return folder / "app.drill"


def rows(recording, *words):
    return {row["name"]: row for row in query("report", recording, *words)["rows"]
            if row["module"] == "app"}


def stacks(recording):
    return run("export", recording, "--format", "folded").stdout


@pytest.mark.parametrize("command", ["gcc -O2 -g", "clang -O2 -g", "gcc -O2 -g -flto"])
def test_static_functions_are_told_apart_by_file(tmp_path, command):
    recording = record(tmp_path, command, STATICS)
    found = rows(recording)
    assert {name for name, row in found.items() if row["self"] > 0} >= {
        "work (main.c)", "step (left/util.c)", "step (right/util.c)", "from_header"}
    assert not any(row["recursive"] for row in found.values())
    assert [name for name in found if name.startswith("from_header")] == ["from_header"]
    assert re.search(r"main;work \(main.c\);run_left;work \(left/util.c\);run_right;"
                     r"work \(right/util.c\);step \(right/util.c\) ", stacks(recording))


def test_a_whole_name_picks_one_function_and_a_plain_name_all(tmp_path):
    recording = record(tmp_path, "gcc -O2 -g", STATICS)
    total = {name: row["total"] for name, row in rows(recording).items()}
    left, right = total["step (left/util.c)"], total["step (right/util.c)"]
    assert query("report", recording, "--function", "step (left/util.c)")["total"] == left
    assert query("report", recording, "--function", "step")["total"] == left + right
    assert query("annotate", recording, "work")["function"] == "work (main.c)"
    listing = run("annotate", recording, "step (left/util.c)").stdout
    assert "SPIN(1)" in listing and "SPIN(3)" not in listing


@pytest.mark.parametrize("command", ["gcc -O2", "clang -O2 -fuse-ld=gold"])
def test_a_symbol_table_is_enough(tmp_path, command):
    recording = record(tmp_path, command, STATICS)
    assert re.search(r"main;work \(main.c\);run_left;work \(util.c\) #1;run_right;"
                     r"work \(util.c\) #2 ", stacks(recording))
    assert not any(row["recursive"] for row in rows(recording).values())


@pytest.mark.parametrize("command", ["g++ -O1", "g++ -O1 -g", "clang++ -O1 -g"])
def test_overloads_are_told_apart_by_parameters(tmp_path, command):
    found = rows(record(tmp_path, command, ["overloads.cc"]))
    assert set(found) >= {"parse(double)", "parse(char const*)", "Table::find()",
                          "Table::find() const", "unique"}
    assert not any(row["recursive"] for row in found.values())
    if "-g" in command.split():
        assert set(found) >= {"(anonymous namespace)::scale(int)",
                              "(anonymous namespace)::scale(unsigned long)"}
        assert sum("operator()" in name for name in found) == 2


def test_rust_closures_are_numbered(tmp_path):
    found = rows(record(tmp_path, "rustc -O -g", ["closures.rs"]))
    for number in 1, 2:
        assert not found["closures::main::{{closure}} #%d" % number]["recursive"]


def test_diffs_match_across_builds(tmp_path):
    def changes(before, after):
        return {row["name"]: row for row in query("diff", before, after)["rows"]}

    first = record(tmp_path / "first", "gcc -O1 -g", STATICS)
    second = record(tmp_path / "second", "clang -O2 -g", STATICS[::-1])
    found = changes(first, second)
    for name in ["work (main.c)", "step (left/util.c)", "step (right/util.c)"]:
        assert found[name]["before"] > 0 and found[name]["after"] > 0

    (tmp_path / "stub.c").write_text("void run_left(void) {}\n")
    alone = record(tmp_path / "alone", "gcc -O1 -g", ["main.c", tmp_path / "stub.c"])
    assert "work" in rows(alone)
    for found in changes(alone, first), changes(first, alone):
        assert found["work"]["before"] > 0 and found["work"]["after"] > 0


def test_libraries_with_one_base_name_are_different_modules(tmp_path):
    for units, side in enumerate(["left", "right"], 1):
        (tmp_path / side).mkdir()
        subprocess.run(["gcc", "-shared", "-fPIC", "-O1", "-g", "-I", SOURCES, "-xc", "-", "-o",
                        tmp_path / side / "plugin.so"], check=True, text=True,
                       input='#include "spin.h"\nvolatile unsigned long sink;\n'
                             f"void serve(void) {{ SPIN({2 * units}); }}\n")
    script = "import ctypes\nfor side in 'left', 'right': ctypes.CDLL(side + '/plugin.so').serve()"
    recording = tmp_path / "plugins.drill"
    run("--record", recording, "-F", 999, "--", "/usr/bin/python3", "-c", script, cwd=tmp_path)
    own = {row["module"]: row["self"] for row in query("report", recording)["rows"]
           if row["name"] == "serve"}
    assert set(own) == {"left/plugin.so", "right/plugin.so"}
    for module, weight in [*own.items(), ("plugin.so", sum(own.values()))]:
        assert query("report", recording, "--module", module)["total"] == weight
    listing = query("annotate", recording, "serve", "--module", "left/plugin.so")
    assert listing["module"] == "left/plugin.so"
