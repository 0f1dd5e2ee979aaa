"""Whether ten times the work takes more than ten times as long."""

import functools
from collections.abc import Callable

from peers import pipelined
from timing import Server, figure, heading, line, medians, milliseconds, row, running

# Readies a worker for a job of this size, and returns the request to time.
Job = Callable[[Server, int], bytes]


def chain(server: Server, steps: int) -> bytes:
    return line("chain.run", [[{"method": "ton.getPublicKey", "params": [0]}] * steps])


def encryption(server: Server, kilobytes: int) -> bytes:
    server.call("vault.createKey", ["key"])
    return line("vault.encrypt", ["key", "5A" * 1000 * kilobytes])


def portrait(server: Server, kilobytes: int) -> bytes:
    passport = server.call("sim.create", {"kind": "passport", "dg2Bytes": 1000 * kilobytes})
    server.call("sim.insert", [passport["card"]])
    return line("passport.read", {"can": passport["can"]})


def timed(command: list[str], job: Job, size: int) -> float:
    with running(*command) as server:
        request = job(server, size)
        server.ask(request)
        return milliseconds(server.ask, request)


def report(binary: str) -> None:
    command = [binary, "--simulate", "ton"]
    heading("Work", "ms", "Ten times as much, ms", "Ratio")
    for title, size, measure in [
        ("pings", 100_000, functools.partial(pipelined, command, line("server.ping"))),
        ("card requests", 5000, functools.partial(pipelined, command, line("ton.getCsn"))),
        ("steps in a chain", 25, functools.partial(timed, command, chain)),
        ("KB to encrypt", 700, functools.partial(timed, command, encryption)),
        ("KB of portrait to read", 100, functools.partial(timed, command, portrait)),
    ]:
        small, large = medians(7, functools.partial(measure, size), functools.partial(measure, 10 * size))
        row(f"{size:,} {title}", figure(small), figure(large), f"{large / small:.1f}x")
