"""Whether ten times the work takes more than ten times as long."""

import datetime
import functools
import tempfile
from collections.abc import Callable

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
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


def authorities(server: Server, count: int) -> bytes:
    """CSCAs of one name, each with a CRL that does not say which of them has signed it."""
    name = x509.Name.from_rfc4514_string("CN=CSCA,C=UT")
    dates = datetime.datetime(2020, 1, 1), datetime.datetime(2090, 1, 1)
    texts = []
    for serial in range(1, count + 1):
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = x509.CertificateBuilder(name, name, key.public_key(), serial, *dates).sign(key, hashes.SHA256())
        crl = x509.CertificateRevocationListBuilder(name, *dates).sign(key, hashes.SHA256())
        texts.append((certificate.public_bytes(Encoding.PEM) + crl.public_bytes(Encoding.PEM)).decode())
    return line("passport.checkTrust", [texts])


def stored_cards(binary: str, count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return pipelined([binary, "--simulate", "none", "--cards", folder], line("sim.create", ["blank"]), count)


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
        ("`card.release`s", 5000, functools.partial(pipelined, command, line("card.release", {"reset": True}))),
        ("`reader.control`s", 5000, functools.partial(pipelined, command, line("reader.control", [0x42000D48]))),
        ("CSCAs of one name", 40, functools.partial(timed, command, authorities)),
        ("cards to store", 100, functools.partial(stored_cards, binary)),
        ("steps in a chain", 25, functools.partial(timed, command, chain)),
        ("KB to encrypt", 700, functools.partial(timed, command, encryption)),
        ("KB of portrait to read", 100, functools.partial(timed, command, portrait)),
    ]:
        small, large = medians(7, functools.partial(measure, size), functools.partial(measure, 10 * size))
        row(f"{size:,} {title}", figure(small), figure(large), f"{large / small:.1f}x")
