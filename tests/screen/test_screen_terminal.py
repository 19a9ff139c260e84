"""The terminal: what it can show, what happens to it, and how it is left."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from tmux_screen import command_line

TAKEN = (True, True, True, True)
RESTORED = (False, False, False, False)
COLOR = r"\033\[(\d+;)*(3[0-8]|4[0-8]|9\d|10\d)[;m]"


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def wait_for_modes(screen, modes):
    harness.wait_for(lambda: screen.modes() == modes, f"terminal modes {modes}")


@pytest.mark.parametrize(
    "environment, unicode, colored",
    [
        ("", True, True),
        ("LC_ALL=C", False, True),
        ("TERM=vt100", False, False),
        ("TERM=linux", False, True),
        ("TERM=xterm", True, True),
        ("TERM=not-known-here", True, True),
        ("NO_COLOR=1", True, False),
    ],
)
def test_each_terminal_gets_a_usable_screen(screen, recording, environment, unicode, colored):
    screen.start(recording[0], environment=environment)
    screen.expect(r"CPU busy[\s\S]*Run queue[\s\S]*q quit")
    assert screen.text().isascii() != unicode
    assert bool(re.search(COLOR, screen.text(colors=True))) == colored
    screen.keys("Down", "Down", "Down", "End")
    screen.expect(r"^[>▸] Run queue[\s\S]*[▲^]")
    screen.keys("?")
    screen.expect("Help")


def test_a_dumb_terminal_is_refused(screen, recording):
    screen.start(recording[0], environment="TERM=dumb", size=(200, 24))
    screen.expect(r"set TERM.*\nstatus 1")


def test_a_theme_is_found_by_name(screen, recording, tmp_path):
    folder = tmp_path / "config" / "drilltop" / "themes"
    folder.mkdir(parents=True)
    (folder / "mine.ini").write_text("[colors]\naccent = 199\n")
    screen.start("--theme", "mine", recording[0])
    screen.expect("q quit")
    assert "38;5;199m" in screen.text(colors=True)


def test_resizing_down_to_one_cell(screen, recording):
    screen.start(recording[0])
    screen.expect("q quit")
    before = screen.text()
    for width, height in [(1, 1), (3, 50), (200, 2), (20, 6), (1, 1), (120, 40)] * 3:
        screen.tmux("resize-window", "-x", width, "-y", height)
    screen.expect(r"\A(.*\n){39}.{110,}q quit")
    screen.tmux("resize-window", "-x", 80, "-y", 24)
    harness.wait_for(lambda: screen.text() == before, "the first screen again")


def test_sliding_charts_leaves_what_a_repaint_would(screen):
    screen.start("-i", "50ms", "--", "sleep", "60", size=(60, 30))
    screen.expect(r"[⠀-⣿]{20}$")
    screen.keys("Home", "+", "+", "Home", *["Right"] * 30)
    for _ in range(25):
        screen.keys("Right")
    screen.expect("PAUSED")

    def charts():
        text = screen.text()
        return text[text.index("\n"):text.index("└")]

    screen.keys("w")
    screen.expect("Write all history")
    screen.keys("Escape")
    screen.expect("q quit")
    slid = charts()
    screen.keys("?")
    screen.expect("Help")
    screen.keys("C-l", "?")
    screen.expect("└")
    assert slid == charts()


def test_old_mouse_reports_and_unknown_keys_are_no_commands(screen, recording):
    screen.start(recording[0], size=(160, 30))
    screen.expect("q quit")
    # Column 81 is sent as "q".
    screen.send(b"\033[M q#\033[M#q#\033[1;5q\033[99q")
    screen.expect(r"^.{80}▲")


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGSEGV, signal.SIGABRT])
def test_any_exit_restores_the_terminal(screen, recording, ending):
    screen.shell(f"trap : INT; ulimit -c 0; {command_line(recording[0])}")
    screen.expect("q quit")
    wait_for_modes(screen, TAKEN)
    if isinstance(ending, str):
        screen.keys(ending)
    else:
        os.kill(screen.drilltop_pid(), ending)
    screen.expect(r"status \d+")
    assert screen.modes() == RESTORED


def start_as_a_job(screen):
    """Returns the pid of a child of drilltop's command."""
    screen.shell("PS1='ready ' sh -i")
    screen.expect("ready")
    screen.keys(command_line("--", "sh", "-c", "sleep 60 & echo $! >pid; wait"), "Enter")
    screen.expect("LIVE")
    pid = screen.folder / "pid"
    return int(harness.wait_for(lambda: pid.exists() and pid.read_text(), "the command"))


