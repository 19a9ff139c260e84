"""From a chart to the functions behind it, live and in replay."""

import math
import re
import shlex

import pytest

import harness
from tmux_screen import command_line

pytestmark = harness.needs_root


def share_of(screen, function):
    """The self share of the function, which has to lead the open window's hotspots."""
    return float(screen.expect(rf"Hotspots.*\n.*\n +([\d.]+)% .* {function} ").group(1))


def columns_of(screen, seconds):
    """The first and last columns inside the stretch, counted from the start of the run."""
    cell_s = float(screen.expect(r"([\d.]+) ms/col").group(1)) / 1000
    return math.ceil(seconds[0] / cell_s), math.floor(seconds[1] / cell_s) - 1


@pytest.mark.statistical
def test_a_live_burst_drills_down_and_is_saved(screen, phases, tmp_path):
    screen.start("-F", "499", "--record", "all.drill", "--", phases, "alpha:1000", "beta:300",
                 "gamma:700", "idle:60000")
    screen.expect(r"LIVE .*rec .* Hz")
    screen.expect(r"% .* spin_gamma +phases")
    screen.keys("o")
    burst_ns = screen.expect(r"^ beta (\d+) (\d+)\n gamma").groups()
    start_ns = harness.query("info", tmp_path / "all.drill")["start_monotonic_ns"]
    screen.keys("o", "Home", "+", "+", "+", "+", "Home")
    screen.expect(r"PAUSED[\s\S]* 20 ms/col")
    first, last = columns_of(screen, [(int(ns) - start_ns) / 1e9 for ns in burst_ns])
    screen.keys(*["Right"] * first, "Space", *["l"] * (last - first), "Space", "Enter")
    assert share_of(screen, "spin_beta") >= 90

    screen.keys("w", "all.drill", "Enter")
    screen.expect("all.drill is in use")
    screen.keys("w", "burst.drill", "Enter")
    screen.expect("Wrote burst.drill")
    assert harness.query("report", tmp_path / "burst.drill")["rows"][0]["name"] == "spin_beta"
    screen.keys("Escape", "End")
    screen.expect("LIVE")


def test_a_dragged_burst_drills_down_in_replay(screen, recording):
    path, burst = recording
    screen.start(path, size=(250, 70))
    left = len(screen.expect(r"^(.*└)").group(1))
    first, last = columns_of(screen, burst)
    screen.drag(left + first, left + last, 3)
    screen.keys("Enter")
    assert share_of(screen, "spin_beta") >= 90
    screen.keys("Enter")
    screen.expect(r"spin_beta.*\n.*called by.*\n.* main ")
    screen.keys("x")
    screen.expect(r"● +▾ main .*\n.*● +▸? *spin_beta")
    screen.keys("f")
    screen.expect(r"▸spin_beta.*\n▏main")
    screen.keys("/", "beta", "Enter", "t")
    screen.expect(r"^▸ spin_beta")


def test_a_replay_starts_with_the_given_selection(screen, recording):
    path, burst = recording
    screen.start("--replay", path, "--from", f"{burst[0]:.6f}", "--to", f"{burst[1]:.6f}")
    screen.expect("REPLAY")
    screen.keys("Enter")
    assert share_of(screen, "spin_beta") >= 90


def test_a_replay_plays_through_its_phases(screen, recording):
    screen.start(recording[0])
    screen.expect("REPLAY paused 1x")
    screen.keys("[", "p")
    screen.expect(r"REPLAY playing 0.5x[\s\S]*function.*\n.* spin_alpha")
    screen.expect(r"REPLAY playing 0.5x[\s\S]*function.*\n.* spin_gamma")
    screen.keys("]", "]", "]")
    screen.expect("REPLAY paused 4x")


def test_a_replay_comes_down_a_pipe(screen, recording):
    screen.shell(f"cat {shlex.quote(str(recording[0]))} | {command_line('--replay', '-')}")
    screen.expect(r"REPLAY paused[\s\S]*spin_beta +phases")


def test_a_process_name_cannot_colour_the_screen(screen, phases, tmp_path):
    program = tmp_path / "\033[41mX"
    program.write_bytes(phases.read_bytes())
    program.chmod(0o700)
    screen.start("--", program, "alpha:500", "idle:60000", size=(120, 30))
    screen.expect(r"spin_alpha +\\x1b\[41mX +\\x1b\[41mX \d+")
    assert not re.search(r"\033\[41m", screen.text(colors=True))
