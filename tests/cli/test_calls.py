"""--calls and --count on programs whose calls are known."""

import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from harness import DRILLTOP, needs_root, query, run, wait_for

PLAIN = ("-O2", "-g", "-pthread")
HOOKS = "-finstrument-functions"
SHARED = ("-shared", "-fPIC", HOOKS)
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

KNOWN_EDGES = {
    (None, "main"): 2, ("main", "known"): 1, ("main", "repeat"): 1,
    ("known", "fib"): 1, ("fib", "fib"): 1972,
    ("known", "inlined"): 5, ("land", "inlined"): 25, ("inlined", "leaf"): 30,
    ("known", "dive"): 1, ("dive", "dive"): 19999, ("dive", "leaf"): 1,
    ("known", "land"): 1, ("land", "jump"): 100, ("jump", "jump"): 200, ("land", "roomy"): 25,
    ("known", "compare"): 1,
    ("known", "run_threads"): 1, (None, "worker"): 4, ("worker", "repeat"): 4,
    ("known", "run_child"): 1, ("run_child", "repeat"): 1, ("repeat", "leaf"): 4018,
}
THROWN_EDGES = {
    ("entry", "guarded"): 50, ("guarded", "thrower"): 50, ("thrower", "thrower"): 100,
    ("guarded", "Guard::~Guard"): 50, ("Guard::~Guard", "tidy"): 50, ("entry", "recover"): 25,
}


def record(folder, *command, options=("--calls",), **how):
    path = folder / "calls.drill"
    return path, run(*options, "--force", "--record", path, "--", *command, **how)


def edges(path):
    found = Counter()
    for line in run("export", path, "--format", "folded", "--event", "calls").stdout.splitlines():
        stack, calls = line.rsplit(" ", 1)
        found[tuple([None, *stack.split(";")[1:]][-2:])] += int(calls)
    return dict(found)


def column(path, key="self", *options, event="calls"):
    rows = query("report", path, "--event", event, *options)["rows"]
    return {row["name"]: row[key] for row in rows}


def need(compiler):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    return compiler


@pytest.fixture(scope="module")
def program(build):
    return build("calls.c", *PLAIN, HOOKS)


@pytest.fixture(scope="module")
def plain(build):
    return build("calls.c", *PLAIN)


@pytest.fixture(scope="module")
def known(program, tmp_path_factory):
    return record(tmp_path_factory.mktemp("calls"), program)[0]


def test_every_edge_is_exact(known):
    assert edges(known) == KNOWN_EDGES


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ("-O0", "-no-pie")), ("gcc", ("-O3", "-D_FORTIFY_SOURCE=2")),
    ("clang", ("-O0",)), ("clang", ("-O2",)),
])
def test_compilers_agree(build, tmp_path, compiler, flags):
    built = build("calls.c", *flags, "-pthread", HOOKS, compiler=need(compiler))
    found = edges(record(tmp_path, built)[0])
    # glibc's headers have inline functions, which are instrumented too.
    assert {edge: found[edge] for edge in found if edge[1] != "printf"} == KNOWN_EDGES


def test_reports_give_counts_and_not_sums_of_subtrees(known):
    def neighbours(direction, name):
        nodes = query("callgraph", known, "--event", "calls", direction, name)["nodes"]
        return nodes[0]["calls"], {n["name"]: n["calls"] for n in nodes[1:]}

    assert column(known)["leaf"] == 4049
    assert neighbours("--callers", "repeat") == (6, {"worker": 4, "main": 1, "run_child": 1})
    assert neighbours("--callers", "fib") == (1973, {"fib": 1972, "known": 1})
    assert neighbours("--callees", "land") == (1, {"jump": 100, "inlined": 25, "roomy": 25})
    assert neighbours("--callees", "dive") == (20000, {"dive": 19999, "leaf": 1})
    text = run("callgraph", known, "--event", "calls", "--callees", "dive").stdout
    assert "19,999" in text and "leaf" in text and "%" not in text
    assert "4,049" in run("report", known, "--event", "calls").stdout


