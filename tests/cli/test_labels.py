"""A profile that only its collector knows, collect_orders.c, works in every command."""

import csv
import json
import re
import shutil
import subprocess

import pytest

import raw_recording as raw
import synthetic
from harness import DRILLTOP, query, run

GROUPED = {
    "dish": {"soup": 120, "salad": 40, "[none]": 20},
    "waiter": {"alice": 120, "bob": 40, "[none]": 20},
    "origin": {"visit_table": 120, "answer_phone": 40, "[none]": 20},
}


def grouped(path, by, *options):
    return {row["name"]: row["self"] for row in query("report", path, "--by", by, *options)["rows"]}


def cut(source, folder, *options):
    run("cut", source, "-o", folder / "cut.drill", *options)
    return folder / "cut.drill"


def test_the_description_is_recorded(orders):
    [event] = query("info", orders)["events"]
    assert (event["name"], event["description"]) == ("orders", "plates ordered")
    assert (event["labels"], event["parts"]) == (list(GROUPED), ["orders.soup"])
    assert re.search(r"orders +till .*dish.*waiter.*origin", run("info", orders).stdout)


@pytest.mark.parametrize("label", GROUPED)
def test_grouping(orders, label):
    assert grouped(orders, label) == GROUPED[label]
    assert query("report", orders, "--by", label.upper())["by"] == label
    text = run("report", orders, "--by", label, "--format", "csv").stdout
    rows = csv.DictReader(text.splitlines())
    assert {row["name"]: int(row["self"]) for row in rows} == GROUPED[label]
    assert re.search(rf"66\.7%.* {next(iter(GROUPED[label]))}",
                     run("report", orders, "--by", label).stdout)


def test_a_row_of_a_task_label_is_that_thread(orders):
    rows = query("report", orders, "--by", "waiter")["rows"]
    assert [(row["process"], row["pid"], row["tid"]) for row in rows] == [
        ("kitchen", 100, 101), ("frontdesk", 200, 201), (None, None, None)]


@pytest.mark.parametrize("options, functions", [
    ("--where dish=soup", {"boil": 120}),
    ("--where dish=s*", {"boil": 120, "chop": 40}),
    ("--where dish=*", {"boil": 120, "chop": 40}),
    ("--where dish=[none]", {"chop": 20}),
    ("--where dish=stew", {}),
    ("--where waiter=bob", {"chop": 40}),
    ("--where waiter=kitchen", {"boil": 120}),
    ("--where origin=answer_*", {"chop": 40}),
    ("--where dish=s* --where Waiter=alice --from 10", {"boil": 90}),
    ("--where dish=soup --where waiter=bob", {}),
    ("--event orders.soup", {"boil": 120}),
    ("--event orders.soup --where waiter=bob", {}),
])
def test_filtering(orders, options, functions):
    found = grouped(orders, "function", *options.split())
    assert {name: weight for name, weight in found.items() if weight} == functions
    assert query("callgraph", orders, *options.split())["total"] == sum(functions.values())
    assert run("export", orders, "--format", "folded", *options.split()).stdout.splitlines() == [
        f"kitchen;main;{name} {weight}" for name, weight in functions.items()]


@pytest.mark.parametrize("label", GROUPED)
def test_diff(orders, tmp_path, label):
    soup, salad, none = GROUPED[label]
    later = cut(orders, tmp_path, "--from", 10)
    for diff in (query("diff", orders, "--by", label, "--from", 10),
                 query("diff", orders, later, "--by", label, "--base-to", 10)):
        assert diff["by"] == label
        assert {row["name"]: (row["before"], row["after"]) for row in diff["rows"]} == {
            soup: (3, 9), salad: (2, 2), none: (1, 1)}
        assert diff["rows"][0]["name"] == soup


def test_diff_filters_both_sides(orders):
    diff = query("diff", orders, "--by", "dish", "--from", 10, "--where", "waiter=alice")
    assert [(row["name"], row["before"], row["after"]) for row in diff["rows"]] == [("soup", 3, 9)]


