"""Sampling with the real kernel: windows, scopes, privilege, losses and tasks."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import harness
from harness import open_files, query, run, wait_for

pytestmark = harness.needs_root

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
# A uid with no other processes, and different for suites that run side by side.
UID = 3_000_000 + os.getpid()
AS_USER = ("setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
GROWN = {"spin_old_thread", "spin_new_thread", "spin_child"}


@pytest.fixture
def phases(build):
    return build("phases.c", "-O2")


@pytest.fixture
def family(build):
    return build("family.c", "-O1", "-pthread")


@pytest.fixture
def recording(tmp_path):
    return tmp_path / "run.drill"


@pytest.fixture
def home(phases, family):
    """A folder of the ordinary user's, with drilltop and the workloads in it."""
    if PARANOID.read_text().strip() != "2":
        pytest.skip("this needs perf_event_paranoid=2; the QEMU guest tests the other levels")
    with tempfile.TemporaryDirectory() as folder:
        for program in (harness.DRILLTOP, phases, family):
            shutil.copy(program, folder)
        os.chown(folder, UID, UID)
        yield Path(folder)


@contextlib.contextmanager
def sampling(spawn, recording, *args, program=(harness.DRILLTOP,)):
    """Records while the block runs. The file fills only once sampling has begun."""
    process = spawn(*program, "--record", recording, "--headless", *args)
    wait_for(lambda: recording.exists() and recording.stat().st_size > 100, "the first chunk")
    yield process
    process.terminate()
    assert process.wait(30) == 0


def as_user(home, *args, limit=()):
    command = [*limit, *AS_USER, home / "drilltop", "--record", home / "run.drill", *args]
    return subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          check=True)


def rows(recording, *args):
    return {row["name"]: row for row in query("report", recording, *args)["rows"]}


def totals(recording, *args):
    return {name: row["total"] for name, row in rows(recording, *args).items()}


def window(recording, from_ns, to_ns):
    start_ns = query("info", recording)["start_monotonic_ns"]
    return [f"--{name}={(int(ns) - start_ns) / 1e9:.6f}"
            for name, ns in (("from", from_ns), ("to", to_ns))]


def start_growing(spawn, *command):
    process = spawn(*command, "grow", **PIPES)
    assert process.stdout.readline() == "ready\n"
    return process


@pytest.mark.statistical
def test_a_burst_owns_its_window(phases, recording):
    printed = run("--record", recording, "--", phases, "alpha:500", "beta:300", "gamma:500").stdout
    burst = window(recording, *printed.splitlines()[1].split()[1:])
    report = query("report", recording, *burst)
    assert report["rows"][0]["name"] == "spin_beta"
    assert totals(recording, *burst)["spin_beta"] >= 0.9 * report["total"]
    assert report["lost"] == 0


def test_the_whole_system_without_its_idle_time(phases, recording, spawn):
    sleeper = spawn(phases, *["idle:200", "alpha:200"] * 150, stdout=subprocess.DEVNULL)
    run("--record", recording, "--duration", "1.2")
    assert "spin_alpha" in rows(recording, "--pid", sleeper.pid)
    processes = query("report", recording, "--by", "process")["rows"]
    assert {row["name"] for row in processes if row["pid"] == 0} <= {"[interrupts]", "[outside]"}
    leaves = {name for name, row in rows(recording).items() if row["self"] > 0}
    assert not [name for name in leaves if "safe_halt" in name]


def test_a_pid_with_its_threads_and_future_children(family, phases, recording, spawn):
    target = start_growing(spawn, family)
    spawn(phases, "alpha:60000")
    with sampling(spawn, recording, "-p", target.pid):
        target.communicate("\n")
    names = set(rows(recording))
    assert GROWN <= names and "spin_alpha" not in names


@pytest.mark.statistical
def test_a_cgroup(cgroup, family, phases, recording, spawn):
    spawn(phases, "alpha:60000")
    with sampling(spawn, recording, "--cgroup", f"/{cgroup.name}"):
        enter = f'echo $$ > {cgroup}/cgroup.procs && exec "$@"'
        subprocess.run(["sh", "-c", enter, "sh", family, "brief", "100", "4000"], check=True)
    weights = totals(recording)
    assert "spin_alpha" not in weights
    assert 0.5 < weights["spin_child"] / weights["spin_parent"] < 2
    assert list(rows(recording, "--by", "cgroup")) == [f"/{cgroup.name}"]


@pytest.mark.statistical
def test_children_shorter_than_the_period_get_their_share(family, recording):
    run("--record", recording, "--", family, "brief", 150, 4000)
    weights = totals(recording)
    assert 0.6 < weights["spin_child"] / weights["spin_parent"] < 1.6


@pytest.mark.statistical
def test_each_event_is_a_profile(family, recording):
    run("--record", recording, "-e", "page-faults,minor-faults/period=100/u", "--",
        family, "faults", 100000)
    events = {event["name"]: event for event in query("info", recording)["events"]}
    assert list(events)[:3] == ["cpu", "page-faults", "minor-faults/period=100/u"]
    assert events["cpu"]["source"] in ("cycles", "cpu-clock")
    assert events["minor-faults/period=100/u"]["samples"] < 2000
    for name in list(events)[1:3]:
        assert totals(recording, "--event", name)["touch_pages"] == pytest.approx(100000, rel=0.3)


