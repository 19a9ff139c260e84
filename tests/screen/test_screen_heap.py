"""--heap on the screen."""

import harness


def test_from_the_live_heap_to_the_leak(screen, build):
    program = build("heap.c", "-O2", "-g", "-pthread")
    screen.start("--heap", "--", program, "prompted", "0")
    screen.expect(r"Live heap[\s\S]*Heap allocated[\s\S]*heap\.peak[\s\S]*% .* leak ")
    screen.keys("Home", "Space", "End", "Enter")
    screen.expect("Hotspots")
    screen.keys("P", "BTab")
    screen.expect(r"Peak +[\d.]+ KiB .*% leak")
    screen.expect(r"Leaked at exit +0 B +known once a process has ended")


def test_a_size_leads_to_who_asked_for_it(screen, build, tmp_path):
    path = tmp_path / "heap.drill"
    program = build("heap.c", "-O2", "-g", "-pthread")
    harness.run("--heap", "--record", path, "--", program, "known")
    screen.start("--replay", path, "--from", "0")
    screen.expect(r"heap\.peak")
    screen.keys("Enter")
    screen.expect("Hotspots")
    screen.keys("P", "BTab")
    screen.expect(r"Leaked at exit +97\.7 KiB +99\.9% leak")
    screen.keys(*["Down"] * 7, "Enter")
    screen.expect(r"blocks up to 32 B[\s\S]*heap\.allocations[\s\S]*100(\.0)?% .* churn")
