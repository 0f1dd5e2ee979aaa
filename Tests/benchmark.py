"""Times what no test may: prints medians, and passes or fails nothing.

Usage: python3 Tests/benchmark.py [--master-list FILE] [BINARY]
"""

import argparse
import json
import statistics
import subprocess
import time
from typing import Any

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--master-list", default="../shared/emrtd/samples/csca/DE-masterlist-2026-05-28.ml")
parser.add_argument("binary", nargs="?", default=".build/release/cardpipe")
arguments = parser.parse_args()


def call(worker: "subprocess.Popen[str]", method: str, **params: Any) -> tuple[Any, float]:
    """The result, and the milliseconds that it took."""
    assert worker.stdin and worker.stdout
    start = time.perf_counter()
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=worker.stdin, flush=True)
    while "id" not in (message := json.loads(worker.stdout.readline())):
        pass
    return message["result"], 1000 * (time.perf_counter() - start)


def verify_twice() -> list[float]:
    command = [arguments.binary, "--simulate", "passport"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        files = call(worker, "passport.read", can="123456", includeFiles=True)[0]["files"]
        return [call(worker, "passport.verify", files=files, trust=[arguments.master_list])[1] for _ in range(2)]


first, later = map(statistics.median, zip(*(verify_twice() for _ in range(11)), strict=True))
print(f"passport.verify with the master list: {first:.0f} ms the first time, {later:.0f} ms after that")
