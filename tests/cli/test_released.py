"""Recordings of each released format version give the answers that they gave then.

They are made-up runs with every kind of chunk. Beside each, NAME.json has its answers by command.
A later drilltop may add keys. Change an answer only to correct a wrong result.
"""

import json

import pytest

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
