"""tag.* on virtual tags: what is read and written, and what a removal leaves."""

import json
import subprocess

import pytest
from tags import (
    HEADER,
    NDEF_TRAILER,
    PAGES,
    PASSWORD,
    UID,
    URL,
    classic,
    in_web_nfc,
    message,
    retap,
    sample_params,
    stored,
    tap,
)

from host import BINARY
from terminal import Terminal

CAPACITIES = {
    "Ultralight": 46, "UltralightC": 142, "UltralightEV1-48": 46, "UltralightEV1-128": 126, "NTAG213": 137,
    "NTAG215": 492, "NTAG216": 868, "Classic1K": 716, "DESFire": 2046, "NTAG424DNA": 254,
}  # fmt: skip


@pytest.fixture
def host(spawn):
    host = spawn("--simulate", "tag")
    host.call("server.ping")
    return host


def content(host, **params):
    return host.call("tag.read", **params).get("ndef")


def test_every_sample_reads_as_its_judge_says(host, shared):
    folder = shared / "tags/samples"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        sample = json.loads((folder / f"{name}.json").read_text())
        tap(host, **sample_params(sample))
        read = host.call("tag.read")
        assert read.get("ndef") == expected["ndef"], name
        assert read["records"] == [in_web_nfc(record) for record in expected["records"]]
        assert (read["uid"], read["capacity"]) == (
            sample.get("uid", read["uid"]),
            expected.get("capacity", read["capacity"]),
        )
        assert read.get("chip") == (sample["chip"] if read["type"] in ("type2", "classic") else None)
        assert read["writable"] == (expected.get("ccWritable", read["writable"]) and name != "ultralight-locked")


@pytest.mark.parametrize("chip", CAPACITIES)
def test_a_tag_takes_its_capacity_and_not_a_byte_more(host, chip):
    tap(host, chip)
    read, capacity = host.call("tag.read"), CAPACITIES[chip]
    assert (read["capacity"], read["writable"], read["records"]) == (capacity, True, [])
    assert read.get("ndef") == (None if "Ultralight" in chip else "")
    error = host.fails("invalidParams", "tag.write", ndef=message(capacity + 1))
    assert (error["param"], error["bytes"], error["maxBytes"]) == ("ndef", capacity + 1, capacity)
    assert host.call("tag.read") == read
    for size in [size for size in (capacity, capacity - 1, 254, 255, 6) if size <= capacity]:
        assert host.call("tag.write", ndef=message(size, size)) == {"uid": read["uid"]}
        assert content(host) == message(size, size)
    host.fails("alreadyExists", "tag.write", url=URL, overwrite=False)
    host.call("tag.write", records=[])
    assert content(host) == ""
    host.call("tag.write", text="Grüße", overwrite=False)
    assert host.call("tag.read")["records"] == [{"recordType": "text", "text": "Grüße", "lang": "en"}]


def test_what_is_right_already_is_not_written(host):
    host.call("tag.write", ndef=message(400))
    same = host.cost("tag.write", ndef=message(400))
    assert same <= host.cost("tag.read")
    # The length twice, the one page, and reading back after each half.
    assert host.cost("tag.write", ndef=message(400)[:-2] + "00") == same + 6


# A lock control TLV puts the NTAG213's length at the third byte of a page, and the padding puts this one's across two.
STRADDLING = {"chip": "NTAG215", "memory": HEADER + "E1103E00" + "00000300FE"}


