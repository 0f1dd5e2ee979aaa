"""The writes that ruin a tag, and that none of them happens by accident."""

import contextlib
import random

import pytest
from tags import HEADER, NDEF_TRAILER, PAGES, PASSWORD, UID, URL, classic, message, retap, stored, tap

from host import Failure

FORCE = {"force": ["permanentWrite"]}


@pytest.fixture
def host(spawn, tmp_path):
    host = spawn("--simulate", "none", "--cards", tmp_path / "cards")
    host.memory = lambda card: stored(tmp_path / "cards", card)
    host.call("server.ping")
    return host


def ntag215(data="0300FE", locks="000000BD", configuration="040000FF00050000FFFFFFFF"):
    return HEADER + "E1103E00" + data.ljust(8 * 126, "0") + locks + configuration


@pytest.mark.parametrize("chip", PAGES)
def test_locks_container_and_configuration_need_force_and_stop_the_whole_write(host, chip):
    card = tap(host, chip)
    before, (end, count) = host.memory(card), PAGES[chip]
    for block, pages in [
        (0, 1),
        (2, 1),
        (3, 2),
        *((page, 1) for page in range(end, count)),
        *[(end - 1, 2)] * (count > end),
    ]:
        assert (
            host.fails("refused", "tag.writeMemory", block=block, data="F8F8F8F8" * pages)["guard"] == "permanentWrite"
        )
    assert host.memory(card) == before
    host.call("tag.writeMemory", block=2, data="00001000", **FORCE)
    host.fails("wrongState", "tag.writeMemory", block=4, data="11223344")


def test_what_kills_a_tag_is_refused_even_with_force(host):
    card = tap(host)
    host.fails("invalidParams", "tag.writeMemory", block=131, data="040000FF" + "03050000", **FORCE)
    assert host.memory(card)[4 * 132] == 0
    card = tap(host, "Classic1K", memory="")
    before = host.memory(card)
    for block, data in [(0, "00" * 16), (7, "00" * 16), (6, "00" * 16 + "FF" * 6 + "FF078169" + "FF" * 6)]:
        host.fails("refused", "tag.writeMemory", block=block, data=data)
        host.fails("invalidParams", "tag.writeMemory", block=block, data=data, **FORCE)
    assert host.memory(card) == before
    host.call("tag.writeMemory", block=7, data=NDEF_TRAILER, **FORCE)
    assert host.memory(card)[7 * 16 : 8 * 16].hex().upper() == NDEF_TRAILER


@pytest.mark.parametrize(("method", "params"), [("makeReadOnly", {}), ("setPassword", {"newPassword": PASSWORD})])
def test_what_can_lock_a_tag_needs_its_uid(host, method, params):
    tap(host)
    assert host.fails("refused", f"tag.{method}", **params)["guard"] == "unnamedCard"
    assert host.apdus == 0
    for chip in ("Classic1K", "DESFire"):
        tap(host, chip)
        host.fails("unavailable", f"tag.{method}", force=["unnamedCard"], **params)


@pytest.mark.parametrize(
    ("kind", "tag"),
    [
        ("invalidParams", {"chip": "NTAG213", "memory": HEADER + "E1106D00" + "0300FE"}),
        ("wrongState", {"memory": ntag215(locks="020000BD")}),
        ("wrongState", {"memory": ntag215(configuration="440010FF")}),
        ("wrongSecret", {"memory": ntag215(configuration="04000020")}),
        ("wrongState", {"memory": HEADER + "E1103E88"}),
        ("wrongState", {"chip": "UltralightC", "memory": HEADER + "00000000" * 8 + "7A1C3E7F"}),
        ("wrongState", {"chip": "NTAG216", "memory": HEADER + "00000001"}),
        ("wrongState", {"chip": "Classic1K", "memory": classic()[: 128 * 3 + 96] + "D3F7D3F7D3F7078F0F43"
                        + classic()[128 * 3 + 116 :]}),
        ("wrongState", {"chip": "DESFire", "cc": "000F20003B00340406E104080000FF"}),
        ("corrupt", {"chip": "DESFire", "cc": "000F20003B00340406E10308000000"}),
    ],
    ids=["container too large", "dynamic lock", "mirror", "protected half", "proprietary", "ticket", "used OTP",
         "locked sector", "read-only file", "file is the container"],
)  # fmt: skip
def test_a_write_that_cannot_finish_changes_nothing(host, kind, tag):
    card = tap(host, **tag)
    before = host.memory(card)
    host.fails(kind, "tag.write", ndef=message(140 if tag.get("chip") == "UltralightC" else 200))
    assert host.memory(card) == before


