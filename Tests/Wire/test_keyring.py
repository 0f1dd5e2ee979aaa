"""Keys at rest, under a real gnome-keyring."""

import hashlib
import hmac
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from security_keys import signs
from test_manual import blocks

from host import BINARY, ROOT, Failure, eventually
from readers import Reader
from rig import OtherProgram, RelayedCard
from terminal import Terminal
from ton import SAMPLE, SERIAL

PAPERS = {name: SAMPLE[name] for name in ("authenticationPassword", "commonSecret")} | {"serialNumber": SERIAL}
PASSWORD_HASH = hashlib.sha256(bytes.fromhex(SAMPLE["authenticationPassword"])).digest()
MAC_KEY = hmac.digest(PASSWORD_HASH, bytes.fromhex(SAMPLE["commonSecret"]), "sha256")
SIGN = ("ton.verifyPinAndSign", "A4", 0, "5555")


@pytest.fixture(autouse=True)
def no_tpm(private_home, tmp_path, monkeypatch):
    monkeypatch.setenv("TPM2OPENSSL_TCTI", f"device:{tmp_path}/no-tpm")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "default-home"


@pytest.fixture
def worker(spawn, keyring):
    return lambda *flags: spawn(*flags, env=keyring.environment)


@pytest.fixture
def card(daemon, driver):
    reader = Reader()
    card = reader.insert(RelayedCard())
    daemon.start(scripted=[reader], driver=driver)
    return card


def files(home):
    return {str(path.relative_to(home)): path.read_bytes() for path in home.rglob("*") if path.is_file()}


def stored(home, name):
    return json.loads((home / f"{name}.json").read_text())


def fill(host):
    assert host.call("vault.createKey", name="k")["backend"] == "keyring"
    host.ton("createKeyForHmac", **PAPERS)


def uses_both(host):
    signs(host, "vault:k", pin=None), host.call(*SIGN)


def doctor(environment):
    return subprocess.run([BINARY, "doctor"], env=environment, capture_output=True, text=True).stdout


def has_libsecret(host):
    return "libsecret" in Path(f"/proc/{host.process.pid}/maps").read_text()


def test_no_file_holds_a_key_and_a_copy_signs_nothing(worker, card, home, keyrings, spawn, tmp_path):
    host = worker()
    assert host.call("vault.status")["backend"] == "keyring"
    fill(host), uses_both(host), uses_both(worker())
    host.call("vault.createKey", name="pinned", pin="1234"), signs(worker(), "vault:pinned", pin="1234")
    host.fails("wrongPin", "vault.sign", name="pinned", data="00", pin="4321")
    assert {json.loads(content)["version"] for content in files(home).values()} == {2}
    assert MAC_KEY.hex().upper().encode() not in b"".join(files(home).values())
    with pytest.raises(ValueError, match="deserialize"):
        serialization.load_der_private_key(bytes.fromhex(stored(home, "vault/k")["blob"]), None)

    copy = shutil.copytree(home, tmp_path / "copy")
    for environment, cause in [(os.environ, "no keyring"), (keyrings().start().environment, "lacks the wrapping key")]:
        thief, card.commands = spawn("--home", copy, env=environment), []
        assert cause in thief.fails("unavailable", "vault.sign", name="k", data="00")["text"]
        assert cause in thief.fails("unavailable", *SIGN)["text"]
        assert 0xA2 not in [apdu[1] for apdu in card.commands], "no PIN is sent"


@pytest.mark.parametrize(("trouble", "cause"), [("locked", "locked"), ("gone", "no Secret Service")])
def test_a_keyring_that_is_away_changes_nothing_and_comes_back(worker, card, keyring, home, trouble, cause):
    fill(worker())
    before, secrets, host = files(home), keyring.secrets, worker()
    keyring.restart(unlocked=False) if trouble == "locked" else keyring.stop()
    for call in [("vault.sign", "k", "00"), SIGN, ("ton.createKeyForHmac", *PAPERS.values()), ("vault.createKey", "n")]:
        assert cause in host.fails("unavailable", *call)["text"]
    if trouble == "locked":
        host.fails("unavailable", "vault.createKey", name="n", pin="1234")
        assert "locked" in host.call("vault.status")["reason"]
    assert host.ton("getAllSerialNumbers") == [SERIAL] and host.call("key.getPublicKey", "vault:k")
    assert files(home) == before and cause in doctor(keyring.environment)
    keyring.restart()
    uses_both(host)
    assert keyring.secrets == secrets and len(secrets) == 1


