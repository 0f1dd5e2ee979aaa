from ._transport import StrPath, Transport
from ._values import OnTap


class Connection:
    """What both clients are made of: a running worker, and the callback for calls that have none of their own."""

    def __init__(
        self,
        *,
        simulate: str | None = None,
        home: StrPath | None = None,
        binary: StrPath | None = None,
        on_tap: OnTap | None = None,
    ) -> None:
        self._transport = Transport(simulate, home, binary)
        self._on_tap = on_tap

    @property
    def pid(self) -> int:
        return self._transport.process.pid
