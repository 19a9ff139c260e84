"""stat, events, the sets of --profile, and several events side by side."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import DRILLTOP, ROOT, needs_root, query, run

# No CPU can store to its instruction cache.
LACKING = "L1-icache-store-misses"
FAULTS = "minor-faults/period=50/"


@pytest.fixture(scope="module")
def workload(build):
    return build("touch_then_spin.c", "-O1", "-g")


def stat(*arguments, **options):
    usage = json.loads(run("stat", "--format", "json", *arguments, **options).stderr)
    return usage, {event["name"]: event for event in usage["events"]}


@needs_root
@pytest.mark.skipif(shutil.which("perf") is None, reason="perf is not installed")
@pytest.mark.statistical
def test_stat_agrees_with_perf_stat(workload):
    command = ["sh", "-c", f"{workload} 6000 100 & {workload} 4000 100; wait"]
    usage, events = stat("--", *command)
    printed = subprocess.run(["perf", "stat", "-x;", "-e", "task-clock,page-faults", *command],
                             capture_output=True, text=True, check=True).stderr
    peer = {row[2]: float(row[0]) for row in csv.reader(printed.splitlines(), delimiter=";")}
    assert 10000 < events["page-faults"]["count"] == pytest.approx(peer["page-faults"], rel=0.01)
    clock_s = events["task-clock"]["count"] / 1e9
    assert clock_s == pytest.approx(peer["task-clock"] / 1e3, rel=0.5)
    assert 0.2 <= usage["user_s"] + usage["system_s"] == pytest.approx(clock_s, rel=0.5)
    assert usage["elapsed_s"] >= 0.1
    assert events["page-faults"]["ratio"] == pytest.approx(events["page-faults"]["count"] / clock_s)


def test_stat_leaves_the_command_its_streams_and_status(tmp_path):
    script = "cat; echo oops >&2; ls /proc/$$/fd; exit 7"
    result = run("stat", "--format", "csv", "-o", tmp_path / "out", "--", "sh", "-c", script,
                 input="fed\n", status=7)
    assert (result.stdout, result.stderr) == ("fed\n0\n1\n2\n", "oops\n")
    pairs = dict(csv.reader((tmp_path / "out").read_text().splitlines()))
    assert (pairs["status"], pairs["events.0.name"]) == ("7", "task-clock")


def test_stat_passes_a_signal_on_and_still_prints(spawn):
    process = spawn(DRILLTOP, "stat", "--", "sh", "-c", "echo up; exec sleep 60",
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    process.terminate()
    assert "task-clock" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM


@needs_root
def test_stat_says_what_is_unsupported():
    _, events = stat("-e", f"{LACKING},faults", "--", "true")
    assert (events[LACKING]["status"], events[LACKING]["count"]) == ("unsupported", None)
    assert events["faults"]["count"] > 0
    assert re.search(rf"unsupported +{LACKING}", run("stat", "-e", LACKING, "--", "true").stderr)


@needs_root
def test_stat_says_what_is_denied():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("this machine denies nothing")
    powerless = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
    _, events = stat("--", "true", prefix=powerless)
    assert (events["context-switches"]["status"], events["context-switches"]["count"]) == (
        "denied", None)
    assert events["page-faults"]["user_only"] or events["page-faults"]["status"] == "denied"
    assert "perf_event_paranoid=1" in run("stat", "--", "true", prefix=powerless).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("stat", 2, "goes after --"),
    ("stat touch ran", 2, "drilltop stat -- touch"),
    ("stat -e page-fautls -- touch ran", 2, "did you mean page-faults"),
    ("stat -o /nowhere/x -- touch ran", 1, "cannot write"),
    ("stat -- no-such-program", 1, "command not found"),
    ("events no-such-event", 1, "no event matches"),
    ("events a b", 2, "one pattern"),
    ("--headless --profile cahce -- touch ran", 2, "did you mean cache?"),
])
def test_mistakes_run_nothing(arguments, status, message, tmp_path):
    assert message in run(*arguments.split(), status=status, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def listed(*pattern, **options):
    printed = run("events", *pattern, "--format", "json", **options).stdout
    return {event["name"]: event for event in json.loads(printed)["events"]}


@needs_root
def test_events_says_what_opens():
    events = listed()
    assert all(event["description"] for event in events.values() if event["origin"] == "perf")
    assert (events["page-faults"]["support"], events[LACKING]["opens"]) == ("samples", False)
    assert events["cycles"]["opens"] == (stat("--", "true")[1]["cycles"]["status"] != "unsupported")
    for file in Path("/sys/bus/event_source/devices").glob("*/events/*"):
        assert "." in file.name or f"{file.parts[-3]}/{file.name}/" in events
    assert {"minor-faults", "major-faults"} == set(listed("M??OR-faults"))


# The event numbers and masks are the vendors'; perf's raw type takes them as mask << 8 | event.
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm4 has x86 tables on x86 only")
@pytest.mark.parametrize("event, mask, code", [
    ("skl::MEM_LOAD_RETIRED", "L3_MISS", 0x20D1),
    ("spr::LONGEST_LAT_CACHE", "MISS", 0x412E),
    ("amd64_fam17h_zen2::RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED", None, 0xC3),
    ("amd64_fam19h_zen4::RETIRED_INSTRUCTIONS", None, 0xC0),
])
def test_events_has_intels_and_amds_encodings(event, mask, code):
    name = f"{event}:{mask}" if mask else event
    found = listed(event, env={**os.environ, "LIBPFM_ENCODE_INACTIVE": "1"})[name]
    assert found["description"] and found["mask_of"] == (event if mask else None)
    assert int(re.search(r"config=(\w+)", found["encoding"])[1], 16) & 0xFFFF == code
    assert name in listed(event)


def test_the_built_in_sets_are_described_and_documented():
    sets = json.loads(run("profiles", "--format", "json").stdout)["profiles"]
    assert [each["name"] for each in sets] == ["cpu", "memory", "io", "cache", "thermal"]
    docs = (ROOT / "docs/reference/profiles.md").read_text().replace("`", "")
    for each in sets:
        assert each["description"] in run("profiles").stdout
        assert re.search(rf"^\| {each['name']} \|.*\| {each['events'] or ''} ?\|$", docs, re.M)


@needs_root
def test_every_built_in_set_runs_on_any_machine():
    said = run("--headless", "--profile", "cpu,memory,io,cache,thermal", "--", "true").stderr
    assert "unknown" not in said and not re.search(r"cpu\.cores|cpu\.busy|mem\.|sched\.", said)


@needs_root
def test_a_users_set_degrades_with_notices(tmp_path):
    config = tmp_path / "config.ini"
    config.write_bytes(
        b"profile = My_DB\r\n[Profile my db]\r\nDescription = the database\r\n"
        b"events = minor-faults, %s\r\nevent = page-fautls\r\ncharts = mem.*, gpu.*\r\n"
        b"[profile.io]\r\ncharts = cpu.busy\r\n" % LACKING.encode())
    said = run("--config", config, "--record", tmp_path / "a.drill", "--", "true").stderr
    assert f"cannot sample: {LACKING}\n" in said and "did you mean page-faults" in said
    assert "to chart here for gpu.*\n" in said
    assert query("report", tmp_path / "a.drill", "-e", "minor-faults")["event"] == "minor-faults"
    listing = run("profiles", "--config", config).stdout
    assert "my-db (yours): the database" in listing and "io (yours): no description" in listing


@pytest.mark.parametrize("text, message", [
    ("[profile db]\nevnets = cycles\n", "did you mean events?"),
    ("[profile db]\ncharts = ,\n", "empty"),
    ("[profile]\ncharts = cpu.busy\n", "needs a name"),
    ("\nprofile = dbb\n[profile db]\ncharts = cpu.busy\n", "did you mean db?"),
])
def test_errors_in_sets_name_the_file_and_line(text, message, tmp_path):
    config = tmp_path / "config.ini"
    config.write_text(text)
    said = run("--config", config, "--headless", "--", "true", status=1).stderr
    assert f"{config}:2: " in said and message in said


@pytest.fixture(scope="module")
def recording(workload, tmp_path_factory):
    path = tmp_path_factory.mktemp("beside") / "a.drill"
    run("--record", path, "--config", os.devnull, "-F", "499", "-e", FAULTS,
        "--", workload, 5000, 200)
    return path


@needs_root
@pytest.mark.parametrize("by", ["function", "line", "module", "process", "thread", "cpu"])
def test_columns_beside_equal_the_reports_of_their_own(recording, by):
    both = query("report", recording, "--by", by, "-e", "cpu", "-e", FAULTS)
    for event, key in [("cpu", "self"), (FAULTS, f"self:{FAULTS}")]:
        alone = query("report", recording, "--by", by, "-e", event)
        assert (sorted((row["name"], row[key]) for row in both["rows"] if row[key])
                == sorted((row["name"], row["self"]) for row in alone["rows"] if row["self"]))
    assert both["beside"][0]["total"] == alone["total"]


@needs_root
@pytest.mark.alone
@pytest.mark.statistical
def test_ratios_rest_on_enough_samples(recording):
    key = f"ratio:{FAULTS}/cpu"
    report = query("report", recording, "-e", f"cpu,{FAULTS}")
    rows = {row["name"]: row for row in report["rows"]}
    assert rows["touch_pages"][f"self:{FAULTS}"] == pytest.approx(5000, rel=0.1)
    assert (rows["spin"][f"self:{FAULTS}"], rows["spin"][key]) == (0, None)
    process = query("report", recording, "-e", f"cpu,{FAULTS}", "--by", "process")["rows"][0]
    factor = 1e9 if report["unit"] == "nanoseconds" else 1e6
    assert process[key] == pytest.approx(factor * process[f"self:{FAULTS}"] / process["self"])
    assert f"self:{FAULTS}" in run("report", recording, "-e", "all", "--format", "csv").stdout
    assert "no profile 'nope'" in run("report", recording, "-e", "cpu,nope", status=2).stderr
