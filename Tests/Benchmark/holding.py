"""How long a job keeps the card, beside the time that its APDUs take."""

import contextlib
import json
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Server, heading, medians, row, running

from readers import PORT, wait_for_readers

APDU_SECONDS = 0.010


class SlowCard:
    """A virtual card on vpcd's reader that takes 10 ms for an APDU, and knows how much more its computing took."""

    def __init__(self, simulator: Server) -> None:
        self.simulator = simulator
        self.apdus = 0
        self.computing = 0.0
        self.link = socket.create_connection(("127.0.0.1", PORT))
        threading.Thread(target=self.serve, daemon=True).start()

    def receive(self, count: int) -> bytes:
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return self.link.recv(count, socket.MSG_WAITALL)

    def serve(self) -> None:
        with contextlib.suppress(OSError):
            while message := self.receive(int.from_bytes(self.receive(2))):
                if len(message) > 1 or message == b"\x04":
                    reply = self.answer(message) if len(message) > 1 else bytes.fromhex("3B021450")
                    self.link.sendall(len(reply).to_bytes(2) + reply)

    def answer(self, apdu: bytes) -> bytes:
        start = time.perf_counter()
        answer = self.simulator.call("card.transmit", [apdu.hex(), True])
        time.sleep(APDU_SECONDS)
        self.apdus += 1
        self.computing += time.perf_counter() - start - APDU_SECONDS
        return bytes.fromhex(answer["data"] + answer["sw"])


@contextlib.contextmanager
def desk(binary: str, kind: str, scratch: Path) -> Iterator[tuple[Server, SlowCard]]:
    command = ["pcscd", "--foreground", "--debug", "--config", str(scratch / "readers")]
    with (
        open(scratch / "pcscd.log", "w") as log,
        subprocess.Popen(command, stdout=log) as daemon,
        running(binary, "--simulate", kind) as simulator,
        running(binary) as worker,
    ):
        try:
            wait_for_readers(worker)
            card = SlowCard(simulator)
            worker.call("card.wait")
            yield worker, card
        finally:
            daemon.terminate()


def last_transaction(log: Path) -> tuple[float, float]:
    """Seconds from the connect to the end of the transaction, and those of them that pcscd spent on APDUs."""
    kept = own = 0.0
    is_transmitting = False
    for text in log.read_text().rpartition("Received command: CONNECT")[2].splitlines()[1:]:
        # Each line starts with the microseconds since the one before.
        seconds = int(text.split()[0]) / 1e6
        kept += seconds
        own += seconds * is_transmitting
        if "TRANSMIT" in text:
            is_transmitting = "Received command" in text
        if "END_TRANSACTION" in text:
            break
    return kept, own


def report(binary: str, master_list: Path, scratch: Path) -> None:
    methods = json.loads(subprocess.check_output([binary, "schema"]))["methods"]
    examples = {m["name"]: {p["name"]: p["value"] for p in m["examples"][0]["params"]} for m in methods}
    trust = [str(master_list)] if master_list.exists() else []
    jobs = {
        "ton": ["ton.verifyPinAndSign", "ton.storeRecoveryRecord", "ton.readRecoveryRecord"],
        "passport": ["passport.read"],
    }
    heading("Job, at 10 ms an APDU", "APDUs", "The card is kept, over their time")
    for kind, names in jobs.items():
        with desk(binary, kind, scratch) as (worker, card):
            worker.call("ton.createKeyForHmac", examples["ton.createKeyForHmac"])
            for name in names:

                def ratio(name: str = name, worker: Server = worker, card: SlowCard = card) -> float:
                    if name == "ton.storeRecoveryRecord":
                        worker.call("ton.resetRecoveryData", examples["ton.resetRecoveryData"])
                    card.apdus, card.computing = 0, 0.0
                    worker.call(name, examples[name] | ({"trust": trust} if name == "passport.read" else {}))
                    kept, own = last_transaction(scratch / "pcscd.log")
                    return (kept - card.computing) / (own - card.computing)

                (median,) = medians(11, ratio)
                row(f"`{name}`", str(card.apdus), f"{median:.2f}x")
