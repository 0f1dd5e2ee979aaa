"""Servers on pipes, and the medians of interleaved measurements."""

import contextlib
import json
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

Measure = Callable[[], float]


def line(method: str, params: object = None) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or []}).encode() + b"\n"


class Server:
    def __init__(self, command: tuple[str, ...]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def write(self, data: bytes) -> None:
        self.input.write(data)
        self.input.flush()

    def ask(self, request: bytes) -> bytes:
        """Returns the answer unparsed, so that the host's own JSON library is not timed."""
        self.write(request)
        while b'"id"' not in (answer := self.output.readline())[:30]:
            assert answer, "the server has ended"
        assert b'"error"' not in answer[:40], answer
        return answer

    def call(self, method: str, params: object = None) -> Any:
        return json.loads(self.ask(line(method, params)))["result"]

    def pipeline(self, request: bytes, count: int) -> None:
        writer = threading.Thread(target=self.write, args=[request * count])
        writer.start()
        while count > 0:
            answers = os.read(self.output.fileno(), 1 << 16)
            assert answers and b'"error"' not in answers, answers[:200]
            count -= answers.count(b"\n")
        writer.join()


@contextlib.contextmanager
def running(*command: str) -> Iterator[Server]:
    server = Server(command)
    with server.process:
        try:
            yield server
        finally:
            server.process.terminate()


def milliseconds(work: Callable[..., object], *values: Any) -> float:
    start = time.perf_counter()
    work(*values)
    return 1000 * (time.perf_counter() - start)


def medians(rounds: int, *measures: Measure) -> list[float]:
    """Each round takes every measure once, so that a busy moment of the machine falls on all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