def test_each_thread_has_its_own_counts_and_critical_path(known):
    rows = query("report", known, "--event", "calls", "--by", "thread")["rows"]
    workers = [row for row in rows if row["name"] == "worker"]
    assert [row["self"] for row in workers] == [1002] * 4
    path = query("callgraph", known, "--event", "calls.time", "--critical-path",
                 "--tid", workers[0]["tid"])["path"]
    assert path[0]["name"] == "worker"


@pytest.mark.statistical
def test_times_match_the_programs_own_clock(program, tmp_path):
    path, result = record(tmp_path, program, "timed")
    own_ns, nap_ns = map(int, result.stdout.split())
    self, total = (column(path, key, event="calls.time") for key in ("self", "total"))
    assert self["nap"] == pytest.approx(nap_ns, rel=0.1)
    assert self["timed"] == pytest.approx(own_ns, rel=0.2)
    assert total["timed"] == self["timed"] + self["nap"] + self["jump"]
    critical = query("callgraph", path, "--event", "calls.time", "--critical-path")["path"]
    assert [step["name"] for step in critical] == ["main", "timed", "nap"]
    # A call's time shows while it lasts, and not all at its end.
    assert column(path, "self", "--to", "-0.1", event="calls.time")["nap"] > 0
    (rate,) = query("counters", path, "--metric", "calls.rate")["series"]
    assert max(value or 0 for _, value in rate["points"]) > 0


@pytest.mark.parametrize("compiler, flag", [
    ("g++", "-O2"), ("clang++", "-O2"), ("clang++", "-O0"),
])
def test_exceptions(build, tmp_path, compiler, flag):
    path, _ = record(tmp_path, build("calls.cpp", flag, HOOKS, compiler=need(compiler)))
    assert edges(path) == {(None, "main"): 1, ("main", "entry"): 1, **THROWN_EDGES}


def test_plugins_that_share_an_address_or_bring_their_own_runtime(build, program, tmp_path):
    first, second = (build("calls_plugin.c", *SHARED, f"-DNAME={name}") for name in ("one", "two"))
    thrower = build("calls.cpp", *SHARED, compiler=need("g++"))
    path, _ = record(tmp_path, program, "plugins", first, second, first, thrower)
    assert edges(path) == {
        (None, "main"): 1, ("main", "plugins"): 1, ("plugins", "entry"): 4,
        ("entry", "one"): 2, ("entry", "two"): 1, **THROWN_EDGES,
    }


def test_signal_handlers_that_interrupt_the_hooks(program, tmp_path):
    path, result = record(tmp_path, program, "signals")
    found = edges(path)
    assert found["repeat", "leaf"] == 1000000 and found["signals", "repeat"] == 1
    assert found["handler", "in_handler"] == int(result.stdout) > 10
    assert (None, "handler") not in found


def test_edges_stay_exact_past_the_limit_on_contexts(program, tmp_path):
    path, result = record(tmp_path, program, "contexts", 19)
    assert "too many different stacks" in result.stderr
    nodes = query("callgraph", path, "--event", "calls", "--callees", "right")["nodes"]
    assert [node["calls"] for node in nodes] == [2**19 - 1, 2**18 - 1, 2**18 - 1]


def test_short_threads(program, tmp_path):
    path, _ = record(tmp_path, program, "threads", 2000, options=("--calls", "-i", "10ms"))
    assert column(path)["leaf"] == 20000
    rows = query("report", path, "--event", "calls", "--by", "thread")["rows"]
    assert Counter(row["self"] for row in rows) == {12: 2000, 2: 1}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_crash_loses_nothing(program, tmp_path, number):
    path, _ = record(tmp_path, program, "repeat", 123456, int(number), status=128 + number,
                     cwd=tmp_path)
    assert column(path)["leaf"] == 123456