def test_killing_a_suspended_drilltop_leaves_no_stopped_command(screen):
    child = start_as_a_job(screen)
    screen.keys("C-z")
    screen.expect("Stopped")
    screen.keys("kill -9 %1", "Enter")
    harness.wait_for(lambda: state_of(child) == "Z", "the command to end")


def test_suspend_and_resume(screen):
    child = start_as_a_job(screen)
    for _ in range(2):
        screen.keys("C-z")
        screen.expect(r"Stopped.*\n(.+\n)*ready\n\n")
        assert screen.modes() == RESTORED
        harness.wait_for(lambda: state_of(child) == "T", "the command to stop")
        screen.keys("fg", "Enter")
        harness.wait_for(lambda: state_of(child) == "S", "the command to go on")
        screen.expect(r"LIVE[\s\S]*CPU busy[\s\S]*q quit")
        wait_for_modes(screen, TAKEN)
    screen.keys("Down", "Down")
    screen.expect("▸ (?!CPU busy)")
    screen.keys("q")
    wait_for_modes(screen, RESTORED)


@pytest.mark.parametrize("trap", ["''", "-"], ids=["SIGHUP ignored", "SIGHUP as usual"])
def test_a_hang_up_ends_the_run(screen, tmp_path, trap):
    record = command_line("--record", "run.drill", "--", "sleep", "60")
    screen.shell(f"trap {trap} HUP; {record}; exit")
    screen.expect(r"LIVE[\s\S]*CPU busy")
    pid = screen.drilltop_pid()
    screen.tmux("kill-server")
    harness.wait_for(lambda: state_of(pid) == "Z", "drilltop to exit")
    assert harness.query("info", tmp_path / "run.drill")["complete"]


@harness.needs_root
def test_a_full_disk_stops_the_recording_and_not_the_screen(screen):
    fill = 'mount -t tmpfs -o size=4k none . && cd "$PWD" && exec "$@"'
    record = command_line("--record", "run.drill", "-i", "10ms", "--", "sleep", "60")
    screen.shell(f"unshare -m sh -c '{fill}' sh {record}", size=(160, 30))
    screen.expect("recording stopped: cannot write run.drill: No space left")
    clock = screen.expect(r"LIVE.* (\d\d:\d\d:\d\d)$")[1]
    screen.expect(rf"LIVE.*rec stopped.* (?!{clock})\d\d:\d\d:\d\d$")
    screen.keys("w", "copy.drill", "Enter")
    screen.expect("^ cannot write copy.drill: No space left on device; make room")
    screen.keys("q")
    screen.expect(r"cannot write run.drill[\s\S]*status 1")


def test_a_recorders_messages_do_not_stay_on_a_piped_replay(screen, recording):
    # Like a recorder, it prints on the terminal just before its stream ends.
    source = f"cat {recording[0]}; read go < gate; printf 'last words\\n\\n' >&2; touch said"
    os.mkfifo(screen.folder / "gate")
    screen.shell(f"({source}) | {command_line('--replay', '-')}")
    screen.expect(r"spin_beta[\s\S]*q quit")
    (screen.folder / "gate").write_text("\n")
    harness.wait_for((screen.folder / "said").exists, "the message")
    screen.expect(r"\A(?![\s\S]*last words) drilltop .*REPLAY[\s\S]*q quit\n\Z")


def test_a_commands_output_stays_in_its_pane(screen):
    script = r"seq 6000; printf '\033[2J\033[31mlast\033[0m words\n'; exec sleep 60"
    screen.start("--", "sh", "-c", script)
    screen.expect(r"CPU busy[\s\S]*o output")
    assert "words" not in screen.text()
    screen.keys("o")
    screen.expect(r"oldest lines are gone[\s\S]*^ 6000\n last words$")


def test_a_screenshot_has_the_panes_size(screen, recording, tmp_path):
    image = pytest.importorskip("PIL.Image")
    pytest.importorskip("pyte")
    screen.start("--theme", "light", recording[0])
    screen.expect("q quit")
    script = harness.ROOT / "scripts" / "screenshot"
    subprocess.run([script, "-S", screen.socket, tmp_path / "shot.png"], check=True)
    with image.open(tmp_path / "shot.png") as shot:
        assert shot.size == (80 * 9 + 16, 24 * 18 + 16)
        assert max(shot.getcolors(1 << 20))[1] == (255, 255, 255)
