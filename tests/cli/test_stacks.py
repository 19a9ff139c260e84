"""Stacks from real samples, over toolchains and programs whose calls are known."""

import platform
import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness import WORKLOADS, needs_root, query, run, wait_for

pytestmark = needs_root

SPIN = "outer;inner;spin"
NO_EH_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


class Profile:
    def __init__(self, recording):
        self.recording = recording
        self.stacks = Counter()
        for line in run("export", recording, "--format", "folded").stdout.splitlines():
            stack, weight = line.rsplit(" ", 1)
            self.stacks[stack] += int(weight)

    def share(self, pattern, among=""):
        """The part of the weight of the stacks that match `among` that also matches `pattern`."""
        chosen = {stack: w for stack, w in self.stacks.items() if re.search(among, stack)}
        assert chosen, f"no stack matches {among}: {self.stacks.most_common(5)}"
        return sum(w for s, w in chosen.items() if re.search(pattern, s)) / sum(chosen.values())

    def whole(self):
        report = query("report", self.recording)
        assert report["samples"] >= 30
        return 1 - report["truncated"] / report["samples"]


@pytest.fixture
def record(tmp_path):
    def record_command(*command, options=(), **run_options):
        recording = tmp_path / "stacks.rec"
        run("--record", recording, "-F", 999, *options, "--", *command, **run_options)
        return Profile(recording)

    return record_command