@pytest.mark.parametrize("fault", [{}, {"loseResponse": True}, {"tear": True}], ids=str)
@pytest.mark.parametrize(
    ("tag", "old", "new"),
    [
        ({"chip": "NTAG213"}, 40, 30),
        ({"chip": "NTAG215"}, 30, 260),
        (STRADDLING, 270, 260),
        ({"chip": "UltralightC"}, None, 30),
        ({"chip": "Classic1K"}, 30, 260),
        ({"chip": "DESFire"}, 30, 260),
    ],
    ids=str,
)
def test_a_tag_that_is_lifted_at_any_command_is_old_empty_or_new_and_is_finished_on_its_return(
    host, tag, old, new, fault
):
    old, new = old and message(old, 1), message(new, 2)
    host.call("sim.addReader", name="phone")
    other, seen = host.call("sim.create", kind="tag")["card"], set()
    for count in range(400):
        card = tap(host, **tag)
        if old:
            host.call("tag.write", ndef=old)
        host.call("sim.fault", removeAfter=count, **fault)
        write = host.send("tag.write", ndef=new, reader="simulator", overwrite=bool(old))
        if not host.prompt(write):
            break
        host.call("sim.insert", card=card, reader="phone")
        seen.add(content(host, reader="phone"))
        if count > 0:
            host.call("sim.insert", card=other)
            assert host.prompt(write) == "wrongCard"
        host.call("sim.insert", card=card)
        host.result(write)
        assert content(host) == new
    assert seen == {old, "", new}
    host.call("sim.fault", removeAfter=10**6)
    retap(host, other)
    assert host.call("tag.readMemory", block=4, count=126)["data"] == "0300FE".ljust(8 * 126, "0")


def test_a_chain_that_is_lifted_does_not_take_its_own_message_for_anothers(host):
    steps = [{"method": "tag.read"}, {"method": "tag.write", "params": {"url": URL, "overwrite": False}}]
    for count in range(400):
        card = tap(host)
        host.call("sim.fault", removeAfter=count, loseResponse=True)
        chain = host.send("chain.run", steps=steps)
        if not host.prompt(chain):
            break
        host.call("sim.insert", card=card)
        host.result(chain)
    assert count > 10


def test_a_request_names_its_tag(host):
    assert host.call("tag.read", uid="04:a2:24:b2:c3:5e:80")["uid"] == UID
    before = host.apdus
    host.fails("wrongCard", "tag.write", url=URL, uid="04000000000000")
    assert host.apdus == before + 1


def test_a_card_without_ndef_is_no_tag(spawn):
    host = spawn("--simulate", "ton")
    assert "not a tag with NDEF" in host.fails("timeout", "tag.read", timeoutMs=0)["text"]
    tap(host, "DESFire")
    assert {"kind": "tag", "applications": ["tag"], "simulated": True}.items() <= host.call("card.identify").items()


@pytest.mark.parametrize(
    "params", [{}, {"url": URL, "text": "x"}, {"url": "example.com"}, {"url": URL + "\na"}], ids=str
)
def test_a_write_that_is_unclear_is_refused_before_the_tap(host, params):
    host.fails("invalidParams", "tag.write", **params)
    assert host.apdus == 0


def test_a_url_loses_the_white_space_that_came_with_copying(host):
    tap(host, "NTAG215")
    host.call("tag.write", url=f" {URL} \r\n\n")
    assert host.call("tag.read")["records"][0]["url"] == URL


@pytest.mark.parametrize(
    ("chip", "memory", "block"),
    [
        ("NTAG213", HEADER + "E1101200" + "03FF0100", 4),
        ("NTAG213", HEADER + "E1101200" + "FD8F", 4),
        ("NTAG213", HEADER + "E1101200" + "0303D10105", 4),
        ("NTAG213", HEADER + "E1106D00" + "03FF0200", 4),
        ("Classic1K", classic(area="03FFFFFF"), 4),
        ("DESFire", "FFFF", 0),
    ],
    ids=lambda value: str(value)[-8:],
)
def test_a_damaged_tag_is_corrupt_and_can_still_be_dumped_and_rewritten(host, chip, memory, block):
    tap(host, chip, memory=memory)
    host.fails("corrupt", "tag.read")
    assert host.call("tag.readMemory", block=block, count=1)["data"][:2] in ("03", "FD", "FF")
    host.fails("corrupt", "tag.write", url=URL, overwrite=False)
    host.call("tag.write", url=URL)
    assert host.call("tag.read")["records"][0]["url"] == URL


def test_a_directory_with_a_wrong_checksum_is_used_as_phones_use_it(host):
    tap(host, "Classic1K", memory=classic().replace("140103E1", "150103E1"))
    host.call("tag.write", url=URL)
    assert host.call("tag.read")["records"][0]["url"] == URL