@pytest.mark.parametrize("args, status, words", [
    (("-e", "page-fualts"), 2, "did you mean page-faults"),
    (("-p", "4194303"), 1, "4194303"),
    (("--cgroup", "/no/such/group"), 1, "cgroup"),
])
def test_what_cannot_be_sampled_is_refused(recording, args, status, words):
    assert words in run("--record", recording, "--duration", "1", *args, status=status).stderr


@pytest.mark.statistical
def test_samples_missed_while_stopped_are_counted_where_they_fell(phases, recording, spawn):
    target = spawn(phases, "alpha:60000")
    with sampling(spawn, recording, "-F", 999, "-p", target.pid) as drilltop:
        stopped_ns = time.monotonic_ns()
        drilltop.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        drilltop.send_signal(signal.SIGCONT)
        resumed_ns = time.monotonic_ns()
        time.sleep(0.4)
    lost = query("info", recording)["events"][0]["lost"]
    assert lost > 200
    pause = window(recording, stopped_ns, resumed_ns + 200_000_000)
    assert query("report", recording, *pause)["lost"] >= 0.9 * lost
    assert query("report", recording, pause[0].replace("from", "to"))["lost"] == 0


@pytest.mark.statistical
def test_a_reused_pid_is_two_processes(family, recording):
    run("--record", recording, "--", family, "reuse")
    processes = rows(recording, "--by", "process")
    assert processes["first"]["pid"] == processes["second"]["pid"]
    assert 0.3 < processes["first"]["self"] / processes["second"]["self"] < 3


def test_hostile_names_stay_text(phases, recording, spawn, tmp_path):
    names = [b"a) R 1\n(b", b"\x1b[31mX", b"\xff\xfebad", "漢字".encode()]
    pids = []
    for name in names:
        link = tmp_path / os.fsdecode(name)
        link.symlink_to(phases)
        pids.append(spawn(link, "alpha:60000").pid)
    run("--record", recording, "--duration", "0.6", "-F", 499, "-p", ",".join(map(str, pids)))
    found = {row["pid"]: row["name"] for row in query("report", recording, "--by=process")["rows"]}
    for pid, part in zip(pids, ["a) R 1", "[31mX", "bad", "漢字"]):
        assert part in found[pid]
    assert "\x1b" not in run("report", recording, "--by", "process").stdout


def wait_until_attached(pid):
    """Threads that were there first get their events a few at a time."""
    before = None
    while (now := open_files(pid).count("anon_inode:[perf_event]")) != before:
        before = now
        time.sleep(0.7)


@pytest.mark.statistical
def test_an_ordinary_user_gets_old_and_new_processes_once(home, phases, spawn):
    recording = home / "run.drill"
    old = start_growing(spawn, *AS_USER, home / "family")
    spawn(phases, "alpha:60000")
    with sampling(spawn, recording, program=(*AS_USER, home / "drilltop")) as recorder:
        wait_until_attached(recorder.pid)
        spawn(*AS_USER, home / "phases", "beta:60000")
        old.communicate("\n")
        wait_for(lambda: "spin_beta" in totals(recording), "the new process to be found")
    weights = totals(recording)
    assert "spin_beta" in weights and "spin_alpha" not in weights
    shares = [weights[name] for name in GROWN]
    assert max(shares) < 1.7 * min(shares)
    assert "sudo sysctl kernel.perf_event_paranoid=0" in run("info", recording).stdout


@pytest.mark.statistical
def test_an_ordinary_user_sees_short_lived_children(home):
    result = as_user(home, "--", home / "family", "brief", 80, 7000)
    assert "sudo sysctl kernel.perf_event_paranoid=1" in result.stderr
    weights = totals(home / "run.drill")
    assert weights["spin_child"] > 0.5 * weights["spin_parent"]


def test_another_users_pid_is_no_error(home, phases, spawn):
    result = as_user(home, "--duration", "0.3", "-p", spawn(phases, "idle:60000").pid)
    assert "not yours" in result.stderr


def test_little_locked_memory_shortens_the_stack_copy(home):
    result = as_user(home, "--", home / "phases", "alpha:400", limit=("prlimit", "--memlock=65536"))
    assert "perf_event_mlock_kb" in result.stderr
    notices = query("info", home / "run.drill")["notices"]
    assert [notice["warning"] for notice in notices if "stack copies" in notice["text"]] == [True]
    weights = totals(home / "run.drill")
    assert weights["main"] >= weights["spin_alpha"] > 0


def test_smaller_rings_alone_are_no_warning(home):
    as_user(home, "--", "true", limit=("prlimit", f"--memlock={8 << 20}"))
    notices = query("info", home / "run.drill")["notices"]
    assert not any(notice["warning"] for notice in notices if "cuts rings" in notice["text"])


def test_a_rate_above_the_kernels_limit_is_lowered(home):
    limit = int(PARANOID.with_name("perf_event_max_sample_rate").read_text())
    result = as_user(home, "-F", limit + 1, "--", "true")
    assert f"sudo sysctl kernel.perf_event_max_sample_rate={limit + 1}" in result.stderr
    assert query("info", home / "run.drill")["events"][0]["frequency_hz"] == limit