def need(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")


def from_main(*calls):
    """Matches a whole stack: the process, the entry point, libc's start-up, then these calls."""
    return r"^[^;]+;_start;([^;]*libc[^;]*;)+main;" + ";".join(calls) + "(;|$)"


@pytest.mark.parametrize("command", [
    "gcc -O0",
    "gcc -O2 -no-pie -fuse-ld=gold",
    "gcc -O3 -fuse-ld=mold",
    "gcc -O2 -static",
    "gcc -O2 -static-pie",
    f"gcc -O2 -g {NO_EH_FRAME}",
    f"gcc -O2 -g -gz=zlib-gnu {NO_EH_FRAME}",
    f"gcc -O2 -fno-omit-frame-pointer {NO_EH_FRAME}",
    "clang -O1",
    "clang -O3 -fuse-ld=lld",
])
@pytest.mark.statistical
def test_toolchains(record, build, command):
    compiler, *flags = command.split()
    need(compiler)
    for linker in re.findall(r"-fuse-ld=(\w+)", command):
        need(f"ld.{linker}")
    profile = record(build("nested.c", *flags, compiler=compiler), "plain", 120)
    assert profile.share(from_main(SPIN), among=";spin") > 0.97
    assert profile.whole() > 0.95


@pytest.mark.parametrize("how, among, pattern", [
    ("thread", ";spin", f"^[^;]+;[^;]+;[^;]+;in_thread;{SPIN}"),
    ("signal", ";spin", from_main(".*raise.*", "on_signal", SPIN)),
    ("callback", ";spin", from_main(".*qsort.*", "compare", SPIN)),
    ("clock", "clock_gettime", from_main("read_clock")),
    ("context", ";spin", f"^[^;]+;[^;]+;{SPIN}"),
])
@pytest.mark.statistical
def test_unusual_callers(record, build, how, among, pattern):
    profile = record(build("nested.c", "-O2"), how, 120)
    assert profile.share(pattern, among) > 0.97
    assert profile.whole() > 0.95


def test_deep_recursion(record, build):
    profile = record(build("nested.c", "-O1"), "deep", 120, 1400)
    assert profile.share(from_main("(recurse;){1400}" + SPIN), among=";spin") == 1


def test_a_stack_deeper_than_the_copy_is_marked(record, build):
    profile = record(build("nested.c", "-O2", "-fomit-frame-pointer"), "wide", 120, 8)
    if platform.machine() == "x86_64":
        assert profile.share(";main;", among=";spin") == 0
    assert profile.share(f"wide;{SPIN}", among=";spin") == 1
    assert profile.whole() < 0.2


@pytest.mark.statistical
def test_frame_pointers_go_on_where_the_copy_ends(record, build):
    profile = record(build("nested.c", "-O1", "-fno-omit-frame-pointer"), "wide", 120, 8)
    assert profile.share(";main;(wide;){8}" + SPIN, among=";spin") > 0.97


@pytest.mark.statistical
def test_a_stripped_function_is_one_row(record, build):
    program = build("nested.c", "-O2", "-static", "-Wl,--build-id=none")
    symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    start = int(re.search(r"(\w+) T spin$", symbols, re.M)[1], 16)
    profile = record(build("nested.c", "-O2", "-static", "-Wl,--build-id=none", "-s"), "plain", 120)
    assert profile.share(rf";nested\+{start:#x}$") > 0.8
    assert profile.whole() > 0.95


@pytest.mark.statistical
def test_32_bit_process(record, build):
    try:
        program = build("nested.c", "-O2", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")
        subprocess.run([program, "plain", "0"], check=True)
    except (subprocess.CalledProcessError, OSError):
        pytest.skip("32-bit programs cannot be built or run here")
    assert record(program, "plain", 120).share(from_main(SPIN), among=";spin") > 0.97


@pytest.mark.statistical
def test_cpp(record, build):
    need("g++")
    profile = record(build("nested.cc", "-O2", compiler="g++"))
    assert profile.share(f";{SPIN}", among=";spin") > 0.97
    assert profile.whole() > 0.95


@pytest.mark.statistical
def test_rust(record, build):
    need("rustc")
    profile = record(build("nested.rs", "-O", compiler="rustc"))
    assert profile.share(f"thread_start;.*{SPIN}", among=";spin") > 0.97
    assert profile.whole() > 0.95


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-buildmode=pie"]])
@pytest.mark.statistical
def test_go(record, tmp_path, flags):
    need("go")
    program = tmp_path / "nested"
    subprocess.run(["go", "build", "-o", program, *flags, WORKLOADS / "nested.go"], check=True)
    profile = record(program)
    calls = r"^[^;]+;runtime\.goexit[^;]*;([^;]+;)?main\.outer;main\.inner;main\.spin"
    assert profile.share(calls, among=r"main\.spin") > 0.97
    assert profile.whole() > 0.9


PYTHON = """
import json, re, zlib
for i in range(150):
    text = json.dumps([{"n": n, "s": str(n) * 5} for n in range(1000)])
    re.findall(r"[0-9]+", zlib.decompress(zlib.compress(text.encode())).decode())
"""
SQL = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
    select i, hex(randomblob(8)) s from n;
create index by_s on t(s);
"""


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-c", PYTHON],
    ["sqlite3", ":memory:", SQL],
    ["g++", "-O2", "-S", "-o", "-", WORKLOADS / "nested.cc"],
], ids=["python3", "sqlite3", "gcc"])
@pytest.mark.statistical
def test_distribution_programs(record, command):
    need(command[0])
    assert record(*command).whole() > 0.98


@pytest.mark.statistical
def test_short_lived_processes(record, build):
    loop = 'for i in $(seq 15); do "$0" plain 15; done'
    profile = record("sh", "-c", loop, build("nested.c", "-O2"))
    assert profile.share(from_main(SPIN)) > 0.6


@pytest.mark.statistical
def test_a_binary_replaced_while_it_runs(tmp_path, build, spawn):
    program = tmp_path / "программа 程序"
    shutil.copy(build("nested.c", "-O2"), program)
    process = spawn(program, "plain", 60000)
    program.unlink()
    shutil.copy(build("nested.c", "-O0", "-Dspin=other"), program)
    run("--record", tmp_path / "r", "-F", 999, "-p", process.pid, "--duration", "0.4")
    assert Profile(tmp_path / "r").share(from_main(SPIN)) > 0.9


def in_namespaces(script, *args):
    command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", script, *args]
    if subprocess.run([*command[:5], "true"], capture_output=True).returncode != 0:
        pytest.skip("namespaces cannot be made here")
    return command


@pytest.mark.parametrize("mount", [
    "mkdir root",
    "mkdir root lower upper work; mount -t tmpfs none lower; cp $1 lower/app; "
    "mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work root",
], ids=["tmpfs", "overlayfs"])
@pytest.mark.statistical
def test_short_lived_processes_in_a_container(record, build, tmp_path, mount):
    script = f"""mount -t tmpfs none $0; cd $0; {mount}; test -e root/app || cp $1 root/app
                 for i in $(seq 10); do root/app plain 15; done; sleep 1"""
    (tmp_path / "private").mkdir()
    profile = record(*in_namespaces(script, tmp_path / "private", build("nested.c", "-O2")))
    assert profile.share(from_main(SPIN), among="^app;") > 0.7


@pytest.mark.statistical
def test_jit_frames_in_a_container(tmp_path, spawn):
    need("node")
    code = """function spin() { let s = 0; for (let i = 0; i < 1e6; i++) s ^= i; return s; }
              function outer() { for (;;) spin(); }
              console.log("ready"); outer();"""
    script = 'mount -t tmpfs none /tmp; cd /tmp; exec node --perf-basic-prof "$0" -e "$1"'
    with open(tmp_path / "out", "w") as out:
        parent = spawn(*in_namespaces(script, "--no-turbo-inlining", code), stdout=out)
    wait_for((tmp_path / "out").read_text, "node to start")
    with open(f"/proc/{parent.pid}/task/{parent.pid}/children") as children:
        pid = children.read().strip()
    run("--record", tmp_path / "r", "-F", 999, "-p", pid, "--duration", "0.5")
    profile = Profile(tmp_path / "r")
    # Debian's node 18 has the older prefix, and no names for V8's builtins.
    assert profile.share("node::Start.*v8::Script::Run.*;(JS|LazyCompile):[^;]*spin") > 0.7
    assert profile.whole() > 0.9
