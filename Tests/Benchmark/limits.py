"""What each stated limit costs at a tenth of it and at it, and that a confined worker refuses what is just past it."""

import json
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from timing import figure, heading, line, row, running

MIB = 1 << 20
PING = line("server.ping")
CONFINED = ("sh", "-c", 'ulimit -d 262144; ulimit -t 20; exec "$@"', "sh")


class Limit(NamedTuple):
    name: str
    size: int
    refusal: str
    # Takes a size and an empty folder. Returns requests, of which the one with the id 1 is answered last.
    requests: Callable[[int, Path], bytes]


class Cost(NamedTuple):
    is_refused: bool
    milliseconds: float
    megabytes: float


def earlier(method: str, params: object = None) -> bytes:
    return line(method, params).replace(b'"id": 1', b'"id": 0', 1)


def batch(request: bytes, count: int) -> bytes:
    return b"[" + b",".join([request.strip()] * count) + b"]\n" + PING


def long_message(size: int, _: Path) -> bytes:
    message = earlier("server.ping", {"a": "_"})
    return message.replace(b"_", b"a" * (size - len(message) + 2)) + PING


def chain_from_one_mebibyte(*steps: object) -> bytes:
    first = {"method": "vault.encrypt", "params": ["key", "00" * 524_000]}
    return earlier("vault.createKey", ["key"]) + line("chain.run", [[first, *steps]])


def large_results(mebibytes: int, _: Path) -> bytes:
    again = {"method": "vault.encrypt", "params": ["key", {"$ref": "/0/ciphertext"}]}
    return chain_from_one_mebibyte(*[again] * mebibytes)


def large_references(mebibytes: int, _: Path) -> bytes:
    return chain_from_one_mebibyte({"method": "vault.status", "expect": {"a": [{"$ref": "/0"}] * mebibytes}})


def large_pending(mebibytes: int, _: Path) -> bytes:
    waits_for_pin = earlier("vault.createKey", {"name": "key", "presence": True})
    return waits_for_pin + earlier("vault.encrypt", ["key", "00" * 524_000]) * mebibytes + PING


def large_answers(mebibytes: int, _: Path) -> bytes:
    document = json.loads((Path(__file__).resolve().parents[2] / "protocol/openrpc.json").read_text())
    return batch(earlier("rpc.discover"), mebibytes * MIB // len(json.dumps(document, separators=(",", ":"))))


def trust(sizes: list[int], folder: Path) -> bytes:
    for index, size in enumerate(sizes):
        with (folder / str(index)).open("wb") as file:
            file.truncate(size)
    return line("passport.checkTrust", {"trust": [str(folder)]})


def nested(depth: int, _: Path) -> bytes:
    return earlier("server.ping", [json.loads("[" * (depth - 2) + "]" * (depth - 2))]) + PING


def readers(count: int, _: Path) -> bytes:
    return b"".join(earlier("sim.addReader", [str(number)]) for number in range(1, count)) + PING


LIMITS = [
    Limit("bytes of a message", 16 * MIB, "limit of 16 MiB", long_message),
    Limit("levels", 64, "levels deep", nested),
    Limit("values", 2_097_152, "more than 2097152", lambda n, _: earlier("server.ping", [0] * (n - 5)) + PING),
    Limit("requests of a batch", 1024, "A batch holds", lambda n, _: batch(earlier("server.ping"), n)),
    Limit("marks in a row", 64, "combining marks", lambda n, _: line(("a" + "\u0301" * n) * 10_000)),
    Limit("steps", 256, "1 to 256 items", lambda n, _: line("chain.run", [[{"method": "vault.status"}] * n])),
    Limit("MiB of a chain's results", 32, "Split the chain", large_results),
    Limit("MiB that references stand for", 32, "references stand for", large_references),
    Limit("pending requests", 65_536, "Too many requests", lambda n, _: earlier("ton.getCsn") * n + PING),
    Limit("MiB of pending requests", 64, "Too many requests", large_pending),
    Limit("MiB of a batch's answers", 16, "16 MiB already", large_answers),
    Limit(
        "bytes for the vault",
        7 * MIB,
        "0 to 7340032 bytes",
        lambda n, _: line("vault.backup", ["00" * n, "p", "vivopay"]),
    ),
    Limit("MiB of trust", 256, "more than 256 MiB", lambda n, folder: trust([MIB] * n, folder)),
    Limit("files of trust", 65_536, "more than 65536 files", lambda n, folder: trust([0] * n, folder)),
    Limit("virtual readers", 64, "which is the limit", readers),
]


def cost(binary: str, limit: Limit, size: int) -> Cost:
    """The worker has 256 MiB of data and 20 s of CPU time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        running(*CONFINED, binary, "--simulate", "none", "--ask-pin", "host") as worker,
    ):
        writer = threading.Thread(target=worker.write, args=[limit.requests(size, Path(folder))])
        writer.start()
        answer, is_refused = b"", False
        while not answer.startswith(b'{"jsonrpc":"2.0","id":1,'):
            if not (answer := worker.output.readline()):
                raise subprocess.CalledProcessError(worker.process.wait(), limit.name)
            is_refused |= b'"error":' in answer and limit.refusal.encode() in answer
        writer.join()
        process = Path(f"/proc/{worker.process.pid}")
        nanoseconds = sum(int(thread.read_text().split()[0]) for thread in process.glob("task/*/schedstat"))
        kibibytes = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
        return Cost(is_refused, nanoseconds / 1e6, kibibytes * 1024 / 1e6)


def report(binary: str) -> None:
    heading("Limit", "At a tenth: CPU ms, MB", "At it", "Just past it, refused")
    for limit in LIMITS:
        costs = [cost(binary, limit, size) for size in (limit.size // 10, limit.size, limit.size + 1)]
        assert [cost.is_refused for cost in costs] == [False, False, True], limit.name
        row(f"{limit.size:,} {limit.name}", *(f"{figure(c.milliseconds)}, {c.megabytes:.0f}" for c in costs))
