"""--heap on programs whose allocations are known."""

import os
import re
import shutil
import signal
import subprocess
from ctypes.util import find_library

import pytest

from harness import DRILLTOP, WORKLOADS, needs_root, query, run, wait_for

FLAGS = ("-O2", "-g", "-fomit-frame-pointer", "-pthread")
CXX_FLAGS = (*FLAGS, "-std=c++17", "-fsized-deallocation")
SHARED = ("-shared", "-fPIC")


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not installed")


def record(folder, *command, options=(), **how):
    path = folder / "heap.drill"
    result = run("--heap", "--force", "--record", path, *options, "--", *command, **how)
    return path, result


def owners(summary, figure):
    return {
        row["name"]: row["self"] for row in summary["owners"] if row["event"] == f"heap.{figure}"
    }


def folded(path, figure):
    lines = run(
        "export", path, "--format", "folded", "--event", f"heap.{figure}"
    ).stdout.splitlines()
    return [(line.rsplit(" ", 1)[0].split(";"), int(line.rsplit(" ", 1)[1])) for line in lines]


@pytest.fixture(scope="module")
def program(build):
    return build("heap.c", *FLAGS)


@pytest.fixture(scope="module")
def known(program, tmp_path_factory):
    path, _ = record(tmp_path_factory.mktemp("heap"), program, "known")
    return path, query("heap", path)


def test_one_thread_names_the_frames_of_every_profile(tmp_path):
    threads = run("--record", tmp_path / "a.drill", "--heap", "--calls", "--",
                  "sh", "-c", "cat /proc/$PPID/task/*/comm").stdout.split()
    assert threads.count("drilltop-name") == 1


def test_each_figure_has_its_owners(known):
    _, summary = known
    allocated = owners(summary, "allocated")
    buffer = summary["allocated"] - 8624561
    assert {
        name: allocated[name] for name in ("leak", "churn", "climb", "align", "grow", "recurse")
    } == {
        "leak": 100000,
        "churn": 120000,
        "climb": 8192000,
        "align": 6940,
        "grow": 201177,
        "recurse": 4444,
    }
    assert buffer == 4096, "standard output's"
    assert summary["allocations"] == 100 + 5000 + 1000 + 4 + 4 + 1 + 1
    assert owners(summary, "temporary") == {"churn": 5000, "grow": 3, "recurse": 1}
    assert (
        summary["peak"] == 8192000 + 100000 + buffer and owners(summary, "peak")["climb"] == 8192000
    )
    assert owners(summary, "leaked") == owners(summary, "live") == {"leak": 100000, "grow": 77}
    assert summary["lost"] == 0


def test_the_size_class_is_a_label(known, tmp_path):
    def weights(path, figure, *options):
        rows = query("report", path, "--event", f"heap.{figure}", *options)["rows"]
        return {row["name"]: row["self"] for row in rows if row["self"] > 0}

    path, _ = known
    for figure in "leaked", "live":
        assert weights(path, figure, "--by", "size") == {"1024": 100000, "128": 77}
    assert weights(path, "peak", "--by", "size") == {"8192": 8192000, "1024": 100000, "4096": 4096}
    assert weights(path, "allocated", "--where", "size=32") == {"churn": 120000}
    run("cut", path, "--where", "size=1024", "-o", tmp_path / "cut.drill")
    for figure in "peak", "live", "leaked":
        assert weights(path, figure, "--where", "size=1024") == {"leak": 100000}
        assert weights(tmp_path / "cut.drill", figure) == {"leak": 100000}


def test_a_diff_compares_peaks_as_they_are_and_not_per_second(known):
    path = known[0]
    peak = {row["name"]: row["self"] for row in query("report", path, "-e", "heap.peak")["rows"]}
    rows = query("diff", path, path, "-e", "heap.peak")["rows"]
    assert rows and all(row["before"] == row["after"] == peak[row["name"]] for row in rows)
    assert "B/s" not in run("diff", path, path, "-e", "heap.peak").stdout.split("metric")[0]


def test_sizes(known):
    sizes = {
        row["max_bytes"]: (row["min_bytes"], row["allocations"], row["allocated"])
        for row in known[1]["sizes"]
    }
    assert sizes[32] == (17, 5000, 120000) and sizes[64] == (33, 0, 0)
    assert sizes[8192] == (4097, 1002, 8192000 + 5000 + 4444)
    assert (min(sizes), max(sizes)) == (32, 262144)


