import contextlib
import inspect
import queue
from collections.abc import Generator
from typing import Any

from ._callbacks import Message, asking_for_pin, event_in, next_step
from ._chain import ChainBuilder
from ._connection import Connection
from ._failures import WorkerExitedError
from ._methods import Namespaces
from ._typing import Self
from ._values import Event, OnProgress, OnTap, PinRequest, Read, Unwrapping, verified
from .errors import NotFoundError


def _not_awaitable(returned: object) -> object:
    if inspect.iscoroutine(returned):
        returned.close()
        raise TypeError("Client cannot await a callback. Give it a plain function, or use AsyncClient.")
    return returned


class Client(Connection, Namespaces):
    """A worker, with blocking calls that any number of threads may make.

    Callbacks run on the thread of their call, so they may call the client too. An exception in one, or a
    KeyboardInterrupt, cancels the call.
    """

    def call(
        self, method: str, params: object = None, *, on_tap: OnTap | None = None, on_progress: OnProgress | None = None
    ) -> dict[str, Any]:
        """Calls any method by its name on the wire, and returns its result as it comes."""
        inbox: queue.SimpleQueue[Message | WorkerExitedError] = queue.SimpleQueue()
        id = self._transport.start(method, params, inbox.put)
        try:
            while not isinstance(step := next_step(inbox.get(), on_tap or self._on_tap, on_progress), dict):
                if isinstance(step, PinRequest):
                    self._provide_pin(id, step)
                elif step:
                    _not_awaitable(step())
            return step
        finally:
            self._transport.abandon(id)

    def _provide_pin(self, id: int, request: PinRequest) -> None:
        with asking_for_pin(self._transport):
            pin = self._on_pin and _not_awaitable(self._on_pin(request))
        if pin:
            # A call that has stopped waiting says so itself.
            with contextlib.suppress(NotFoundError):
                self.call("pin.provide", {"id": id, "pin": pin})
        else:
            self._transport.cancel(id)

    def chain(self) -> "Chain":
        return Chain(self)

    def events(self, *, read: Read | None = None) -> Generator[Event, None, None]:
        """Readers and cards as they come and go, starting with those that are there.

        With `read`, each tap of a tag adds `tag.scanned`, or of any card `card.identified`, until `reader.unsubscribe`.
        """
        inbox: queue.SimpleQueue[Message | WorkerExitedError] = queue.SimpleQueue()
        stop = self._transport.watch(inbox.put)
        try:
            self.reader.subscribe(read=self._transport.widen(read))
            while True:
                yield event_in(inbox.get())
        finally:
            stop()

    def close(self) -> None:
        self._transport.process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _invoke(
        self,
        method: str,
        params: object,
        unwrapping: Unwrapping,
        on_tap: OnTap | None = None,
        on_progress: OnProgress | None = None,
    ) -> Any:
        return verified(self.call(method, params, on_tap=on_tap, on_progress=on_progress), unwrapping)


class Chain(ChainBuilder):
    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client

    def run(
        self,
        *,
        reader: str | None = None,
        timeout_ms: int | None = None,
        on_tap: OnTap | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        """Runs the steps in one tap. Each then has its `result`; after an error, those that finished have."""
        with self._running(reader, timeout_ms) as params:
            self._results.update(
                self._client.call("chain.run", params, on_tap=on_tap, on_progress=on_progress)["results"]
            )