def test_a_cut_keeps_the_description_and_the_labels(orders, tmp_path):
    path = cut(orders, tmp_path, "--from", 5, "--to", 15)
    for label, rows in GROUPED.items():
        assert grouped(path, label) == {name: weight // 2 for name, weight in rows.items()}
    assert query("report", path, "--event", "orders.soup")["total"] == 60


def test_a_cut_by_label(orders, tmp_path):
    path = cut(orders, tmp_path, "--where", "waiter=bob")
    assert grouped(path, "origin") == {"answer_phone": 40}
    assert not any(b"soup" in payload for kind, payload in raw.chunks(path) if kind != raw.META)


def test_a_cut_to_a_process_tells_nothing_of_another_through_labels(orders, tmp_path):
    path = cut(orders, tmp_path, "--pid", 100)
    assert grouped(path, "dish") == GROUPED["dish"]
    assert grouped(path, "waiter") == {"alice": 120, "[none]": 60}
    assert grouped(path, "origin") == {"visit_table": 120, "[none]": 60}
    content = b"".join(payload for _, payload in raw.chunks(path))
    assert re.findall(rb"bob|frontdesk|answer_phone", content) == []


@pytest.mark.skipif(not shutil.which("go"), reason="Go's pprof is not installed")
def test_pprof_has_the_labels(orders, tmp_path):
    run("export", orders, "-o", tmp_path / "orders.pb.gz")
    tags = subprocess.run(["go", "tool", "pprof", "-tags", tmp_path / "orders.pb.gz"], check=True,
                          capture_output=True, text=True).stdout
    for label, rows in GROUPED.items():
        section = re.search(rf"^ *{label}: Total.*\n((?:.+\n)+)", tags, re.M)[1]
        pairs = re.findall(r"([\d.]+) .*\): (.*)", section)
        found = {name: float(weight) for weight, name in pairs}
        assert found == {name: weight for name, weight in rows.items() if name != "[none]"}


@pytest.mark.parametrize("line, words", [
    ("report --by dsh", "dish"),
    ("diff --from 10 --by colour", "origin"),
    ("report --where colour=red", "waiter"),
    ("callgraph --where colour=red", "waiter"),
    ("cut -o - --where colour=red", "waiter"),
    ("report --where dish", "not a label and a value"),
    ("report --where =soup", "not a label and a value"),
    ("report" + "".join(f" --where dish={i}" for i in range(17)), "--where"),
])
def test_a_mistake_is_named_with_its_cure(orders, line, words):
    command, *options = line.split()
    assert words in run(command, orders, *options, status=2).stderr


def test_a_diff_of_counters_alone_refuses_an_unknown_grouping(tmp_path):
    path = synthetic.Recording(4, sampled=False).write(tmp_path / "counters.drill")
    assert "among function" in run("diff", path, "--from", 2, "--by", "dish", status=2).stderr


NAMES = ["dish", "waiter", "origin", "idle", "size", "cohort", "entry", "peak", "address", "object",
         "file", "region", "level", "latency", "access"]


def labels(kind, names=NAMES, flags=0):
    return [{"name": name, "type": kind, "flags": flags} for name in names]


DAMAGED = {
    **{f"{kind} {total}": {"labels": labels(kind, NAMES[total:] + NAMES[:total], total % 2),
                           "total": total, "traits": 255 * (total > 0)}
       for total, kind in enumerate(("task", "stack", "string", "number"))},
    "heap labels on other columns": {
        "labels": labels("number", ["cohort", "peak"]) + labels("string", ["entry"]), "total": 1},
    **{f"one name, {first} first": {"labels": [{"name": "dish", "type": kind}
                                               for kind in (first, "number", "string")]}
       for first in ("task", "stack", "string")},
    "long lists": {"labels": labels("string", [*NAMES, *map(str, range(5000))]),
                   "parts": [{"name": str(i), "label": "dish"} for i in range(5000)]},
    "wrong JSON": {"labels": [1, None, {"name": 3}, {"type": []}], "parts": [{"label": ""}, 7],
                   "total": 99, "traits": -1},
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_description_that_does_not_fit_the_samples_does_no_harm(orders, tmp_path, damage):
    def describe(payload):
        meta = json.loads(payload)
        for profile in meta.get("profiles", []):
            profile.update(DAMAGED[damage])
        return json.dumps(meta).encode()

    path = tmp_path / "damaged.drill"
    path.write_bytes(raw.with_meta_changed(orders, describe))
    assert query("info", path)["events"][0]["name"] == "orders"
    for line in ("report --by dish", "report --by origin --where waiter=*", "report --by size",
                 "report --event orders.soup", "report --by data", "memory --show latency", "heap",
                 "diff --from 10 --by waiter", "export --format pprof", "cut --pid 100 --from 3",
                 "cut --where origin=*"):
        command, *options = line.split()
        result = subprocess.run([DRILLTOP, command, path, "-o", "-", *options], timeout=60,
                                capture_output=True)
        assert result.returncode == 0 or result.stderr.startswith(b"drilltop: "), line
        assert result.returncode in (0, 1, 2) and b"Sanitizer" not in result.stderr, line


def test_a_part_stays_a_part_among_several_events(orders):
    report = query("report", orders, "-e", "orders.soup,orders")
    assert (report["part"], report["total"], report["beside"][0]["total"]) == (
        "orders.soup", 120, 180)
    report = query("report", orders, "-e", "orders,orders.soup")
    assert {row["name"]: (row["self"], row["self:orders.soup"]) for row in report["rows"]
            if row["self"]} == {"boil": (120, 120), "chop": (60, 0)}
