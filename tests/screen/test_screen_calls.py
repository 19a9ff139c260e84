"""--calls on the screen."""

import harness


def test_from_the_call_rate_to_exact_counts(screen, build, tmp_path):
    path = tmp_path / "calls.drill"
    program = build("calls.c", "-O2", "-g", "-pthread", "-finstrument-functions")
    harness.run("--calls", "--record", path, "--", program, "repeat", 123456)
    screen.start("--replay", path, "--from", "0")
    screen.expect(r"Calls[\s\S]*calls[\s\S]* leaf ")
    screen.keys("Enter")
    screen.expect(r"Hotspots[\s\S]*123,456 .* leaf ")
    screen.keys("Tab")
    screen.expect(r" 1 .* repeat [\s\S]*123,456 .* leaf ")
