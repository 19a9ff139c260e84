"""A bare pseudo-terminal to run drilltop in, for tests that read its bytes and not its picture."""

import os
import pty
import re
import select
import termios

from harness import DRILLTOP, wait_for

ENTER_SCREEN, LEAVE_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"
# Cursor keys, the cursor, two for the mouse, and the alternate screen: as a shell has them.
SHELL_MODES = {b"1": b"l", b"25": b"h", b"1002": b"l", b"1006": b"l", b"1049": b"l"}


class Terminal:
    def __init__(self, spawn):
        self.spawn = spawn
        self.master, self.slave = pty.openpty()
        self.resize(120, 30)
        self.settings = termios.tcgetattr(self.slave)
        self.output = b""

    def close(self):
        os.close(self.master)
        os.close(self.slave)

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.slave, (rows, columns))

    def start(self, *args, prefix=(), **options):
        options = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave, **options}
        self.output = b""
        # The first terminal that a session's leader opens becomes its /dev/tty.
        self.process = self.spawn("sh", "-c", ': <"$0"; exec env --default-signal TERM=xterm "$@"',
                                  os.ttyname(self.slave), *prefix, DRILLTOP, *args,
                                  start_new_session=True, **options)

    def type(self, keys):
        os.write(self.master, keys)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)
        return self.output

    def expect(self, text):
        wait_for(lambda: text in self.read(), text)

    def ended(self):
        ended = self.process.poll() is not None
        self.read()
        return ended

    def finish(self, status=0):
        """Checks that the terminal is as it was, and returns what was printed after the screen."""
        wait_for(self.ended, "drilltop to exit", timeout=120)
        said = self.output.rpartition(LEAVE_SCREEN)[2].decode(errors="replace").replace("\r", "")
        assert self.process.returncode == status, said
        modes = dict(re.findall(rb"\x1b\[\?(1|25|1002|1006|1049)([hl])", self.output))
        assert {**SHELL_MODES, **modes} == SHELL_MODES
        assert termios.tcgetattr(self.slave) == self.settings
        return said
