"""`spikes` and `diff`: on made-up recordings with exact answers, and on real runs."""

import csv
import io
import os
from xml.etree import ElementTree

import pytest

from harness import needs_root, query, run
from synthetic import Recording, ns

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    """A minute in which `grow` takes over from 30 s to 34 s, and faults rise with it."""
    recording = Recording(0)
    recording.seconds = 60
    for second in range(60):
        storm = 30 <= second < 34
        recording.add("readings", ns(second), ns(second + 1), "cpu.busy", 90 if storm else 20,
                      "sched.run_queue", 1, "mem.page_faults", 400000 if storm else 900)
        for step in range(100):
            hot = storm and step >= 25
            if hot or step < 25:
                recording.sample(second + step / 100, ["main", "grow" if hot else "serve"],
                                 process="ingest" if hot else "web", pid=7 if hot else 8)
    return recording.write(tmp_path_factory.mktemp("changes") / "incident.drill")


def test_spikes_say_when_which_and_who(incident):
    spikes = query("spikes", incident)["spikes"]
    assert [(s["metric"], s["from_s"], s["to_s"], s["peak"], s["baseline"], s["incident"])
            for s in spikes] == [("mem.page_faults", 30, 34, 400000, 900, 1),
                                 ("cpu.busy", 30, 34, 90, 20, 1)]
    assert spikes[0]["event"] == "cpu" and spikes[0]["process"] == "ingest"
    assert [(row["name"], row["share"]) for row in spikes[0]["top"]] == [("grow", 0.75),
                                                                         ("serve", 0.25)]
    text = run("spikes", incident).stdout
    assert "by ingest 7 (75%), web 8 (25%)" in text and text.count("in grow (75%)") == 1
    rows = list(csv.DictReader(io.StringIO(run("spikes", incident, "--format", "csv").stdout)))
    assert [row["function"] for row in rows] == ["grow", "grow"]
    assert "No spikes." in run("spikes", incident, "--to", "20").stdout
    assert len(query("spikes", incident, "--metric", "cpu.*")["spikes"]) == 1


def test_filters_and_an_event_choose_what_explains_the_spikes(incident, tmp_path):
    for option in ("--pid", 8), ("--comm", "w*"):
        spikes = query("spikes", incident, *option)["spikes"]
        assert [(s["samples"], s["function"], s["top"][0]["share"]) for s in spikes] \
            == [(100, "serve", 1)] * 2
    assert [s["top"] for s in query("spikes", incident, "--cpu", 5)["spikes"]] == [[], []]
    assert "among cpu" in run("spikes", incident, "--event", "cache", status=2).stderr
    assert "mean cpu.network?" in run("spikes", incident, "-e", "network", status=2).stderr

    recording = Recording(0)
    recording.seconds = 20
    recording.add("profile", "misses", "LLC_MISSES", "count")
    for second in range(20):
        recording.add("readings", ns(second), ns(second + 1), "cpu.busy", 90 if second == 9 else 5)
    recording.sample(9.5, ["compute"])
    recording.sample(9.5, ["fetch"], profile=1)
    (spike,) = query("spikes", recording.write(tmp_path / "two.drill"), "-e", "misses")["spikes"]
    assert (spike["event"], spike["function"]) == ("misses", "fetch")


def test_the_largest_incident_comes_first(tmp_path):
    recording = Recording(0)
    recording.seconds = 90
    for second in range(90):
        recording.add("readings", ns(second), ns(second + 1),
                      "mem.page_faults", 400000 if second == 10 else 900,
                      "cpu.busy", 80 if 30 <= second < 40 else 20,
                      "pressure.io", 46 if 60 <= second < 63 else 1)
    path = recording.write(tmp_path / "three.drill")

    def order(*options):
        spikes = query("spikes", path, *options)["spikes"]
        assert [spike["incident"] for spike in spikes] == list(range(1, len(spikes) + 1))
        return [spike["from_s"] for spike in spikes]

    assert order() == [30, 60, 10] and order("--limit", 1) == [30]
    assert order("--sort", "time") == [10, 30, 60]
    assert query("spikes", path, "--metric", "pressure.io")["spikes"][0]["size"] == 3 * 2
    assert "size" in run("spikes", path, "--sort", "peak", status=2).stderr


def test_a_diff_says_where_samples_are_too_few_to_tell(tmp_path):
    recording = Recording(0)
    recording.seconds = 2
    for second, counts in enumerate([{"same": 200, "rare": 3, "grown": 20},
                                     {"same": 210, "rare": 9, "grown": 120}]):
        for step, name in enumerate(name for name in counts for _ in range(counts[name])):
            recording.sample(second + step / 400, ["main", name])
    path = recording.write(tmp_path / "few.drill")
    rows = query("diff", path, "--from", 1)["rows"]
    assert [(row["name"], row["verdict"], row["significant"]) for row in rows] == [
        ("grown", "real", True), ("same", "noise", False), ("rare", "too few", False)]
    assert "too few samples to tell" in run("diff", path, "--from", 1).stdout


