"""Exports for Prometheus and for profile stores, read back by promtool and by Go's pprof."""

import json
import os
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

import synthetic
from harness import DRILLTOP, ROOT, open_files, query, run, wait_for
from synthetic import ns, wall_ns

PROMTOOL = shutil.which("promtool", path=f"{ROOT / 'build-tools'}:{os.environ['PATH']}")
START = "2031-05-17T14:03:00Z"
START_MS = wall_ns(START) // 10**6

needs_promtool = pytest.mark.skipif(not PROMTOOL, reason="tests/fetch-promtool has not run")
needs_go = pytest.mark.skipif(not shutil.which("go"), reason="Go's pprof is not installed")


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def load(database, *files):
    """What Prometheus has after loading them: [(labels, [(milliseconds, value)])]."""
    for file in files:
        output_of(PROMTOOL, "tsdb", "create-blocks-from", "openmetrics", file, database)
    (database / "wal").mkdir()
    series = {}
    for line in output_of(PROMTOOL, "tsdb", "dump", database).splitlines():
        labels, value, time_ms = line.rsplit(" ", 2)
        series.setdefault(labels, []).append((int(time_ms), float(value)))
    pairs = re.compile(r'(\w+)=("(?:\\.|[^"])*")')
    return [({key: json.loads(text) for key, text in pairs.findall(labels)}, points)
            for labels, points in series.items()]


def export_and_load(recording, folder, *options):
    said = run("export", recording, "-o", folder / "all.om", *options).stderr
    return load(folder / "database", folder / "all.om"), said


def points_of(loaded, name, **labels):
    [points] = [points for has, points in loaded
                if has["__name__"] == name and labels.items() <= has.items()]
    return points


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "real.drill"
    run("--record", path, "-i", "50ms", "--", "sleep", "0.4")
    return path


@needs_promtool
def test_prometheus_gets_every_point_of_a_real_run(real, tmp_path):
    loaded, _ = export_and_load(real, tmp_path)
    info = query("info", real)
    start_s = datetime.fromisoformat(info["start_time"]).timestamp()
    units = {"count": ("", 1), "percent": ("_ratio", 0.01), "1/s": ("_per_second", 1),
             "bytes": ("_bytes", 1), "bytes/s": ("_bytes_per_second", 1),
             "milliseconds": ("_seconds", 0.001), "MHz": ("_hertz", 1e6)}
    devices = {"cpu": ("core", "cpu"), "disk": ("device", "device"),
               "net": ("interface", "interface")}
    with_values = 0
    for series in query("counters", real)["series"]:
        expected = [point for point in series["points"] if point[1] is not None]
        with_values += bool(expected)
        first, *middle, last = series["name"].split(".")
        if not expected or first in ("sensor", "cgroup"):
            continue
        suffix, factor = units[series["unit"]]
        stem, labels = "_".join((first, *middle, last)), {}
        if middle and first in devices and middle[0] not in ("frequency", "throttle"):
            stem = f"{first}_{devices[first][0]}_{last.replace('iops', 'requests')}"
            labels = {devices[first][1]: ".".join(middle)}
        points = points_of(loaded, f"drilltop_{stem}{suffix}", host=info["host"], **labels)
        assert [value for _, value in points] == pytest.approx([v * factor for _, v in expected])
        assert [ms / 1000 - start_s for ms, _ in points] == pytest.approx(
            [end_s for end_s, _ in expected], abs=0.004)
    assert len(loaded) == with_values > 30


def test_families_are_whole_and_described(real):
    *lines, end = run("export", real, "--format", "openmetrics").stdout.splitlines()
    assert end == "# EOF"
    assert "# UNIT drilltop_mem_used_bytes bytes" in lines
    assert "# HELP drilltop_cpu_busy_ratio CPU busy (cpu.busy)" in lines
    families = []
    for line in lines:
        if line.startswith("# TYPE"):
            families.append(re.fullmatch(r"# TYPE (\w+) gauge", line)[1])
        elif not line.startswith("#"):
            assert line.startswith(families[-1] + "{")
    assert len(set(families)) == len(families)


