"""info, counters, report and callgraph, on recordings whose every figure is known."""

import csv
import io
import json
import os

import pytest

import synthetic
from harness import query, run


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return synthetic.shop(tmp_path_factory.mktemp("shop") / "shop.drill")


def table(*args):
    return list(csv.DictReader(io.StringIO(run(*args, "--format", "csv").stdout)))


def selves(report):
    return [(row["name"], row["self"]) for row in report["rows"] if row["self"]]


def test_info(shop):
    info = query("info", shop)
    assert (info["format_version"], info["duration_s"], info["complete"]) == (2, 10, True)
    assert info["start_monotonic_ns"] == 1000 * 10**9
    assert info["events"][0] == {
        "name": "cpu", "source": "cpu-clock", "unit": "nanoseconds", "frequency_hz": 99,
        "samples": 5, "lost": 3, "throttled": 2, "truncated": 1,
        "description": "time on a CPU", "labels": [], "parts": ["cpu.network"]}
    assert [(metric["name"], metric["unit"]) for metric in info["metrics"]] == [
        ("cpu.busy", "percent"), ("disk.sda.busy", "percent")]

    pairs = {row["key"]: row["value"] for row in table("info", shop)}
    assert (pairs["host"], pairs["events.1.name"]) == ("box", "cache-misses")
    assert "duration 10.000 s" in " ".join(run("info", shop).stdout.split())


def test_counters_keep_gaps_as_gaps(shop):
    busy, disk = query("counters", shop, "--from", 2, "--to", 5)["series"]
    assert busy["points"] == [[3, 2], [4, 3], [5, 4]]
    assert (busy["min"], busy["mean"], busy["max"]) == (2, 3, 4)
    assert disk["points"] == [[3, 0.5], [4, None], [5, 0.5]]

    rows = table("counters", shop, "--metric", "DISK.*", "--metric", "*", "--limit", 2)
    assert list(rows[0]) == ["time_s", "clock", "disk.sda.busy", "cpu.busy"]
    assert [(row["time_s"], row["disk.sda.busy"]) for row in rows] == [("1", "0.5"), ("2", "")]
    text = run("counters", shop, "--metric", "disk.*", "--from", 9).stdout
    assert text.splitlines()[-1].split()[-1] == "-"


def test_counters_longer_than_one_batch(tmp_path):
    path = synthetic.Recording(2500).write(tmp_path / "long.drill")
    assert query("counters", path)["series"][0]["points"] == [[i + 1, i] for i in range(2500)]
    assert [int(row["cpu.busy"]) for row in table("counters", path)] == list(range(2500))
    assert len(run("counters", path, "--metric", "cpu.busy").stdout.splitlines()) == 2506


def test_report_by_function(shop):
    report = query("report", shop)
    assert [report[key] for key in ("event", "unit", "total")] == ["cpu", "nanoseconds", 1000]
    assert selves(report)[:2] == [("memcpy", 600), ("hash", 250)]
    rows = {row["name"]: row for row in report["rows"]}
    assert (rows["memcpy"]["module"], rows["memcpy"]["shared"]) == ("libc.so.6", True)
    assert (rows["walk"]["total"], rows["walk"]["recursive"]) == (250, True)
    assert rows["hash"]["inlined"] and not rows["visit"]["inlined"]
    text = run("report", shop).stdout
    assert "walk [recursive]\n" in text and "hash [inlined]\n" in text
    assert [(row["name"], int(row["total"])) for row in table("report", shop)] == [
        (row["name"], row["total"]) for row in report["rows"]]


@pytest.mark.parametrize("by, key, expected", [
    ("module", "name", [("libc.so.6", 600), ("app", 300), ("libbare.so", 100)]),
    ("process", "name", [("app", 700), ("db", 300)]),
    ("Process", "pid", [(100, 700), (200, 300)]),
    ("thread", "tid", [(100, 450), (200, 300), (101, 250)]),
    ("cpu", "cpu", [(0, 750), (1, 250)]),
    ("cgroup", "name", [("/web/a", 700), ("/db", 300)]),
])
def test_report_groups(shop, by, key, expected):
    rows = query("report", shop, "--by", by)["rows"]
    assert [(row[key], row["self"]) for row in rows if row["self"]] == expected
    assert all({"name", "module", "self", "total"} <= set(row) for row in rows)
    assert by.lower() in run("report", shop, "--by", by).stdout


