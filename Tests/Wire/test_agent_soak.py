"""Sixteen clients sign while cards leave, clients hang up and pcscd restarts. CARDPIPE_SOAK=5000 makes it long."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from security_keys import PIN, MeddledKey, check
from ssh import FAILURE, blob, sshsig

from host import eventually
from readers import Reader

SIGNATURES = int(os.environ.get("CARDPIPE_SOAK", "480"))
CLIENTS, ROUNDS = 16, 5


def strings(data):
    while data:
        size = int.from_bytes(data[:4])
        yield data[4 : 4 + size]
        data = data[4 + size :]


def check_answer(entry, data, answer):
    _, signature = strings(next(strings(answer[1:])))
    if entry["algorithm"] == "P-256":
        signature = encode_dss_signature(*map(int.from_bytes, strings(signature)))
    check(entry, data, signature.hex())


def test_a_long_day(daemon, driver, desk, spawn, agent):
    reader = Reader()
    card = reader.insert(MeddledKey(spawn))
    host = desk(reader)
    host.call("vault.createKey", name="k", backend="software")
    entries = [host.call("key.getPublicKey", key) for key in ("vault:k", "piv:9a", "openpgp:authenticate")]
    started = agent("--remember-pin", 600, pin=PIN)
    eventually(lambda: len(started.keys) == 3)
    process, counts = Path(f"/proc/{started.process.pid}"), {"signed": 0, "failed": 0, "left": 0, "troubles": 0}

    def client(seed):
        chance, signed = random.Random(seed), 0
        while signed * CLIENTS * ROUNDS < SIGNATURES:
            entry, data = chance.choice(entries), sshsig(digest=chance.randbytes(64))
            with started.begin_signing(blob(entry), data) as link:
                if chance.random() < 0.05:
                    counts["left"] += 1
                elif (answer := started.receive(link)) == FAILURE:
                    counts["failed"] += 1
                    threading.Event().wait(0.05)
                else:
                    check_answer(entry, data, answer)
                    signed += 1
        counts["signed"] += signed

    def make_trouble(is_over, chance):
        nonlocal reader
        while not is_over.wait(chance.uniform(0.1, 0.5)):
            counts["troubles"] += 1
            match chance.randrange(5):
                case 0:
                    daemon.stop()
                    reader = Reader()
                    reader.insert(card), daemon.start(scripted=[reader], driver=driver)
                case 1:
                    started.enter(""), started.run("ssh-add", "-D"), is_over.wait(0.05), started.enter(PIN)
                case _:
                    reader.cards.pop(0), reader.changes[0].set(), is_over.wait(0.05), reader.insert(card)

    def at_rest():
        eventually(lambda: started.keys and not started.children)
        status = dict(line.split(":") for line in (process / "status").read_text().splitlines())
        return int(status["VmRSS"].split()[0]), int(status["Threads"]), len(list((process / "fd").iterdir()))

    rests = []
    for number in range(ROUNDS):
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            is_over = threading.Event()
            trouble = pool.submit(make_trouble, is_over, random.Random(number))
            try:
                list(pool.map(client, range(number * CLIENTS, (number + 1) * CLIENTS)))
            finally:
                is_over.set()
            trouble.result()
        rests.append(at_rest())
    print(counts, "KiB, threads and descriptors after each round:", rests)
    memory, threads, descriptors = rests[1]
    eventually(lambda: (now := at_rest())[1] <= threads + 2 and now[2] <= descriptors + 2)
    assert rests[-1][0] < memory + 2048 and counts["signed"] >= SIGNATURES
    assert host.call("piv.getInfo")["pinTriesLeft"] == host.call("openpgp.getInfo")["pinTriesLeft"] == 3
