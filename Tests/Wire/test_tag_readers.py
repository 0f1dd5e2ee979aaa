"""Tags through the real pcscd: on readers that differ as real ones do, and beside other people's programs."""

import subprocess
import sys
from pathlib import Path

import pytest
from tags import ACR122U, ACR1252U, HEADER, PAGES, PASSWORD, URL, Identiv, Omnikey, RelayedTag, TagReader, message

HERE = Path(__file__).parent
PROFILES = [ACR122U, ACR1252U, Identiv, Omnikey]


def put(host, reader, tag):
    if reader.cards:
        reader.remove()
        host.call("card.wait", **{"for": "absent"})
    reader.insert(tag)
    host.call("card.wait")
    return tag


def cost(host, reader, method, **params):
    reader.commands.clear()
    host.call(method, **params)
    return len(reader.commands)


@pytest.mark.parametrize("profile", PROFILES)
def test_each_reader_reads_and_writes_each_type_with_commands_that_it_knows(desk, spawn, profile):
    reader = profile()
    host = desk(reader)
    for chip, size in [("NTAG213", 137), ("NTAG215", 492), ("NTAG216", 868), ("Classic1K", 300), ("DESFire", 300)]:
        put(host, reader, RelayedTag(spawn, chip))
        host.call("tag.write", ndef=message(size))
        read = host.call("tag.read")
        assert (read["ndef"], read["writable"]) == (message(size), True)
        assert ("chip" in read) == (chip == "Classic1K" or ("NTAG" in chip and b"ACS" in profile.name))
    put(host, reader, RelayedTag(spawn, "Type5", memory="E1400601" + "0328" + message(40) + "FE" + "00" * 5))
    assert host.call("tag.read")["ndef"] == message(40)
    assert reader.strange == []


@pytest.mark.parametrize(("profile", "long_read"), [(ACR122U, 10), (ACR1252U, 10), (Omnikey, 35)])
def test_the_budgets(desk, spawn, profile, long_read):
    reader = profile()
    host = desk(reader)
    tag = RelayedTag(spawn)
    jobs = [
        ({"url": URL}, 18, 5),
        ({"url": "https://a.example/other/543210"}, 18, 5),
        ({"ndef": message(480)}, 200, long_read),
    ]
    for params, to_write, to_read in jobs:
        put(host, reader, tag)
        assert cost(host, reader, "tag.write", **params) <= to_write
        put(host, reader, tag)
        assert cost(host, reader, "tag.read") <= to_read


@pytest.mark.parametrize("profile", [ACR122U, ACR1252U])
def test_raw_frames_identify_format_and_protect_and_an_idle_tag_is_woken(desk, spawn, profile):
    reader = profile()
    host = desk(reader)
    for chip in ("Ultralight", "UltralightC", "UltralightEV1-48"):
        put(host, reader, RelayedTag(spawn, chip))
        assert host.call("card.transmit", apdu="FFB000FF10")["sw"] == "6300"
        uid = host.call("tag.write", url=URL)["uid"]
        assert host.call("tag.read")["chip"] == chip
    host.call("tag.setPassword", uid=uid, newPassword=PASSWORD, protect="readWrite")
    host.fails("wrongSecret", "tag.read")
    assert host.call("tag.read", password=PASSWORD)["records"][0]["url"] == URL


@pytest.mark.parametrize("profile", [Identiv, Omnikey])
def test_without_raw_frames_nothing_permanent_is_done_and_no_container_is_believed(desk, spawn, profile):
    reader = profile()
    host = desk(reader)
    tag = put(host, reader, RelayedTag(spawn, "Ultralight"))
    host.fails("wrongState", "tag.write", url=URL)
    for method in ("tag.makeReadOnly", "tag.setPassword"):
        assert "raw frames" in host.fails("unavailable", method, force=["unnamedCard"])["text"]
    assert tag.written_blocks == []

    # Each container claims more than its chip has.
    claims = [("UltralightEV1-48", 0x08), ("UltralightEV1-128", 0x12), ("NTAG213", 0x3E), ("NTAG213", 0x13)]
    for chip, size in [*claims, ("UltralightC", 0x14), ("NTAG215", 0x7F), ("NTAG216", 0xFF)]:
        end = PAGES[chip][0]
        tag = put(host, reader, RelayedTag(spawn, chip, memory=HEADER + f"E110{size:02X}00" + "0300FE"))
        capacity = host.call("tag.read")["capacity"]
        host.call("tag.write", ndef=message(capacity, 3))
        host.fails("invalidParams", "tag.write", ndef=message(capacity + 1))
        host.fails("refused", "tag.writeMemory", block=end, data="FF000000")
        assert max(tag.written_blocks) == end - 1


def test_a_lock_that_could_not_be_seen_does_not_cost_the_old_message(desk, spawn):
    reader = Omnikey()
    host = desk(reader)
    put(
        host,
        reader,
        RelayedTag(spawn, "UltralightC", memory=(HEADER + "E1101200" + "0328" + message(40)).ljust(320, "0") + "02"),
    )
    assert "block 16" in host.fails("cardError", "tag.write", ndef=message(100, 5))["text"]
    assert host.call("tag.read")["ndef"] == message(40)


