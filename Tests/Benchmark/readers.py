"""cardpipe and pyscard on one virtual card, through a private pcscd."""

import os
import select
import statistics
import time
from pathlib import Path

from timing import Server, figure, line, medians, milliseconds, row, running

PORT = 35963
VPCD = f"""FRIENDLYNAME "Virtual PCD"
DEVICENAME /dev/null:{PORT}
LIBPATH /usr/lib/pcsc/drivers/serial/libifdvpcd.so
"""
SELECT_WALLET, GET_STATE = "00A404000C313132323333343435353636", "B0C1000001"
STEPS, CHAINS = 256, 11
PYSCARD_LOOP = f"""
import json, sys, time, smartcard.System
card = smartcard.System.readers()[0].createConnection()
card.connect()
assert card.transmit(list(bytes.fromhex("{SELECT_WALLET}")))[1] == 0x90
command = list(bytes.fromhex("{GET_STATE}"))
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range({STEPS}):
        assert card.transmit(command)[1] == 0x90
    print(json.dumps({{"id": 1, "result": (time.perf_counter() - start) / {STEPS} * 1e6}}), flush=True)"""


def chain_apdu(binary: str) -> float:
    """With its share of the request: the JSON both ways, the connection and the transaction. pyscard's has none."""
    chain = line("chain.run", [[{"method": "card.transmit", "params": [GET_STATE]}] * STEPS])
    with running(binary) as worker:
        wait_for_readers(worker)
        assert worker.call("card.transmit", [SELECT_WALLET])["sw"] == "9000"
        return statistics.median(1000 * milliseconds(worker.ask, chain) / STEPS for _ in range(CHAINS))


def pyscard_apdu() -> float:
    with running("/usr/bin/python3", "-c", PYSCARD_LOOP) as pyscard:
        return statistics.median(float(pyscard.call("transmit")) for _ in range(CHAINS))


def event_delay(daemon: Server, logged: bytes, worker: Server, notified: bytes) -> float:
    """From the line that pcscd logs as it wakes its clients, to the worker's notification."""
    awaited = {daemon.output.fileno(): logged, worker.output.fileno(): notified}
    seen: dict[bytes, float] = {}
    while len(seen) < 2:
        ready = select.select(list(awaited), [], [], 10)[0]
        assert ready, "the event never came"
        for descriptor in ready:
            if awaited[descriptor] in os.read(descriptor, 1 << 16):
                seen[awaited[descriptor]] = time.perf_counter()
    return 1000 * (seen[notified] - seen[logged])


def report(binary: str, scratch: Path) -> None:
    (scratch / "readers").mkdir()
    (scratch / "readers/vpcd").write_text(VPCD)
    pcscd = ("pcscd", "--foreground", "--config", str(scratch / "readers"))
    card = (binary, "virtual-card", "ton")

    with running(*pcscd), running(*card):
        # Each round starts its clients anew: the core that a process settles on sways its time more than its code does.
        ours, theirs = medians(41, lambda: chain_apdu(binary), pyscard_apdu)
        row(
            "an APDU in a chain through pcscd", f"{figure(ours)} µs; pyscard {figure(theirs)} µs ({theirs / ours:.2f}x)"
        )

    with running(*pcscd, "--info") as daemon, running(binary) as worker:
        wait_for_readers(worker)
        worker.call("reader.subscribe")
        delays = []
        for _ in range(15):
            with running(*card):
                delays.append(event_delay(daemon, b"Card inserted", worker, b"card.inserted"))
            delays.append(event_delay(daemon, b"Card Removed", worker, b"card.removed"))
        row(
            "a card event in pcscd to its notification",
            f"{figure(statistics.median(delays))} ms; the slowest of {len(delays)}, {figure(max(delays))} ms",
        )


def wait_for_readers(worker: Server) -> None:
    deadline = time.monotonic() + 10
    while not worker.call("ton.checkIfNfcSupported")["value"]:
        assert time.monotonic() < deadline, "pcscd did not start"
        time.sleep(0.05)
