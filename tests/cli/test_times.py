"""--from and --to, as people type them."""

from datetime import datetime, timedelta, timezone

import pytest

import synthetic
from harness import query, run


@pytest.fixture(autouse=True)
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    stepped = synthetic.Recording(600, "2031-05-17T14:00:00+02:00", 10)
    stepped.add("clock", synthetic.ns(300), synthetic.wall_ns("2031-05-17T15:05:00+02:00"))
    made = {
        "afternoon": synthetic.Recording(600, "2031-05-17T14:02:30+02:00", 10),
        "midnight": synthetic.Recording(600, "2031-12-31T23:55:00+01:00", 10),
        "two days": synthetic.Recording(48 * 3600, "2031-05-17T12:00:00+02:00", 3600),
        "summer's end": synthetic.Recording(4 * 3600, "2031-10-26T01:00:00+02:00", 600),
        "stepped": stepped,
    }
    folder = tmp_path_factory.mktemp("times")
    return {name: recording.write(folder / name) for name, recording in made.items()}


@pytest.mark.parametrize("name, text, seconds", [
    *(("afternoon", text, seconds) for text, seconds in {
        "0": 0, "12.5": 12.5, "2m": 120, "+1m30s": 90, " 90 s ": 90, "-30s": 570, "-30": 570,
        "14:03": 30, "14:03:10": 40, "14:03:10.25": 40.25, "14:03:10,25": 40.25, "14:02": 0,
        "2:03pm": 30, "2:03:10 PM": 40, "12:03Z": 30, "12:03:10 utc": 40, "14:03 CEST": 30,
        "2031-05-17T14:03:10": 40, "2031-05-17 14:03:10": 40, "2031-05-17t14:03": 30,
        "2031/5/17 14:03": 30, "2031-05-17T12:03:10Z": 40, "2031-05-17T14:03:10.500+02:00": 40.5,
        "2031-05-17 08:03:10 -0400": 40, "2031-05-17T17:33:10+05:30": 40, "20310517T120310Z": 40,
        "2031-05-17 14:03:10+02": 40, "2031-05-17 14:03:10 +0200 CEST": 40, "2031-05-17": 0,
        "12,5": 12.5, "2pm": 0, "2:03 p.m.": 30, "14:03 GMT+02:00": 30, "20310517-140310": 40,
        "2031.05.17 14:03": 30, "17.05.2031 14:03": 30, "17/05/2031 14:03": 30,
        "5/17/2031, 2:03 PM": 30, "17 May 2031 14:03": 30, "May 17th, 2031 14:03": 30,
        # As the journal, date, systemctl, mail, web servers and Prometheus print it.
        "May 17 14:03:10": 40, "Sat May 17 14:03:10 CEST 2031": 40,
        "Sat May 17 02:03:10 PM CEST 2031": 40, "Sat 2031-05-17 14:03:10 CEST": 40,
        "Sat, 17 May 2031 12:03:10 +0000": 40, "[17/May/2031:14:03:10 +0200]": 40,
        "@1936785790": 40, "1936785790.25": 40.25, "1936785790250": 40.25,
    }.items()),
    ("midnight", "Dec 31 23:59", 240), ("midnight", "Jan  1 00:01:00", 360),
    ("midnight", "01/01/2032 00:01", 360),
    ("midnight", "23:59", 240), ("midnight", "00:01", 360), ("midnight", "0:01", 360),
    ("midnight", "24:00", 300), ("midnight", "12:01 am", 360), ("midnight", "2032-01-01", 300),
    ("two days", "2031-05-18 13:00", 25 * 3600),
    ("summer's end", "02:30+01:00", 9000), ("summer's end", "02:30 CEST", 5400),
    ("summer's end", "03:30", 12600),
    ("stepped", "14:04", 240), ("stepped", "15:06", 360),
])
def test_spellings(recordings, name, text, seconds):
    assert query("counters", recordings[name], "--from", text)["from_s"] == seconds