def test_a_write_that_the_reader_only_claims_is_noticed(desk, spawn):
    reader = ACR122U(meddle=lambda apdu, deliver: b"\x90\0" if apdu[:4] == b"\xff\xd6\0\7" else deliver(apdu))
    host = desk(reader)
    put(host, reader, RelayedTag(spawn))
    assert "read back" in host.fails("cardError", "tag.write", url=URL)["text"]
    assert host.call("tag.read")["ndef"] == ""


def test_a_tag_that_takes_anothers_place_unnoticed_gets_no_write(desk, spawn):
    reader = ACR122U()
    host = desk(reader)
    first, second = put(host, reader, RelayedTag(spawn)), RelayedTag(spawn)

    def swap(apdu, deliver):
        if len(first.written_blocks) == 3 and reader.cards[0] is first:
            reader.cards[0] = second
            return reader.failure
        return deliver(apdu)

    reader.meddle = swap
    host.fails("wrongCard", "tag.write", url=URL)
    assert second.written_blocks == []


def test_odd_tags_and_readers_are_named(desk, spawn):
    reader = TagReader()
    host = desk(reader)
    tag = RelayedTag(spawn, "Classic1K")
    tag.atr = RelayedTag(spawn).atr
    put(host, reader, tag)
    assert host.call("tag.read")["type"] == "classic"
    reader.key_slots = ()
    assert "for good" in host.fails("unavailable", "tag.read")["text"]
    tag.atr = bytes.fromhex("3B8F8001804F0CA00000030611003B0000000042")
    put(host, reader, tag)
    assert "FeliCa" in host.fails("unavailable", "tag.read")["text"]
    assert reader.strange == []


@pytest.fixture
def presented(present):
    return lambda chip: present("tag", f"chip={chip}")


def nfcpy(*words):
    return subprocess.check_output([sys.executable, HERE / "nfcpy_peer.py", *words], text=True).split()


@pytest.mark.parametrize(
    ("chip", "size"), [("NTAG213", 137), ("NTAG215", 480), ("NTAG216", 868), ("DESFire", 600), ("NTAG424DNA", 254)]
)
def test_nfcpy_reads_what_we_wrote_and_we_read_what_it_wrote(presented, chip, size):
    host = presented(chip)
    host.call("tag.write", ndef=message(size))
    product, capacity, read = nfcpy()
    assert (read, int(capacity)) == (message(size), host.call("tag.read")["capacity"])
    assert product == (chip if chip.startswith("NTAG21") else "Type4Tag")
    nfcpy(message(size - 9, 1))
    assert host.call("tag.read")["ndef"] == message(size - 9, 1)


@pytest.mark.parametrize(("chip", "size"), [("Classic1K", 480), ("Classic4K", 2200)])
def test_libfreefare_formats_and_writes_a_classic_and_reads_what_we_wrote(presented, tmp_path, chip, size):
    host = presented(chip)
    shim, file = tmp_path / "libnfc.so", tmp_path / "message"
    subprocess.run(
        [
            "cc",
            "-shared",
            "-fPIC",
            "-Werror",
            "-I/usr/include/PCSC",
            HERE / "libnfc_adapter.c",
            "-o",
            shim,
            "-lpcsclite",
        ],
        check=True,
    )

    def run(*command):
        subprocess.run([*command, file], env={"LD_PRELOAD": shim, "PATH": "/usr/bin"}, check=True, capture_output=True)

    file.write_bytes(bytes.fromhex(message(size)))
    run("mifare-classic-write-ndef", "-y", "-i")
    assert host.call("tag.read")["ndef"] == message(size)
    host.call("tag.write", ndef=message(size - 9, 1))
    run("mifare-classic-read-ndef", "-y", "-o")
    assert file.read_bytes().hex().upper() == message(size - 9, 1)


def test_a_type_4_tag_that_mirrors_its_uid_into_the_message_keeps_that_message(desk, spawn):
    class Mirroring(RelayedTag):
        def _relay(self, apdu):
            answer = super()._relay(apdu)
            offset = int.from_bytes(apdu[2:4])
            if apdu[:2] != b"\0\xb0":
                return answer
            return bytes(0x41 if 20 <= offset + at < 34 else byte for at, byte in enumerate(answer[:-2])) + answer[-2:]

    reader = ACR1252U()
    host = desk(reader)
    put(host, reader, Mirroring(spawn, "NTAG424DNA", memory="0028" + message(40)))
    before = host.call("tag.read")["ndef"]
    host.fails("cardError", "tag.write", ndef=message(40, 1))
    assert host.call("tag.read")["ndef"] == before


def test_an_unidentified_chip_keeps_its_size_when_it_hides_its_configuration_and_gets_no_attempt_limit(desk, spawn):
    reader = Omnikey()
    host = desk(reader)
    area = ("03C8" + message(200) + "FE").ljust(8 * 126, "0")
    put(host, reader, RelayedTag(spawn, memory=f"{HEADER}E1103E00{area}000000BD0400008380050000{PASSWORD}"))
    assert host.call("tag.read")["capacity"] == 492
    put(host, reader, RelayedTag(spawn, "UltralightEV1-48"))
    host.fails("invalidParams", "tag.writeMemory", block=17, data="01050000", force=["permanentWrite"])