def test_the_other_commands_take_heap_profiles(known):
    path, summary = known
    report = query("report", path, "--event", "heap.peak")
    assert (report["unit"], report["total"], report["truncated"]) == ("bytes", summary["peak"], 0)
    assert (
        query("callgraph", path, "--event", "heap.leaked", "--critical-path")["path"][-1]["name"]
        == "leak"
    )
    source = (WORKLOADS / "heap.c").read_text().splitlines()
    lines = [
        row
        for row in query("annotate", path, "climb", "--event", "heap.peak")["lines"]
        if row["self"]
    ]
    assert [(source[row["line"] - 1].strip(), row["self"]) for row in lines] == [
        ("blocks[i] = use(malloc(size));", 8192000)
    ]
    assert query("diff", path, path, "--event", "heap.allocated")["rows"][0]["before"] > 0
    stacks = folded(path, "allocated")
    assert all(stack[1] == "_start" and "main" in stack for stack, _ in stacks)
    assert [stack.count("recurse") for stack, weight in stacks if weight == 4444] == [1501]
    highest = query("counters", path, "--metric", "heap.live")["series"][0]["points"]
    assert max(value or 0 for _, value in highest) == summary["peak"]


@needs("valgrind")
def test_agrees_with_valgrind(program, known):
    printed = subprocess.run(
        ["valgrind", program, "known"], capture_output=True, text=True
    ).stderr.replace(",", "")
    found = re.search(
        r"in use at exit: (\d+) bytes.*usage: (\d+) allocs \d+ frees (\d+) bytes", printed, re.S
    )
    assert [int(number) for number in found.groups()] == [
        known[1][key] for key in ("leaked", "allocations", "allocated")
    ]


@needs("heaptrack")
def test_agrees_with_heaptrack(program, known, tmp_path):
    subprocess.run(
        ["heaptrack", "-o", tmp_path / "peer", program, "known"], capture_output=True, check=True
    )
    for cost, figure in (
        ("allocations", "allocations"),
        ("temporary", "temporary"),
        ("peak", "peak"),
        ("leaked", "leaked"),
    ):
        subprocess.run(
            [
                "heaptrack_print",
                *tmp_path.glob("peer.*"),
                "--flamegraph-cost-type",
                cost,
                "-F",
                tmp_path / cost,
            ],
            capture_output=True,
            check=True,
        )
        lines = (tmp_path / cost).read_text().splitlines()
        for name in ("leak", "churn", "climb", "grow"):
            theirs = sum(int(line.split()[-1]) for line in lines if re.search(rf";{name} \(", line))
            # heaptrack_print takes a free for the last block's if only their size and stack match.
            mistaken = (figure, name) == ("temporary", "climb")
            assert mistaken or owners(known[1], figure).get(name, 0) == theirs, (figure, name)


def test_windows(program, tmp_path):
    path, result = record(tmp_path, program, "phases", options=("-i", "20ms"))
    start_ns = query("info", path)["start_monotonic_ns"]
    first, second = ((int(line) - start_ns) / 1e9 for line in result.stdout.split()[1:])
    early = query("heap", path, "--to", first)
    assert [
        owners(early, figure)["climb"] for figure in ("allocated", "retained", "live", "leaked")
    ] == [1000000, 1000000, 400000, 400000]
    middle = query("heap", path, "--from", first, "--to", second)
    assert (
        owners(middle, "allocated") == owners(middle, "retained") == {"leak": 5000, "climb": 1000}
    )
    assert owners(middle, "live") == owners(middle, "leaked") == {"leak": 5000}
    assert (
        owners(middle, "peak")["climb"] == 1000000
    ), "the peak's owners may be older than the window"
    late = query("heap", path, "--from", second)
    assert late["allocated"] == 0 and late["peak"] == 400000 + 5000 + 1000 + 4096


def test_signal_frames_coroutines_and_failures(program, tmp_path):
    path, _ = record(tmp_path, program, "odd")
    stacks = {stack[-1]: (stack, weight) for stack, weight in folded(path, "leaked")}
    assert {name: weight for name, (_, weight) in stacks.items()} == {
        "in_handler": signal.SIGUSR1,
        "in_coroutine": 66,
        "realigned": 77,
        "fail": 55,
    }
    assert all(
        stacks[name][0][1] == "_start" and "main" in stacks[name][0]
        for name in ("in_handler", "realigned")
    )


def test_threads(program, tmp_path):
    path, _ = record(tmp_path, program, "threads")
    summary = query("heap", path, "--function", "trade")
    assert (summary["allocations"], summary["allocated"], summary["leaked"]) == (
        800000,
        400000 * 64,
        64 * 48,
    )
    report = query(
        "report", path, "--event", "heap.allocations", "--by", "thread", "--comm", "trader"
    )
    assert [row["self"] for row in report["rows"]] == [200000] * 4 and report["truncated"] == 0


