"""An imported capture on the screen."""

import harness
import perf_data as pd


def test_each_rate_is_charted_and_drills_into_its_profile(screen, tmp_path):
    parts = [pd.HEADER, pd.event(), pd.event(2, config=2), pd.comm("toucher", pid=8)]
    for step in range(200):
        time_ns = 10**9 + step * 10**7
        parts += [pd.sample(time_ns), pd.sample(time_ns, pid=8, ident=2)]
    recording = tmp_path / "imported.dt"
    harness.run("import", "-", "-o", recording, input=b"".join(parts), text=False)

    screen.start(recording)
    screen.expect(r"▸ Samples: cpu-clock")
    screen.expect(r"cpu: 200 ms, 200 samples")
    screen.keys("Down")
    screen.expect(r"page-faults: 200M, 200 samples")
    screen.expect(r"toucher 8")
