"""Which of the worker's messages belongs to which call, or to those who watch the readers."""

import contextlib
import itertools
import json
import threading
from collections.abc import Callable

from ._callbacks import Message, is_asking_for_pin
from ._failures import WorkerExitedError
from ._process import WorkerProcess
from ._values import Read, to_wire

# Gets a call's notifications and then its answer, or the worker's end. It runs on the reading thread.
Inbox = Callable[[Message | WorkerExitedError], object]

MESSAGE_LIMIT = 16 << 20


def encode(**message: object) -> bytes:
    text = json.dumps({"jsonrpc": "2.0", **message}, default=to_wire, allow_nan=False, ensure_ascii=False)
    return text.encode() + b"\n"


class Transport:
    def __init__(self, process: WorkerProcess) -> None:
        self.process = process
        self._ids = itertools.count(1)
        self._lock = threading.RLock()
        self._calls: dict[int, tuple[str, Inbox]] = {}
        self._watchers: list[Inbox] = []
        # The events that make up the present state, by reader and then by name.
        self._readers: dict[str, dict[str, Message]] = {}
        self._read: Read | None = None
        self._last_announced: int | None = None
        self._exit: tuple[int, str] | None = None
        process.follow(self._receive, self._end)

    def start(self, method: str, params: object, inbox: Inbox) -> int:
        self._check_owner()
        id = next(self._ids)
        # A call from on_pin would wait for ever behind the one that asks.
        line = encode(id=id, method=method, params=params, **({"overtakes": True} if is_asking_for_pin(self) else {}))
        if len(line) > MESSAGE_LIMIT:
            raise ValueError("The request is over the limit of 16 MiB.")
        # A message with too many levels or values is refused without its id. A ping just before it tells whose it was.
        if len(line) > 1 << 20 or line.count(b"[") + line.count(b"{") > 32:
            line = encode(id=-id, method="server.ping") + line
        with self._lock:
            if self._exit:
                raise WorkerExitedError(*self._exit)
            self._calls[id] = method, inbox
            if method in ("reader.subscribe", "reader.unsubscribe"):
                self._read = params.get("read") if isinstance(params, dict) else None
        self.process.send(line)
        return id

    def cancel(self, id: int) -> None:
        """Has the worker cancel the call, whose answer still comes."""
        self.process.send(encode(method="$/cancelRequest", params={"id": id}))

    def abandon(self, id: int) -> None:
        """Forgets the call, and cancels it. Does nothing once it has been answered."""
        with self._lock:
            if self._calls.pop(id, None):
                self.cancel(id)

    def watch(self, inbox: Inbox) -> Callable[[], None]:
        """Passes the present state and later reader events on, until the function that it returns is called."""
        self._check_owner()
        with self._lock:
            for events in self._readers.values():
                for message in events.values():
                    inbox(message)
            self._watchers.append(inbox)
        return lambda: self._watchers.remove(inbox)

    def widen(self, read: Read | None) -> Read | None:
        """A worker has one subscription, so a new watcher must not read less than the others."""
        if read and self._read and (read == "identify") != (self._read == "identify"):
            raise ValueError(f'This client reads "{self._read}" already, which excludes "{read}". Make a second one.')
        return self._read if self._read == "ndef" else read or self._read

    def _check_owner(self) -> None:
        if self.process.is_inherited:
            raise RuntimeError("This client belongs to the process that made it. After a fork, make a new one.")

    def _receive(self, line: bytes) -> None:
        # A worker that is killed may leave half a line.
        with contextlib.suppress(ValueError):
            message = json.loads(line)
            with self._lock:
                (self._route_notification if "method" in message else self._route_answer)(message)

    def _route_answer(self, message: Message) -> None:
        id = message["id"] or self._last_announced or 0
        if id < 0:
            self._last_announced = -id
        elif call := self._calls.pop(id, None):
            if call[0] == "reader.unsubscribe":
                self._readers.clear()
            call[1](message)

    def _route_notification(self, message: Message) -> None:
        params = message["params"]
        if id := params.get("id", params.get("token")):
            if id in self._calls:
                self._calls[id][1](message)
        elif self._is_news(message):
            for inbox in list(self._watchers):
                inbox(message)

    def _is_news(self, event: Message) -> bool:
        """Each subscription begins with the present state, which earlier watchers must not take for a tap."""
        name, reader = event["method"], event["params"].get("reader")
        if name in ("reader.added", "card.inserted", "card.identified", "tag.scanned"):
            return self._readers.setdefault(reader, {}).setdefault(name, event) is event
        if name == "reader.removed":
            self._readers.pop(reader, None)
        elif name == "card.removed":
            for stale in ("card.inserted", "card.identified", "tag.scanned"):
                self._readers.get(reader, {}).pop(stale, None)
        return True

    def _end(self, status: int, stderr: str) -> None:
        with self._lock:
            self._exit = status, stderr
            inboxes = [inbox for _, inbox in self._calls.values()] + self._watchers
            self._calls = {}
        for inbox in inboxes:
            inbox(WorkerExitedError(status, stderr))
