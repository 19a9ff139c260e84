"""The process table, against workloads that know what they used."""

import csv
import io
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import harness
from harness import needs_root, query, run, wait_for

MIB = 1 << 20
PAGE = os.sysconf("SC_PAGE_SIZE")
HOSTILE = ["a) R 1\n(b", "\x1b[31mX", "=日本語,\"x"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@pytest.fixture(scope="module")
def consumer(build):
    return build("consumer.c", "-O1", "-pthread")


def record(path, *command, options=(), **more):
    """Returns the (pid, CPU ns, bytes written) that each process printed, in order of exit."""
    printed = run("--record", path, "--headless", *options, "--", *command, cwd=path.parent, **more)
    return [tuple(map(int, line.split())) for line in printed.stdout.splitlines()]


def rows(path, *options):
    return query("processes", path, *options)["rows"]


def row_of(path, pid, *options):
    (row,) = rows(path, "--pid", pid, *options)
    return row


def need_exit_records(path):
    """Asks the machine, since drilltop's own notice would skip the test when drilltop is broken."""
    version = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
    # The first needs taskstats in the kernel, and the second shows only in the host's network.
    files = ("/proc/sys/kernel/task_delayacct", "/proc/sys/net/core/netdev_max_backlog")
    spaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("pid", "user")]
    if (os.geteuid() != 0 or version < (5, 19) or not all(map(os.path.exists, files))
            or spaces != ["pid:[4026531836]", "user:[4026531837]"]):
        pytest.skip("exit records need root, outside any container, and Linux 5.19")
    assert not any("exit records" in notice["text"] for notice in query("info", path)["notices"])


def assert_cpu(row, cpu_ns):
    assert cpu_ns - 15e6 <= row["cpu_ns"] <= cpu_ns * 1.25 + 30e6


@pytest.fixture(scope="module")
def family(consumer, tmp_path_factory):
    path = tmp_path_factory.mktemp("family") / "run.drill"
    steps = ["child", "name:worker", "spin:200", "touch:64", "threads:3", "write:4", "sleep:2000",
             "end", "child", "name:flash", "spin:20", "end", "children:300"]
    for name in HOSTILE:
        steps += ["child", f"name:{name}", "spin:10", "end"]
    return path, record(path, consumer, *steps, "spin:5", "sleep:600")


@pytest.mark.alone
@pytest.mark.statistical
def test_a_process_that_exited_has_its_figures(family, consumer):
    path, [(pid, cpu_ns, _), *_] = family
    row = row_of(path, pid)
    assert_cpu(row, cpu_ns)
    assert (row["name"], row["threads"], row["exited"]) == ("worker", 4, True)
    assert 63 * MIB <= row["rss_bytes"] <= 72 * MIB
    assert 63 * MIB <= row["rss_growth_bytes"] <= row["rss_bytes"]
    assert 64 * MIB / PAGE <= row["faults"] <= 70 * MIB / PAGE + 500
    assert row["command"].startswith(f"{consumer} child name:worker spin:200")
    assert row["user"] == subprocess.getoutput("id -un")
    assert row["exit_s"] - row["start_s"] > 1.3


def test_disk_io_stays_with_the_child_that_did_it(family):
    path, printed = family
    pid, _, written_bytes = printed[0]
    if written_bytes < MIB:
        pytest.skip("the temporary folder is on no disk")
    assert row_of(path, pid)["written_bytes"] == pytest.approx(4 * MIB, rel=0.02)
    assert row_of(path, printed[-1][0])["written_bytes"] < MIB


def test_a_parent_with_many_threads_is_not_charged_and_deleted_pages_do_not_count(consumer,
                                                                                  tmp_path):
    path = tmp_path / "run.drill"
    steps = ["threads:20", "sleep:300", "child", "write:16", "unlink", "sleep:600", "end",
             "child", "write:8", "sleep:600", "end", "sleep:600"]
    (deleter, _, dirtied_bytes), (keeper, *_), (parent, *_) = record(path, consumer, *steps)
    if dirtied_bytes < MIB:
        pytest.skip("the temporary folder is on no disk")
    assert row_of(path, deleter)["written_bytes"] < MIB
    assert row_of(path, keeper)["written_bytes"] == pytest.approx(8 * MIB, abs=MIB)
    assert row_of(path, parent)["written_bytes"] < MIB


