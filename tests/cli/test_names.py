"""From a running program to names in a report."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import harness

pytestmark = harness.needs_root

INLINED = "main;exported_work;hidden_work;middle_step;inner_step"


def record(tmp_path, *words, **options):
    recording = tmp_path / "names.drill"
    harness.run("--record", recording, "--force", "-F", "999", *words, **options)
    return recording


def share(recording, pattern, *words, **options):
    """The part of all weight whose folded stack matches."""
    folded = harness.run("export", recording, "--format", "folded", *words, **options).stdout
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
    matching = sum(int(weight) for stack, weight in stacks if re.search(pattern, stack))
    return matching / sum(int(weight) for _, weight in stacks)


def hottest(recording, *words):
    return harness.query("report", recording, *words)["rows"][0]


def start(spawn, *command):
    process = spawn(*command, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"started\n"
    return process


def needs(tool):
    if shutil.which(tool) is None:
        pytest.skip(f"{tool} is not installed")


@pytest.fixture
def whole(build):
    return build("names.c", "-O2", "-g", "-fno-inline")


@pytest.fixture
def stripped(whole, tmp_path):
    """A stripped program, whose debug file is tmp_path/debug/names.debug."""
    (tmp_path / "debug").mkdir()
    subprocess.check_call(["objcopy", "--only-keep-debug", whole, tmp_path / "debug/names.debug"])
    subprocess.run(["strip", whole, "-o", tmp_path / "names"], check=True)
    return tmp_path / "names"


def test_inlined_functions_and_lines_outlive_a_binary_at_a_non_english_path(whole, tmp_path):
    program = tmp_path / "données 数据" / "größe"
    program.parent.mkdir()
    shutil.copy(whole, program)
    recording = record(tmp_path, "--", program, 0.3)
    program.unlink()
    assert share(recording, INLINED) > 0.8
    row = hottest(recording)
    assert (row["name"], row["module"]) == ("inner_step", "größe")


@pytest.mark.parametrize("successor", ["nothing", "program", "fifo", "link"])
def test_a_deleted_or_replaced_binary_keeps_its_own_names(whole, build, spawn, tmp_path, successor):
    other = build("names.c", "-O2", "-g", "-DHIDDEN=impostor")
    program = Path(shutil.copy(whole, tmp_path))
    process = start(spawn, program, 30)
    program.unlink()
    if successor == "program":
        shutil.copy(other, program)
    elif successor == "fifo":
        os.mkfifo(program)
    elif successor == "link":
        program.symlink_to(other)
    assert share(record(tmp_path, "-p", process.pid, "--duration", "0.4"), INLINED) > 0.8


@pytest.mark.statistical
def test_a_20_ms_program_in_a_loop(whole, tmp_path):
    recording = record(tmp_path, "--", "sh", "-c", 'for i in $(seq 15); do "$0" 0.02; done', whole)
    assert share(recording, f"_start;.*{INLINED}", "--comm", "names") > 0.8


@pytest.mark.statistical
def test_binaries_that_shrink_while_they_are_read(whole, tmp_path):
    script = 'for i in $(seq 12); do cp "$0" $i; ./$i 0.02; truncate -s ${i}000 $i; done; "$0" 0.2'
    recording = record(tmp_path, "--", "sh", "-c", script, whole, cwd=tmp_path)
    assert share(recording, INLINED, "--comm", "names") > 0.8


def test_a_binary_and_its_debug_file_in_a_container(stripped, spawn, tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    script = 'mount -t tmpfs none "$0" && cp "$1" "$2" "$0" && exec "$0/names" 30'
    process = start(spawn, "unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script,
                    inside, stripped, tmp_path / "debug/names.debug")
    child = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    pid = child.read_text() if child.exists() else subprocess.check_output(
        ["pgrep", "-P", str(process.pid)], text=True)
    assert share(record(tmp_path, "-p", int(pid), "--duration", "0.4"), INLINED) > 0.8


def test_symbols_that_come_later_improve_a_recording(whole, stripped, build, tmp_path):
    recording = record(tmp_path, "--", stripped, 0.3)
    symbols = subprocess.check_output(["nm", whole], text=True)
    nameless = "names+0x" + re.search(r"0*(\w+) t hidden_work", symbols)[1]
    assert hottest(recording)["name"] == nameless

    shutil.copy(build("names.c", "-O2", "-g", "-DHIDDEN=impostor"), stripped)
    assert hottest(recording)["name"] == nameless
    shutil.copy(whole, stripped)
    assert share(recording, INLINED) > 0.8

    stripped.unlink()
    os.mkfifo(stripped)
    assert hottest(recording)["name"] == nameless
    assert share(recording, INLINED, "--debug-dir", tmp_path / "debug") > 0.8


def test_debug_dir_while_recording(stripped, tmp_path):
    recording = record(tmp_path, "--debug-dir", tmp_path / "debug", "--", stripped, 0.3)
    assert share(recording, INLINED) > 0.8


@pytest.mark.statistical
def test_kernel_functions(tmp_path):
    if int(Path("/proc/kallsyms").read_text()[-200:].splitlines()[-1].split()[0], 16) == 0:
        pytest.skip("this kernel hides its addresses")
    recording = record(tmp_path, "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=6000")
    assert share(recording, r"vfs_read.*;read_(iter_)?zero") > 0.5


def test_a_bpf_program_loaded_while_sampling(build, tmp_path):
    program = build("bpf_spin.c", "-O2")
    jit = Path("/proc/sys/net/core/bpf_jit_enable")
    if not jit.exists() or int(jit.read_text()) == 0 or subprocess.run([program]).returncode != 0:
        pytest.skip("this kernel does not compile and run BPF programs for us")
    rows = harness.query("report", record(tmp_path, "--", program))["rows"]
    assert any(re.fullmatch(r"bpf_prog_\w{16}_spin", row["name"]) and row["module"] == "[bpf]"
               for row in rows[:3])


@pytest.mark.alone
def test_generated_code_that_takes_the_address_of_older_code(build, tmp_path):
    recording = record(tmp_path, "--", build("jit_reuse.c", "-O2"))
    assert hottest(recording, "--to", "0.3")["name"] == "first_tenant"
    assert hottest(recording, "--from", "-0.3s")["name"] == "second_tenant"


@pytest.mark.alone
@pytest.mark.statistical
def test_a_large_map_gives_no_name_rather_than_that_of_older_code(build, tmp_path):
    recording = record(tmp_path, "--", build("jit_reuse.c", "-O2"), "2.8", "30000")
    assert hottest(recording, "--to", "0.5")["name"] == "first_tenant"
    last = hottest(recording, "--from", "-0.3s")
    assert last["module"] == "[jit]" and last["name"] != "first_tenant"


class Debuginfod(http.server.BaseHTTPRequestHandler):
    """Serves one file for one build id, or keeps every client waiting."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.may_answer.wait()
        if self.path != f"/buildid/{self.server.build_id}/debuginfo":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(self.server.contents))
        self.end_headers()
        self.wfile.write(self.server.contents)


