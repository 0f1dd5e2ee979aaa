"""Prints the figures of protocol/performance.md. Tests/Benchmark/run installs what it needs, and calls it."""

import argparse
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import everyday
import holding
import limits
import peers
import rivals
import scaling
from timing import figure, heading, line, medians, milliseconds, row, running

import readers

SIGN = line("ton.verifyPinAndSign", ["A456", 65, "5555"])


def peak_megabytes(binary: str) -> float:
    with running(binary, "--simulate", "ton") as worker:
        worker.pipeline(SIGN, 5000)
        status = Path(f"/proc/{worker.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def stripped_megabytes(binary: str, scratch: Path) -> float:
    subprocess.run(["strip", "-o", scratch / "stripped", binary], check=True)
    return (scratch / "stripped").stat().st_size / 1e6


def verification(binary: str, master_list: Path, is_first: bool) -> float:
    with running(binary, "--simulate", "passport") as worker:
        files = worker.call("passport.read", {"can": "123456", "includeFiles": True})["files"]
        request = line("passport.verify", {"files": files, "trust": [str(master_list)]})
        if not is_first:
            worker.ask(request)
        return milliseconds(worker.ask, request)


def report(binary: str, master_list: Path, scratch: Path) -> None:
    os.environ.update(DC_ACCOUNTS_PATH=str(scratch / "accounts"), CARDPIPE_HOME=str(scratch / "home"))
    peers.report(binary)

    heading("Measure", "Figure")
    if os.environ.get("CARDPIPE_TEST_ISOLATED"):
        readers.report(binary, scratch)
    (signature,) = medians(21, lambda: peers.first_reply([binary, "--simulate", "ton"], SIGN))
    row("spawn to a signature, the virtual card's own work included", f"{figure(signature)} ms")
    if master_list.exists():
        first, later = medians(11, *(functools.partial(verification, binary, master_list, f) for f in (True, False)))
        row("`passport.verify` with a master list", f"{figure(first)} ms the first time, then {figure(later)} ms")
    (peak,) = medians(9, lambda: peak_megabytes(binary))
    row("peak memory after 5,000 pipelined signatures", f"{figure(peak)} MB")
    row("stripped binary", f"{figure(stripped_megabytes(binary, scratch))} MB")

    if os.environ.get("CARDPIPE_TEST_ISOLATED"):
        rivals.report(binary, scratch)
        holding.report(binary, master_list, scratch)
    everyday.report(binary, scratch)
    scaling.report(binary)
    limits.report(binary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--master-list", type=Path, default="../shared/emrtd/samples/csca/DE-masterlist-2026-05-28.ml")
    parser.add_argument("binary", nargs="?", default=".build/release/cardpipe")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(arguments.binary, arguments.master_list, Path(scratch))
