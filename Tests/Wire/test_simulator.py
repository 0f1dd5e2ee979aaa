"""Several virtual readers, the presets, and cards that outlast their worker."""

import contextlib
import hashlib
import json
import random
import shutil
import signal
import subprocess
import time

import pytest
from test_command_line import call, cardpipe

from host import BINARY, ROOT, Failure, eventually
from passports import Chip
from rig import PORT
from ton import SAMPLE, SERIAL, Card, some_bytes, verify

FIRST = "cardpipe simulator"


def occupied(host):
    return [reader["name"] for reader in host.readers if reader["cardPresent"]]


def test_a_card_is_on_one_reader_at_a_time(host):
    host.call("sim.addReader", "second")
    host.fails("alreadyExists", "sim.addReader", "second")
    host.fails("noReader", "sim.insert", card="default", reader="third")
    host.call("sim.insert", card="default", reader="seco")
    assert occupied(host) == ["second"] and host.ton("getSerialNumber") == SERIAL
    other = Card(host, state="active")
    assert [host.ton("getSerialNumber", reader=name) for name in (None, "second")] == [other.serial, SERIAL]
    host.call("sim.remove", reader="second")
    assert occupied(host) == [FIRST]


def test_a_fault_is_its_readers_and_the_work_goes_on_at_another(host):
    host.call("sim.addReader", "second")
    host.call("sim.fault", removeAfter=0, reader="second")
    host.call("sim.fault", removeAfter=20)
    id = host.send("ton.addKeyIntoKeyChain", some_bytes(8192))
    assert host.prompt(id) == "removed"
    host.call("sim.insert", card="default", reader="second")
    assert host.prompt(id) == "removed"
    assert Card(host).mac(some_bytes(8192)) == host.result(id)["message"]


def test_unplugging(host):
    host.call("sim.addReader", "second"), host.call("reader.subscribe"), host.call("sim.configure", 3_600_000)
    running, waiting = host.send("ton.getSerialNumber"), host.send("ton.getSerialNumber", reader="second")
    host.call("sim.removeReader", "second")
    assert host.error(waiting)["kind"] == "noReader" and host.take("reader.removed", reader="second")
    host.call("sim.removeReader", "simulator")
    assert host.error(running)["kind"] == "noReader" and host.readers == []
    host.fails("noReader", "sim.insert", "default")
    host.call("sim.addReader", "third"), host.call("sim.configure", 0), host.call("sim.insert", "default")
    assert host.ton("getSerialNumber") == SERIAL


@pytest.mark.parametrize(("tries", "kind"), [(2, "wrongPin"), (1, "refused"), (0, "pinBlocked")])
def test_a_card_that_has_spent_pin_tries(host, tries, kind):
    Card(host, pinTries=tries).give_key()
    assert host.ton("getRemainingPinTries") == tries
    host.fails(kind, "ton.verifyPin", "0000")


def test_a_blocked_card(host):
    Card(host, state="blocked").give_key()
    assert host.ton("getTonAppletState") == "blocked"
    host.fails("wrongState", "ton.verifyPin", "5555")


@pytest.fixture
def cards(tmp_path):
    return tmp_path / "cards"


@pytest.fixture
def worker(spawn, cards, tmp_path):
    return lambda sample="ton": spawn("--simulate", sample, "--cards", cards, "--home", tmp_path / "home")


def test_activating_then_signing_as_two_commands_and_moving_to_another_home(cards, tmp_path):
    def run(home, *words):
        return call(f"--cards={cards}", f"--home={tmp_path / home}", "--field=message", *words, card="ton-new")

    papers = [f"{name}={value}" for name, value in SAMPLE.items()]
    sign = ["ton.verifyPinAndSign", "data=A4", "hdIndex=0", "pin=1234"]
    assert run("one", "ton.turnOnWallet", "newPin=1234", *papers)[0] == 0
    signature = run("one", *sign)[1].strip()
    verify(run("two", "ton.getPublicKey", "hdIndex=0")[1].strip(), "A4", signature)
    assert "missingKey" in run("two", *sign)[2]
    run("two", "ton.createKeyForHmac", *papers[:2], f"serialNumber={SERIAL}")
    assert run("two", *sign)[1].strip() == signature
    assert (cards.stat().st_mode & 0o777, (cards / "default.json").stat().st_mode & 0o777) == (0o700, 0o600)


