"""How drilltop shows in its own recordings."""

import harness
from harness import query

pytestmark = harness.needs_root


def test_its_own_samples_count_under_one_function(spawn, tmp_path):
    recording = tmp_path / "run.drill"
    recorder = spawn(harness.DRILLTOP, "--headless", "--record", recording, "-F", "999",
                     "--duration", "0.5")
    assert recorder.wait(60) == 0
    report = query("report", recording, "--pid", recorder.pid)
    assert {row["name"] for row in report["rows"]} == {"[drilltop itself]"}
    assert sum(row["self"] for row in report["rows"]) == report["total"] > 0
