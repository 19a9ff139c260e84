"""A terminal to run drilltop in: one pane of a tmux server of its own."""

import os
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest

import harness


def command_line(*args):
    return shlex.join(str(word) for word in (harness.DRILLTOP, *args))


class Screen:
    def __init__(self, socket, folder):
        self.socket = socket
        self.folder = folder

    def tmux(self, *args, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, args)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        for name in ("TMUX", "NO_COLOR"):
            environment.pop(name, None)
        return subprocess.run(
            command, check=check, capture_output=True, encoding="utf-8", env=environment
        ).stdout

    def shell(self, line, size=(80, 24)):
        """Runs a shell command line, and then shows its exit status."""
        script = f'export TERM=tmux-256color; {line}; echo "status $?"; exec cat'
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder, script)

    def start(self, *args, size=(80, 24), environment=""):
        self.shell(f"{environment} {command_line(*args)}", size)

    def text(self, colors=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colors else []))

    def expect(self, pattern, timeout=30):
        deadline = time.monotonic() + timeout
        while not (match := re.search(pattern, text := self.text(), re.MULTILINE)):
            if time.monotonic() > deadline:
                pytest.fail(f"no /{pattern}/ in:\n{text}")
            time.sleep(0.02)
        return match

    def keys(self, *names):
        self.tmux("send-keys", "--", *names)

    def send(self, raw):
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in raw))

    def drag(self, from_x, to_x, y):
        """Columns and rows count from 0."""
        events = [(0, from_x, "M"), (32, to_x, "M"), (0, to_x, "m")]
        self.send("".join(f"\033[<{b};{x + 1};{y + 1}{end}" for b, x, end in events).encode())

    def ask(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def drilltop_pid(self):
        pane = self.ask("pane_pid")
        return int(Path(f"/proc/{pane}/task/{pane}/children").read_text().split()[0])

    def modes(self):
        """Alternate screen, mouse reports, hidden cursor, raw input: all false for a shell."""
        settings = subprocess.check_output(["stty", "-F", self.ask("pane_tty"), "-a"], text=True)
        return (
            self.ask("alternate_on") == "1",
            self.ask("mouse_any_flag") == "1",
            self.ask("cursor_flag") == "0",
            "-icanon" in settings,
        )