def test_times_that_count_from_now(tmp_path, monkeypatch):
    # A zone where it is about noon, so that the day does not change under the test.
    now = datetime.now(timezone.utc)
    monkeypatch.setenv("TZ", f"<ZONE>{now.hour - 12:+d}")
    midnight = now.replace(minute=0, second=0, microsecond=0) - timedelta(hours=12)
    start = midnight - timedelta(days=1)
    path = synthetic.Recording(3 * 86400, start.isoformat(), 7200).write(tmp_path / "a.drill")
    now_s = (now - start).total_seconds()
    for text, seconds, slack in [("yesterday 03:10", 11400, 0), ("Today", 86400, 0),
                                 ("now", now_s, 100), ("10 minutes ago", now_s - 600, 100),
                                 ("now-1h", now_s - 3600, 100)]:
        assert 0 <= query("counters", path, "--from", text)["from_s"] - seconds <= slack


def test_the_clock_stays_right_after_the_machine_slept(recordings):
    """CLOCK_MONOTONIC stands still in a sleep, so the wall clock seems to step forwards."""
    table = run("counters", recordings["stepped"], "--metric", "cpu.busy", "--format", "csv").stdout
    clocks = [line.split(",")[1][11:19] for line in table.splitlines()[1:]]
    assert clocks == sorted(clocks) and len(clocks) == 60
    assert (clocks[28], clocks[30], clocks[-1]) == ("14:04:50", "15:05:10", "15:10:00")
    assert query("counters", recordings["stepped"], "--from", "14:30")["from_s"] == 300


def test_a_window_across_midnight(recordings):
    answer = query("report", recordings["midnight"], "--from", "23:58", "--to", "00:02")
    assert (answer["from_s"], answer["to_s"]) == (180, 420)
    text = run("report", recordings["midnight"], "--from", "23:58", "--to", "-3m").stdout
    assert text.startswith("2031-12-31 23:58:00.000 to 2032-01-01 00:02:00.000 CET")


@pytest.mark.parametrize("name, options, message", [
    ("afternoon", ["--from", "11m"], "not before the end"),
    ("afternoon", ["--from", "15:00"], "not before the end"),
    ("afternoon", ["--from", "9999-01-01"], "not before the end"),
    ("afternoon", ["--to", "14:00"], "not after the start"),
    ("afternoon", ["--to", "-1h"], "not after the start"),
    ("afternoon", ["--from", "5", "--to", "3"], "not before --to"),
    ("afternoon", ["--from", "25:00"], "not a time"),
    ("afternoon", ["--from", "2031-02-30 14:03"], "not a time"),
    ("afternoon", ["--from", "05/06/2031 14:03"], "the day or the month first"),
    ("afternoon", ["--from", "Mai 17 14:03"], "not a time"),
    ("afternoon", ["--from", "teatime"], "not a time"),
    ("afternoon", ["--from", "14:03 PST"], "add an offset"),
    ("afternoon", ["--from", "1:30"], "write 1m30s"),
    ("afternoon", ["--to", "1:30"], "write 1m30s"),
    ("two days", ["--from", "13:00"], "ambiguous"),
    ("summer's end", ["--from", "2031-10-26 02:30"], "ambiguous"),
])
def test_refusals_give_the_span(recordings, name, options, message):
    said = run("counters", recordings[name], *options, status=2).stderr
    assert message in said and "the recording covers 2031-" in said


@pytest.mark.parametrize("options", [("--to", "1h"), ("--from", "-1h"), ("--from", "14:00"),
                                     ("--from", "1900-01-01"), ("--to", "14:30")])
def test_a_window_past_an_end_is_cut_and_says_so(recordings, options):
    result = run("counters", recordings["afternoon"], *options)
    assert "(0.000 s to 600.000 s)" in result.stdout and "is cut" in result.stderr
