"""Writes fail, disks fill, descriptors run out and the recorder dies: docs/internals/testing.md."""

import errno
import itertools
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import perf_data
import synthetic
from faults import EFFORT, METRICS, chance, check_intact, some, whole_chunks
from harness import DRILLTOP, needs_root, query, run, wait_for

FAILURES = [errno.EIO, errno.ENOSPC, errno.EDQUOT]
# What each does with SOURCE or PERF_DATA, and the file that it makes of it.
WRITERS = {
    "record": "-i 10ms --record out/a.drill -- sleep 0.05",
    "folder": "-i 10ms --record out/ -- sleep 0.05",
    "trigger": "-i 10ms --headless --trigger mem.used>0 --trigger-dir out -- sleep 0.05",
    "import": "import PERF_DATA -o out/a.drill",
    "w": "SOURCE",
    "folded": "export SOURCE -o out/a.folded",
    "pprof": "export SOURCE --format pprof -o out/a.pb.gz",
    "openmetrics": "export SOURCE --format openmetrics -o out/a.om",
    "cut": "cut SOURCE --from 1 -o out/a.drill",
    "report": "report SOURCE --format json -o out/a.json",
}
COLLECTORS = ("record", "folder", "trigger")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Large enough that every writer needs several writes and several pages."""
    folder = tmp_path_factory.mktemp("inputs")
    random = chance("inputs")
    recording = synthetic.Recording(100)
    for step in range(400):
        recording.sample(step / 4, ["main", f"f{random.getrandbits(128):x}"])
    samples = [perf_data.sample(step * 10**6, random.getrandbits(46)) for step in range(1, 2000)]
    (folder / "perf.data").write_bytes(b"".join([perf_data.HEADER, perf_data.event(), *samples]))
    return {"SOURCE": recording.write(folder / "source.drill"), "PERF_DATA": folder / "perf.data"}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def write(inputs, terminal, out):
    """write(NAME, PREFIX) runs one of WRITERS, and returns whether it succeeded and its words."""

    def press_w(prefix):
        terminal.start(inputs["SOURCE"], prefix=prefix, cwd=out.parent)
        wait_for(lambda: terminal.ended() or b"REPLAY" in terminal.output, "the screen")
        terminal.type(b"w\x15out/a.drill\r")
        wait_for(lambda: terminal.ended() or b"Wrote " in terminal.output
                 or b"cannot " in terminal.output, "the outcome")
        if not terminal.ended():
            terminal.type(b"\x0cq")  # repainted, the message comes in one piece
            wait_for(terminal.ended, "drilltop to exit")
        terminal.finish(int(b"REPLAY" not in terminal.output))
        return b"Wrote " in terminal.output, terminal.output.decode()

    def run_writer(name, prefix=()):
        if name == "w":
            return press_w(prefix)
        words = [inputs.get(word, word) for word in WRITERS[name].split()]
        result = subprocess.run([*map(str, prefix), DRILLTOP, *words], cwd=out.parent, text=True,
                                capture_output=True, timeout=60)
        assert result.returncode in (0, 1), result.stderr
        return result.returncode == 0, result.stderr

    return run_writer


def empty(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def check_failure(outcome, number, folder):
    """The cause is named. A run's recording opens as far as it goes; other torn files are gone."""
    succeeded, said = outcome
    assert not succeeded and os.strerror(number) in said and "out/" in said
    for path in folder.iterdir():
        assert path.name.endswith(".drill")
        check_intact(path)
    empty(folder)