def test_reserved_bytes_are_jumped_over_and_kept(host):
    # Six bytes from byte 34 on.
    tap(host, memory=HEADER + "E1103E00" + "0203220604" + "0300FE".ljust(26, "0") + "AABBCCDDEEFF")
    host.call("tag.write", ndef=message(40))
    assert content(host) == message(40) and host.call("tag.read")["capacity"] == 492 - 5 - 6
    assert host.call("tag.readMemory", block=8, count=2)["data"][4:] == "AABBCCDDEEFF"


@pytest.mark.parametrize(
    "cc", ["000F10000F00020406E10400400000", "001130FFFFFFFF0608BEEF000002000000"], ids=["1.0, tiny commands", "3.0"]
)
def test_type_4_in_other_versions(host, cc):
    tap(host, "DESFire", cc=cc)
    size = host.call("tag.read")["capacity"]
    host.call("tag.write", ndef=message(size))
    assert content(host) == message(size) and size in (62, 508)


def test_type_5_is_read_and_never_written(host):
    tap(host, "Type5", memory="E2400001000000FF" + "03FF0104" + message(260))
    assert {"type": "type5", "writable": False, "ndef": message(260)}.items() <= host.call("tag.read").items()
    host.fails("unavailable", "tag.write", url=URL)
    host.fails("unavailable", "tag.writeMemory", block=2, data="00000000")


def test_classic_sectors_open_with_the_keys_that_are_given(host):
    secret = "112233445566"
    tap(host, "Classic1K", memory=classic(secret + NDEF_TRAILER[12:]))
    assert "keys" in host.fails("wrongSecret", "tag.read")["text"]
    host.call("tag.write", ndef=message(100), keys=["00" * 6, secret])
    assert content(host, keys=[secret]) == message(100)

    tap(host, "Classic1K", memory=classic("D3F7D3F7D3F778778840" + secret))
    assert not host.call("tag.read")["writable"]
    host.fails("wrongSecret", "tag.write", url=URL)
    host.call("tag.write", ndef=message(100), keys=[secret])
    assert content(host) == message(100)


def test_a_classic_from_the_factory_is_not_formatted_and_keeps_plain_blocks(host):
    tap(host, "Classic4K")
    assert content(host) is None
    host.fails("wrongState", "tag.write", url=URL)
    host.call("tag.writeMemory", block=240, data="AB" * 16 * 15)
    assert host.call("tag.readMemory", block=254, count=2)["data"] == "AB" * 16 + "00" * 6 + "FF078069" + "FF" * 6
    assert host.fails("invalidParams", "tag.readMemory", block=255, count=2)["param"] == "block"


@pytest.mark.parametrize("chip", [chip for chip in PAGES if chip not in ("Ultralight", "UltralightC")])
def test_a_password_is_set_changed_and_removed(host, chip):
    tap(host, chip)
    uid = host.call("tag.write", url=URL)["uid"]
    host.call("tag.setPassword", uid=uid, newPassword=PASSWORD)
    assert not host.call("tag.read")["writable"] and host.call("tag.read", password=PASSWORD)["writable"]
    host.fails("wrongSecret", "tag.write", text="x")
    host.fails("wrongSecret", "tag.makeReadOnly", uid=uid)
    host.call("tag.write", text="x", password=PASSWORD)
    # The request has logged out.
    assert host.call("card.transmit", apdu="FFD600040400000000")["sw"] == "6300"

    host.fails("wrongSecret", "tag.setPassword", uid=uid)
    host.call("tag.setPassword", uid=uid, password=PASSWORD, newPassword="01020304", protect="readWrite")
    host.fails("wrongSecret", "tag.read")
    host.fails("wrongSecret", "tag.read", password=PASSWORD)
    assert host.call("tag.read", password="01020304")["records"][0]["text"] == "x"
    host.call("tag.setPassword", uid=uid, password="01020304")
    assert host.fails("invalidParams", "tag.setPassword", uid=uid, password=PASSWORD)["param"] == "newPassword"
    host.call("tag.setPassword", uid=uid)
    host.call("tag.write", url=URL)


