"""cardpipe beside other programs that answer JSON-RPC on stdio."""

import functools
import importlib.resources
import statistics
import sys
import time

from timing import figure, heading, line, medians, milliseconds, row, running

PYTHON_LOOP = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {}}), flush=True)"""
NODE_LOOP = """require("readline").createInterface({input: process.stdin}).on("line", (line) =>
    process.stdout.write(JSON.stringify({jsonrpc: "2.0", id: JSON.parse(line).id, result: {}}) + "\\n"))"""


def first_reply(command: list[str], request: bytes) -> float:
    start = time.perf_counter()
    with running(*command) as server:
        server.ask(request)
        return 1000 * (time.perf_counter() - start)


def pipelined(command: list[str], request: bytes, count: int = 100_000) -> float:
    with running(*command) as server:
        server.ask(request)
        return milliseconds(server.pipeline, request, count)


def round_trip(command: list[str], request: bytes) -> float:
    with running(*command) as server:
        return 1000 * statistics.median(milliseconds(server.ask, request) for _ in range(3000))


def report(binary: str) -> None:
    ping = line("server.ping")
    deltachat = str(importlib.resources.files("deltachat_rpc_server") / "deltachat-rpc-server")
    servers = {
        "cardpipe": ([binary], ping),
        "deltachat": ([deltachat], line("check_email_validity", ["a@b.example"])),
        "Python": ([sys.executable, "-c", PYTHON_LOOP], ping),
        "Node": (["node", "-e", NODE_LOOP], ping),
        "`cat`": (["cat"], ping),
    }
    heading("", *servers)
    for title, rounds, measure in [
        ("spawn to first reply, ms", 41, first_reply),
        ("100,000 pipelined pings, ms", 7, pipelined),
        ("ping round trip, µs", 11, round_trip),
    ]:
        ours, *theirs = medians(rounds, *(functools.partial(measure, *server) for server in servers.values()))
        row(title, figure(ours), *(f"{figure(value)} ({value / ours:.2f}x)" for value in theirs))
