"""Readers that misbehave as real ones do, through the real pcscd."""

import json
import subprocess

import pytest
from test_examples import run
from test_manual import checklist

from host import BINARY
from passports import SAMPLE_MRZ
from readers import (
    ACR122U,
    ACR1252U,
    LINK_FAILED,
    TIMED_OUT,
    UID,
    CharacterLevel,
    DriverError,
    DyingLink,
    Polled,
    Reader,
    SlowToPower,
    foreign_card,
    sticker,
)
from rig import RelayedCard, ScriptedCard
from ton import SAMPLE, SELECT_WALLET, SERIAL, some_bytes, verify

SIGN = {"data": "A456", "hdIndex": 65, "pin": "5555"}
PROFILES = {
    "sound": Reader,
    "polled": Polled,
    "short APDUs": ACR122U,
    "mute SAM slot": ACR1252U,
    "second power-up": SlowToPower,
    "dying link": lambda: DyingLink(failures=(9, 41, 100, 200)),
    "T=0": CharacterLevel,
}


def with_card(reader, card=None):
    reader.insert(card or RelayedCard())
    return reader


def doctor():
    done = subprocess.run([BINARY, "doctor"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def failing(*codes):
    """A fault that meets the next exchanges before the card does."""
    remaining = list(codes)

    def meddle(apdu, deliver):
        if remaining:
            raise DriverError(remaining.pop(0))
        return deliver(apdu)

    return meddle


@pytest.mark.parametrize("profile", PROFILES)
def test_activation_a_signature_a_large_key_and_the_checklist(desk, profile):
    reader = PROFILES[profile]()
    host = desk(reader)
    activation = host.send("ton.turnOnWallet", newPin="1234", **SAMPLE)
    assert host.prompt(activation) == "noCard"
    reader.insert(RelayedCard("ton-new"))
    assert host.result(activation)["value"] == "active"
    verify(host.ton("getPublicKey", 65), "A456", host.ton("verifyPinAndSign", "A456", 65, "1234"))
    key = some_bytes(8192)
    assert host.ton("getKeyFromKeyChain", host.ton("addKeyIntoKeyChain", key)) == key
    assert [seen["method"] for seen in host.notifications if "card." in seen["method"]] == ["card.tapped"]
    shown = run("bash", "-ec", checklist("The reader") + checklist("A TON card"))
    assert SERIAL in shown and '"kind":"ton"' in shown


@pytest.mark.parametrize("profile", ["short APDUs", "dying link"])
def test_a_passport(desk, profile):
    host = desk(with_card(PROFILES[profile](), RelayedCard("passport")))
    assert host.call("passport.read", mrz=SAMPLE_MRZ)["verification"]["chip"] == "unproven"
    assert not host.take("card.tapRequested")


def test_a_sticker_gets_no_iso_command(desk):
    reader = with_card(ACR122U(), sticker())
    host = desk(reader)
    assert host.call("card.identify").items() >= {"kind": "tag", "uid": UID, "applications": []}.items()
    assert "tag" in doctor()
    for method, params in [("ton.getCsn", {}), ("passport.read", {"can": "123456"})]:
        assert "tag" in host.fails("wrongCard", method, **params, reader="ACR122")["text"]
    assert host.fails("readerError", "card.transmit", SELECT_WALLET)["outcome"] == "notDone"
    assert host.call("card.transmit", "FFCA000000") == {"data": UID, "sw": "9000"}
    assert host.notifications == [] and {apdu[0] for apdu in reader.commands} == {0xFF}

    id = host.send("ton.getSerialNumber")
    assert host.prompt(id) == "wrongCard"
    reader.remove(), host.call("card.wait", **{"for": "absent"}), reader.insert(RelayedCard())
    assert host.result(id)["message"] == SERIAL


def test_a_mute_slot_is_no_card(desk):
    reader = ACR1252U()
    host = desk(reader)
    assert [(slot["cardPresent"], slot.get("mute")) for slot in host.readers] == [(False, None), (False, True)]
    assert "does not answer" in doctor()
    host.fails("timeout", "card.wait", timeoutMs=0), host.call("card.wait", **{"for": "absent"})
    before = reader.resets
    assert "does not answer" in host.fails("timeout", "ton.getCsn", timeoutMs=300)["text"]
    assert 0 < reader.resets - before <= 2, "it is tried, and then left alone"


@pytest.mark.parametrize("method", ["card.identify", "ton.getSerialNumber"])
def test_a_card_that_powers_up_at_the_second_try(desk, method):
    host = desk(with_card(SlowToPower()))
    assert host.readers[0]["mute"]
    assert host.call(method) and host.notifications == [] and host.readers[0]["cardPresent"]


def test_a_command_that_the_reader_cannot_carry(desk):
    reader = with_card(ACR122U(), foreign_card("9000", atr=None))
    host = desk(reader)
    long = "00DA000000012C" + "00" * 300
    assert host.fails("readerError", "card.transmit", long)["outcome"] == "unknown" and len(reader.commands) == 1
    error = host.fails("readerError", "card.transmit", long)
    assert error["outcome"] == "notDone" and "307 bytes" in error["text"] and len(reader.commands) == 1
    assert host.call("card.transmit", "00DA0000FF" + "00" * 256)["sw"] == "9000" and host.notifications == []


def test_a_limit_that_the_driver_does_not_tell_is_learnt(desk):
    host = desk(with_card(ACR122U(most_data=0x10000), foreign_card("9000", atr=None)))
    outcomes = [host.fails("readerError", "card.transmit", "00DA000000012C" + "00" * 300)["outcome"] for _ in range(3)]
    assert outcomes == ["unknown", "unknown", "notDone"] and host.call("reader.info")["maxApduBytes"] == 261


def test_a_link_that_dies_is_reset_at_every_apdu_and_no_pin_is_sent_twice(desk):
    reader = with_card(DyingLink())
    host, card = desk(reader), reader.cards[0]
    signature = host.ton("verifyPinAndSign", **SIGN)
    for point in range(8):
        reader.failures, card.commands = [len(reader.commands) + point + 1], []
        if point == 5:
            assert host.fails("readerError", "ton.verifyPinAndSign", **SIGN)["outcome"] == "unknown"
            assert sum(apdu[1] == 0xA2 for apdu in card.commands) == 1
        else:
            assert host.ton("verifyPinAndSign", **SIGN) == signature
    assert host.notifications == []


@pytest.mark.parametrize("failure", [LINK_FAILED, TIMED_OUT, None], ids=["an error", "a timeout", "no bytes"])
def test_a_reader_that_always_fails_is_given_up(desk, failure):
    reader = Reader()
    host = desk(reader)
    reader.insert(RelayedCard()), host.call("card.wait")
    reader.meddle = failing(*[failure] * 99) if failure else lambda apdu, deliver: b""
    error = host.fails("readerError", "ton.getSerialNumber")
    assert (
        error["outcome"] == "notDone"
        and len(reader.commands) == 3
        and not host.take("card.tapRequested", reason="removed")
    )
    reader.meddle = failing()
    assert host.ton("getSerialNumber") == SERIAL


def test_a_command_that_always_fails_is_given_up(desk):
    reader = with_card(Reader())
    host = desk(reader)
    reader.meddle = lambda apdu, deliver: b"" if apdu[1] == 0xA0 else deliver(apdu)
    assert host.fails("readerError", "ton.getPublicKey", 0)["outcome"] == "notDone"
    assert sum(apdu[1] == 0xA0 for apdu in reader.commands) == 4 and host.notifications == []


def test_a_card_that_does_not_answer_its_reset(desk):
    reader = with_card(ACR1252U())
    host, card = desk(reader), reader.cards[0]

    def die(apdu, deliver):
        reader.sam = card
        raise DriverError(LINK_FAILED)

    reader.meddle = lambda apdu, deliver: die(apdu, deliver) if apdu[1] == 0xA0 else deliver(apdu)
    error = host.fails("readerError", "ton.getPublicKey", hdIndex=0, reader="00 00")
    assert error["outcome"] == "notDone" and "reset" in error["text"] and host.notifications == []


@pytest.mark.parametrize("profile", [Reader, Polled])
def test_a_card_that_is_lifted_is_still_asked_for(desk, profile):
    reader = with_card(profile())
    host, card = desk(reader), reader.cards[0]

    def lift(apdu, deliver):
        answer = deliver(apdu)
        if apdu[:3] != b"\xb0\xb4\x02":
            return answer
        reader.meddle = failing()
        reader.remove()
        raise DriverError(LINK_FAILED)

    reader.meddle = lift
    id = host.send("ton.addKeyIntoKeyChain", "01")
    assert host.prompt(id) == "removed"
    reader.insert(card)
    assert host.result(id) and host.ton("getNumberOfKeys") == 1


def test_t0_gets_no_command_with_both_data_and_le(desk):
    reader = with_card(CharacterLevel(), foreign_card("0102039000", atr=None))
    host = desk(reader)
    assert host.call("card.transmit", "00A4040002112200") == {"data": "010203", "sw": "9000"}
    assert [apdu.hex().upper() for apdu in reader.commands] == ["00A40400021122", "00C0000003"]
    host.fails("readerError", "card.transmit", apdu="00A4040002112200", raw=True)


@pytest.mark.parametrize(("command", "fetch"), [(0xA0, 0xA0), (0xC0, 0xC0), (0xA0, 0x00), (0x80, 0x80), (0x80, 0x00)])
def test_a_card_that_takes_get_response_in_one_class_only(desk, command, fetch):
    def answer(apdu):
        return bytes.fromhex("6101" if apdu[1] != 0xC0 else "AA9000" if apdu[0] == fetch else "6E00")

    host = desk(with_card(CharacterLevel(), ScriptedCard(answer)))
    assert host.call("card.transmit", f"{command:02X}A40000023F00") == {"data": "AA", "sw": "9000"}


def test_sixteen_slots(desk):
    readers = [Reader(slots=4, name=b"Rack %d" % number) for number in range(4)]
    host = desk(*readers)
    id = host.send("ton.getSerialNumber")
    assert host.prompt(id) == "noCard" and len(host.readers) == 16
    readers[3].insert(RelayedCard(), slot=3)
    assert host.result(id)["message"] == SERIAL


def test_names_that_are_not_utf8(desk):
    latin, other = with_card(Reader(name=b"Lecteur \xe0 puce")), Reader(name=b"Other")
    host = desk(latin, other)
    name = next(slot["name"] for slot in host.readers if slot["cardPresent"])
    assert name.startswith("Lecteur \ufffd puce") and host.ton("getSerialNumber", reader=name) == SERIAL
    assert host.call("reader.info", reader="Lecteur")["name"] == name
    assert json.loads(run("cardpipe", "call", "card.identify", "reader=puce"))["kind"] == "ton"