@pytest.mark.parametrize("fault", [{}, {"loseResponse": True}, {"tear": True}], ids=str)
def test_no_removal_locks_a_tag_with_a_password_that_nobody_knows(spawn, tmp_path, fault):
    host = spawn("--simulate", "none", "--cards", tmp_path)
    for count in range(400):
        card = tap(host)
        host.call("sim.fault", removeAfter=10**6)
        host.call("tag.setPassword", newPassword=PASSWORD, protect="readWrite", force=["unnamedCard"])
        host.call("sim.fault", removeAfter=count, **fault)
        change = host.send("tag.setPassword", password=PASSWORD, newPassword="01020304", force=["unnamedCard"])
        if not host.prompt(change) and "result" in host.answers[change]:
            break
        pages = stored(tmp_path, card)[4 * 131 :]
        assert pages[3] == 0xFF or pages[8:12].hex().upper() in (PASSWORD, "01020304")
        host.call("sim.insert", card=card)
        if "error" in host.answers.get(change, {}):
            assert "password whose answer was lost" in host.error(change)["text"]
        else:
            host.result(change)
            assert stored(tmp_path, card)[4 * 131 :].hex() == "04000002" + "80050000" + "01020304" + "00000000"
    assert count > 10


@pytest.mark.parametrize("chip", PAGES)
def test_a_tag_is_made_read_only_whole(host, chip):
    card = tap(host, chip)
    uid = host.call("tag.write", url=URL)["uid"]
    for _ in range(2):
        host.call("tag.makeReadOnly", uid=uid)
    assert not host.call("tag.read")["writable"]
    host.fails("wrongState", "tag.write", text="x")
    for page in range(3, PAGES[chip][0]):
        retap(host, card)
        assert host.call("card.transmit", apdu=f"FFD600{page:02X}0400000000")["sw"] == "6300"
    retap(host, card)
    locks = {"NTAG213": "FF0F3FBD", "NTAG215": "FF000FBD", "NTAG216": "FF3F7FBD"}
    assert chip not in locks or host.call("tag.readMemory", block=PAGES[chip][0], count=1)["data"] == locks[chip]


def test_each_tap_is_scanned_once_and_only_when_asked(host):
    host.call("reader.subscribe")
    retap(host, "default")
    host.call("tag.write", url=URL)
    assert host.take("tag.scanned") is None

    before = host.apdus
    host.call("reader.subscribe", read="uid")
    assert host.notification("tag.scanned") == {"method": "tag.scanned", "reader": "cardpipe simulator", "uid": UID}
    assert host.apdus == before + 1
    host.call("reader.subscribe", read="ndef")
    assert host.notification("tag.scanned")["records"] == [{"recordType": "url", "url": URL}]

    tap(host, memory=HEADER + "E1103E00" + "03FFFFFF")
    assert host.notification("tag.scanned", uid=UID)["error"]["kind"] == "corrupt"
    host.call("sim.insert", card=host.call("sim.create", kind="blank")["card"])
    assert host.notification("tag.scanned").keys() == {"method", "reader", "uid"}
    host.call("sim.fault", removeAfter=2)
    host.call("sim.insert", card="default")
    assert host.notification("tag.scanned", uid=UID)["error"]["kind"] == "cardRemoved"

    host.call("reader.unsubscribe")
    host.call("sim.insert", card="default")
    assert host.cost("card.identify") == 1 and host.take("tag.scanned") is None


def test_a_tags_text_stays_text_in_a_terminal_and_out_of_the_trace(tmp_path):
    flags = ["--simulate", "tag", "--cards", tmp_path, "--trace"]
    text = "hunter2\x1b]0;owned\x07\x9b"
    written = subprocess.run([BINARY, "call", *flags, "tag.write", f"text={text}"], capture_output=True, check=True)
    terminal = Terminal()
    watch = subprocess.Popen(
        [BINARY, "watch", *flags, "--read", "ndef"], stderr=subprocess.PIPE, stdout=terminal.theirs
    )
    assert json.dumps(text).encode() in terminal.expect(b'"lang":"en"').lower()
    watch.terminate()
    for trace in (written.stderr, watch.communicate()[1]):
        assert b"FAST_READ" in trace and b"hunter" not in trace and b"68756E" not in trace
