"""What happens around the screen: its start, its end, and what is left in the terminal."""

import signal
import subprocess

import pytest

import synthetic
from harness import query, run
from terminal import ENTER_SCREEN


def test_a_commands_last_output_outlasts_the_screen(terminal):
    script = r"printf '\033[?1049h\033[31mred\033[0m\n10%%\r100%%\na\tb'; exit 3"
    terminal.start("--", "sh", "-c", script)
    assert terminal.finish().endswith("red\n100%\na\tb\ndrilltop: sh exited with status 3\n")


def test_long_output_is_cut_at_a_line_and_says_so(terminal):
    terminal.start("--", "seq", "100000")
    notice, *lines = terminal.finish().splitlines()
    assert "the end of the command's output" in notice and len(lines) > 9000
    assert [int(line) for line in lines] == list(range(100001 - len(lines), 100001))


@pytest.mark.parametrize("how", ["q", signal.SIGTERM, signal.SIGHUP])
def test_quitting_ends_the_command_and_closes_the_recording(terminal, tmp_path, how):
    terminal.start("--record", tmp_path / "a.drill", "--", "sleep", "600")
    terminal.expect(ENTER_SCREEN)
    if how == "q":
        terminal.type(b"q")
    else:
        terminal.process.send_signal(how)
    said = terminal.finish()
    assert "ended sleep" in said and "recorded to" in said
    assert query("info", tmp_path / "a.drill")["complete"]


@pytest.mark.parametrize("way", [[], ["--replay"]])
def test_replay_starts_with_the_selection(terminal, tmp_path, way, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    shop = synthetic.shop(tmp_path / "shop.drill")
    terminal.start(*way, shop, "--from", "14:03:06", "--to", "-3s")
    terminal.expect(b"memcpy")
    terminal.type(b"q")
    terminal.finish()
    assert b"hash" not in terminal.output and b"libbare.so+" not in terminal.output


def test_replay_follows_a_pipe(terminal, tmp_path):
    stream = synthetic.Recording(5, host="faraway").write(tmp_path / "a.drill").read_bytes()
    terminal.start("--replay", "-", stdin=subprocess.PIPE)
    terminal.process.stdin.write(stream)
    terminal.process.stdin.flush()
    terminal.expect(b"faraway")
    terminal.type(b"q")
    terminal.finish()


def test_replay_refuses_a_foreign_stream(terminal):
    terminal.start("--replay", "-", stdin=subprocess.PIPE)
    terminal.process.stdin.write(b"Permission denied (publickey).\n")
    terminal.process.stdin.close()
    assert "recording" in terminal.finish(1) and ENTER_SCREEN not in terminal.output


def test_binary_output_stays_out_of_the_terminal(terminal, tmp_path):
    shop = synthetic.shop(tmp_path / "shop.drill")
    for arguments in (["--record", "-"], ["export", shop, "--format", "pprof"]):
        said = run(*arguments, status=2, capture_output=False, stdout=terminal.slave,
                   stderr=subprocess.PIPE).stderr
        assert "binary" in said and terminal.read() == b""
