"""What a call does with the messages about it."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

from ._failures import CardpipeError, WorkerExitedError
from ._values import Event, OnProgress, OnTap, PinRequest, Progress, TapRequest, decoded

Message = dict[str, Any]

# Inside on_pin, its transport. The list is emptied afterwards, since a task that on_pin has started keeps the context.
_asker: contextvars.ContextVar[list[object] | None] = contextvars.ContextVar("asker", default=None)


@contextlib.contextmanager
def asking_for_pin(transport: object) -> Iterator[None]:
    asker = [transport]
    token = _asker.set(asker)
    try:
        yield
    finally:
        asker.clear()
        _asker.reset(token)


def is_asking_for_pin(transport: object) -> bool:
    return transport in (_asker.get() or [])


def next_step(
    message: Message | WorkerExitedError, on_tap: OnTap | None, on_progress: OnProgress | None
) -> Message | PinRequest | Callable[[], object] | None:
    """Returns a call's result, its question, or the callback that is due. Raises its error."""
    if isinstance(message, WorkerExitedError):
        raise message
    if "error" in message:
        raise CardpipeError.from_wire(message["error"])
    name = message.get("method", "")
    fact = decoded(name, message.get("params", {})).get
    if name == "pin.requested":
        return PinRequest(*map(fact, ("message", "triesLeft", "purpose", "key", "serialNumber")))
    if name == "card.tapRequested" and on_tap:
        facts = map(fact, ("reason", "message", "reader", "application", "serialNumber", "uid", "busyReader"))
        return functools.partial(on_tap, TapRequest(*facts))
    if name == "$/progress" and on_progress:
        return functools.partial(on_progress, Progress(*map(fact("value").get, ("done", "total", "message", "stage"))))
    return message.get("result")


def event_in(message: Message | WorkerExitedError) -> Event:
    if isinstance(message, WorkerExitedError):
        raise message
    return Event._parse(message["method"], message["params"])
