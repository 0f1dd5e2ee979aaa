import contextlib
from collections.abc import Iterator
from typing import Any

from ._failures import CardpipeError, NotVerifiedError
from ._methods import ChainNamespaces
from ._values import Step, Unwrapping, verdict_in


class ChainBuilder(ChainNamespaces):
    """Collects steps, to be run in one tap."""

    def __init__(self) -> None:
        self._steps: list[Step[Any]] = []
        self._results: dict[str, Any] = {}

    def _invoke(self, method: str, params: dict[str, Any], unwrapping: Unwrapping) -> Step[Any]:
        wire = {"name": str(len(self._steps)), "method": method, "params": params}
        self._steps.append(Step(wire, unwrapping, self._results))
        return self._steps[-1]

    @contextlib.contextmanager
    def _running(self, reader: str | None, timeout_ms: int | None) -> Iterator[dict[str, Any]]:
        """Yields the request's params. Finished steps keep their results, which stay out of the error."""
        self._results.clear()
        steps = [step._request for step in self._steps]
        try:
            yield {"steps": steps, "reader": reader, "timeoutMs": timeout_ms, "partialResults": True}
        except CardpipeError as error:
            self._results.update(error.data.pop("results", {}))
            if "result" in error.data:
                self._results[error.data["step"]] = error.data.pop("result")
                step = self._steps[int(error.data["step"])]
                if step._demands_verdict and verdict_in(step.result, step._unwrapping) is False:
                    raise NotVerifiedError(step.result) from None
            raise
