"""Several readers and several programs: which card is meant, and what a card remembers."""

import os

import pytest
from test_readers import SIGN, doctor, with_card

from host import eventually
from readers import ACR122U, ACR1252U, UID, ModemSIM, Reader, foreign_card, sticker
from rig import OtherProgram, RelayedCard
from ton import SELECT_WALLET, SERIAL


def security_key():
    return with_card(Reader(name=b"YubiKey CCID"), foreign_card("6A82"))


def test_a_security_key_is_no_wrong_card_while_a_reader_is_empty(desk):
    nfc = ACR122U()
    host = desk(security_key(), nfc)
    id = host.send("ton.getSerialNumber")
    assert host.prompt(id) == "noCard"
    nfc.insert(foreign_card(atr=None))
    assert host.notification("card.tapRequested", id=id, reason="wrongCard")["reader"].startswith("ACS")
    nfc.remove(), host.call("card.wait", **{"for": "absent", "reader": "ACS"}), nfc.insert(RelayedCard())
    assert host.result(id)["message"] == SERIAL


@pytest.mark.parametrize("order", [1, -1])
def test_a_raw_write_goes_to_the_card_presented_last(desk, spawn, order):
    key, nfc = security_key(), ACR122U()
    host = desk(*[key, nfc][::order])
    nfc.insert(sticker()), host.call("card.wait", reader="ACS")
    for worker in (host, spawn()):
        worker.call("card.transmit", "FFD600040401020304")
        assert worker.call("card.identify")["uid"] == UID
    assert key.commands == []


@pytest.mark.parametrize("how", ["flag", "variable"])
def test_a_default_reader(desk, how):
    key, nfc = security_key(), ACR122U()
    options = {"flags": ["--reader", "acr122"]} if how == "flag" else {"env": os.environ | {"CARDPIPE_READER": "ACR"}}
    host = desk(key, nfc, **options)
    write = host.send("card.transmit", "FFD600040401020304")
    assert host.notification("card.tapRequested", id=write)["reader"].startswith("ACS")
    host.fails("timeout", "card.wait", timeoutMs=0)
    assert key.commands == [] and host.call("card.identify", reader="Yubi")["kind"] == "unknown"
    nfc.insert(sticker())
    assert host.result(write) and host.call("reader.info")["name"].startswith("ACS")


def test_a_default_reader_that_is_not_there_is_not_replaced_by_another(desk):
    host = desk(with_card(Reader()), flags=["--reader", "ACR122"])
    assert "ACR122" in host.fails("noReader", "ton.getCsn")["text"]


@pytest.mark.parametrize("garbage", [None, b"", b"\x90", b"\x00\x00", b"\x61\x01"])
def test_a_modems_sim_is_passed_over(desk, garbage):
    modem, nfc = ModemSIM(garbage=garbage), ACR122U()
    host = desk(modem, nfc)
    id = host.send("ton.getSerialNumber")
    assert host.prompt(id) == "noCard"
    nfc.insert(RelayedCard())
    assert host.result(id)["message"] == SERIAL
    tried = len(modem.commands)
    assert host.ton("getPublicKey", 0) and host.call("card.identify")["kind"] == "ton" and len(modem.commands) == tried
    assert "ton" in doctor()


def test_another_ton_card_is_refused_at_once_and_no_tap_is_asked_for(desk):
    host = desk(with_card(ACR1252U()))
    assert "tap" not in host.fails("wrongCard", "ton.getSerialNumber", serialNumber="1" * 24)["text"].lower()
    assert host.notifications == []


@pytest.fixture
def watched(desk):
    """A worker and a card, which another program's shared connection keeps powered."""
    reader = with_card(Reader())
    host, other = desk(reader), OtherProgram()
    assert other.connect(reader=host.readers[0]["name"]) == 0
    yield host, reader
    other.leave()


def signs_without_a_pin(worker):
    id = worker.send("ton.sign", "A4", 0)
    while id not in worker.answers:
        worker.receive()
    return "result" in worker.answers[id]


@pytest.mark.parametrize("ending", ["end of input", "signal", "release"])
def test_a_verified_pin_does_not_outlast_its_worker(watched, spawn, ending):
    host, _ = watched
    host.ton("verifyPin", "5555")
    if ending == "release":
        host.call("card.release")
    elif ending == "signal":
        host.process.terminate(), host.process.wait()
    else:
        host.close()
    assert not signs_without_a_pin(spawn())


def test_a_verified_pin_that_no_signature_follows_is_forgotten(watched, spawn):
    host, reader = watched
    host.ton("verifyPin", "5555")
    before = reader.resets
    eventually(lambda: reader.resets > before)
    assert not signs_without_a_pin(spawn())


def test_a_pin_that_its_signature_has_used_up_costs_no_reset(watched):
    host, reader = watched
    before = reader.resets
    host.ton("verifyPinAndSign", **SIGN), host.ton("verifyPin", "5555")
    assert signs_without_a_pin(host) and host.close() == 0 and reader.resets == before


@pytest.mark.parametrize("is_held", [True, False])
def test_a_release_resets_the_card_if_asked_to(watched, is_held):
    host, _ = watched
    for reset in (False, True):
        if is_held:
            host.call("card.hold")
        host.call("card.transmit", SELECT_WALLET), host.call("card.release", reset=reset)
        assert (host.call("card.transmit", "B0C1000001")["sw"] == "9000") != reset


def test_an_idle_card_keeps_its_power_for_a_while_under_libccid_and_forgets_its_pin_all_the_same(desk, spawn):
    reader = with_card(Reader())
    host = desk(reader)
    host.ton("verifyPin", "5555"), host.close()
    assert not signs_without_a_pin(spawn())
    before = reader.power_downs
    eventually(lambda: reader.power_downs > before)


def test_a_chip_that_keeps_its_secure_session_is_reset(desk):
    card = RelayedCard("none")
    made = card.simulator.call("sim.create", kind="passport", quirks=["keepsSession"])
    card.name = made["card"]
    host = desk(with_card(Reader(), card))
    for _ in range(2):
        assert host.call("passport.read", mrz=made["mrz"])["document"]
        assert host.call("card.identify")["kind"] == "passport"
    assert not host.take("card.tapRequested")
