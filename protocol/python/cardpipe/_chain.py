import contextlib
from collections.abc import Iterator
from typing import Any

from ._failures import CardpipeError
from ._methods import ChainNamespaces
from ._values import Step, Unwrapping


class ChainBuilder(ChainNamespaces):
    """Collects steps, to be run in one tap."""

    def __init__(self) -> None:
        self._steps: list[dict[str, Any]] = []
        self._results: dict[str, Any] = {}

    def _invoke(self, method: str, params: dict[str, Any], unwrapping: Unwrapping) -> Step[Any]:
        self._steps.append({"name": str(len(self._steps)), "method": method, "params": params})
        return Step(self._steps[-1], unwrapping, self._results)

    @contextlib.contextmanager
    def _running(self, reader: str | None, timeout_ms: int | None) -> Iterator[dict[str, Any]]:
        """Yields the request's params. Finished steps keep their results, which stay out of the error."""
        self._results.clear()
        try:
            yield {"steps": self._steps, "reader": reader, "timeoutMs": timeout_ms, "partialResults": True}
        except CardpipeError as error:
            self._results.update(error.data.pop("results", {}))
            if "result" in error.data:
                self._results[error.data["step"]] = error.data.pop("result")
            raise