def test_growth_is_only_the_memory_that_a_process_added(consumer, tmp_path):
    path = tmp_path / "run.drill"
    steps = ["sleep:300", "touch:64", "share:48", "sleep:600",
             "child", "name:reader", "peek", "touch:16", "sleep:600", "end",
             "child", "name:flash", "end", "child", "sleep:600", "exec", "end"]
    (reader, *_), (flash, *_), (parent, *_) = record(path, consumer, *steps)
    table = {row["pid"]: row for row in rows(path)}
    assert table[reader]["rss_bytes"] > 120 * MIB
    assert table[reader]["rss_growth_bytes"] == pytest.approx(16 * MIB, abs=8 * MIB)
    assert table[parent]["rss_growth_bytes"] == pytest.approx(112 * MIB, abs=24 * MIB)
    need_exit_records(path)
    assert table[flash]["rss_growth_bytes"] < 2 * MIB
    (replaced,) = (row for row in table.values() if (row["command"] or "") == "sleep 0.7")
    for window in ([], ["--from", replaced["start_s"] + 0.5]):
        assert abs(row_of(path, replaced["pid"], *window)["rss_growth_bytes"]) < 2 * MIB


def test_a_title_that_changes_with_no_work_is_seen(consumer, spawn, tmp_path):
    """As a database's session does when its statement has to wait for a lock."""
    victim = spawn(consumer, "title:db: idle in transaction", "wait", "title:db: UPDATE waiting",
                   "wait", **PIPES)
    wait_for(lambda: b"db: idle" in Path(f"/proc/{victim.pid}/cmdline").read_bytes()[:8], "a title")
    path = tmp_path / "run.drill"
    recorder = spawn(harness.DRILLTOP, "--record", path, "--headless", "--duration", "3")
    wait_for(path.exists, "the recording")
    time.sleep(1)
    victim.stdin.write("\n")
    victim.stdin.flush()
    assert recorder.wait() == 0
    assert row_of(path, victim.pid, "--to", 0.5)["command"].startswith("db: idle")
    later = row_of(path, victim.pid, "--from", 2, "--to", 2.9)
    assert later["command"].startswith("db: UPDATE waiting") and not later["command_is_old"]


def test_the_screens_name_for_a_column_sorts_too(family):
    assert rows(family[0], "--sort", "Disk") == rows(family[0], "--sort", "io")


@pytest.mark.statistical
def test_a_window_has_only_its_own_share(family):
    path, [(pid, *_), *_] = family
    exit_s = row_of(path, pid)["exit_s"]
    # Without exit records, its waking and its end are known only to within a sweep.
    asleep = row_of(path, pid, "--from", exit_s - 1, "--to", exit_s - 0.8)
    assert (asleep["faults"], asleep["rss_growth_bytes"], asleep["exited"]) == (0, 0, False)
    assert asleep["rss_bytes"] >= 63 * MIB
    assert rows(path, "--pid", pid, "--from", exit_s + 0.01) == []


def test_processes_between_two_sweeps_are_counted(family):
    path, printed = family
    need_exit_records(path)
    flash = row_of(path, printed[1][0])
    assert_cpu(flash, printed[1][1])
    assert flash["name"] == "flash"
    brief = rows(path, "--comm", f"of {printed[-1][0]}")
    assert sum(row["processes"] for row in brief) == 300
    assert {row["cgroup"] for row in brief} == {row_of(path, printed[-1][0])["cgroup"]}


def test_hostile_names_stay_text(family):
    path, printed = family
    need_exit_records(path)
    assert [row_of(path, pid)["name"] for pid, *_ in printed[2:5]] == HOSTILE
    text = run("processes", path, "--limit", 0).stdout
    assert "\x1b" not in text and "a) R 1\\n(b" in text and "\\x1b[31mX" in text
    table = list(csv.reader(io.StringIO(run("processes", path, "--format", "csv").stdout)))
    assert {len(line) for line in table} == {len(table[0])}
    assert not any(line[0].startswith("=") for line in table)


def test_cgroups_sum_their_processes(family):
    path, _ = family
    processes, cgroups = rows(path), rows(path, "--by", "cgroup")
    for key in ("cpu_ns", "faults", "processes"):
        assert sum(row[key] for row in cgroups) == sum(row[key] for row in processes)


def test_sorting_and_wrong_usage(family):
    path, _ = family
    sizes = [row["rss_bytes"] for row in rows(path, "--sort", "RSS")]
    assert sizes == sorted(sizes, reverse=True)
    assert "growth" in run("processes", path, "--sort", "grwth", status=2).stderr
    assert "cgroup" in run("processes", path, "--by", "thread", status=2).stderr