def test_spikes_name_who_used_the_disk_and_who_grew(tmp_path):
    recording = Recording(0)
    recording.seconds = 30
    for second in range(30):
        recording.add("readings", ns(second), ns(second + 1),
                      "pressure.io", 90 if 10 <= second < 13 else 1,
                      "pressure.memory", 90 if 20 <= second < 23 else 1)
    for start, pid, name, written, growth in [(2, 5, "early", 9 << 30, 9 << 30),
                                              (10, 6, "backup", 1 << 30, 0),
                                              (10, 7, "db", 20 << 20, 0), (10, 8, "log", 4096, 0),
                                              (20, 7, "db", 0, 300 << 20), (20, 8, "log", 0, 0)]:
        recording.add("usage", ns(start), ns(start + 3), pid, name, written, growth)
    path = recording.write(tmp_path / "stall.drill")
    _, disk, memory = run("spikes", path, "--sort", "time").stdout.split("\n\n")
    assert "  disk I/O by backup 6 (1.00 GiB), db 7 (20.0 MiB)\n" in disk and "growth" not in disk
    assert "  growth of db 7 (300 MiB)\n" in memory and "disk I/O" not in memory
    assert "  disk I/O by db 7 (20.0 MiB)\n" in run("spikes", path, "--comm", "db").stdout


def test_a_window_is_compared_with_the_stretch_before_or_a_baseline(incident):
    diff = query("diff", incident, "--from", "30", "--to", "34")
    assert (diff["before"]["from_s"], diff["before"]["to_s"]) == (26, 30)
    assert [(row["name"], row["before"], row["after"], row["significant"])
            for row in diff["rows"]] == [("grow", 0, 750, True), ("serve", 250, 250, False)]
    assert {(m["name"], m["before"], m["after"]) for m in diff["metrics"] if m["significant"]} == {
        ("mem.page_faults", 900, 400000), ("cpu.busy", 20, 90)}

    diff = query("diff", incident, "--from", "40", "--base-from", "30", "--base-to", "32", "--by",
                 "process")
    assert (diff["rows"][0]["name"], diff["rows"][0]["change"]) == ("ingest", -750)


def test_the_differential_flame_graph_reddens_only_what_grew(incident):
    svg = ElementTree.fromstring(
        run("diff", incident, "--from", "30", "--to", "34", "--format", "svg").stdout)
    fills = {g.get("data-name"): g[1].get("fill") for g in svg.findall(".//{*}g[@data-name]")}
    assert fills["grow"].startswith("#ff") and fills["serve"] == "#dcdcdc"


@pytest.mark.parametrize("options, cure",
                         [((), "second recording"), (("--to", "5"), "--base-from")])
def test_a_diff_without_a_baseline_says_what_it_needs(incident, options, cure):
    assert cure in run("diff", incident, *options, status=2).stderr


def test_neither_recording_is_overwritten(incident, tmp_path):
    later = Recording(1).write(tmp_path / "later.drill")
    for victim in (incident, later):
        assert "another file" in run("diff", incident, later, "-o", victim, status=2).stderr


@needs_root
@pytest.mark.statistical
def test_real_runs_agree_and_a_regression_in_another_build_comes_first(build, tmp_path):
    # Where a loop falls in a cache line would change its speed between the builds.
    flags = ("-O2", "-falign-functions=64")
    programs = [build("regress.c", *flags)] * 2 + [build("regress.c", *flags, "-static")]
    # The three take turns on one CPU, so that a machine whose speed drifts slows them all alike.
    script = "".join(f"{program} 1000 {percent} & echo $!; "
                     for program, percent in zip(programs, (100, 100, 120))) + "wait"
    pids = run("--record", tmp_path / "all.drill", "-F", "4999", "--stack-size", "4K", "--",
               "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script).stdout.split()
    paths = [tmp_path / f"{pid}.drill" for pid in pids]
    for path, pid in zip(paths, pids):
        run("cut", tmp_path / "all.drill", "--pid", pid, "-o", path)

    same = query("diff", paths[0], paths[1])["rows"]
    whole = sum(row["before"] for row in same)
    assert max(abs(row["change"]) for row in same) < 0.025 * whole
    assert sum(row["significant"] for row in same) <= 1
    first = query("diff", paths[0], paths[2])["rows"][0]
    assert (first["name"], first["significant"]) == ("encode", True)
    assert first["after"] / first["before"] == pytest.approx(1.2, abs=0.1)


def test_a_limit_on_metrics_is_said(incident):
    window = ("--from", 30, "--to", 34, "--limit", 1)
    diff = query("diff", incident, *window)
    assert (len(diff["metrics"]), diff["omitted_metrics"]) == (1, 2)
    assert run("diff", incident, *window).stdout.endswith("(1 more; --limit 0 shows all)\n")
