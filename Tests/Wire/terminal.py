"""A pseudo-terminal, for programs that talk to a person."""

import fcntl
import os
import pty
import select
import termios

from host import PATIENCE


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.screen = b""

    def adopt(self):
        """As `preexec_fn`: makes it the new process's controlling terminal."""
        os.setsid()
        fcntl.ioctl(self.theirs, termios.TIOCSCTTY, 0)

    def expect(self, text):
        """Returns what was shown up to and including the text."""
        while text not in self.screen:
            assert select.select([self.ours], [], [], PATIENCE)[0], self.screen
            self.screen += os.read(self.ours, 4096)
        shown, _, self.screen = self.screen.partition(text)
        return shown + text

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self.theirs)[3] & termios.ECHO)

    def type(self, text):
        os.write(self.ours, text)
