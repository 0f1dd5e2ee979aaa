from typing import Any, ClassVar

INSTALL_LIBRARIES = "Install the system libraries: sudo apt install libssl3 libgcc-s1"


class CardpipeError(Exception):
    """An error of the worker's. `data` has its further members, such as `triesLeft` and `outcome`."""

    _classes: ClassVar[dict[str, type["CardpipeError"]]] = {}

    def __init__(self, message: str, code: int = 0, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data or {}
        self.kind: str = self.data.get("kind", "")

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls._classes[kind] = cls

    @classmethod
    def from_wire(cls, error: dict[str, Any]) -> "CardpipeError":
        return cls._classes.get(error["data"]["kind"], cls)(error["message"], error["code"], error["data"])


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
