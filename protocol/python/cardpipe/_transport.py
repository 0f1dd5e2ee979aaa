"""The worker's process and its pipes. Two threads read them; any thread may write."""

import contextlib
import itertools
import json
import os
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._failures import CardpipeError, WorkerExitedError
from ._values import Event, OnProgress, OnTap, Progress, TapRequest, to_wire

Message = dict[str, Any]
# Gets a call's notifications and then its answer, or the worker's end. It runs on the reading thread.
Inbox = Callable[[Message | WorkerExitedError], object]
StrPath = str | os.PathLike[str]

MESSAGE_LIMIT = 16 << 20


def default_binary() -> StrPath:
    return os.environ.get("CARDPIPE_BIN") or Path(__file__).parent / "bin/cardpipe"


class Transport:
    def __init__(self, simulate: str | None, home: StrPath | None, binary: StrPath | None) -> None:
        command = [os.fspath(binary or default_binary())]
        command += [
            f"--{flag}={os.fspath(value)}"
            for flag, value in (("simulate", simulate), ("home", home))
            if value is not None
        ]
        try:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
        except OSError as error:
            raise CardpipeError(
                f"Cannot start {command[0]}: {error.strerror}. CARDPIPE_BIN can name the binary."
            ) from error
        self._ids = itertools.count(1)
        self._lock, self._write_lock = threading.Lock(), threading.Lock()
        self._calls: dict[int, Inbox] = {}
        self._watchers: list[Inbox] = []
        self._stderr = b""
        self._status: int | None = None
        self._threads = [threading.Thread(target=target, daemon=True) for target in (self._drain_stderr, self._read)]
        for thread in self._threads:
            thread.start()

    def start(self, method: str, params: object, inbox: Inbox) -> int:
        id = next(self._ids)
        line = json.dumps(
            {"jsonrpc": "2.0", "id": id, "method": method, "params": params},
            default=to_wire,
            allow_nan=False,
            ensure_ascii=False,
        ).encode()
        # The worker cannot tell whose message it has refused unread, so that call would never end.
        if len(line) > MESSAGE_LIMIT:
            raise ValueError("The request is over the limit of 16 MiB.")
        with self._lock:
            if self._status is not None:
                raise self._exit_error()
            self._calls[id] = inbox
        self._write(line)
        return id

    def cancel(self, id: int) -> None:
        """Forgets the call, and has the worker cancel it. Does nothing once it has been answered."""
        with self._lock:
            is_pending = self._calls.pop(id, None)
        if is_pending:
            self._write(json.dumps({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": id}}).encode())

    def watch(self, inbox: Inbox) -> Callable[[], None]:
        """Passes reader events on, until the function that it returns is called."""
        self._watchers.append(inbox)
        return lambda: self._watchers.remove(inbox)

    def close(self) -> None:
        """Lets the worker finish what needs no person. One that does not end then is told to."""
        with self._write_lock, contextlib.suppress(OSError):
            assert self.process.stdin
            self.process.stdin.close()
        self._threads[1].join(timeout=30)
        self.process.terminate()
        self._threads[1].join()

    def _write(self, line: bytes) -> None:
        # If the worker is gone, the reading thread is about to say so to every call.
        with self._write_lock, contextlib.suppress(OSError, ValueError):
            assert self.process.stdin
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout:
            for line in self.process.stdout:
                # A worker that is killed may leave half a line.
                with contextlib.suppress(ValueError):
                    self._route(json.loads(line))
        status = self.process.wait()
        self._threads[0].join(timeout=1)
        with self._lock:
            self._status = status
            inboxes, self._calls = [*self._calls.values(), *self._watchers], {}
        for inbox in inboxes:
            inbox(self._exit_error())

    def _route(self, message: Message) -> None:
        params = message.get("params", {})
        id = message.get("id", params.get("id", params.get("token")))
        with self._lock:
            inbox = self._calls.get(id) if "method" in message else self._calls.pop(id, None)
        for receiver in [inbox] if inbox else list(self._watchers) if id is None and "method" in message else []:
            receiver(message)

    def _drain_stderr(self) -> None:
        assert self.process.stderr
        with self.process.stderr:
            while chunk := os.read(self.process.stderr.fileno(), 4096):
                self._stderr = (self._stderr + chunk)[-2048:]

    def _exit_error(self) -> WorkerExitedError:
        return WorkerExitedError(self._status or 0, self._stderr.decode(errors="replace"))


def answer_in(
    message: Message | WorkerExitedError, on_tap: OnTap | None, on_progress: OnProgress | None
) -> Message | None:
    """Returns a call's result, raises its error, or hands a notification to its callback and returns None."""
    if isinstance(message, WorkerExitedError):
        raise message
    if "error" in message:
        raise CardpipeError.from_wire(message["error"])
    params = message.get("params", {})
    if on_tap and message.get("method") == "card.tapRequested":
        on_tap(TapRequest(params["reason"], params["message"], params.get("reader")))
    if on_progress and message.get("method") == "$/progress":
        on_progress(Progress(*(params["value"][name] for name in ("done", "total", "message"))))
    return message.get("result")


def event_in(message: Message | WorkerExitedError) -> Event:
    if isinstance(message, WorkerExitedError):
        raise message
    params = message["params"]
    return Event(message["method"], params["reader"], bytes.fromhex(params["atr"]) if "atr" in params else None)
