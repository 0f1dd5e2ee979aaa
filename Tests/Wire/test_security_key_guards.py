"""What holds for every application of a security key: PIN tries, logging out, touches, and the commands never sent."""

import random
import subprocess

import pytest
from security_keys import OATH, OK, OPENPGP, PIN, PIV, Key, MeddledKey, signing, signs
from yubikit.core import Tlv

from host import BINARY, Failure
from readers import LINK_FAILED, DriverError, Reader
from rig import OtherProgram

KEYS = ["piv:9a", "openpgp:authenticate"]
# Selecting the application, and signing with those keys.
RAW_SIGNING = {
    "piv:9a": ["00A4040009" + PIV.hex(), "0087119A267C2482008120" + "AB" * 32],
    "openpgp:authenticate": ["00A4040006" + OPENPGP.hex(), "0088000001AB"],
}


def tries(host, key):
    return host.call(key.split(":")[0] + ".getInfo")["pinTriesLeft"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("key", KEYS)
def test_a_pin_with_its_line_end_spends_no_try(spawn, key, end):
    host = spawn("--simulate", "security-key")
    assert "line end" in host.fails("invalidParams", "key.sign", key=key, data="00", pin=PIN + end)["text"]
    assert tries(host, key) == 3


@pytest.mark.parametrize("firmware", ["5.4.3", "5.2.4"])
@pytest.mark.parametrize("key", KEYS)
def test_wrong_pins_leave_one_try_across_workers_and_lost_answers(spawn, tmp_path, key, firmware):
    hosts = [spawn("--simulate", "none", "--cards", tmp_path) for _ in range(2)]
    chance = random.Random(key)
    for _ in range(4):
        hosts[0].call("sim.fault", removeAfter=10**6)
        card = Key(hosts[0], firmware=firmware).name
        for attempt in range(25):
            host = chance.choice(hosts)
            host.call("sim.insert", card=card)
            host.call("sim.fault", removeAfter=chance.randrange(12), loseResponse=True, stays=chance.random() < 0.5)
            assert host.error(host.send("key.sign", key=key, data="00", pin=f"{attempt:06}", timeoutMs=0))
        host.call("sim.fault", removeAfter=10**6)
        host.call("sim.insert", card=card)
        assert tries(host, key) == 1
    assert host.fails("refused", "key.sign", key=key, data="00", pin=PIN)["guard"] == "lastPinTry"
    signs(host, key, force=["lastPinTry"])
    assert tries(host, key) == 3


@pytest.mark.parametrize("key", KEYS)
def test_a_rejected_pin_is_not_sent_again_and_only_force_blocks_the_card(spawn, key):
    host = spawn("--simulate", "security-key")
    for pin, left in [("000000", 2), ("000000", 2), ("000001", 1)]:
        assert host.fails("wrongPin", "key.sign", key=key, data="00", pin=pin)["triesLeft"] == left
    host.fails("pinBlocked", "key.sign", key=key, data="00", pin="000002", force=["lastPinTry"])
    host.fails("pinBlocked", "key.sign", key=key, data="00", pin=PIN, force=["lastPinTry"])


@pytest.mark.parametrize("firmware", ["5.4.3", "5.2.4"])
def test_another_programs_verification_is_neither_used_nor_taken_for_full_tries(spawn, firmware):
    host = spawn("--simulate", "none")
    key = Key(host, firmware=firmware)
    key.manage()
    key.send("200080", PIN.encode() + b"\xff\xff")
    key.send("FA0103")
    assert host.fails("refused", "key.sign", key="piv:9a", data="00", pin="000000")["guard"] == "lastPinTry"


@pytest.mark.parametrize("key", KEYS)
def test_the_pin_is_asked_for_with_its_tries_and_goes_not_even_to_a_backup_card(spawn, key):
    host = spawn("--simulate", "none", "--ask-pin", "host")
    backup, own = Key(host).import_key(), Key(host).import_key()
    request = host.send("chain.run", steps=signing(key, 2, pin=None))
    assert host.notification("pin.requested")["triesLeft"] == 3
    backup.retap()
    host.call("pin.provide", id=request, pin=PIN)
    assert host.prompt(request) == "wrongCard"
    own.retap()
    assert len(host.result(request)["results"]) == 2


def test_a_card_that_cannot_be_told_from_another_must_stay_while_its_pin_is_asked_for(spawn):
    host = spawn("--simulate", "none", "--ask-pin", "host")
    other, own = Key(host, firmware="4.3.7"), Key(host, firmware="4.3.7")
    own.put_object("5FC109", Tlv(0x88, Tlv(0x89, bytes(range(24)))))
    own.set_management_key(3, bytes(range(24)))
    request = host.send("piv.generateKey", slot="9a", force=["replaceKey"])
    host.notification("pin.requested")
    other.retap()
    host.call("pin.provide", id=request, pin=PIN)
    assert host.error(request)["kind"] == "cardRemoved"
    signs(host, "piv:9a")


def test_the_agent_signs_with_whichever_of_two_cards_with_one_key_is_there(desk, spawn, agent):
    first, backup = MeddledKey(spawn), MeddledKey(spawn)
    first.key.import_key(), backup.key.import_key()
    reader = Reader()
    reader.insert(first)
    host = desk(reader)
    started = agent("--key", "piv:9a", pin=PIN)
    for card in (backup, first):
        reader.remove()
        host.call("card.wait", **{"for": "absent"})
        reader.insert(card)
        serial_number = card.key.papers["serialNumber"]
        host.call("piv.getInfo", serialNumber=serial_number)
        (line,) = started.keys
        assert 'Good "git" signature' in started.commit(line) and len(card.pins) == 1
    assert started.read("questions").count("Tries left") == 2


@pytest.mark.parametrize("key", KEYS)
def test_after_any_request_the_next_program_cannot_sign(meddled, key):
    def status_for_next_program():
        program = OtherProgram()
        assert program.connect(reader=reader) == 0
        program.begin()
        status = [program.transmit(apdu) for apdu in RAW_SIGNING[key]][-1][-4:]
        program.leave()
        return status

    host, _ = meddled()
    # Its connection keeps the card powered.
    bystander = OtherProgram()
    reader = host.readers[0]["name"]
    bystander.connect(reader=reader)
    signs(host, key)
    assert status_for_next_program() == "6982"
    host.fails("notFound", "chain.run", steps=[*signing(key), {"method": "piv.attest", "params": {"slot": "9d"}}])
    assert status_for_next_program() == "6982"
    host.call("card.hold")
    signs(host, key)
    assert [host.call("card.transmit", apdu)["sw"] for apdu in RAW_SIGNING[key]] == ["9000", "9000"]
    assert host.close() == 0
    assert status_for_next_program() == "6982"
    bystander.leave()


def key_that_needs_a_touch(host, name, **params):
    key = Key(host, **params)
    if name == "oath":
        host.call("oath.add", uri="otpauth://totp/a?secret=AAAAAAAA", touch=True)
        return "oath.getCodes", {"names": ["a"]}
    if name == "openpgp:authenticate":
        key.administer(("DA00D8", "0120"))
    else:
        host.call("piv.generateKey", slot="9a", touchPolicy="always", force=["replaceKey"])
        host.call("piv.putCertificate", "9a", host.call("piv.attest", "9a")["certificates"][0])
    return "key.sign", {"key": name, "data": "00", "pin": PIN}


@pytest.mark.parametrize(("name", "firmware"), [*((name, "5.4.3") for name in [*KEYS, "oath"]), ("piv:9a", "5.2.4")])
def test_a_touch_is_asked_for_and_a_missed_one_is_not_a_missing_pin(spawn, name, firmware):
    host = spawn("--simulate", "none")
    method, params = key_that_needs_a_touch(host, name, firmware=firmware, touch="manual")
    request = host.send(method, **params)
    assert ("blinks" in host.notification("card.tapRequested", id=request, reason="touch")["message"]) == (
        firmware < "5.3"
    )
    assert host.is_pending(request)
    host.call("sim.touch")
    host.result(request)
    assert host.take("card.tapped", id=request)

    host.call("sim.touch", withhold=True)
    assert host.fails("timeout", method, **params)["reason"] == "touch"
    assert name == "oath" or tries(host, name) == 3
    request = host.send(method, **params)
    assert host.prompt(request) == "touch"
    host.cancel(request)
    assert host.error(request)["kind"] == "cancelled"
    host.call("sim.remove")


def test_a_reader_that_gives_up_during_the_wait_does_not_make_the_user_wait_again(meddled):
    def give_up(apdu, deliver):
        if apdu[1] == 0x87 and apdu[3] == 0x9C:
            raise DriverError(LINK_FAILED)
        return deliver(apdu)

    host, card = meddled()
    host.call("piv.generateKey", slot="9c", touchPolicy="always")
    card.reader.meddle = give_up
    assert host.fails("timeout", "key.sign", key="piv:9c", data="00", pin=PIN)["reason"] == "touch"
    assert len(card.pins) == 1


# By INS, P1 and P2, or as much of them as matters. Every other command of the three applications can do harm.
HARMLESS = {
    PIV: ["A404", "CB3FFF", "F700", "F8", "F9", "FD", "87", "2000", "20FF"],
    OPENPGP: ["A404", "CA00", "4781", "2A9E9A", "2A8086", "88", "200081", "200082", "20FF"],
    OATH: ["A404", "A1", "A2", "A3", "A40001"],
}
GUARDED = {
    "piv.generateKey": (PIV, ("4700", "DB3F")),
    "piv.putCertificate": (PIV, "DB3FFF"),
    "oath.add": (OATH, "01"),
    "oath.delete": (OATH, "02"),
}


def test_whatever_the_card_answers_only_the_guarded_methods_write_and_no_try_is_spent(meddled):
    def garble(header, data):
        if header[1] == 0x20 and data:
            return None
        answer = bytearray(card.forward(header, data))
        if chance.random() < 0.04:
            answer[chance.randrange(len(answer))] = chance.randrange(256)
            return chance.choice(
                [bytes(answer), chance.randbytes(chance.randrange(40)) + OK, b"\x6a\x88", b"\x62\x85", b"\x69\x82"]
            )
        return bytes(answer)

    chance = random.Random(17)
    host, card = meddled(lambda header, data: None)
    certificate = host.call("piv.getCertificate", "9a")
    sealed = host.call("vault.encrypt", publicKey=host.call("key.getPublicKey", "piv:9a")["publicKey"], data="00")
    card.meddle, kinds = garble, set()
    for _ in range(400):
        slot, name = chance.choice(["9a", "9c", "9e", "82"]), chance.choice("abc")
        key = chance.choice([f"piv:{slot}", "openpgp:sign", "openpgp:decrypt", "openpgp:authenticate"])
        method, params = chance.choice(
            [
                (method, {})
                for method in (
                    "card.identify",
                    "key.list",
                    "piv.getInfo",
                    "openpgp.getInfo",
                    "oath.list",
                    "oath.getCodes",
                )
            ]
            + [(f"piv.{method}", {"slot": slot}) for method in ("generateKey", "getCertificate", "attest")]
            + [
                ("piv.putCertificate", {"slot": slot, **certificate}),
                ("key.sign", {"key": key, "data": "00", "pin": PIN}),
                ("key.decrypt", {"key": key, "pin": PIN, **sealed}),
                ("oath.add", {"uri": f"otpauth://hotp/{name}?secret=AAAAAAAA"}),
                ("oath.delete", {"name": name}),
                ("oath.getCodes", {"names": [name]}),
            ]
        )
        card.seen.clear()
        try:
            host.call(method, **params, **({} if method == "key.list" else {"timeoutMs": 0}))
        except Failure as failure:
            kinds.add(failure.data["kind"])
        for selected, header, data in card.seen:
            application = next((aid for aid in HARMLESS if aid.startswith(selected)), None)
            start = header[1:].hex().upper()
            if application and not start.startswith(tuple(HARMLESS[application])):
                assert application == GUARDED[method][0] and start.startswith(GUARDED[method][1])
                assert start != "4700F9" and not data.startswith(bytes.fromhex("5C035FFF"))
    card.meddle = lambda header, data: None
    assert [tries(host, key) for key in KEYS] == [3, 3] and {"badResponse", "refused", "cardError"} <= kinds


def test_doctor_names_the_applications_and_a_trace_holds_no_secret(tmp_path):
    flags = ["--simulate", "security-key", "--trace"]
    assert (
        "security key with piv, openpgp, oath"
        in subprocess.run([BINARY, "doctor", *flags], capture_output=True, text=True).stdout
    )
    for words in (["key.sign", "key=piv:9a", "data=00", f"pin={PIN}"], ["oath.getCodes", "time=59"]):
        trace = subprocess.run([BINARY, "call", *flags, *words], capture_output=True, text=True, check=True).stderr
        assert "SELECT" in trace and not any(secret in trace for secret in (PIN, "313233", "287082", "demo"))


@pytest.mark.parametrize("key", ["piv:9a", "openpgp:sign"])
def test_a_ton_card_which_accepts_any_select_is_passed_over(host, key):
    host.ton("getSerialNumber")
    host.fails("wrongCard", "key.sign", key=key, data="00", pin="123456", reader=host.readers[0]["name"])
    host.ton("getSerialNumber")
    waiting = host.send("key.sign", key=key, data="00", pin="123456")
    host.prompt(waiting)
    host.call("sim.addReader", "second")
    host.call("sim.insert", card=host.call("sim.create", "securityKey")["card"], reader="second")
    assert host.result(waiting)["signature"]