def test_stacks_past_the_limits(program, tmp_path):
    path, _ = record(tmp_path, program, "crowd", options=("-i", "20ms"))
    report = query("report", path, "--event", "heap.allocations")
    counts = {row["name"]: row["self"] for row in report["rows"]}
    assert counts["recurse"] + counts["leak"] + counts["[truncated]"] == 3400
    assert counts["[truncated]"] < 100 and report["truncated"] >= 1600


def test_damaged_shared_memory_harms_only_the_figures(program, tmp_path):
    path, _ = record(tmp_path, program, "scribble")
    summary = query("heap", path)
    assert summary["complete"] and summary["allocations"] > 0


def test_fork_and_exec(program, tmp_path):
    path, _ = record(tmp_path, "sh", "-c", f"{program} family; :")
    summary = query("heap", path, "--comm", "heap")
    assert owners(summary, "allocated") == {"climb": 1000000, "leak": 3 * 1000 + 7000}
    rows = query("report", path, "--event", "heap.leaked", "--by", "process", "--comm", "heap")[
        "rows"
    ]
    assert [row["self"] for row in rows] == [7000, 1000, 1000], "an exec leaks nothing"


def test_a_library_takes_the_place_of_another(program, build, tmp_path):
    plugins = [
        build("heap_plugin.c", *FLAGS, *SHARED, f"-DLEAKER={name}", f"-DBYTES={size}")
        for name, size in (("first", 1000), ("other", 2000))
    ]
    path, _ = record(tmp_path, program, "plugins", *plugins, plugins[0])
    leaks = [(stack[1], stack[-2:], weight) for stack, weight in folded(path, "leaked")]
    assert sorted(leaks) == [
        ("_start", ["enter", "first"], 2000),
        ("_start", ["enter", "other"], 2000),
    ]


def test_what_libc_keeps_for_itself_is_no_leak(build, tmp_path):
    path, _ = record(tmp_path, build("heap_caches.c", "-g"), env={**os.environ, "TZ": "Asia/Tokyo"})
    summary = query("heap", path)
    assert summary["allocated"] > 5000 and summary["leaked"] == len("a real leak") + 1


def check_operators(path):
    summary = query("heap", path)
    assert owners(summary, "allocated")["every_form"] == 4095
    assert (
        owners(summary, "allocations")["every_form"]
        == owners(summary, "temporary")["every_form"]
        == 12
    )
    return owners(summary, "leaked")


@needs("g++")
@pytest.mark.parametrize("allocator", [None, "jemalloc", "tcmalloc_minimal"])
def test_new_and_delete(build, tmp_path, allocator):
    if allocator is None:
        assert check_operators(
            record(tmp_path, build("heap.cpp", *CXX_FLAGS, compiler="g++"))[0]
        ) == {"leak_array": 1000}
        return
    if (library := find_library(allocator)) is None:
        pytest.skip(f"lib{allocator} is not installed")
    linked = build("heap.cpp", *CXX_FLAGS, "-Wl,--no-as-needed", f"-l:{library}", compiler="g++")
    assert check_operators(record(tmp_path, linked)[0])["leak_array"] == 1000


@needs("g++")
def test_a_c_program_loads_cxx(program, build, tmp_path):
    plugin = build("heap.cpp", *CXX_FLAGS, *SHARED, compiler="g++")
    assert check_operators(record(tmp_path, program, "plugins", plugin)[0]) == {"leak_array": 1000}


def test_a_preloaded_allocator_stays(program, tmp_path):
    if (allocator := find_library("jemalloc")) is None:
        pytest.skip("libjemalloc is not installed")
    environment = {**os.environ, "LD_PRELOAD": allocator}
    if "libasan" in subprocess.run(["ldd", DRILLTOP], capture_output=True, text=True).stdout:
        pytest.skip("AddressSanitizer refuses a preloaded allocator")
    path, result = record(
        tmp_path, "sh", "-c", f"{program} end 0; echo $LD_PRELOAD", env=environment
    )
    assert result.stdout.endswith(f"libdrilltop-heap.so:{allocator}\n")
    assert owners(query("heap", path, "--comm", "heap"), "leaked") == {"leak": 7000}


def test_an_allocator_that_calls_itself_counts_once(build, tmp_path):
    linked = build("heap.c", *FLAGS, build("heap_allocator.c", *SHARED))
    path, result = record(tmp_path, linked, "grow")
    assert (
        owners(query("heap", path), "allocations") == {"grow": 4}
        and "defines malloc" not in result.stderr
    )


