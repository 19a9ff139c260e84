"""Data addresses: the objects and strides of a program that is known, and real PEBS loads."""

import csv
import os
from fnmatch import fnmatch

import pytest

from harness import query, run
from test_import import CAPTURES, needs_captures
from touching import EVERY, FLAGS, record

PAGES = 40

pytestmark = pytest.mark.skipif(os.sysconf("SC_PAGESIZE") != 4096, reason="pages are not 4 KiB")


@pytest.fixture(scope="module")
def program(build):
    return build("touch.c", *FLAGS)


@pytest.fixture(scope="module")
def recorded(program, tmp_path_factory):
    return record(tmp_path_factory.mktemp("data"), program)


def rows(path, *options, command="memory"):
    return query(command, path, "-e", EVERY, *options)["rows"]


@pytest.mark.parametrize("function, kind, name, least", [
    ("fill_zeroed", "global", "zeroed_table", PAGES),
    ("fill_preset", "global", "preset_table", PAGES),
    ("fill_block", "heap", "[heap]", PAGES // 2 - 2),
    ("fill_stack", "stack", "[stack]", 2 * PAGES - 8),
    ("fill_anonymous", "anon", "[anon]", PAGES),
    ("fill_file", "file", "mapped.bin", PAGES),
])
def test_code_leads_to_its_object_and_back(recorded, function, kind, name, least):
    found = rows(recorded[0], "--by", "data", "--function", function, command="report")[0]
    assert (found["kind"], found["name"], found["function"]) == (kind, name, function)
    assert least <= found["self"] <= least + 10
    assert rows(recorded[0], "--object", name, command="report")[0]["name"] == function


def test_the_default_profile_has_objects(recorded):
    report = query("report", recorded[0], "--by", "data", "-e", "faults")
    assert "page faults" in report["showing"]
    assert {"global", "stack"} <= {row["kind"] for row in report["rows"]}
    assert "try --event" in run("memory", recorded[0], "-e", "blocked", status=2).stderr


@pytest.mark.parametrize("function, label, value", [
    ("fill_zeroed", "object", "zeroed_table"),
    ("fill_zeroed", "region", "global"),
    ("fill_anonymous", "region", "anon"),
    ("fill_file", "file", "*/mapped.bin"),
])
def test_code_leads_to_its_labels_and_back(recorded, function, label, value):
    found = rows(recorded[0], "--by", label, "--function", function, command="report")[0]
    assert fnmatch(found["name"], value) and PAGES <= found["self"] <= PAGES + 10
    kept = rows(recorded[0], "--where", f"{label}={value}", command="report")
    assert {row["name"]: row["self"] for row in kept}[function] == found["self"]


def test_the_parts_of_faults_are_the_values_of_a_label(recorded):
    def total(*options):
        return query("report", recorded[0], *options)["total"]

    found = query("report", recorded[0], "-e", "faults", "--by", "fault")["rows"]
    assert found[0]["name"] == "minor"
    assert sum(row["self"] for row in found) == total("-e", "faults")
    for row in found:
        assert row["self"] == total("-e", f"faults.{row['name']}")
        assert row["self"] == total("-e", "faults", "--where", f"fault={row['name']}")
    assert "add --event" in run("report", recorded[0], "-e", "blocked", "--by", "fault",
                                status=2).stderr


@pytest.mark.parametrize("by", ["page", "cacheline"])
def test_pages_and_lines(recorded, by):
    path, start = recorded
    found = rows(path, "--by", by, "--function", "fill_anonymous", "--object", "[anon]",
                 command="report")
    assert [row["name"] for row in found] == [start + 3 * 4096 * i for i in range(PAGES)]


def test_an_address_leads_to_its_instruction_and_back(recorded):
    path, start = recorded
    site = rows(path, "--show", "strides", "--data", f"{start:x}", "--object", "[anon]")[0]
    assert site["function"] == "fill_anonymous"
    touched = rows(path, "--address", f"{site['address']:x}", "--module", "touch")
    assert (touched[0]["name"], touched[0]["self"]) == ("[anon]", PAGES)


def test_strides(recorded):
    found = {row["function"]: (row["stride_bytes"], row["pattern"])
             for row in reversed(rows(recorded[0], "--show", "strides"))}
    assert found["fill_zeroed"] == (4096, "rising")
    assert found["fill_anonymous"] == (3 * 4096, "rising")
    assert found["fill_stack"] == (-4096, "falling")


def test_working_set_and_heat_map(recorded):
    only = ("--object", "zeroed_table")
    assert rows(recorded[0], "--show", "working-set", *only)[-1]["bytes_so_far"] == PAGES * 4096
    bands = rows(recorded[0], "--show", "heat-map", "--limit", "100", *only)
    times = [band["weights"].index(1) for band in bands]
    assert len(times) == PAGES and times == sorted(times) and times[0] < times[-1]


@pytest.mark.parametrize(
    "view", ["objects", "pages", "lines", "latency", "strides", "working-set", "heat-map"])
def test_text_says_what_it_shows_and_csv_is_one_table(recorded, view):
    assert "Addresses of page faults" in run("memory", recorded[0], "--show", view).stdout
    for only in ([], ["--object", "nothing"]):
        printed = run("memory", recorded[0], "--show", view, "--format", "csv", *only).stdout
        assert len({len(row) for row in csv.reader(printed.splitlines())}) == 1


def test_heap_blocks_go_by_where_they_were_allocated(program, tmp_path):
    path, _ = record(tmp_path, program, "--heap")
    found = rows(path, "--function", "fill_block")[0]
    assert found["kind"] == "block" and found["name"].startswith("[heap] use_block touch.c:")


@pytest.mark.statistical
def test_a_storm_of_mappings_is_never_misnamed(program, tmp_path):
    run("--record", tmp_path / "storm.drill", "--", program, "storm", "1")
    found = query("memory", tmp_path / "storm.drill", "--function", "storm")
    named = sum(row["self"] for row in found["rows"] if row["kind"] in ("anon", "unknown"))
    assert named > 0.98 * found["total"]
    assert "anon" in {row["kind"] for row in found["rows"]}


@needs_captures
def test_pebs_loads(tmp_path):
    path = tmp_path / "pebs.drill"
    run("import", CAPTURES / "weight_struct.data", "-o", path)
    latency = query("memory", path, "--show", "latency")
    assert "Addresses of loads" in latency["showing"]
    assert sum(row["samples"] for row in latency["rows"]) == 14
    # As perf script decodes them.
    assert {row["name"]: row["samples"] for row in latency["levels"]} == {
        "L1": 4, "fill buffer": 5, "L2": 1, "L3": 4}
    lines = {row["name"]: row for row in query("report", path, "--by", "cacheline")["rows"]}
    assert (lines[0x55ffba5cda00]["latency"], lines[0x55ffba5cda00]["kind"]) == (225, "file")
    assert lines["0xffffffffa5e120c0"]["latency"] == 96
