"""ThreadSanitizer, told of GLib's locks by glib_order.c, finds planted races and no others."""

import os
import subprocess

import pytest

from harness import DRILLTOP

RACES = DRILLTOP.parent / "tests" / "races"

pytestmark = [pytest.mark.threads,
              pytest.mark.skipif(not RACES.exists(), reason="scripts/test --tsan builds for this")]


def report(way, use):
    environment = {**os.environ, "TSAN_OPTIONS": "exitcode=0:atexit_sleep_ms=0"}
    return subprocess.run([RACES, way, use], env=environment, capture_output=True, text=True,
                          check=True, timeout=60).stderr


@pytest.mark.parametrize("way", ["mutex", "array", "condition", "lock-order", "queue", "reference",
                                 "pool", "interning"])
def test_only_the_planted_race_is_reported(way):
    assert report(way, "right") == ""
    assert ("lock-order-inversion" if way == "lock-order" else "data race") in report(way, "wrong")
