"""An operation's phases: what waits for what, what a cancel does to each, and the vault's methods as steps."""

import fcntl
import os
import signal

import pytest

from host import converse, eventually, line, request
from rig import RelayedCard
from ton import RECORD, SAMPLE, SERIAL, Card, step

SAMPLE_KEY = [SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], SERIAL]


@pytest.fixture
def locked(tmp_path):
    """Another process has locked home/ton. Calling this lets go."""
    (tmp_path / "ton").mkdir()
    lock = os.open(tmp_path / "ton", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    yield lambda: fcntl.flock(lock, fcntl.LOCK_UN)
    os.close(lock)


def test_a_locked_home_holds_up_no_ping_and_no_cancel(spawn, tmp_path, locked):
    host = spawn("--simulate", "ton-new", "--home", tmp_path)
    storing, behind = host.send("ton.createKeyForHmac", *SAMPLE_KEY), host.send("ton.getSerialNumber")
    assert host.call("vault.listKeys") == {"keys": []} and host.is_pending(storing) and host.is_pending(behind)
    host.cancel(storing)
    assert host.error(storing).items() >= {"kind": "cancelled", "outcome": "notDone"}.items()
    assert host.result(behind)["message"] == SERIAL
    locked()
    assert host.ton("getAllSerialNumbers") == []


def test_a_request_that_waits_for_the_homes_lock_with_its_card_can_be_cancelled(spawn, tmp_path, locked):
    host = spawn("--simulate", "ton-new", "--home", tmp_path)
    activation = host.send("ton.turnOnWallet", newPin="1234", **SAMPLE)
    while host.apdus < 5:
        assert host.is_pending(activation)
    host.cancel(activation)
    assert host.error(activation).items() >= {"kind": "cancelled", "outcome": "notDone"}.items()
    locked()
    assert host.ton("getTonAppletState") == "new" and host.ton("changePin", "5555", "7777") == "done"
    assert list((tmp_path / "ton").iterdir()) == []


def test_a_card_request_sees_the_quick_request_before_it(spawn, tmp_path, locked):
    host = spawn("--simulate", "ton-new", "--home", tmp_path)
    ids = [
        host.send("ton.createKeyForHmac", *SAMPLE_KEY),
        host.send("ton.isKeyForHmacExist", SERIAL),
        host.send("card.transmit", "00000000"),
    ]
    assert host.is_pending(ids[0]) and host.apdus == 0
    locked()
    host.result(ids[2])
    assert [host.answers[id]["result"]["message"] for id in ids[:2]] == ["done", "true"]


@pytest.mark.parametrize("named", [{}, {"reader": "simulator"}], ids=["any reader", "a named one"])
def test_a_request_sees_what_the_record_before_it_stores_or_restores(host, named):
    card = Card(host, state="active")
    host.send("ton.storeRecoveryRecord", **card.record(), **named)
    assert host.ton("isRecoveryDataSet")
    reading = host.send("ton.readRecoveryRecord", password="password", restoreKey=True, **named)
    assert host.ton("getNumberOfKeys") == 0 and reading in host.answers


def test_scrypt_runs_with_the_card_let_go(pcscd, spawn):
    """A worker is seen inside scrypt by its 256 MiB, and is stopped there. A transaction would keep the rival out."""
    host, rival = spawn(), spawn()
    RelayedCard().insert(), host.call("card.wait")
    record = {**RECORD, "authenticationPassword": SAMPLE_KEY[0], "commonSecret": SAMPLE_KEY[1]}
    for method, params in [("storeRecoveryRecord", record), ("readRecoveryRecord", {})]:
        id = host.send(f"ton.{method}", **params, password="password")
        eventually(lambda: host.status("VmRSS") > 100_000)
        host.process.send_signal(signal.SIGSTOP)
        try:
            assert rival.ton("getSerialNumber", timeoutMs=0) == SERIAL
        finally:
            host.process.send_signal(signal.SIGCONT)
        host.result(id)


def test_the_sample_key_is_stored_by_a_ton_operation_and_by_nothing_else(tmp_path):
    def stored(*requests):
        converse(b"".join(line(request(*call)) for call in requests), "--simulate", "ton", "--home", tmp_path)
        return [path.name for path in tmp_path.rglob("*.json")]

    assert stored(("rpc.discover",), ("no.such",), ("ton.sign",), ("chain.run", [[step("card.identify")]])) == []
    assert stored(("ton.getNumberOfKeys",)) == [f"{SERIAL}.json"]


def test_a_chain_of_vault_steps_needs_no_card(spawn):
    host = spawn("--simulate", "none")
    signed = {"publicKey": {"$ref": "/key/publicKey"}, "data": "01", "signature": {"$ref": "/sign/signature"}}
    steps = [
        step("vault.createKey", "key", ["key"]),
        step("vault.sign", "sign", ["key", "01"]),
        step("vault.verify", "check", signed),
    ]
    assert host.call("chain.run", steps)["results"]["check"] == {"valid": True} and host.notifications == []


def test_vault_steps_before_between_and_after_card_steps(host):
    creation = host.send("vault.createKey", name="key", pin="1")
    steps = [
        step("vault.encrypt", "sealed", ["key", "C0FFEE"]),
        step("ton.addKeyIntoKeyChain", "id", [{"$ref": "/sealed/ciphertext"}]),
        step("vault.sign", params={"name": "key", "data": {"$ref": "/id/message"}, "pin": "1"}),
        step("ton.getKeyFromKeyChain", "read", [{"$ref": "/id/message"}]),
        step("vault.decrypt", "opened", {"name": "key", "ciphertext": {"$ref": "/read/message"}, "pin": "1"}),
    ]
    assert host.call("chain.run", steps)["results"]["opened"] == {"data": "C0FFEE"} and host.result(creation)


@pytest.mark.parametrize(
    ("first", "outcome"),
    [(step("ton.deleteKeyForHmac", params=[SERIAL]), "notDone"), (step("vault.createKey", params=["key"]), "unknown")],
)
def test_what_a_chain_has_done_when_its_card_never_comes(host, first, outcome):
    host.call("sim.remove")
    error = host.fails("timeout", "chain.run", steps=[first, step("ton.getCsn")], timeoutMs=0)
    assert (error["outcome"], len(error["completed"])) == (outcome, outcome == "unknown")
    assert host.ton("isKeyForHmacExist", SERIAL)


def test_a_step_that_cannot_be_prepared_stops_the_chain_before_any_step(host):
    steps = [step("vault.createKey", params=["key"]), step("passport.read", params={"can": "1", "trust": ["/none"]})]
    error = host.fails("notFound", "chain.run", steps)
    assert (error["step"], error["completed"], host.call("vault.listKeys")) == ("1", [], {"keys": []})
