"""The viewing end of `ssh HOST drilltop --record - | drilltop --replay -`; triggers' news."""

import os
import signal
from pathlib import Path

import pytest

import harness
from cli.synthetic import Recording, ns
from tmux_screen import command_line

VIEWER = command_line("--replay", "-")
# As ssh does: it asks on the terminal, and then forwards what is typed until that input ends.
LIKE_SSH = """exec 3<&0
printf 'Password: ' >/dev/tty; read -r password </dev/tty
(cat <&3 >stolen; touch released) >/dev/null &
printf 'Welcome to DRILLTOP, \\033[2Jfriend\\n'; read -r go <gate
echo $$ >pid; exec "$@"
"""


@harness.needs_root
def test_a_remote_run_from_password_to_broken_connection(screen, phases):
    folder = screen.folder
    (folder / "ssh").write_text(LIKE_SSH)
    os.mkfifo(folder / "gate")
    recorder = command_line("--record", "-", "-i", "100ms", "--", phases, "beta:99000")
    screen.shell(f"sh ssh {recorder} | {VIEWER}", size=(120, 30))
    screen.expect("^Password:")
    screen.keys("secret", "Enter")
    screen.expect(r"Welcome to DRILLTOP, \\x1b\[2Jfriend")
    assert screen.modes() == (False,) * 4
    (folder / "gate").write_text("\n")

    screen.expect(r"STREAM[\s\S]*CPU busy[\s\S]*spin_beta")
    harness.wait_for((folder / "released").exists, "the end of ssh's input")
    screen.keys("m")
    assert "damaged" not in screen.expect(r"Messages[\s\S]*Profiles cover").string
    screen.keys("Escape")
    assert (folder / "stolen").read_bytes() == b""

    pid = int((folder / "pid").read_text())
    os.kill(pid, signal.SIGSTOP)
    try:
        screen.expect(r"NO DATA \d+ s")
    finally:
        os.kill(pid, signal.SIGCONT)
    screen.expect("STREAM")
    for one in (pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
        os.kill(int(one), signal.SIGKILL)
    screen.expect(r"REPLAY[\s\S]*The stream broke off")
    screen.keys("Home", "Space", "NPage", "NPage", "Space", "Enter")
    screen.expect(r"Hotspots[\s\S]*spin_beta")
    screen.keys("q")
    screen.expect("status 0")
    assert screen.modes() == (False,) * 4


def test_what_others_print_does_not_stay_on_the_screen(screen, recording):
    source = (f"cat {recording[0]}; read go <gate; yes chatter | head -40 >&2; touch said; "
              "read go <gate")
    os.mkfifo(screen.folder / "gate")
    screen.shell(f"({source}) | {VIEWER}")
    screen.expect(r"spin_beta[\s\S]*q quit")
    (screen.folder / "gate").write_text("\n")
    harness.wait_for((screen.folder / "said").exists, "the chatter")
    screen.expect(r"\A(?![\s\S]*chatter) drilltop[\s\S]*q quit")


def test_ssh_with_a_terminal_is_named_as_the_cause(screen, recording):
    os.mkfifo(screen.folder / "fifo")
    recorder = command_line("--record", "-")
    screen.shell(f'script -qec "{recorder}" /dev/null </dev/null | {VIEWER}; '
                 f"read go; {VIEWER} <fifo", size=(160, 30))
    screen.expect(r"give ssh no -t[\s\S]*not a drilltop recording")
    screen.keys("Enter")
    # The last chunk is left whole, as it nearly always is.
    stream = recording[0].read_bytes()
    (screen.folder / "fifo").write_bytes(stream[:-40].replace(b"\n", b"\r\n") + stream[-40:])
    screen.expect("damaged on its way.*ssh -t")


def test_the_screen_tells_of_a_trigger(screen):
    screen.start("--trigger", "mem.used > 1K", size=(160, 30))
    screen.expect(r"LIVE.* \d new \(m\)")
    screen.keys("m")
    screen.expect(r"Messages[\s\S]*trigger 'mem.used > 1K' fired at")
    screen.keys("q")
    screen.expect(r"trigger saved[\s\S]*status 0")
    [path] = screen.folder.glob("trigger-*.drill")
    assert harness.query("info", path)["complete"]
    screen.start(path, size=(160, 30))
    screen.expect("▸ Memory used")


@pytest.mark.parametrize("second, options, window", [
    (22, (), "14:03:20 – 14:03:26"),
    (35, (), "14:03:35 – 14:03:40"),
    (22, ("--from", 5, "--to", 15), "14:03:05 – 14:03:15"),
])
def test_a_triggers_file_opens_on_its_metric_and_its_spike(screen, second, options, window):
    recording = Recording(0)
    recording.seconds = 40
    recording.add("notice", "The trigger 'pressure.io > 30%' fired at "
                  f"2031-05-17T16:03:{second}.500+02:00, with pressure.io at 90%.")
    for now in range(40):
        recording.add("readings", ns(now), ns(now + 1), "cpu.busy", 90 if now == 8 else 5,
                      "pressure.io", 90 if 20 <= now < 26 else 1)
    screen.start(recording.write(screen.folder / "saved.drill"), *options, environment="TZ=UTC")
    screen.expect(rf"▸ pressure.io[\s\S]*{window}")
