import asyncio
import contextlib
import inspect
from collections.abc import AsyncGenerator
from typing import Any

from ._callbacks import Message, asking_for_pin, event_in, next_step
from ._chain import ChainBuilder
from ._connection import Connection
from ._failures import WorkerExitedError
from ._methods import AsyncNamespaces
from ._typing import Self
from ._values import Event, OnProgress, OnTap, PinRequest, Read, Unwrapping, verified
from .errors import NotFoundError


class _Inbox(asyncio.Queue[Message | WorkerExitedError]):
    def __init__(self) -> None:
        super().__init__()
        self._owner = asyncio.get_running_loop()

    def deliver(self, message: Message | WorkerExitedError) -> None:
        # A loop that has closed has nobody left to tell.
        with contextlib.suppress(RuntimeError):
            self._owner.call_soon_threadsafe(self.put_nowait, message)


async def _awaited(returned: object) -> object:
    return await returned if inspect.isawaitable(returned) else returned


class AsyncClient(Connection, AsyncNamespaces):
    """A worker, for asyncio. Cancelling a task cancels its call. Callbacks run in that task, and may be async."""

    async def call(
        self, method: str, params: object = None, *, on_tap: OnTap | None = None, on_progress: OnProgress | None = None
    ) -> dict[str, Any]:
        """As `Client.call`."""
        inbox = _Inbox()
        id = self._transport.start(method, params, inbox.deliver)
        try:
            while not isinstance(step := next_step(await inbox.get(), on_tap or self._on_tap, on_progress), dict):
                if isinstance(step, PinRequest):
                    await self._provide_pin(id, step)
                elif step:
                    await _awaited(step())
            return step
        finally:
            self._transport.abandon(id)

    async def _provide_pin(self, id: int, request: PinRequest) -> None:
        with asking_for_pin(self._transport):
            pin = self._on_pin and await _awaited(self._on_pin(request))
        if pin:
            with contextlib.suppress(NotFoundError):
                await self.call("pin.provide", {"id": id, "pin": pin})
        else:
            self._transport.cancel(id)

    def chain(self) -> "AsyncChain":
        return AsyncChain(self)

    async def events(self, *, read: Read | None = None) -> AsyncGenerator[Event, None]:
        """As `Client.events`."""
        inbox = _Inbox()
        stop = self._transport.watch(inbox.deliver)
        try:
            await self.reader.subscribe(read=self._transport.widen(read))
            while True:
                yield event_in(await inbox.get())
        finally:
            stop()

    async def close(self) -> None:
        await asyncio.to_thread(self._transport.process.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _invoke(
        self,
        method: str,
        params: object,
        unwrapping: Unwrapping,
        on_tap: OnTap | None = None,
        on_progress: OnProgress | None = None,
    ) -> Any:
        return verified(await self.call(method, params, on_tap=on_tap, on_progress=on_progress), unwrapping)


class AsyncChain(ChainBuilder):
    def __init__(self, client: AsyncClient) -> None:
        super().__init__()
        self._client = client

    async def run(
        self,
        *,
        reader: str | None = None,
        timeout_ms: int | None = None,
        on_tap: OnTap | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        """As `Chain.run`."""
        with self._running(reader, timeout_ms) as params:
            answer = await self._client.call("chain.run", params, on_tap=on_tap, on_progress=on_progress)
            self._results.update(answer["results"])
