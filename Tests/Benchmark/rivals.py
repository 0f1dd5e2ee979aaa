"""`cardpipe call` beside the programs that a user would run instead, on one virtual card through one pcscd."""

import contextlib
import functools
import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import Server, figure, heading, medians, milliseconds, row, running

from readers import wait_for_readers

READER = "Virtual PCD 00 00"
PIN = "123456"
MESSAGE = b"abc"
URL = "https://example.com"
NFCPY = Path(__file__).resolve().parents[1] / "Wire/nfcpy_peer.py"
GPG = f"gpg --batch --yes --pinentry-mode loopback --passphrase {PIN}"


class Bench:
    """Runs programs in a scratch folder, and counts their APDUs in pcscd's log."""

    def __init__(self, binary: str, scratch: Path) -> None:
        self.binary = os.path.abspath(binary)
        self.scratch = scratch
        self.log = scratch / "apdus.log"
        self.environment = os.environ | {"HOME": str(scratch), "GNUPGHOME": str(scratch)}

    @contextlib.contextmanager
    def card(self, kind: str) -> Iterator[Server]:
        pcscd = ["pcscd", "--foreground", "--apdu", "--config", str(self.scratch / "readers")]
        with self.log.open("w") as log, subprocess.Popen(pcscd, stdout=log) as daemon, running(self.binary) as worker:
            try:
                wait_for_readers(worker)
                with running(self.binary, "virtual-card", kind):
                    worker.call("card.wait")
                    yield worker
            finally:
                daemon.terminate()

    def run(self, command: str) -> None:
        program, *words = command.split()
        ykman = str(Path(sys.executable).with_name("ykman"))
        paths = {"cardpipe": self.binary, "python": sys.executable, "ykman": ykman}
        words = [{"READER": READER, "NFCPY": str(NFCPY)}.get(word, word) for word in words]
        done = subprocess.run(
            [paths.get(program, program), *words], cwd=self.scratch, env=self.environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr

    def time(self, command: str, before: str | None) -> float:
        if before:
            self.run(before)
        return milliseconds(self.run, command)

    def apdus(self, command: str, before: str | None) -> int:
        """Of a second run, so that nothing counts that another program has left behind."""
        self.time(command, before)
        if before:
            self.run(before)
        start = self.log.stat().st_size
        self.run(command)
        return self.log.read_bytes()[start:].count(b" APDU: ")

    def compare(self, job: str, ours: str, rivals: dict[str, str], before: str | None = None) -> None:
        """`before` runs ahead of each command, and is not timed."""
        commands = {"cardpipe": f"cardpipe call {ours}"} | rivals
        times = medians(31, *(functools.partial(self.time, command, before) for command in commands.values()))
        for (name, command), time in zip(commands.items(), times, strict=True):
            ratio = "" if name == "cardpipe" else f" ({time / times[0]:.2f}x)"
            row(job if name == "cardpipe" else "", name, str(self.apdus(command, before)), figure(time) + ratio)


def report(binary: str, scratch: Path) -> None:
    bench = Bench(binary, scratch)
    (scratch / "message").write_bytes(MESSAGE)
    (scratch / "digest").write_bytes(hashlib.sha256(MESSAGE).digest())
    (scratch / "scdaemon.conf").write_text("disable-ccid\n")
    (scratch / "gpg.conf").write_text("disable-dirmngr\n")
    heading("Job", "Program", "APDUs", "Whole process, ms")

    with bench.card("security-key") as worker:
        piv_tool = f"yubico-piv-tool -r Virtual -a verify-pin -P {PIN} --sign -s 9a -A ECCP256 -H SHA256 -i message"
        pkcs11_tool = f"pkcs11-tool --sign -m ECDSA --id 01 --pin {PIN} -f openssl -i digest"
        signers = {"yubico-piv-tool": piv_tool, "`pkcs11-tool`": pkcs11_tool}
        bench.compare("a PIV signature", f"key.sign key=piv:9a data@=message pin={PIN}", signers)

        for number in range(9):
            worker.call("oath.add", [f"otpauth://totp/Example:{number}?secret=JBSWY3DPEHPK3PXP"])
        bench.compare("ten codes", "oath.getCodes", {"ykman": "ykman -r READER oath accounts code"})

        # scdaemon keeps the card to itself until it is ended, so each of gpg's signatures starts it afresh.
        bench.run("gpg --card-status")
        bench.run(f"{GPG} --quick-generate-key me@example.org card")
        ours = f"key.sign key=openpgp:sign data@=message pin={PIN}"
        release = "gpgconf --kill all"
        bench.compare("an OpenPGP signature", ours, {"gpg": f"{GPG} -u me@ --detach-sign message"}, before=release)
        bench.run(release)

    with bench.card("tag") as worker:
        worker.call("tag.write", {"url": URL})
        bench.compare("read a URL from an NTAG215", "tag.read", {"nfcpy": "python NFCPY"})
