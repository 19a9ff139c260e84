"""Recordings of each released format version give the answers that they gave then.

They are made-up runs with every kind of chunk. Beside each, NAME.json has its answers by command.
A later drilltop may add keys. Change an answer only to correct a wrong result.
"""

import json
import shutil

import pytest

import synthetic
from harness import ROOT, query, run

RECORDINGS = ROOT / "tests" / "recordings"
ANSWERS = [(path.with_suffix(""), command, answer)
           for path in sorted(RECORDINGS.glob("*.json"))
           for command, answer in json.loads(path.read_text()).items()]


def narrowed(found, expected):
    """`found` without the keys that `expected` does not have."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: narrowed(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [narrowed(*pair) for pair in zip(found, expected)]
    return found


@pytest.mark.parametrize("recording, command, answer", ANSWERS,
                         ids=[f"{path.name} {command}" for path, command, _ in ANSWERS])
def test_the_answers_stand(monkeypatch, recording, command, answer):
    monkeypatch.setenv("TZ", "UTC")
    name, *options = command.split()
    assert narrowed(query(name, recording, *options), answer) == answer


def test_the_version_that_is_written_has_its_recording(tmp_path):
    run("cut", RECORDINGS / "v1.drill", "-o", tmp_path / "new.drill")
    version = query("info", tmp_path / "new.drill")["format_version"]
    kept = query("info", RECORDINGS / f"v{version}.drill")
    assert (kept["format_version"], kept["complete"]) == (version, True)


def grouped(recording, *options):
    return {row["name"]: row["self"] for row in query("report", recording, *options)["rows"]}


@pytest.mark.parametrize("event, label, rows", [
    ("faults", "fault", {"minor": 6}),
    ("faults", "region", {"global": 6}),
    ("faults", "object", {"table": 6}),
    ("faults", "access", {"load": 6}),
    ("faults", "address", {"0x4000": 2, "0x4040": 2, "0x4080": 2}),
    ("blocked", "reason", {"disk": 2e9}),
    ("heap.allocated", "size", {"64": 128}),
])
def test_the_columns_of_version_1_are_labels(event, label, rows):
    old = RECORDINGS / "v1.drill"
    assert grouped(old, "--event", event, "--by", label) == rows
    for value, weight in rows.items():
        assert query("report", old, "-e", event, "--where", f"{label}={value}")["total"] == weight


def test_a_new_run_continues_a_folder_of_version_1(tmp_path):
    folder = shutil.copytree(RECORDINGS / "v1-folder", tmp_path / "logs")
    recording = synthetic.Recording(4, "2031-05-17T03:20:00Z")
    recording.add("profile", "faults", "page-faults", "count")
    recording.sample(1, ["main", "parse"], 50)
    recording.sample(2, ["main", "grow"], 7, profile=1)
    recording.write_to_folder(folder)
    run("cut", folder, "-o", tmp_path / "cut.drill")
    for path in folder, tmp_path / "cut.drill":
        assert query("info", path)["complete"]
        assert grouped(path) == {"parse": 450, "serve": 400, "main": 0}
        assert grouped(path, "--event", "faults", "--by", "region") == {"[none]": 7}
