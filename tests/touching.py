"""Records tests/workloads/touch.c, for the command-line and screen tests of data."""

import os
import shutil
from pathlib import Path

from harness import run

# Every fault, where the `faults` profile thins those that follow a burst.
EVERY = "page-faults/period=1/"
FLAGS = ("-O2", "-g", "-pthread", "-fno-ipa-icf", "-fno-ipa-cp", "-fno-stack-clash-protection")
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
# Without privilege the events belong to the command, so other programs' faults cannot crowd it.
OWN_EVENTS = (("setpriv", "--bounding-set=-all", "--inh-caps=-all")
              if os.geteuid() == 0 and PARANOID <= 2 else ())


def record(folder, program, *options):
    """The recording, and the address of the anonymous mapping. The binary is gone by then."""
    copy = shutil.copy(program, folder)
    path = folder / "touch.drill"
    printed = run("--record", path, "-e", EVERY, "--stack-size", "1K", *options, "--", copy,
                  folder / "mapped.bin", prefix=OWN_EVENTS).stdout
    os.unlink(copy)
    return path, int(printed, 16)