def test_an_allocator_in_the_program_is_explained(build, tmp_path):
    _, result = record(
        tmp_path, build("heap.c", *FLAGS, WORKLOADS / "heap_allocator.c"), "end", "0"
    )
    assert "heap defines malloc itself" in result.stderr and "shared library" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGSEGV, signal.SIGKILL])
def test_the_data_outlasts_the_command(program, tmp_path, number):
    path, _ = record(
        tmp_path,
        program,
        "end",
        int(number),
        status=128 + number,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert owners(query("heap", path), "leaked") == {"leak": 7000}


def test_the_command_notices_nothing(program, tmp_path):
    alone = subprocess.run([program, "self-check"], capture_output=True, text=True)
    assert record(tmp_path, program, "self-check", status=7)[1].stdout == alone.stdout != ""


def test_a_limit_on_file_sizes_kills_nobody(program, tmp_path):
    _, result = record(tmp_path, "sh", "-c", f"ulimit -f 100; {program} end 0")
    assert "ulimit -f" in result.stderr


def start_prompted(spawn, program, path):
    drilltop = spawn(
        DRILLTOP,
        "--heap",
        "--record",
        path,
        "--",
        program,
        "prompted",
        1000000,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert drilltop.stdout.readline() == "ready\n"
    return drilltop


def test_live_blocks_show_while_it_runs_and_it_survives_drilltop(program, spawn, tmp_path):
    path = tmp_path / "heap.drill"
    drilltop = start_prompted(spawn, program, path)

    def live():
        shown = subprocess.run(
            [DRILLTOP, "report", path, "--event", "heap.live"], capture_output=True, text=True
        )
        return re.search(r"2.93 KiB .* leak\n", shown.stdout)

    wait_for(live, "the live blocks")
    drilltop.kill()
    assert drilltop.communicate("\n", timeout=30)[0] == "done\n"


def test_a_process_that_outlasts_the_recording_has_leaked_nothing(program, tmp_path):
    reader, writer = os.pipe()
    with open(reader), open(writer, "w"):
        path, result = record(tmp_path, "bash", "-c",
                              f"exec 3<&0; read < <(exec {program} prompted 1 <&3 2>/dev/null)",
                              stdin=reader)
    summary = query("heap", path, "--comm", "heap")
    assert summary["leaked"] == 0 and owners(summary, "live")["leak"] == 3000
    assert "heap still ran" in result.stderr


def test_a_stopped_drilltop_loses_events_and_says_so(program, spawn, tmp_path):
    path = tmp_path / "heap.drill"
    drilltop = start_prompted(spawn, program, path)
    drilltop.send_signal(signal.SIGSTOP)
    print(file=drilltop.stdin, flush=True)
    assert drilltop.stdout.readline() == "done\n"
    drilltop.send_signal(signal.SIGCONT)
    assert "went on without it" in drilltop.communicate(timeout=30)[1]
    summary = query("heap", path)
    assert (
        summary["lost"] > 0
        and abs(2 * owners(summary, "allocations")["churn"] + summary["lost"] - 2000000) <= 1
    )


def test_programs_that_cannot_take_the_library(build, tmp_path):
    static = build("heap.c", *FLAGS, "-static")
    assert "statically linked" in record(tmp_path, static, "end", "0", status=1)[1].stderr
    script = tmp_path / "script"
    script.write_text(f"#!{static} end\n")
    script.chmod(0o755)
    assert "statically linked" in record(tmp_path, script, status=1)[1].stderr
    assert not (tmp_path / "heap.drill").exists()
    assert "-- COMMAND" in run("--heap", "--headless", status=2).stderr


@needs_root
def test_setuid_is_refused(program, tmp_path):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    copy = shutil.copy(program, tmp_path)
    os.chown(copy, 65534, -1)
    os.chmod(copy, 0o4755)
    assert "setuid" in record(tmp_path, copy, "end", "0", status=1)[1].stderr


def test_a_recording_without_a_heap(tmp_path):
    run("--record", tmp_path / "plain", "--", "true")
    assert "drilltop --heap" in run("heap", tmp_path / "plain", status=1).stderr


def test_the_library_is_found_beside_a_moved_program(program, tmp_path):
    home = tmp_path / "with space"
    (home / "src" / "preload").mkdir(parents=True)
    moved = shutil.copy(DRILLTOP, home)
    shutil.copy(
        DRILLTOP.parent / "src" / "preload" / "libdrilltop-heap.so", home / "src" / "preload"
    )
    subprocess.run(
        [moved, "--heap", "--record", tmp_path / "heap.drill", "--", program, "end", "0"],
        check=True,
    )
    assert query("heap", tmp_path / "heap.drill")["leaked"] == 7000