@pytest.mark.parametrize("options", [
    ("--calls",), pytest.param(("--count", "leaf"), marks=needs_root),
])
def test_the_command_survives_drilltop(program, spawn, options):
    drilltop = spawn(DRILLTOP, *options, "--headless", "--", program, "serve", 1000, **PIPES)
    assert drilltop.stdout.readline() == "ready\n"
    drilltop.kill()
    drilltop.wait()
    assert drilltop.communicate("\n")[0] == "done\n"


def test_programs_that_calls_cannot_follow(build, plain, tmp_path):
    path, result = record(tmp_path, plain, "repeat", 1)
    assert "-finstrument-functions" in result.stderr
    run("report", path, "--event", "calls", status=2)
    static = build("calls_plugin.c", "-DNAME=main", "-w", "-static")
    assert "statically linked" in record(tmp_path, static, status=1)[1].stderr


@pytest.mark.parametrize("options, message", [
    (("--calls",), "has to start the program"),
    (("--count", "f"), "-p PID"),
    (("--calls", "--count", "f", "--", "true"), "choose one"),
])
def test_wrong_usage(options, message):
    assert message in run("--headless", *options, status=2).stderr


@needs_root
@pytest.mark.statistical
def test_count_covers_threads_children_globs_and_libraries(plain, tmp_path):
    options = [f"--count={name}" for name in ("leaf", "lea?", "qsort", "run_[tc]h[ri]*")]
    path, _ = record(tmp_path, plain, options=options)
    assert column(path) == {"leaf": 4049, "qsort": 1, "run_threads": 1, "run_child": 1}
    (rate,) = query("counters", path, "--metric", "calls.rate")["series"]
    ends = [0] + [end for end, _ in rate["points"]]
    calls = sum((end - start) * value for start, (end, value) in zip(ends, rate["points"]))
    assert calls == pytest.approx(4052, rel=0.05)


@needs_root
@pytest.mark.parametrize("scene, size, calls", [("repeat", 50000, 50000), ("brood", 3, 850)])
def test_count_is_exact_behind_a_shell(plain, tmp_path, scene, size, calls):
    path, _ = record(tmp_path, "sh", "-c", f"{plain} {scene} {size}; true",
                     options=("--count", f"{plain}:leaf"))
    assert column(path) == {"leaf": calls}


@needs_root
@pytest.mark.parametrize("by_threads", [False, True])
def test_count_in_a_running_process_and_no_other(plain, tmp_path, spawn, by_threads):
    copy = shutil.copy(plain, tmp_path / "a copy")
    server, stranger = (spawn(copy, "serve", 500, **PIPES) for _ in range(2))
    assert server.stdout.readline() == stranger.stdout.readline() == "ready\n"
    os.unlink(copy)
    path = tmp_path / "running.drill"
    # A thread's id stands for its process, which counts once however often it is named.
    pids = ",".join(os.listdir(f"/proc/{server.pid}/task")) if by_threads else server.pid
    drilltop = spawn(DRILLTOP, "--count", "leaf", "-p", pids, "--record", path)
    wait_for(path.exists, "the recording")
    assert stranger.communicate("\n")[0] == server.communicate("\n")[0] == "done\n"
    assert drilltop.wait() == 0
    assert column(path) == {"leaf": 2500}


@needs_root
@pytest.mark.parametrize("function, status, message", [
    ("laef", 1, "did you mean leaf"),
    ("strlen", 1, "IFUNC"),
    ("*", 2, "at most 64"),
    ("/absent/lib.so:leaf", 1, "check the command"),
    ("nap", 0, "saw no call of nap"),
])
def test_count_says_why_it_has_nothing(plain, tmp_path, function, status, message):
    _, result = record(tmp_path, plain, "repeat", 1, options=("--count", function), status=status)
    assert message in result.stderr


def test_count_without_privilege():
    if os.geteuid() == 0 and shutil.which("setpriv") is None:
        pytest.skip("setpriv is not installed")
    prefix = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    result = run("--headless", "--count", "leaf", "--", "true", status=1,
                 prefix=prefix if os.geteuid() == 0 else (), env={"PATH": os.environ["PATH"]})
    assert "sudo" in result.stderr