def test_a_locked_keyring_without_our_key_leads_to_no_weaker_store(worker, keyring, home):
    keyring.restart(unlocked=False)
    for call in [("vault.createKey", "k"), ("ton.createKeyForHmac", *PAPERS.values())]:
        assert "locked" in worker().fails("unavailable", *call)["text"]
    assert files(home) == {}


def test_an_emptied_keyring_and_the_way_back(worker, card, keyring, home):
    early = worker()
    fill(early), uses_both(early), keyring.empty()
    before, host = files(home), worker()
    host.fails("unavailable", "vault.sign", "k", "00")
    assert "createKeyForHmac" in host.fails("unavailable", *SIGN)["text"] and files(home) == before
    assert "fail  vault:k" in doctor(keyring.environment) and keyring.secrets == []
    host.fails("refused", "ton.createKeyForHmac", **PAPERS | {"commonSecret": "00" * 32})

    # This worker still knows the lost wrapping key, and must not seal with it.
    early.ton("createKeyForHmac", **PAPERS), early.call("vault.createKey", name="new")
    assert stored(home, f"ton/{SERIAL}")["trust"] == "accepted"
    host.call(*SIGN), signs(worker(), "vault:new", pin=None)


def test_a_keyring_that_hangs_can_be_cancelled_and_holds_no_card(worker, card, keyring):
    fill(worker())
    host, card.commands = worker(), []
    keyring.daemon.send_signal(signal.SIGSTOP)
    for call in [SIGN, ("vault.sign", "k", "00"), ("vault.createKey", "n"), ("ton.createKeyForHmac", *PAPERS.values())]:
        request = host.send(*call)
        eventually(lambda: has_libsecret(host)), host.cancel(request)
        assert host.error(request)["outcome"] == "notDone"
    assert card.commands == [] and "did not answer" in host.fails("unavailable", "vault.sign", "k", "00")["text"]
    keyring.daemon.send_signal(signal.SIGCONT)
    uses_both(host)


def test_a_key_that_is_sealed_later_is_fetched_with_the_card_let_go(worker, card, keyring):
    host = worker()
    host.fails("missingKey", *SIGN)
    fill(worker())
    keyring.daemon.send_signal(signal.SIGSTOP)
    request = host.send(*SIGN)
    eventually(lambda: has_libsecret(host))
    other = OtherProgram()
    assert other.connect(exclusive=True, reader=host.readers[0]["name"]) == 0
    other.leave(), keyring.daemon.send_signal(signal.SIGCONT)
    assert host.result(request)["status"] == "ok"


def test_a_worker_outlives_its_bus(worker, keyring):
    host = worker()
    fill(host), keyring.close()
    host.fails("unavailable", "vault.createKey", name="n"), signs(host, "vault:k", pin=None)


def test_a_signature_costs_no_more_and_the_keyring_is_asked_once(worker, card, keyring):
    setup = worker()
    fill(setup), setup.call(*SIGN)
    host, searches = worker(), keyring.count_searches()
    host.ton("getPublicKey", 0), host.ton("getAllSerialNumbers"), host.call("key.list"), host.call("vault.listKeys")
    skipped = {"method": "ton.getNumberOfKeys", "when": {"ref": "/0/value", "equals": False}}
    host.call("chain.run", [{"method": "ton.getRootKeyStatus"}, skipped])
    assert not has_libsecret(host)
    for _ in range(3):
        card.commands = []
        uses_both(host)
        assert len(card.commands) == 8
    assert searches() == 1


@pytest.mark.parametrize("round", range(4))
def test_two_workers_that_make_their_first_key_at_once_can_use_both(worker, round):
    hosts = [worker(), worker()]
    for host in hosts:
        host.call("server.ping")
    requests = [host.send("vault.createKey", name=f"k{number}") for number, host in enumerate(hosts)]
    assert [host.result(id)["backend"] for host, id in zip(hosts, requests, strict=True)] == ["keyring"] * 2
    for host in [*hosts, worker()]:
        signs(host, "vault:k0", pin=None), signs(host, "vault:k1", pin=None)


