"""Times cardpipe beside its peers, interleaved in one run. It prints medians and ratios, and passes or fails nothing.

Usage: Tests/isolated python Tests/benchmark.py [--master-list FILE] [BINARY]
A peer that is not installed is left out: PyPI's deltachat-rpc-server, Node, and Debian's python3-pyscard.
"""

import argparse
import contextlib
import functools
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--master-list", default="../shared/emrtd/samples/csca/DE-masterlist-2026-05-28.ml")
parser.add_argument("binary", nargs="?", default=".build/release/cardpipe")
arguments = parser.parse_args()
scratch = tempfile.TemporaryDirectory()

PYTHON_LOOP = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {}}), flush=True)"""
NODE_LOOP = """require("readline").createInterface({input: process.stdin}).on("line", (line) =>
    process.stdout.write(JSON.stringify({jsonrpc: "2.0", id: JSON.parse(line).id, result: {}}) + "\\n"))"""
PYSCARD_LOOP = """
import sys, time, smartcard.System
card = smartcard.System.readers()[0].createConnection(); card.connect(); card.transmit(list(bytes.fromhex(sys.argv[1])))
start = time.perf_counter()
for _ in range(2048): card.transmit([0xB0, 0xC1, 0, 0, 1])
print((time.perf_counter() - start) / 2048 * 1e6)"""
SELECT_WALLET = "00A404000C313132323333343435353636"


def line(method: str, params: object = None) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or []}).encode() + b"\n"


class Server:
    def __init__(self, command: list[str]) -> None:
        environment = {**os.environ, "DC_ACCOUNTS_PATH": f"{scratch.name}/accounts"}
        self.process = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL, env=environment)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def ask(self, request: bytes) -> bytes:
        self.input.write(request)
        self.input.flush()
        while b'"id"' not in (answer := self.output.readline())[:30] and b'"result"' not in answer:
            assert answer, "the server has ended"
        return answer

    def pipeline(self, request: bytes, count: int) -> None:
        writer = threading.Thread(target=lambda: self.ask_without_reading(request * count))
        writer.start()
        while count > 0:
            count -= os.read(self.output.fileno(), 1 << 16).count(b"\n")
        writer.join()

    def ask_without_reading(self, requests: bytes) -> None:
        self.input.write(requests)
        self.input.flush()


@contextlib.contextmanager
def running(*command: str) -> Iterator[Server]:
    server = Server(list(command))
    with server.process:
        yield server


def milliseconds(work: Callable[..., object], *values: Any) -> float:
    start = time.perf_counter()
    work(*values)
    return 1000 * (time.perf_counter() - start)


def compare(title: str, rounds: int, measures: dict[str, Callable[[], float]]) -> None:
    samples = zip(*([measure() for measure in measures.values()] for _ in range(rounds)), strict=True)
    medians = dict(zip(measures, map(statistics.median, samples), strict=True))
    ours = next(iter(medians.values()))
    print(
        f"{title}:",
        ", ".join(f"{name} {value:.4g} ({value / ours:.2f}x)" for name, value in medians.items()),
        flush=True,
    )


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


def against_peers() -> None:
    ping = line("server.ping")
    peers = {
        "cardpipe": ([arguments.binary], ping),
        "Python": ([sys.executable, "-c", PYTHON_LOOP], ping),
        "cat": (["cat"], ping),
    }
    if shutil.which("node"):
        peers["Node"] = (["node", "-e", NODE_LOOP], ping)
    if (spec := importlib.util.find_spec("deltachat_rpc_server")) and spec.origin:
        peers["deltachat"] = (
            [str(Path(spec.origin).with_name("deltachat-rpc-server"))],
            line("check_email_validity", ["a@b.example"]),
        )
    measures: list[tuple[str, int, Callable[[list[str], bytes], float]]] = [
        ("spawn to first reply, ms", 21, first_reply),
        ("100,000 pipelined pings, ms", 5, pipelined),
        ("ping round trip, us", 5, round_trip),
    ]
    for title, rounds, measure in measures:
        compare(title, rounds, {name: functools.partial(measure, *peer) for name, peer in peers.items()})


def alone() -> None:
    simulator = [arguments.binary, "--simulate", "ton"]
    for name, request, count in (("pings", line("server.ping"), 100_000), ("card requests", line("ton.getCsn"), 5000)):
        compare(
            f"{name}, ms",
            3,
            {f"{n:,}": functools.partial(pipelined, simulator, request, n) for n in (count, 10 * count)},
        )
    with running(*simulator) as server:
        server.pipeline(line("ton.verifyPinAndSign", ["A456", 65, "5555"]), 5000)
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        print(
            f"peak memory after 5,000 pipelined signatures: {int(status.split('VmHWM:')[1].split()[0]) / 1000:.1f} MB"
        )
    subprocess.run(["strip", "-o", f"{scratch.name}/stripped", arguments.binary], check=True)
    print(f"stripped binary: {os.path.getsize(f'{scratch.name}/stripped') / 1e6:.1f} MB")


def master_list(is_cached: bool) -> float:
    with running(arguments.binary, "--simulate", "passport") as server:
        files = json.loads(server.ask(line("passport.read", {"can": "123456", "includeFiles": True})))["result"][
            "files"
        ]
        request = line("passport.verify", {"files": files, "trust": [arguments.master_list]})
        if is_cached:
            assert b'"result"' in server.ask(request)
        return milliseconds(server.ask, request)


def through_pcscd() -> None:
    entry = (
        'FRIENDLYNAME "Virtual PCD"\nDEVICENAME /dev/null:35963\nLIBPATH /usr/lib/pcsc/drivers/serial/libifdvpcd.so\n'
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "vpcd").write_text(entry)
        with running("pcscd", "-f", "-c", folder) as daemon, running(arguments.binary, "virtual-card", "ton"):
            time.sleep(1)
            with running(arguments.binary) as server:
                server.ask(line("card.transmit", [SELECT_WALLET]))
                chain = line("chain.run", [[{"method": "card.transmit", "params": ["B0C1000001"]}] * 256])
                measures = {"cardpipe": lambda: sum(milliseconds(server.ask, chain) for _ in range(8)) / 2.048}
                if subprocess.run(["/usr/bin/python3", "-c", "import smartcard"], capture_output=True).returncode == 0:
                    measures["pyscard"] = lambda: float(
                        subprocess.check_output(["/usr/bin/python3", "-c", PYSCARD_LOOP, SELECT_WALLET])
                    )
                compare("an APDU through pcscd, us", 7, measures)
            daemon.process.terminate()


against_peers()
alone()
if Path(arguments.master_list).exists():
    compare(
        "passport.verify with the master list, ms",
        11,
        {"first": lambda: master_list(False), "later": lambda: master_list(True)},
    )
if os.environ.get("CARDPIPE_TEST_ISOLATED"):
    through_pcscd()
