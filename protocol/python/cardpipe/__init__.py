"""Smart cards from Python. `Client` and `AsyncClient` each spawn a cardpipe worker and talk to it."""

from . import errors, results
from ._async_client import AsyncChain, AsyncClient
from ._client import Chain, Client
from ._values import Event, PinRequest, Progress, Step, TapRequest
from .errors import CardpipeError, NotVerifiedError, WorkerExitedError

__all__ = [
    "AsyncChain",
    "AsyncClient",
    "CardpipeError",
    "Chain",
    "Client",
    "Event",
    "NotVerifiedError",
    "PinRequest",
    "Progress",
    "Step",
    "TapRequest",
    "WorkerExitedError",
    "errors",
    "results",
]
