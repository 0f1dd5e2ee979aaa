"""What the generated methods are made of, and the way between Python's values and the wire's."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, cast

from ._failures import NotVerifiedError
from ._notifications import DECODINGS
from ._typing import Self
from .results import CardIdentifyResult, Record

Value = TypeVar("Value", covariant=True)
# The member of a result to take, where that has hex, whether it is in an envelope, and the path of its verdict.
# None drops the result.
Unwrapping = list[Any] | None
Read = Literal["uid", "ndef", "identify"]


@dataclass(frozen=True)
class TapRequest:
    """A call waits for a card. `reason` is noCard, removed, wrongCard or touch."""

    reason: str
    message: str
    reader: str | None
    # As card.identify names it.
    application: str | None = None
    serial_number: str | None = None
    uid: bytes | None = None
    # Where another program keeps a card that may be the one.
    busy_reader: str | None = None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class PinRequest:
    """A call needs a PIN that it was not given. `purpose` is sign, decrypt, manage, create or confirm."""

    message: str
    tries_left: int | None
    purpose: str = ""
    key: str | None = None
    serial_number: str | None = None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    message: str
    stage: str = ""


@dataclass(frozen=True)
class Event:
    """`kind` is the name of a notification about a reader or a card, such as card.inserted or tag.scanned."""

    kind: str
    reader: str
    atr: bytes | None
    uid: bytes | None = None
    records: list[Record] | None = None
    # Why a tag's records, or a card's kind, could not be read; and the kind of that error.
    error: str | None = None
    error_kind: str | None = None
    # Of card.identified.
    identity: CardIdentifyResult | None = None
    # Of card.holdEnded: idle or removed.
    reason: str | None = None

    @classmethod
    def _parse(cls, kind: str, params: dict[str, Any]) -> "Event":
        known = decoded(kind, params)
        error = known.pop("error", {})
        facts = {name: known.get(name) for name in ("reader", "atr", "uid", "records", "reason")}
        identity = known if kind == "card.identified" else None
        return cls(kind, **facts, error=error.get("message"), error_kind=error.get("kind"), identity=identity)


# For AsyncClient, each may be a coroutine function.
OnTap = Callable[[TapRequest], object]
# It returns the PIN, or None to cancel the call.
OnPin = Callable[[PinRequest], str | Awaitable[str | None] | None]
OnProgress = Callable[[Progress], object]


class Caller:
    _invoke: Callable[..., Any]


class Namespace:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller


class Step(Generic[Value]):
    """A step of a chain. Pass it, or a member of it, to later steps; read `result` once the chain has run."""

    def __init__(
        self, wire: dict[str, Any], unwrapping: Unwrapping, results: dict[str, Any], path: tuple[str | int, ...] = ()
    ) -> None:
        self._wire, self._unwrapping, self._results, self._path = wire, unwrapping, results, path

    def __getitem__(self, key: str | int) -> "Step[Any]":
        return Step(self._wire, self._unwrapping, self._results, (*self._path, key))

    # Without this, `for` would index it for ever.
    __iter__ = None

    def when(self, other: "Step[Any]", equals: object) -> Self:
        """Skips this step unless an earlier one's result is `equals`."""
        self._wire["when"] = {"ref": other._pointer, "equals": equals}
        return self

    def expect(self, value: object) -> Self:
        """Stops the chain unless this step's result is `value`, or has the members of that dict."""
        member = self._unwrapping and self._unwrapping[0]
        self._wire["expect"] = {member: value} if member else value
        return self

    @property
    def has_run(self) -> bool:
        return self._wire["name"] in self._results

    @property
    def result(self) -> Value:
        if not self.has_run:
            raise LookupError("The step has no result: it was skipped, or the chain has not got that far.")
        value = unwrap(self._results[self._wire["name"]], self._unwrapping)
        for key in self._path:
            value = value[key]
        return cast(Value, value)

    @property
    def _demands_verdict(self) -> bool:
        """Whether the step has a verdict that its `expect` does not speak for."""
        has_verdict = bool(self._unwrapping and self._unwrapping[3])
        return has_verdict and verdict_in(self._wire.get("expect"), self._unwrapping) is None

    @property
    def _request(self) -> dict[str, Any]:
        """The step on the wire, where a false verdict stops the chain before the next step acts."""
        if not self._demands_verdict or not self._unwrapping:
            return self._wire
        return {**self._wire, "expect": _with_true_at(self._unwrapping[3], self._wire.get("expect", {}))}

    @property
    def _pointer(self) -> str:
        tokens = [self._wire["name"], self._unwrapping and self._unwrapping[0], *self._path]
        return "".join("/" + str(token).replace("~", "~0").replace("/", "~1") for token in tokens if token is not None)


def _with_true_at(path: list[str], value: Any) -> Any:
    if not path:
        return True
    # The worker explains an expectation that is no object.
    return {**value, path[0]: _with_true_at(path[1:], value.get(path[0], {}))} if isinstance(value, Mapping) else value


def not_text(name: str, value: object, decoding: object = True) -> object:
    """The worker would read text as hex, so "cafe" would be signed as two bytes. `decoding` says where bytes belong."""
    if decoding is True and isinstance(value, str):
        raise TypeError(f"{name} takes bytes: use bytes.fromhex(text) or text.encode().")
    if isinstance(decoding, list) and isinstance(value, list | tuple):
        for item in value:
            not_text(name, item, decoding[0])
    if isinstance(decoding, dict) and isinstance(value, dict):
        for key, member in value.items():
            not_text(f"{key} in {name}", member, decoding.get(key))
    return value


def to_wire(value: object) -> object:
    """The `default` of `json.dumps`."""
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Step):
        return {"$ref": value._pointer}
    if isinstance(value, Mapping | Sequence):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"A {type(value).__name__} cannot be a param.")


def verdict_in(value: Any, unwrapping: Unwrapping) -> object:
    """What a result, or an expectation of one, has as its verdict. None if it has none."""
    if not unwrapping or not unwrapping[3]:
        return None
    for key in unwrapping[3]:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def verified(result: dict[str, Any], unwrapping: Unwrapping) -> Any:
    """As `unwrap`, but a false verdict is an error, so that no `if` takes the result for a yes."""
    if verdict_in(result, unwrapping) is False:
        raise NotVerifiedError(unwrap(result, unwrapping))
    return unwrap(result, unwrapping)


def unwrap(result: dict[str, Any], unwrapping: Unwrapping) -> Any:
    if unwrapping is None:
        return None
    member, decoding, is_enveloped, _ = unwrapping
    if member:
        return _decode(result[member], decoding)
    return _decode({key: value for key, value in result.items() if key != "status" or not is_enveloped}, decoding)


def decoded(notification: str, params: dict[str, Any]) -> Any:
    return _decode(params, DECODINGS.get(notification, {}))


def _decode(value: Any, decoding: Any) -> Any:
    if isinstance(decoding, list):
        return [_decode(item, decoding[0]) for item in value]
    if isinstance(decoding, dict):
        return {key: _decode(member, decoding.get(key, decoding.get("*"))) for key, member in value.items()}
    return bytes.fromhex(value) if decoding else value