@pytest.mark.parametrize("options, total", [
    ("--pid 200", 300), ("--tid 101", 250), ("--comm work*", 250), ("--cpu 1", 250),
    ("--cgroup /web/a", 700), ("--module libc.so.6", 600), ("--function parse", 450),
    ("--function memcpy -p100", 400), ("--pid 1", 0), ("--from 2 --to 7", 500),
    ("--event cache-misses", 7), ("-e llc_misses", 7), ("--event CPU", 1000),
])
def test_filters(shop, options, total):
    assert query("report", shop, *options.split())["total"] == total


def test_a_name_that_matches_nothing_is_pointed_out(shop):
    name = query("report", shop, "--by", "process")["rows"][0]["name"]
    assert f"did you mean {name}?" in run("report", shop, "--comm", name.upper()).stderr
    assert "--comm" not in run("report", shop, "--comm", name).stderr


@pytest.mark.parametrize("command", ["report", "callgraph", "callgraph --critical-path"])
def test_every_window_says_what_it_rests_on(shop, command):
    name, *options = command.split()
    for window, expected in [("--from=5", [2, 3, 2, 1]), ("--to=5", [3, 0, 0, 0])]:
        answer = query(name, shop, window, *options)
        assert [answer[key] for key in ("samples", "lost", "throttled", "truncated")] == expected
    line = "5 samples; 3 lost, 2 skipped, 1 truncated"
    assert line in run(name, shop, *options).stdout
    assert line in run(name, shop, "--format=csv", *options).stderr


def test_missing_names_and_damage_are_said(shop, tmp_path):
    assert "libbare.so" in run("report", shop).stderr
    missing, = query("report", shop)["missing_names"]
    assert (missing["module"], missing["self"]) == ("libbare.so", 100)

    cut = tmp_path / "cut.drill"
    cut.write_bytes(shop.read_bytes()[:-5])
    for command in "counters", "report", "callgraph":
        result = run(command, cut, "--format", "json")
        answer = json.loads(result.stdout)
        assert not answer["complete"] and answer["notices"][0]["text"] in result.stderr


def test_limits(tmp_path):
    recording = synthetic.Recording(1)
    for i in range(50):
        recording.sample(0.5, [f"f{i}"], 100 - i)
    path = recording.write(tmp_path / "many.drill")
    assert len(query("report", path)["rows"]) == len(table("report", path)) == 50
    assert "(20 more; --limit 0 shows all)" in run("report", path).stdout
    assert "f49" in run("report", path, "--limit", 0).stdout
    report = query("report", path, "--limit", 2)
    assert (selves(report), report["omitted"]) == ([("f0", 100), ("f1", 99)], 48)


@pytest.mark.parametrize("options, expected", [
    ("--pid 100", "all:700 .main:700 ..parse:450 ...memcpy:400 ..walk:250 ...walk:250 "
                  "....visit:250 .....hash:250"),
    ("--by-process --depth 1", "all:1000 .app:700 .db:300"),
    ("--limit 3", "all:1000 .main:700 ..parse:450"),
    ("--bottom-up --min-percent 30%", "all:1000 .memcpy:600 ..parse:400 ...main:400"),
    ("--callers memcpy", "memcpy:600 .parse:400 ..main:400 .serve:200"),
    ("--callees parse", "parse:450 .memcpy:400"),
])
def test_trees(shop, options, expected):
    nodes = query("callgraph", shop, *options.split())["nodes"]
    assert [f"{'.' * node['depth']}{node['name']}:{node['total']}" for node in nodes] \
        == expected.split()
    depths = {node["id"]: node["depth"] for node in nodes}
    assert nodes[0]["parent"] is None
    assert all(depths[node["parent"]] == node["depth"] - 1 for node in nodes[1:])


def test_critical_path(shop):
    path = query("callgraph", shop, "--critical-path")["path"]
    assert [(step["name"], step["total"]) for step in path] == [
        ("main", 700), ("parse", 450), ("memcpy", 400)]
    rows = table("callgraph", shop, "--critical-path", "--callees", "parse")
    assert [row["name"] for row in rows] == ["parse", "memcpy"]


def test_deep_stacks_need_no_deep_recursion(tmp_path):
    recording = synthetic.Recording(1)
    recording.sample(0.5, ["main"] + ["down"] * 8000)
    path = recording.write(tmp_path / "deep.drill")
    small_stack = ("prlimit", "--stack=262144")
    assert len(run("callgraph", path, prefix=small_stack).stdout) < 8000 * 120
    assert query("callgraph", path)["nodes"][-1]["depth"] == 8001
    assert len(query("callgraph", path, "--critical-path")["path"]) == 8001
    for name in "folded", "perf-script", "svg":
        text = run("export", path, "--format", name, prefix=small_stack).stdout
        assert text.count("down") >= 8000
    run("export", path, "-o", tmp_path / "deep.pb.gz", prefix=small_stack)