def test_pages_that_a_password_hides_are_not_taken_from_the_start_of_the_memory(host):
    tap(host, memory=ntag215("0328" + message(40), configuration="0400000D80050000" + PASSWORD))
    host.fails("wrongSecret", "tag.read")
    host.fails("wrongSecret", "tag.readMemory", block=11, count=4)
    assert host.call("tag.read", password=PASSWORD)["ndef"] == message(40)


def test_a_rejected_password_is_not_sent_again_and_none_goes_to_an_open_tag(host):
    limited = "04000004" + "02050000" + PASSWORD
    card = tap(host, memory=ntag215(configuration=limited))
    for _ in range(3):
        host.fails("wrongSecret", "tag.write", url=URL, password="00000000")
    host.call("tag.setPassword", uid=UID, password=PASSWORD, newPassword="00000000")
    host.call("tag.write", url=URL, password="00000000")
    assert host.memory(card)[4 * 132] == 0

    tap(host, memory=ntag215(configuration="040000FF" + limited[8:]))
    assert host.cost("tag.read", password="00000000") <= 4


def test_a_frozen_configuration_is_left_alone(host):
    card = tap(host, memory=ntag215(configuration="040000FF40050000FFFFFFFF"))
    host.fails("wrongState", "tag.setPassword", uid=UID, newPassword=PASSWORD)
    assert host.memory(card)[4 * 133 : 4 * 134].hex() == "ffffffff"


def permanent_part(chip, memory):
    if chip in PAGES:
        return memory[:12] + memory[4 * PAGES[chip][0] :]
    return memory[:16] + b"".join(memory[start : start + 16] for start in range(48, len(memory), 64))