def test_a_card_keeps_all_but_its_power(worker):
    card = Card.known(first := worker())
    ids = [first.ton("addKeyIntoKeyChain", some_bytes(size)) for size in (300, 5, 700)]
    first.ton("addRecoveryData", "DECADE00"), first.ton("setDeviceLabel", some_bytes(32))
    first.ton("changePin", "5555", "1234"), first.ton("verifyPin", "1234"), card.begin_delete()
    assert card.protected("B0BE0000", le="01") == "009000"
    assert card.protected("B0B80000", le="02", mac="00" * 32) == "8F03"
    uid = first.call("card.identify")["uid"]
    first.process.kill()

    card.host = second = worker("none")
    card.insert()
    assert second.call("card.identify")["uid"] == uid and second.ton("getTonAppletState") == "deleting"
    second.fails("cardError", "ton.sign", "A4", 0)
    assert card.keys() == [some_bytes(5), some_bytes(700)] and card.mac(some_bytes(5)) == ids[1]
    assert [second.ton("getRecoveryData"), second.ton("getDeviceLabel")] == ["DECADE00", some_bytes(32)]
    second.fails("wrongPin", "ton.verifyPin", "5555")
    card.host = worker("none")
    card.insert()
    assert card.host.ton("getRemainingPinTries") == 9


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"access": "bac", "activeAuthentication": "rsa", "quirks": ["limit192", "explicitCurve"]},
        {"mapping": "chipAuthentication", "cipher": "AES-256", "extendedLength": 4096, "dg2Bytes": 40_000},
        {"quirks": ["cloned"]},
    ],
)
def test_a_stored_passport_reads_as_one_in_memory_does(host, worker, options):
    def summary(chip):
        before, result = chip.host.apdus, chip.read()
        return chip.host.apdus - before, result["verification"]["chip"], result["verification"]["authentic"]

    stored = Chip(worker(), **options)
    stored.host = worker()
    stored.insert()
    assert summary(stored) == summary(Chip(host, **options))


def test_workers_take_turns_at_a_card_and_number_new_ones_apart(worker):
    hosts = [worker(), worker()]
    ids = [(host, host.send("ton.addKeyIntoKeyChain", some_bytes(500, (n, host)))) for n in range(5) for host in hosts]
    assert len({host.result(id)["message"] for host, id in ids}) == hosts[0].ton("getNumberOfKeys") == 10
    ids = [(host, host.send("sim.create", "blank")) for _ in range(10) for host in hosts]
    assert len({host.result(id)["card"] for host, id in ids}) == 20
    hosts[0].call("card.hold")
    hosts[1].fails("cardBusy", "ton.getCsn", timeoutMs=0)
    waiting = hosts[1].send("ton.getCsn")
    hosts[0].process.kill(), hosts[0].process.wait()
    assert hosts[1].result(waiting)["message"]


def test_workers_that_are_killed_at_random_leave_every_card_whole(worker, cards):
    chance, card, sent, confirmed = random.Random(1), Card(worker()), set(), set()
    for turn in range(25):
        hosts, added = [worker(), worker()], {}
        for number, host in enumerate(hosts):
            host.call("server.ping")
            key = some_bytes(chance.randrange(1, 600), (turn, number))
            added[host, host.send("ton.addKeyIntoKeyChain", key)] = key
            if len(confirmed) > 3:
                host.send("ton.deleteKeyFromKeyChain", card.mac(doomed := min(confirmed)))
                confirmed.remove(doomed)
            host.send("sim.create", "ton")
        for host in hosts:
            time.sleep(chance.random() * 0.03)
            host.process.send_signal(signal.SIGKILL), host.process.wait()
        sent |= set(added.values())
        for (host, id), key in added.items():
            with contextlib.suppress(EOFError):
                host.result(id), confirmed.add(key)
        assert confirmed <= set(card.keys()) <= sent
    for path in cards.glob("*.json"):
        card.host.call("sim.insert", path.stem)
        assert card.host.ton("getTonAppletState") == "active"


