from typing import Any, ClassVar

INSTALL_LIBRARIES = "Install the system libraries: sudo apt install libssl3 libgcc-s1"


class CardpipeError(Exception):
    """An error of the worker's. `data` has its further members, such as `triesLeft` and `outcome`."""

    _classes: ClassVar[dict[str, type["CardpipeError"]]] = {}

    def __init__(self, message: str, code: int = 0, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        # Each subclass gives it a type.
        self.data: Any = data or {}
        self.kind: str = self.data.get("kind", "")

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls._classes[kind] = cls

    @classmethod
    def from_wire(cls, error: dict[str, Any]) -> "CardpipeError":
        return cls._classes.get(error["data"]["kind"], cls)(error["message"], error["code"], error["data"])


class NotVerifiedError(CardpipeError):
    """A signature, a document or an attestation is not genuine. `result` is what the method gave."""

    def __init__(self, result: dict[str, Any]) -> None:
        reasons = [reason["message"] for reason in result.get("verification", {}).get("reasons", [])]
        why = result.get("why") or " ".join(reasons) or "The signature is not this key's, or not of this data."
        super().__init__(f"It does not verify. {why}", data={"kind": "notVerified"})
        # Not in `data`, which hosts log: a passport's result is personal.
        self.result = result

    def __reduce__(self) -> tuple[type["NotVerifiedError"], tuple[dict[str, Any]]]:
        return type(self), (self.result,)


class WorkerExitedError(CardpipeError):
    """The worker has ended. `status` is negative for a signal, and `stderr` is the end of what it wrote there."""

    def __init__(self, status: int, stderr: str) -> None:
        remedy = INSTALL_LIBRARIES if "error while loading shared libraries" in stderr else ""
        message = " ".join(
            filter(None, [f"The cardpipe worker has exited with status {status}.", stderr.strip(), remedy])
        )
        super().__init__(message, data={"kind": "workerExited"})
        self.status = status
        self.stderr = stderr

    def __reduce__(self) -> tuple[type["WorkerExitedError"], tuple[int, str]]:
        return type(self), (self.status, self.stderr)