@pytest.mark.parametrize("chip", [*PAGES, "Classic1K"])
def test_a_random_run_changes_no_permanent_bit_but_a_blank_chips_container(host, chip):
    chance = random.Random(chip)
    card = tap(host, chip)
    first, size = host.memory(card), 16 if chip == "Classic1K" else 4
    containers = {first[12:16]} | {
        bytes([0xE1, 0x10, PAGES[chip][0] // 2 - 2, 0]) for _ in range(first[12] == 0 and chip in PAGES)
    }
    writes = 0
    for _ in range(250):
        block = chance.choice([4, chance.randrange(8), len(first) // size - chance.randrange(9)])
        # Control TLVs and lengths, as well as noise.
        data = bytes(
            chance.choice([0, 1, 2, 3, 0xFE, 0xFF, chance.randrange(256)]) for _ in range(size * chance.randint(1, 5))
        )
        method, params = chance.choice(
            [
                ("tag.write", {"ndef": message(chance.choice([6, 44, 46, 126, 137, 142, 144, 492, 496, 716, 868]))}),
                ("tag.writeMemory", {"block": block, "data": data.hex()}),
                ("tag.readMemory", {"block": block, "count": chance.randint(1, 9)}),
                ("tag.read", {"password": chance.randbytes(4).hex()}),
            ]
        )
        host.call(
            "sim.fault", removeAfter=chance.randrange(150), tear=chance.random() < 0.5, stays=chance.random() < 0.3
        )
        with contextlib.suppress(Failure):
            host.call(method, **params, timeoutMs=0)
            writes += "write" in method
        retap(host, card)
        memory = host.memory(card)
        assert permanent_part(chip, memory) == permanent_part(chip, first) and memory[12:16] in containers
    assert writes > 15


def test_a_write_that_starts_afresh_on_another_tag_checks_that_one_anew(host):
    """A UID that begins with 08 is drawn at each tap, so such a tag cannot be recognised."""
    kinds = set()
    for count in range(10, 70, 3):
        tap(host, "Classic1K", memory="080203040D" + classic()[10:])
        host.call("sim.fault", removeAfter=count)
        request = host.send("tag.write", ndef=message(300), overwrite=False)
        host.prompt(request)
        other = host.call("sim.create", kind="tag", chip="Classic1K", memory=classic(area="030A" + message(10)))["card"]
        before = host.memory(other)
        host.call("sim.insert", card=other)
        kinds.add(host.error(request)["kind"])
        assert host.memory(other) == before
    assert kinds == {"alreadyExists", "cardRemoved"}


def test_a_damaged_message_is_not_locked(host):
    card = tap(host, memory=HEADER + "E1103E00" + "0305D101405504FE")
    before = host.memory(card)
    host.fails("corrupt", "tag.makeReadOnly", uid=UID)
    assert host.memory(card) == before


def test_a_message_replaces_raw_data_that_only_looks_like_a_tlv(host):
    tap(host, "NTAG213")
    host.call("tag.writeMemory", 4, b"Hello world!".hex())
    host.call("tag.write", url=URL)
    assert host.call("tag.readMemory", 4, 1)["data"].startswith("03") and host.call("tag.read")["capacity"] == 142


@pytest.mark.parametrize("chip", ["Ultralight", "UltralightC"])
def test_a_tear_while_formatting_leaves_a_tag_that_a_later_request_can_write(host, chip):
    for count in range(10, 24):
        card = tap(host, chip)
        host.call("sim.fault", removeAfter=count, tear=True)
        with contextlib.suppress(Failure):
            host.call("tag.write", url=URL, timeoutMs=0)
        host.call("sim.fault", removeAfter=10**6)
        retap(host, card)
        host.call("tag.write", url=URL)
        assert host.call("tag.read")["records"][0]["url"] == URL


def test_a_new_password_protects_what_the_old_one_did(host):
    card = tap(host)
    host.call("tag.setPassword", force=["unnamedCard"], newPassword=PASSWORD, protect="readWrite")
    host.call("tag.setPassword", force=["unnamedCard"], password=PASSWORD, newPassword="01020304")
    retap(host, card)
    host.fails("wrongSecret", "tag.read")
    assert host.call("tag.read", password="01020304")["records"] == []


def test_another_makers_copy_of_an_ntag_takes_a_password_and_a_tag_without_one_ignores_it(host):
    tap(host, memory="53A2245D" + HEADER[8:])
    host.call("tag.setPassword", force=["unnamedCard"], newPassword=PASSWORD)
    host.fails("wrongSecret", "tag.write", url=URL)
    host.call("tag.write", url=URL, password=PASSWORD)
    tap(host, "Ultralight")
    host.call("tag.write", url=URL, password=PASSWORD)


def test_a_classic_whose_directory_is_hidden_asks_for_its_key(host):
    tap(host, "Classic1K", memory=classic().replace("A0A1A2A3A4A5", "112233445566"))
    assert "ndef" not in host.call("tag.read")
    host.fails("wrongSecret", "tag.read", keys=["00" * 6])
    host.fails("wrongSecret", "tag.write", url=URL)
    host.call("tag.write", url=URL, keys=["112233445566"])


def test_a_type_5_tag_may_be_larger_than_its_container_can_say(host):
    tap(host, "Type5", memory="E140FF05" + "03FF0BB8" + message(3000) + "FE" + "000000")
    assert host.call("tag.read")["ndef"] == message(3000)