def test_random_kills_lose_nothing(worker, card):
    chance, made = random.Random(1), set()
    for number in range(25):
        host = worker()
        host.call("server.ping")
        requests = [host.send("vault.createKey", name=f"k{number}"), host.send("ton.createKeyForHmac", **PAPERS)]
        time.sleep(chance.uniform(0, 0.08))
        host.process.kill(), host.process.wait()
        with pytest.raises(EOFError):
            while True:
                host.receive()
        made |= {name for name, id in zip([f"k{number}", SERIAL], requests, strict=True) if id in host.answers}
    host = worker()
    listed = host.call("vault.listKeys")
    names = {key["name"] for key in listed["keys"]} | ({SERIAL} if host.ton("isKeyForHmacExist", SERIAL) else set())
    assert "damaged" not in listed and made <= names
    for name in names:
        host.call(*SIGN) if name == SERIAL else signs(host, f"vault:{name}", pin=None)


def test_activation_seals_its_key_and_waits_for_no_card_under_a_locked_keyring(worker, daemon, driver, keyring, home):
    reader = Reader()
    card = reader.insert(RelayedCard("ton-new"))
    daemon.start(scripted=[reader], driver=driver), keyring.restart(unlocked=False)
    worker().fails("unavailable", "ton.turnOnWallet", **SAMPLE)
    assert card.commands == []
    keyring.restart(), worker().ton("turnOnWallet", **SAMPLE), worker().call(*SIGN)
    assert "macKey" not in stored(home, f"ton/{SERIAL}")


def test_a_released_home_opens_and_its_mac_key_can_be_sealed(worker, card, keyring, home):
    shutil.copytree(ROOT / "Tests/Released/home", home)
    host = worker()
    host.call(*SIGN), signs(host, "vault:open", pin=None)
    report = doctor(keyring.environment)
    assert not has_libsecret(host) and stored(home, f"ton/{SERIAL}")["version"] == 1
    assert f"{SERIAL}: Its MAC key lies in clear" in report and "vault:open: It lies in clear" in report
    assert "vault:pinned" not in report
    host.ton("createKeyForHmac", **PAPERS), worker().call(*SIGN)
    assert "macKey" not in stored(home, f"ton/{SERIAL}") and SERIAL not in doctor(keyring.environment)


def test_a_simulation_touches_the_keyring_only_by_name(worker, keyring, home):
    host = worker("--simulate", "ton", "--home", home)
    assert host.call("vault.status")["backend"] == host.call("vault.createKey", name="k")["backend"] == "software"
    host.ton("createKeyForHmac", **PAPERS), host.call(*SIGN)
    assert not has_libsecret(host) and keyring.secrets == []
    host.call("vault.createKey", name="named", backend="keyring"), signs(host, "vault:named", pin=None)


@pytest.mark.parametrize("state", ["off", "no bus", "no service", "no collection"])
def test_without_a_keyring_a_key_needs_a_pin_or_a_word(spawn, keyrings, home, state):
    service = keyrings()
    if state != "no service":
        service.start(unlocked=state != "no collection")
    changes = {"off": {"CARDPIPE_KEYRING": "off"}, "no bus": {"DBUS_SESSION_BUS_ADDRESS": ""}}
    host = spawn(env=service.environment | changes.get(state, {}))
    assert host.call("vault.status").items() >= {"backend": "software", "needsPin": True}.items()
    refusal = host.fails("unavailable", "vault.createKey", name="k")["text"]
    assert all(way in refusal for way in ("TPM", "keyring", "pin", "presence", '"software"')) and files(home) == {}
    host.fails("unavailable", "vault.createKey", name="k", backend="keyring", pin="1234")
    assert host.call("vault.createKey", name="k", pin="1234")["backend"] == "software"
    host.call("vault.createKey", name="plain", backend="software"), host.ton("createKeyForHmac", **PAPERS)
    assert stored(home, f"ton/{SERIAL}")["macKey"] == MAC_KEY.hex().upper()
    assert {json.loads(content)["version"] for content in files(home).values()} == {1}


def test_without_a_keyring_the_manuals_first_line_asks_for_a_pin(spawn):
    line = blocks(ROOT / "protocol/everyday.md")[1].splitlines()[0]
    assert "vault.createKey name=NAME" in doctor(os.environ)
    terminal = Terminal()
    command = [BINARY, *line.split()[1:]]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal.theirs, preexec_fn=terminal.adopt)
    assert b"Nothing here can protect" in terminal.expect(b"pin: ")
    terminal.type(b"4711\n"), terminal.expect(b"again: "), terminal.type(b"4711\n")
    assert json.loads(process.communicate()[0])["protection"] == "pin"
    signs(spawn(), "vault:login", pin="4711")
    with pytest.raises(Failure, match="missing"):
        signs(spawn(), "vault:login", pin=None)