@needs_promtool
def test_names_stay_text_and_series_stay_apart(tmp_path):
    names = ['disk.a"} 1\n# EOF\\.read', "disk.\x1b.read", r"disk.\x1b.read",
             "net.eth0.100.rx", "cgroup.a.slice/b.service.pressure.io", "sensor.chip-0.Core_0",
             "one.two_c", "one_two.c", 'odd "\\\n µ']
    recording = synthetic.Recording(0, host='h"\n')
    recording.seconds = 1
    recording.add("readings", 0, ns(1), *(x for i, name in enumerate(names) for x in (name, i)))
    path = recording.write(tmp_path / "odd.drill")
    loaded, _ = export_and_load(path, tmp_path, "--label", " zone = a,b=c ")
    assert all((has.pop("host"), has.pop("zone")) == ('h"\\n', "a,b=c") for has, _ in loaded)
    found = {round(points[0][1] * 100): (has.pop("__name__"), has) for has, points in loaded}
    assert [found[i] for i in range(len(names))] == [
        ("drilltop_disk_device_read_ratio", {"device": 'a"} 1\\n# EOF\\'}),
        ("drilltop_disk_device_read_ratio", {"device": r"\x1b"}),
        ("drilltop_disk_device_read_ratio", {"device": r"\x1b", "duplicate": "2"}),
        ("drilltop_net_interface_rx_ratio", {"interface": "eth0.100"}),
        ("drilltop_cgroup_pressure_io_ratio", {"cgroup": "a.slice/b.service"}),
        ("drilltop_sensor_reading_ratio", {"chip": "chip-0", "sensor": "Core_0"}),
        ("drilltop_one_two_c_ratio", {}),
        ("drilltop_one_two_c_ratio", {"duplicate": "2"}),
        ("drilltop_odd____n____ratio", {}),
    ]
    output_of(PROMTOOL, "check", "metrics", input=run("export", path, "--format", "prom").stdout)


def stepping(path, seconds=60):
    """At 20.5 s the clock steps 15 s back, and at 50.5 s an hour ahead. A sample each second."""
    recording = synthetic.Recording(seconds, START)
    for time_s, step_s in (20.5, -15), (50.5, 3600):
        if time_s < seconds:
            recording.add("clock", ns(time_s), wall_ns(START) + ns(time_s + step_s))
    for second in range(seconds):
        recording.sample(second + 0.25, ["main", f"second{second}"])
    return recording.write(path)


@needs_promtool
def test_times_rise_across_clock_steps_and_gaps_are_left_out(tmp_path):
    loaded, said = export_and_load(stepping(tmp_path / "step.drill"), tmp_path)
    points = points_of(loaded, "drilltop_cpu_busy_ratio")
    assert [round(value * 100) for _, value in points] == list(range(60))
    times_s = [round((ms - START_MS) / 1000) for ms, _ in points]
    assert times_s == [*range(1, 21), *[20] * 15, *range(21, 36), *range(3651, 3661)]
    assert "the times of 15 intervals are later" in said
    disk = points_of(loaded, "drilltop_disk_device_busy_ratio", device="sda")
    assert disk == [(ms, 0.005) for ms, _ in points[::2]]


@needs_promtool
def test_files_for_each_interval_share_no_point(tmp_path):
    recording = synthetic.Recording(25, "2031-05-17T14:03:05Z").write(tmp_path / "r.drill")
    run("export", recording, "--format", "openmetrics", "--every", "10s", "-o", tmp_path / "out")
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == [f"counters-20310517T1403{s}0Z.om" for s in range(3)]
    assert [file.read_text().count("drilltop_cpu_busy_ratio{") for file in files] == [5, 10, 10]
    assert points_of(load(tmp_path / "database", *files), "drilltop_cpu_busy_ratio") == [
        (START_MS + 6000 + 1000 * i, i / 100) for i in range(25)]