@pytest.fixture
def debuginfod(stripped, tmp_path, monkeypatch):
    if "libdebuginfod.so.1" not in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True):
        pytest.skip("libdebuginfod1 is not installed")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Debuginfod)
    notes = subprocess.check_output(["readelf", "-n", stripped], text=True)
    server.build_id = re.search(r"Build ID: (\w+)", notes)[1]
    server.contents = (tmp_path / "debug/names.debug").read_bytes()
    server.asked, server.may_answer = [], threading.Event()
    threading.Thread(target=functools.partial(server.serve_forever, 0.05)).start()
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.may_answer.set()
    server.shutdown()
    server.server_close()


def test_debuginfod_is_asked_only_on_request(debuginfod, stripped, tmp_path):
    debuginfod.may_answer.set()
    recording = record(tmp_path, "--", stripped, 0.3)
    assert share(recording, INLINED) == 0
    assert debuginfod.asked == []
    assert share(recording, INLINED, "--debuginfod") > 0.8

    shutil.rmtree(tmp_path / "cache")
    assert share(record(tmp_path, "--debuginfod", "--", stripped, 1), INLINED) > 0.8


@pytest.mark.statistical
def test_a_silent_debuginfod_holds_up_neither_names_nor_exit(debuginfod, whole, stripped, tmp_path,
                                                             monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1000")  # longer than the harness waits
    script = '"$0" 0.4; "$1" 0.4'
    recording = record(tmp_path, "--debuginfod", "--", "sh", "-c", script, stripped, whole)
    assert debuginfod.asked
    assert share(recording, INLINED) > 0.3


@pytest.fixture
def in_private_tmp(tmp_path):
    """A command prefix that gives what follows its own pids, and tmp_path/tmp as /tmp."""
    (tmp_path / "tmp").mkdir()
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-c",
            'cd "$0" && mount --bind . /tmp && cd /tmp && exec "$@"', tmp_path / "tmp"]


def test_node_perf_map_in_other_namespaces(in_private_tmp, tmp_path):
    needs("node")
    shutil.copy(harness.WORKLOADS / "names.js", tmp_path / "tmp")
    recording = record(tmp_path, "--", *in_private_tmp, "node", "--perf-basic-prof", "names.js")
    assert (tmp_path / "tmp/perf-1.map").exists()
    assert "jitHotLoop" in hottest(recording)["name"]


def test_node_jitdump(tmp_path):
    needs("node")
    script = harness.WORKLOADS / "names.js"
    recording = record(tmp_path, "--", "node", "--perf-prof", script, cwd=tmp_path)
    assert "jitHotLoop" in hottest(recording)["name"]


@pytest.mark.statistical
def test_jvm_perf_map_written_at_exit(tmp_path):
    needs("javac")
    subprocess.run(["javac", "-d", tmp_path, harness.WORKLOADS / "Names.java"], check=True)
    recording = record(tmp_path, "--", "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", "java",
                       "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-cp", ".",
                       "Names", cwd=tmp_path)
    Path(f"/tmp/perf-{int((tmp_path / 'pid').read_text())}.map").unlink()
    assert share(recording, r"Names\.(jitHotLoop|main)") > 0.5
    assert share(recording, r"Names\.jitHotLoop") > 0
