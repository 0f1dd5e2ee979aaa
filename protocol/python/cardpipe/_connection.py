import os
import weakref
from contextlib import AbstractContextManager
from pathlib import Path

from ._callbacks import asking_for_pin
from ._process import WorkerProcess
from ._transport import Transport
from ._values import OnPin, OnTap

StrPath = str | os.PathLike[str]


def default_binary() -> StrPath:
    return os.environ.get("CARDPIPE_BIN") or Path(__file__).parent / "bin/cardpipe"


class Connection:
    """What both clients are made of: a running worker, and the callbacks that are not a single call's."""

    def __init__(
        self,
        *,
        simulate: str | None = None,
        home: StrPath | None = None,
        cards: StrPath | None = None,
        reader: str | None = None,
        trace: bool = False,
        binary: StrPath | None = None,
        on_tap: OnTap | None = None,
        on_pin: OnPin | None = None,
    ) -> None:
        asker = "host" if on_pin else None
        options = {"simulate": simulate, "home": home, "cards": cards, "reader": reader, "ask-pin": asker}
        command = [os.fspath(binary or default_binary()), "--ignore-sigint", *["--trace"] * bool(trace)]
        command += [f"--{flag}={os.fspath(value)}" for flag, value in options.items() if value is not None]
        self._transport = Transport(WorkerProcess(command, shows_stderr=trace))
        self._on_tap = on_tap
        self._on_pin = on_pin
        weakref.finalize(self, self._transport.process.end_input)

    def overtaking(self) -> AbstractContextManager[None]:
        """For calls that `on_pin` waits for, and does not make itself. They would queue behind the one that asks."""
        return asking_for_pin(self._transport)

    @property
    def pid(self) -> int:
        return self._transport.process.pid
