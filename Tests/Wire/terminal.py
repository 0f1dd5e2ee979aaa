"""A pseudo-terminal and tmux, for programs that talk to a person."""

import fcntl
import os
import pty
import re
import select
import subprocess
import termios

from host import PATIENCE, eventually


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


class Tmux:
    """A tmux server of the test's own, with one command in one window."""

    def __init__(self, folder, command, environment):
        self.folder = folder
        self._run("-f", os.devnull, "-u", "new-session", "-d", "-x", "200", "-y", "60", command, env=environment)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(["tmux", "-S", "tmux", "kill-server"], cwd=self.folder, capture_output=True)

    def _run(self, *arguments, **options):
        return subprocess.check_output(["tmux", "-S", "tmux", *arguments], cwd=self.folder, text=True, **options)

    def expect(self, text, pattern=False):
        """Returns the screen, once it shows the text."""
        screen = ""

        def is_shown():
            nonlocal screen
            screen = re.sub(" +\n", "\n", self._run("capture-pane", "-p", "-J"))
            return re.search(text if pattern else re.escape(text), screen, re.DOTALL)

        try:
            eventually(is_shown)
        except AssertionError:
            raise AssertionError(f"no {text} in:\n{screen}") from None
        return screen

    @property
    def echoes(self):
        with open(self._run("display-message", "-p", "#{pane_tty}").strip(), "rb", opener=_without_adopting) as tty:
            return bool(termios.tcgetattr(tty)[3] & termios.ECHO)

    def window(self, *command):
        """Later calls are about the window that this makes or selects."""
        self._run(*command)

    def press(self, *keys):
        self._run("send-keys", *keys)

    def enter(self, text):
        self.press("-l", text), self.press("Enter")

    def paste(self, text):
        self._run("load-buffer", "-", input=text), self._run("paste-buffer", "-p")


def _without_adopting(path, flags):
    return os.open(path, flags | os.O_NOCTTY)
