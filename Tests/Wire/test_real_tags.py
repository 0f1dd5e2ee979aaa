"""Tags as they really are: shared with other applications, partly locked, cloned, and written while they were away."""

import pytest
import tags
from tags import HEADER, NDEF_TRAILER, PASSWORD, UID, URL, RelayedTag, TagReader, classic, message, retap, stored, tap

from rig import ScriptedCard


@pytest.fixture
def host(spawn, tmp_path):
    return spawn("--simulate", "none", "--cards", tmp_path)


def away(host, card, count, fault, method, params, meanwhile):
    """Lifts the tag after so many commands, and has it written on another reader. None if the request had ended."""
    host.call("sim.fault", removeAfter=count, **fault)
    request = host.send(method, **params, reader="simulator")
    if not host.prompt(request):
        host.call("sim.fault", removeAfter=10**6)
        return None
    host.call("sim.insert", card=card, reader="other")
    meanwhile()
    host.call("sim.insert", card=card)
    host.prompt(request)
    return host.answers[request]


@pytest.mark.parametrize("chip", ["NTAG213", "DESFire", "Classic1K", "Ultralight"])
def test_overwrite_false_spares_a_message_that_came_while_the_tag_was_away(host, chip):
    host.call("sim.addReader", "other")
    for count in range(200):
        card = tap(host, chip)
        params = {"ndef": message(30), "overwrite": False}
        answer = away(
            host, card, count, {}, "tag.write", params, lambda: host.call("tag.write", url=URL, reader="other")
        )
        if not answer:
            break
        assert answer["error"]["data"]["kind"] == "alreadyExists" and host.call("tag.read")["records"][0]["url"] == URL
    assert 5 < count < 199


def test_a_message_that_came_while_the_tag_was_away_is_not_locked(host):
    host.call("sim.addReader", "other")
    card = tap(host, memory=HEADER)
    host.call("tag.write", text="mine")
    answer = away(
        host, card, 3, {}, "tag.makeReadOnly", {"uid": UID}, lambda: host.call("tag.write", url=URL, reader="other")
    )
    assert answer["error"]["data"]["kind"] == "cardRemoved" and host.call("tag.read")["writable"]


def test_a_password_that_was_set_while_the_tag_was_open_does_not_come_on(host):
    def set_another():
        host.call("card.transmit", apdu="FFD600850412345678", reader="other")

    host.call("sim.addReader", "other")
    for count in range(30):
        card = tap(host, memory=HEADER)
        answer = away(host, card, count, {}, "tag.setPassword", {"uid": UID, "newPassword": PASSWORD}, set_another)
        retap(host, card)
        host.call("tag.write", url=URL, password=PASSWORD)
        assert not answer or "result" in answer or answer["error"]["data"]["kind"] == "cardRemoved"


def test_a_torn_first_write_leaves_no_stale_message(host):
    for count in range(24):
        card = tap(host, "NTAG213", memory=HEADER + "E1101200 0103A00C 34FE6C65" + "6C" * 120)
        host.call("sim.fault", removeAfter=count, tear=True)
        host.prompt(host.send("tag.write", url=URL, timeoutMs=0))
        host.call("sim.fault", removeAfter=10**6)
        retap(host, card)
        assert [record["url"] for record in host.call("tag.read")["records"]] in ([], [URL])


def test_a_type_4_tag_that_refuses_its_last_byte_keeps_its_old_message(desk, spawn):
    tag = RelayedTag(spawn, "DESFire", cc="000F20008000800406E10401000000")

    def answer(apdu):
        return b"\x67\0" if apdu[1] == 0xD6 and int.from_bytes(apdu[2:4]) + apdu[4] >= 256 else tag.answer(apdu)

    reader = TagReader()
    reader.insert(ScriptedCard(answer, on_reset=tag.on_reset, atr=tag.atr))
    host = desk(reader)
    host.call("tag.write", ndef=message(200, 1))
    host.fails("cardError", "tag.write", ndef=message(254, 2))
    assert host.call("tag.read")["ndef"] == message(200, 1)


@pytest.mark.parametrize("foreign", [NDEF_TRAILER.replace("8840", "8845"), "5EC2E75EC2E7" + NDEF_TRAILER[12:]])
@pytest.mark.parametrize("sector", [1, 3])
def test_another_applications_sector_is_never_written(host, tmp_path, foreign, sector):
    theirs = "03" + "A5" * 47 + foreign
    memory = classic(area="00" * 48 * (sector == 1) + "0300FE")
    card = tap(host, "Classic1K", memory=memory[: 128 * sector] + theirs + memory[128 * sector + 128 :])
    assert host.call("tag.read")["records"] == []
    host.call("tag.write", ndef=message(80))
    if sector == 1:
        host.call("tag.write", ndef=message(300))
    else:
        host.fails("invalidParams" if "8845" in foreign else "wrongSecret", "tag.write", ndef=message(300))
    assert host.call("tag.read")["ndef"] == message(300 if sector == 1 else 80)
    assert stored(tmp_path, card)[64 * sector :][:64] == bytes.fromhex(theirs)


@pytest.mark.parametrize("memory", [HEADER[:20] + "C0FF", HEADER + "E1101200 0300FE00" + "00" * 140 + "FF0F00BD"])
def test_a_tag_whose_later_pages_are_locked_is_not_writable(host, memory):
    tap(host, "NTAG213", memory=memory)
    assert not host.call("tag.read")["writable"]


@pytest.mark.parametrize(("chip", "page"), [("NTAG213", 41), ("UltralightEV1-48", 16), ("UltralightC", 42)])
def test_locking_keeps_a_clones_check_byte_and_closes_the_configuration(desk, spawn, chip, page):
    reader = tags.ACR1252U()
    tag = reader.insert(RelayedTag(spawn, chip, memory=HEADER))
    host = desk(reader)
    host.call("tag.write", text="a")
    host.call("tag.makeReadOnly", uid=UID)
    assert [apdu[5:].hex().upper() for apdu in tag.commands if apdu[:4] == b"\xff\xd6\0\2"] == ["AF48FFFF"]
    assert host.call("card.transmit", f"FFD600{page:02X}0404000004")["sw"] == "6300"


@pytest.mark.parametrize(("pages", "longest"), [(256, 1000), (234, 880)])
def test_a_message_that_goes_on_in_a_second_sector_is_not_called_corrupt(desk, pages, longest):
    def answer(apdu):
        if apdu[1] == 0xCA:
            return bytes.fromhex(UID + "9000")
        return memory[4 * apdu[3] :][:16] + b"\x90\0" if apdu[1] == 0xB0 and apdu[3] < pages else b"\x63\0"

    def holding(size):
        return bytes.fromhex(f"{HEADER}E110EA0003FF{size:04X}{message(size)}").ljust(1040, b"\0")

    reader = TagReader()
    reader.insert(ScriptedCard(answer, atr=bytes.fromhex("3B8F8001804F0CA0000003060300030000000068")))
    host, memory = desk(reader), holding(longest)
    assert host.call("tag.read")["ndef"] == message(longest)
    memory = holding(longest + 20)
    assert "not supported" in host.fails("unavailable", "tag.read")["text"]


def test_a_ton_card_that_accepts_any_select_is_no_broken_tag(spawn):
    host = spawn("--simulate", "ton")
    host.ton("getSerialNumber")
    host.fails("wrongCard", "tag.read", reader="simulator")
    host.call("reader.subscribe", read="ndef")
    assert host.notification("tag.scanned").keys() == {"method", "reader", "uid"}
