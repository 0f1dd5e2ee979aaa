"""The worker's process and its pipes, each with a thread of its own."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from typing import ClassVar

from ._failures import CardpipeError


def _environment() -> dict[str, str] | None:
    """A frozen program points the loader at its own libraries, which the TPM's provider and pinentry do not fit."""
    if not getattr(sys, "frozen", False):
        return None
    return {**os.environ, "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH_ORIG", "")}


class WorkerProcess:
    _running: ClassVar["weakref.WeakSet[WorkerProcess]"] = weakref.WeakSet()

    def __init__(self, command: list[str], shows_stderr: bool) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=_environment())
        except OSError as error:
            raise CardpipeError(
                f"Cannot start the worker at {command[0]}: {error.strerror}. binary= or CARDPIPE_BIN can name another."
            ) from error
        self.pid = self._process.pid
        self.is_inherited = False
        self._shows_stderr = shows_stderr
        self._stderr = b""
        self._unwritten: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._running.add(self)

    def follow(self, on_line: Callable[[bytes], None], on_exit: Callable[[int, str], None]) -> None:
        """Both are called on the reading thread."""
        self._drainer = threading.Thread(target=self._drain_stderr, daemon=True)
        self._reader = threading.Thread(target=self._read, args=[on_line, on_exit], daemon=True)
        for thread in (self._drainer, self._reader, threading.Thread(target=self._write, daemon=True)):
            thread.start()

    def send(self, lines: bytes) -> None:
        """It only queues them, so that no KeyboardInterrupt can leave half a line in the pipe."""
        self._unwritten.put(lines)

    def end_input(self) -> None:
        """The worker then finishes what needs no person, and ends."""
        self._unwritten.put(None)

    def close(self) -> None:
        """Waits for the worker to end. One that does not is told to."""
        if self.is_inherited:
            return
        self.end_input()
        self._reader.join(timeout=30)
        self._process.terminate()
        self._reader.join()

    def _write(self) -> None:
        assert self._process.stdin
        # If the worker is gone, the reading thread is about to say so to every call.
        with contextlib.suppress(OSError), self._process.stdin as stdin:
            while lines := self._unwritten.get():
                stdin.write(lines)
                stdin.flush()

    def _read(self, on_line: Callable[[bytes], None], on_exit: Callable[[int, str], None]) -> None:
        assert self._process.stdout
        with self._process.stdout:
            for line in self._process.stdout:
                on_line(line)
        status = self._process.wait()
        self.end_input()
        self._drainer.join(timeout=1)
        on_exit(status, self._stderr.decode(errors="replace"))

    def _drain_stderr(self) -> None:
        assert self._process.stderr
        with self._process.stderr:
            while chunk := os.read(self._process.stderr.fileno(), 4096):
                self._stderr = (self._stderr + chunk)[-2048:]
                if self._shows_stderr:
                    with contextlib.suppress(OSError, ValueError):
                        print(chunk.decode(errors="replace"), end="", file=sys.stderr, flush=True)

    @classmethod
    def _disown_all(cls) -> None:
        """In a forked child, whose copies of the pipes would keep its parent's worker from ending."""
        with open(os.devnull, "r+b") as nothing:
            for worker in cls._running:
                worker.is_inherited = True
                for pipe in (worker._process.stdin, worker._process.stdout, worker._process.stderr):
                    # Closing it would wait for a lock that one of the parent's threads holds.
                    if pipe and not pipe.closed:
                        os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


os.register_at_fork(after_in_child=WorkerProcess._disown_all)
