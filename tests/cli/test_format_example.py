"""The worked example in docs/internals/format.md shows the bytes that the writer really makes."""

import re

import raw_recording
import synthetic
from harness import ROOT, query


def write_example(path):
    recording = synthetic.Recording(2, sampled=False)
    recording.add("profile", "blocked", "context-switches", "nanoseconds")
    recording.add("label", "reason", "disk")
    recording.sample(0.25, ["main", "save"], 3_000_000)
    recording.sample(0.75, ["main", "save"], 5_000_000)
    recording.add("label", "reason", "other")
    recording.sample(1.5, ["main", "wait"], 1_000_000)
    return recording.write(path)


def test_the_page_has_the_examples_bytes(tmp_path):
    path = write_example(tmp_path / "example.drill")
    page = (ROOT / "docs" / "internals" / "format.md").read_text()
    blocks = re.findall(r"^```hex\n(.*?)^```", page, re.M | re.S)
    # Two spaces end the bytes of a line, and its explanation follows.
    shown = [bytes.fromhex(" ".join(line.split("  ")[0] for line in block.splitlines()))
             for block in blocks]
    payloads = [payload for kind, payload in raw_recording.chunks(path)
                if kind not in (raw_recording.META, raw_recording.END)]
    data = path.read_bytes()
    assert shown == [data[:12], *payloads, data[-40:]]

    rows = query("report", path, "--where", "reason=disk")["rows"]
    assert {row["name"]: row["self"] for row in rows} == {"save": 8_000_000, "main": 0}