@pytest.mark.parametrize("name", WRITERS)
def test_the_nth_write_fails(build, write, out, name):
    program = build("fail_write.c", "-O2", "-pthread")
    mark = out.with_suffix(".failed")
    random = chance(name)
    for nth in itertools.count(1):
        if nth > 3 and random.random() > 0.15 * EFFORT:
            continue
        number = random.choice(FAILURES)
        outcome = write(name, [program, out, nth, number])
        if not mark.exists():
            break
        mark.unlink()
        check_failure(outcome, number, out)
    assert nth > 2 and outcome[0]
    assert all(check_intact(path) for path in out.glob("*.drill"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_is_torn_at_any_byte(write, out, name):
    for size in some(range(3000), 2, name):
        outcome = write(name, ["prlimit", f"--fsize={size}"])
        assert all(path.stat().st_size == size for path in out.iterdir())
        check_failure(outcome, errno.EFBIG, out)


@pytest.fixture
def small_disk(spawn, out):
    """Mounts 64 KiB over `out` in a namespace: the prefix that enters it, and a path from here."""
    script = 'mount -t tmpfs -o size=64k none "$0" && echo mounted && exec sleep 600'
    holder = spawn("unshare", "-m", "sh", "-c", script, out, stdout=subprocess.PIPE)
    assert holder.stdout.readline() == b"mounted\n"
    return (["nsenter", f"--target={holder.pid}", "--mount", "env", "-C", out.parent],
            Path(f"/proc/{holder.pid}/root{out}"))


@needs_root
@pytest.mark.parametrize("name", WRITERS)
def test_the_disk_fills(write, small_disk, name):
    prefix, disk = small_disk
    for free_bytes in (0, 4096):
        with open(disk / "filler", "wb") as filler:
            os.unlink(filler.name)
            os.posix_fallocate(filler.fileno(), 0, 65536 - free_bytes)
            check_failure(write(name, prefix), errno.ENOSPC, disk)


@pytest.fixture
def without_leak_check(monkeypatch):
    """LeakSanitizer needs descriptors of its own."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")


@pytest.mark.parametrize("name", WRITERS)
def test_descriptors_run_out_at_any_point_of_the_start(write, out, without_leak_check, name):
    most = 56 + 12 * os.cpu_count() if name in COLLECTORS else 12
    for limit in some(range(5, most), 3 if name in COLLECTORS else 2, name):
        succeeded, said = write(name, ["prlimit", f"--nofile={limit}"])
        assert succeeded or "ulimit -n" in said, limit
        assert [check_intact(path) for path in out.glob("*.drill")] in ([], [succeeded]), limit
        empty(out)


@needs_root
def test_collection_recovers_once_there_are_descriptors_again(build, spawn, tmp_path):
    phases = shutil.copy(build("phases.c", "-O2"), tmp_path / "unseen")
    path = tmp_path / "a.drill"
    script = 'echo; read go; "$0" alpha:100 >&2; echo; read go; "$0" beta:400'
    recorder = spawn(DRILLTOP, "--record", path, "-i", "20ms", "-F", 499, "--", "sh", "-c", script,
                     phases, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                     bufsize=0)
    recorder.stdout.readline()
    wait_for(path.exists, "the recording")
    usual = resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, (4, usual[1]))
    recorder.stdin.write(b"\n")
    recorder.stdout.readline()
    assert any(b"descriptors ran short" in line for line in recorder.stderr)
    resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, usual)
    recorder.stdin.write(b"\n")
    assert recorder.wait(60) == 0 and check_intact(path)

    start_ns = query("info", path)["start_monotonic_ns"]
    beta_s = (int(recorder.stdout.readline().split()[1]) - start_ns) / 1e9
    assert query("report", path, "--from", f"{beta_s:.3f}")["rows"][0]["name"] == "spin_beta"
    for series in query("counters", path, "--metric", "mem.used,sched.run_queue")["series"]:
        assert series["points"][-1][1] is not None


def test_the_recorder_is_killed_at_any_moment(spawn, out):
    random = chance("kill")
    for _ in range(EFFORT):
        paths = [out / f"{index}.drill" for index in range(4)]
        recorders = [spawn(DRILLTOP, "--record", path, "-i", "10ms", "-p", os.getpid(),
                           stdout=subprocess.DEVNULL)
                     for path in paths]
        for recorder, path in zip(recorders, paths):
            wait_for(path.exists, "the recording")
            time.sleep(random.uniform(0, 0.8))
            recorder.kill()
            assert recorder.wait() == -signal.SIGKILL
        assert not any(check_intact(path) for path in paths)
        empty(out)


def test_a_folder_outlives_recorders_that_are_killed_at_any_moment(spawn, out):
    random = chance("kill folder")
    points = []
    for count in range(1, 1 + 2 * EFFORT):
        recorder = spawn(DRILLTOP, "--record", out, "--trigger", "mem.used > 0", "--trigger-after",
                         "200ms", "-i", "10ms", "-p", os.getpid(), stdout=subprocess.DEVNULL)
        wait_for(lambda: len(list(out.glob("*.drill"))) >= count, "another file")
        time.sleep(random.uniform(1 if count == 1 else 0, 1.4))
        if count == 1:
            wait_for(lambda: any(chunk.kind == METRICS for path in out.glob("*.drill")
                                 for chunk in whole_chunks(path.read_bytes())), "counters")
        recorder.kill()
        recorder.wait()
        for path in out.rglob("*.drill"):
            check_intact(path)
        earlier = points
        points = query("counters", out, "--metric", "mem.used")["series"][0]["points"]
        assert points[:len(earlier)] == earlier


@pytest.mark.threads
def test_both_ends_of_a_pipe_are_stopped_and_continued(build, spawn, tmp_path):
    load = [build("phases.c", "-O2"), f"alpha:{700 * EFFORT}"]
    recorder = spawn(DRILLTOP, "--record", "-", "-i", "10ms", "--", *load, stdout=subprocess.PIPE)
    path = tmp_path / "a.drill"
    copier = spawn("tee", path, stdin=recorder.stdout, stdout=subprocess.PIPE)
    reader = spawn(DRILLTOP, "counters", "-", "--metric", "cpu.busy", "--format", "csv", "-o",
                   tmp_path / "piped.csv", stdin=copier.stdout)
    random = chance("stop")
    deadline = time.monotonic() + 60 * EFFORT
    while reader.poll() is None:
        assert time.monotonic() < deadline
        victim = random.choice([recorder, recorder, reader])
        for number in (signal.SIGSTOP, signal.SIGCONT):
            victim.send_signal(number)
            time.sleep(random.choice([0, 0.001, 0.03]))
    assert (recorder.wait(), reader.wait()) == (0, 0) and check_intact(path)
    assert (tmp_path / "piped.csv").read_text() \
        == run("counters", path, "--metric", "cpu.busy", "--format", "csv").stdout
    points = query("counters", path, "--metric", "cpu.busy")["series"][0]["points"]
    assert all(earlier[0] < later[0] for earlier, later in zip(points, points[1:]))
    assert all(value is None or 0 <= value <= 100 for _, value in points)


@needs_root
def test_every_command_reads_a_file_that_is_cut_anywhere(build, tmp_path):
    whole, cut = tmp_path / "whole.drill", tmp_path / "cut.drill"
    run("--record", whole, "--heap", "-F", 499, "--", build("phases.c", "-O2", "-g"), "alpha:200")
    data = whole.read_bytes()
    chunk_ends = [chunk.end_offset for chunk in whole_chunks(data)][:-1]
    commands = ["processes", "report --by line", "callgraph", "annotate spin_alpha", "loops",
                "memory", "spikes", "diff --from 0.1", "heap", "export --format pprof"]
    counts = []
    for size in sorted(some(chunk_ends, 4, "ends") + some(range(len(data)), 3, "offsets")):
        cut.write_bytes(data[:size])
        assert not check_intact(cut)
        for name, *words in map(str.split, some(commands, 4, f"commands {size}")):
            result = subprocess.run([DRILLTOP, name, cut, *words], capture_output=True, timeout=60)
            assert result.returncode in (0, 1, 2) and result.stderr, (size, name)
            assert result.returncode != 0 or b"incomplete" in result.stderr, (size, name)
        if size >= chunk_ends[0]:
            counts.append(sum(event["samples"] for event in query("info", cut)["events"]))
    assert counts == sorted(counts)
