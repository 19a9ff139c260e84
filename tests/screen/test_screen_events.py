"""Several events side by side, and the charts of a set."""

import harness

pytestmark = harness.needs_root


def test_a_set_chooses_charts_and_its_events_stand_beside_cpu(screen, build, tmp_path):
    config = tmp_path / "config.ini"
    config.write_text("[profile mine]\nevents = minor-faults/period=50/\n"
                      "charts = cpu.busy, swap.used\n")
    options = ("--config", config, "--profile", "mine")
    workload = build("touch_then_spin.c", "-O1", "-g")
    harness.run("--record", tmp_path / "a.drill", *options, "--", workload, 5000, 200)
    screen.start("a.drill", *options, size=(140, 40))
    screen.expect(r"CPU busy[\s\S]*Swap used")
    assert "Run queue" not in screen.text()
    screen.keys("a", "Enter")
    screen.expect("Hotspots")
    screen.keys("E", "/", "touch_pages", "Enter")
    screen.expect(r"self .* minor-faults/.*\n.* (9\d\.\d|100(\.0)?)% .*touch_pages")
    screen.keys("E")
    harness.wait_for(lambda: "minor-faults" not in screen.text(), "the column to go")