@pytest.mark.parametrize("name, in_json, in_csv", [
    ("a) R 1\n(b", "a) R 1\n(b", r"a) R 1\n(b"),
    ("\x1b[31mX", "\x1b[31mX", r"\x1b[31mX"),
    (os.fsdecode(b"bad\xff"), r"bad\xff", r"bad\xff"),
    ('say "a,b"', 'say "a,b"', 'say "a,b"'),
    ("=1+1", "=1+1", "'=1+1"),
    (" @SUM(A1)", " @SUM(A1)", "' @SUM(A1)"),
    ("日本語", "日本語", "日本語"),
])
def test_hostile_names_stay_text(tmp_path, name, in_json, in_csv):
    recording = synthetic.Recording(1, host=name)
    recording.sample(0.5, [name], process=name)
    path = recording.write(tmp_path / "names.drill")
    for by in "function", "process":
        assert query("report", path, "--by", by)["rows"][0]["name"] == in_json
        assert table("report", path, "--by", by)[0]["name"] == in_csv
    for command in "info", "report", "callgraph":
        assert all(line.isprintable() for line in run(command, path).stdout.split("\n"))
        assert run(command, path, "--ascii").stdout.isascii()


def test_wide_characters_keep_columns_aligned(tmp_path):
    recording = synthetic.Recording(1)
    recording.sample(0.5, ["first"], 2, process="日本語日本語")
    recording.sample(0.5, ["second"], 1, process="db", pid=200)
    path = recording.write(tmp_path / "wide.drill")
    *_, first, second = run("report", path, env={**os.environ, "LC_ALL": "C.UTF-8"}
                            ).stdout.splitlines()
    assert first.index("first") + 6 == second.index("second")


def test_output_file_and_standard_input(shop, tmp_path):
    out = tmp_path / "out.txt"
    assert run("report", "-o", out, shop).stdout == ""
    with shop.open("rb") as stream:
        assert run("report", "-", stdin=stream).stdout == out.read_text()

    before = (shop.read_bytes(), out.read_text())
    assert "recording itself" in run("report", shop, "-o", shop, status=2).stderr
    run("callgraph", shop, "--callers", "nobody", "-o", out, status=2)
    assert (shop.read_bytes(), out.read_text()) == before


@pytest.mark.parametrize("command", [
    "info", "counters --format=json", "report --format=csv", "callgraph", "export",
    "export --format=pprof", "export --format=svg"])
def test_a_failed_write_is_an_error(shop, command):
    assert "No space left" in run(*command.split(), shop, "-o", "/dev/full", status=1).stderr
    redirected = ("sh", "-c", 'exec "$@" >/dev/full', "sh")
    assert "No space left" in run(*command.split(), shop, prefix=redirected, status=1).stderr


@pytest.mark.parametrize("arguments, message", [
    ("report --event cache-mises", "did you mean cache-misses?"),
    ("report --by proces", "did you mean process?"),
    ("report --format jsno", "did you mean json?"),
    ("export --format flded", "did you mean folded?"),
    ("counters --metric cpu.bsy", "did you mean cpu.busy?"),
    ("callgraph --callers memcyp", "did you mean memcpy?"),
    ("callgraph --bottom-up --callers main", "choose one of"),
    ("report another.drill", "one recording"),
])
def test_mistakes(shop, arguments, message):
    result = run(*arguments.split(), shop, status=2)
    assert message in result.stderr and result.stdout == ""


def test_recordings_without_samples(tmp_path):
    counters_only = synthetic.Recording(2, sampled=False).write(tmp_path / "counters.drill")
    assert "no samples" in run("report", counters_only, status=1).stderr
    assert query("info", counters_only)["events"] == []

    empty = synthetic.Recording(0).write(tmp_path / "empty.drill")
    assert query("info", empty)["duration_s"] == 0
    assert query("counters", empty)["series"] == []
    assert query("report", empty)["rows"] == []
    assert query("callgraph", empty, "--critical-path")["path"] == []
    assert run("export", empty).stdout == ""
    assert "</svg>" in run("export", empty, "--format", "svg").stdout