def test_the_textfile_has_the_last_values_or_a_mean(tmp_path):
    recording = synthetic.Recording(10, START).write(tmp_path / "r.drill")

    def values(*options):
        run("export", recording, "-o", tmp_path / "a.prom", "--label", "host=", *options)
        lines = (tmp_path / "a.prom").read_text().splitlines()
        return {name: float(value) for name, value in
                (line.split() for line in lines if not line.startswith("#"))}

    stamp = {"drilltop_reading_timestamp_seconds": START_MS / 1000 + 10}
    assert values() == {"drilltop_cpu_busy_ratio": 0.09, **stamp}
    with (tmp_path / "a.prom").open() as reader:
        assert values("--from", "-4s", "--metric", "cpu.*") == {
            "drilltop_cpu_busy_ratio": 0.075, **stamp}
        assert "ratio 0.09\n" in reader.read()
    assert sorted(os.listdir(tmp_path)) == ["a.prom", "r.drill"]


@needs_promtool
def test_promtool_finds_no_fault_in_the_names(real):
    text = run("export", real, "--format", "textfile").stdout
    assert "drilltop_mem_used_bytes{" in text
    assert output_of(PROMTOOL, "check", "metrics", input=text) == ""


@needs_go
def test_pprof_for_each_interval(tmp_path):
    recording = synthetic.Recording(20, "2031-05-17T14:03:05Z")
    recording.add("profile", "cache-misses", "LLC_MISSES", "count")
    web = {"cgroup": "/system.slice/web.service"}
    recording.sample(4.999, ["main", "early"], 10**7, **web)
    recording.sample(5, ["main", "serve"], 10**7, **web)
    recording.sample(14.9, ["main", "flush"], 10**7, pid=200, process="db", cgroup="")
    path = recording.write(tmp_path / "r.drill")
    out = tmp_path / "out"
    every = ("export", path, "--format", "pprof", "--every", "10s", "-o", out)
    run(*every, "--label", "env=prod", env={**os.environ, "TZ": "Asia/Kolkata"})
    run(*every, "--event", "cache-misses", "--to", 1)
    assert sorted(os.listdir(out)) == ["cache_misses-20310517T140300Z.pb.gz",
                                       *(f"cpu-20310517T1403{s}0Z.pb.gz" for s in range(3))]

    def raw(name):
        text = output_of("go", "tool", "pprof", "-raw", out / name, env={**os.environ, "TZ": "UTC"})
        return " ".join(text.split())

    middle = raw("cpu-20310517T140310Z.pb.gz")
    assert ("PeriodType: cpu nanoseconds Period: 10000000 Time: 2031-05-17 14:03:10 +0000 UTC "
            "Duration: 10s Samples: samples/count cpu/nanoseconds") in middle
    assert ("cgroup:[/system.slice/web.service] env:[prod] host:[box] process:[app] thread:[app] "
            "unit:[web.service] pid:[100] tid:[100]") in middle
    assert "env:[prod] host:[box] process:[db] thread:[db] pid:[200] tid:[200]" in middle
    assert "early" not in middle
    # Parca wants ids to count up from 1, and Pyroscope no hyphen in a type.
    assert re.findall(r" (\d+): 0x\w+ M=1 ", middle) == ["1", "2", "3"]
    misses = raw("cache_misses-20310517T140300Z.pb.gz")
    assert "14:03:05 +0000 UTC Duration: 1s Samples: samples/count cache_misses/count" in misses


def test_a_timer_neither_repeats_nor_misses(tmp_path):
    """The recording grows between runs, and an uploader takes away what they wrote."""
    out = tmp_path / "out"
    taken = []
    for seconds in 5, 30, 30, 45, 61, 100:
        path = stepping(tmp_path / "r.drill", seconds)
        run("export", path, "--format", "folded", "--every", "10s", "--resume", "-o", out)
        for file in sorted(out.glob("cpu-*")):
            found = sorted(map(int, re.findall(r"second(\d+)", file.read_text())))
            taken.append((file.name[13:19], found[0], found[-1], len(found)))
            file.unlink()
    assert taken == [("140300", 0, 9, 10), ("140310", 10, 19, 10), ("140320", 20, 44, 25),
                     ("140330", 45, 50, 6), ("150350", 51, 59, 9), ("150400", 60, 69, 10),
                     ("150410", 70, 79, 10)]
    assert os.listdir(out) == [".cpu.folded.done"]
    (out / ".cpu.folded.done").write_text("soon")
    assert "holds no Unix time" in run("export", path, "--format", "folded", "--every", "10s",
                                       "--resume", "-o", out, status=1).stderr


