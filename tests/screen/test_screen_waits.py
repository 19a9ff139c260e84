"""Charts open the profile that explains them, and a wait shows while it lasts."""

import subprocess

from harness import needs_root


@needs_root
def test_each_chart_has_its_profile_and_a_stuck_thread_shows_live(screen, build, spawn):
    stuck = spawn(build("stalls.c", "-O2", "-g", "-pthread"), "hang", 0, stdout=subprocess.PIPE)
    stuck.stdout.readline()
    screen.start("-p", stuck.pid, "--charts", "mem.major_faults,cpu.iowait,sched.run_queue")
    screen.expect(r"faults\.major: ")
    screen.keys("Down")
    screen.expect(r"blocked\.disk: 0 samples")
    screen.keys("Down")
    screen.expect("queued: ")
    screen.keys("e")
    rows = screen.expect(r"blocked\.sleep") and screen.text().splitlines()
    steps = next(i for i, row in enumerate(rows) if "blocked.sleep" in row) - next(
        i for i, row in enumerate(rows) if "automatic" in row)
    screen.keys(*["Down"] * steps, "Enter")
    screen.expect(r"100\.0%.*futex")