def rewrite(path, change):
    document = json.loads(path.read_text())
    del document["checksum"]
    change(document)
    checksum = hashlib.sha256(json.dumps(document, separators=(",", ":")).encode()).hexdigest().upper()
    path.write_text(json.dumps(document | {"checksum": checksum}))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "is damaged"),
        (lambda path: rewrite(path, lambda card: card.update(version=2)), "newer cardpipe"),
        (lambda path: rewrite(path, lambda card: card.update(kind="abacus")), "no card that"),
        (lambda path: rewrite(path, lambda card: card["memory"].pop("wallet")), "no card that"),
    ],
)
def test_a_damaged_card_is_named_and_left_alone(worker, cards, damage, cause):
    running = worker()
    running.ton("getCsn"), damage(cards / "default.json")
    content = (cards / "default.json").read_bytes()
    assert cause in running.fails("readerError", "ton.getCsn")["text"]
    assert cause in worker("none").fails("corrupt", "sim.insert", "default")["text"]
    status, _, errors = call(f"--cards={cards}", "ton.getCsn")
    assert status == 6 and cause in errors and (cards / "default.json").read_bytes() == content


def test_no_number_in_a_cards_file_ends_the_worker(worker, cards):
    def numbers(value):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(member, dict | list):
                yield from numbers(member)
            elif type(member) is int and key != "version":
                yield value, key

    def scramble(document):
        for owner, key in chance.sample(list(numbers(document)), 2):
            owner[key] = chance.choice([-1, 0, 1, 12, 128, 1022, 1023, 32767, -32767, 2**63 - 1])

    chance, card = random.Random(1), Card(host := worker())
    for size in (200, 3, 201):
        host.ton("addKeyIntoKeyChain", some_bytes(size))
    card.begin_delete()
    whole, kinds = (cards / "default.json").read_bytes(), set()
    for _ in range(200):
        (cards / "default.json").write_bytes(whole), rewrite(cards / "default.json", scramble)
        try:
            # A card that could not be reached is left alone for a while, unless it is presented anew.
            card.retap()
            kinds.add(bool(card.keys()))
        except Failure as failure:
            kinds.add(failure.data["kind"])
    assert {True, "readerError"} < kinds


def test_what_cards_does_not_take(worker, cards, tmp_path):
    worker().fails("notFound", "sim.insert", "../cards/default")
    status, _, errors = call(f"--cards={cards}", "server.ping", card="passport")
    assert status == 2 and "of the kind ton" in errors
    assert cardpipe("--cards", tmp_path / "new")[0] == 2 and not (tmp_path / "new").exists()
    assert call("--cards=/dev/null", "server.ping")[0] == 6


def test_the_sample_of_the_format_opens(worker, cards):
    shutil.copytree(ROOT / "Tests/Released/cards", cards)
    card = Card(host := worker())
    assert card.keys() == ["C0FFEE"] and host.ton("getRecoveryData") == "DECADE" and host.ton("verifyPin", "1234")
    host.call("sim.insert", "passport")
    trust = [str(ROOT / "Tests/Released/virtual-csca.pem")]
    assert host.call("passport.read", can="123456", trust=trust)["verification"]["chip"] == "genuine"


def test_a_stored_card_through_pcscd(pcscd, spawn, worker, cards):
    with subprocess.Popen([BINARY, "virtual-card", "ton", f"--cards={cards}", f"--port={PORT}"]) as presenter:
        host = spawn()
        eventually(lambda: occupied(host))
        host.ton("addRecoveryData", "DECADE")
        presenter.kill()
    assert worker().ton("getRecoveryData") == "DECADE"