def test_a_timer_follows_a_folder_through_reboots_and_rotation(tmp_path):
    folder, out = tmp_path / "recordings", tmp_path / "out"
    folder.mkdir()

    def boot(number, start):
        recording = synthetic.Recording(40, f"2031-05-17T{start}Z")
        for second in range(40):
            recording.sample(second + 0.5, ["main"], 10**(2 * number))
        recording.write_to_folder(folder)
        return max(folder.glob("*.drill"))

    def export():
        said = run("export", folder, "--format", "folded", "--every", "1m", "--resume", "-o", out)
        weights = {file.name[13:17]: sum(int(line.split()[1]) for line in file.open())
                   for file in out.glob("cpu-*")}
        for file in out.glob("cpu-*"):
            file.unlink()
        return weights, "is not exported" in said.stderr

    first = boot(0, "14:03:40")
    assert export() == ({"1403": 20}, False)
    second = boot(1, "14:04:50")
    assert export() == ({"1404": 20 + 10 * 100}, False)
    first.unlink()
    third = boot(2, "14:10:00")
    assert export() == ({"1405": 30 * 100}, False)
    second.unlink()
    third.unlink()
    boot(3, "14:20:40")
    assert export() == ({"1420": 20 * 10**6}, True)


@pytest.mark.parametrize("options, message", [
    ("--format om --label zone", "write KEY=VALUE"),
    ("--format om --label a-b=1", "is no key"),
    ("--format om --label __name__=1", "is no key"),
    ("--format om --label cpu=1", "drilltop sets 'cpu'"),
    ("--format om --label a=1 --label a=2", "given twice"),
    ("--format om --label a=" + "x" * 2000, "up to 1024 bytes"),
    ("--format om --pid 1", "--pid does not apply to --format openmetrics"),
    ("--format svg --label a=1", "--label does not apply"),
    ("--format pprof --metric cpu.busy", "--metric does not apply"),
    ("--format textfile --every 1m -o x", "--every does not apply"),
    ("--format pprof --every 1m", "-o DIR"),
    ("--format pprof --every 1.5s -o x", "whole seconds"),
    ("--resume", "needs --every"),
], ids=lambda text: text[:40])
def test_wrong_usage(real, tmp_path, options, message):
    assert message in run("export", real, *options.split(), status=2, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == []


def test_nothing_listens(tmp_path, spawn):
    imports = set(re.findall(r" U (\w+)", output_of("nm", "-D", DRILLTOP)))
    assert "socket" in imports and not imports & {"listen", "accept", "accept4"}

    ready = tmp_path / "ready"
    process = spawn(DRILLTOP, "--record", tmp_path / "r.drill", "--heap", "-a", "--", "sh", "-c",
                    f": >{ready}; read line", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_for(ready.exists, "the command")
    proc = Path(f"/proc/{process.pid}")

    def open_sockets():
        return set(re.findall(r"socket:\[(\d+)\]", " ".join(open_files(process.pid))))

    sockets = open_sockets()
    unix, netlink = ([line.split() for line in (proc / "net" / kind).read_text().splitlines()[1:]]
                     for kind in ("unix", "netlink"))
    # The one by which the shell joined may have closed before the tables were read.
    sockets &= open_sockets()
    # The fourth column of a Unix socket has the flag that listen() sets.
    harmless = {row[6] for row in unix if int(row[3], 16) == 0} | {row[-1] for row in netlink}
    assert sockets and sockets <= harmless
    process.communicate(b"\n")