def test_an_old_process_brings_no_past_and_may_hide_its_arguments(consumer, spawn, tmp_path):
    old = spawn(consumer, "spin:100", "touch:32", f"name:{HOSTILE[0]}", "wait", **PIPES)
    wait_for(lambda: Path(f"/proc/{old.pid}/comm").read_text() == HOSTILE[0] + "\n", "its name")
    record(tmp_path / "run.drill", "true", options=["--no-command-lines"])
    row = row_of(tmp_path / "run.drill", old.pid)
    assert (row["name"], row["exited"], row["command"]) == (HOSTILE[0], False, None)
    assert row["cpu_ns"] < 2e6 and row["rss_growth_bytes"] < MIB and row["start_s"] < 0
    assert row["rss_bytes"] >= 31 * MIB


@needs_root
@pytest.mark.parametrize("prefix", [(), ("unshare", "--pid", "--fork", "--mount-proc")],
                         ids=["with exit records", "in a container"])
def test_a_reused_pid_is_two_processes(prefix, consumer, tmp_path):
    path = tmp_path / "run.drill"
    steps = ["child", "name:first", "spin:150", "sleep:900", "end",
             "heir", "name:second", "spin:50", "sleep:900", "end"]
    printed = record(path, consumer, *steps, prefix=prefix)
    assert printed[0][0] == printed[1][0]
    first, second = rows(path, "--pid", printed[0][0])
    assert (first["name"], second["name"]) == ("first", "second")
    assert_cpu(first, printed[0][1])
    assert_cpu(second, printed[1][1])


@needs_root
def test_without_privilege(consumer):
    uid = 3_000_000 + os.getpid()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in (harness.DRILLTOP, consumer):
            shutil.copy(program, folder)
        os.chown(folder, uid, uid)
        printed = subprocess.check_output(
            ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups",
             f"./{harness.DRILLTOP.name}", "--record", "run.drill", "--", "./consumer", "spin:100",
             "sleep:1200"], cwd=folder, env={"XDG_CONFIG_HOME": name})
        pid, cpu_ns, _ = map(int, printed.split())
        own, other = (row_of(folder / "run.drill", each) for each in (pid, os.getpid()))
        notices = query("info", folder / "run.drill")["notices"]
    assert_cpu(own, cpu_ns)
    assert (own["user"], own["io_complete"]) == (str(uid), True)
    assert (other["read_bytes"], other["io_complete"]) == (None, False)
    assert other["rss_bytes"] > MIB and other["command"] is None
    assert any("between two sweeps" in notice["text"] for notice in notices)


@needs_root
@pytest.mark.parametrize("file", ["cmdline", "stat"])
def test_a_read_that_hangs_holds_up_no_counters(file, consumer, spawn, tmp_path):
    """A FIFO that nobody writes, bound over the file, blocks as a stuck process's lock does."""
    stuck = spawn(consumer, "wait", **PIPES)
    os.mkfifo(tmp_path / "fifo")
    jam = f'mount --bind fifo /proc/{stuck.pid}/{file} && exec "$0" "$@"'
    path = tmp_path / "run.drill"
    [(pid, cpu_ns, _)] = record(path, consumer, "spin:50", "sleep:800",
                                prefix=("unshare", "--mount", "sh", "-c", jam))
    assert len(query("counters", path, "--metric", "cpu.busy")["series"][0]["points"]) >= 3
    if file == "cmdline":
        assert row_of(path, stuck.pid)["command"] is None
        assert_cpu(row_of(path, pid), cpu_ns)
    else:
        assert any("/proc hung" in notice["text"] for notice in query("info", path)["notices"])


@pytest.mark.statistical
def test_a_sleeper_that_wakes_is_placed_in_time(consumer, spawn, tmp_path):
    sleeper = spawn(consumer, "name:sleeper", "wait", "spin:100", "wait", **PIPES)
    wait_for(lambda: Path(f"/proc/{sleeper.pid}/comm").read_text() == "sleeper\n", "its name")
    time.sleep(0.05)
    path = tmp_path / "run.drill"
    record(path, "sh", "-c", f"sleep 1.5; echo > /proc/{sleeper.pid}/fd/0; sleep 1")
    assert row_of(path, sleeper.pid, "--to", 0.5)["cpu_ns"] < 5e6
    assert 10e6 < row_of(path, sleeper.pid)["cpu_ns"] < 130e6


def test_a_long_command_line_is_cut_between_characters(tmp_path, spawn):
    sleepers = [spawn("sh", "-c", "read line", pad + "é" * 200, **PIPES) for pad in ("", "x")]
    run("--record", tmp_path / "r.drill", "--duration", "0.6")
    for sleeper in sleepers:
        text = run("processes", tmp_path / "r.drill", "--pid", sleeper.pid,
                   env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout
        assert text.endswith("éé...\n")
