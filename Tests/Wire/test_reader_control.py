"""reader.info, reader.control and reader.signal, through the real pcscd."""

import pytest
from test_readers import with_card

from readers import ACR122U, ACR1252U, ACS_ESCAPE, GET_FEATURES, LIBCCID_ESCAPE, Reader, sticker
from rig import OtherProgram
from ton import SELECT_WALLET


def test_what_a_reader_tells_of_itself(desk):
    host = desk(ACR122U(), Reader(allows_escape=True), ACR1252U())
    told = [host.call("reader.info", reader=slot["name"]) for slot in host.readers[:3]]
    assert [(info["vendor"], info.get("maxApduBytes"), info["features"]) for info in told] == [
        ("Scripted", 261, ["properties"]),
        ("Scripted", 65536, ["properties", "escape"]),
        ("Scripted", None, []),
    ]
    assert host.fails("invalidParams", "reader.info")["param"] == "reader"


@pytest.mark.parametrize("card", ["none", "present", "held"])
def test_a_control_code_needs_no_card_and_disturbs_none(desk, card):
    reader = Reader(allows_escape=True)
    host = desk(reader if card == "none" else with_card(reader))
    if card == "held":
        host.call("card.hold"), host.call("card.transmit", SELECT_WALLET)
    for code in ("escape", LIBCCID_ESCAPE, "0x42000001"):
        assert host.call("reader.control", code=code, data="0102") == {"data": "0201"}
    assert host.call("reader.control", GET_FEATURES)["data"].startswith("1204")
    host.fails("unavailable", "reader.control", 0x42000999)
    assert host.notifications == []
    if card == "held":
        assert host.call("card.transmit", "B0C1000001")["sw"] == "9000"


def test_a_refused_escape_names_the_setting_that_allows_it(desk):
    host = desk(ACR122U())
    for method, params in [("reader.control", {"code": "escape", "data": "00"}), ("reader.signal", {"beep": True})]:
        assert "ifdDriverOptions" in host.fails("unavailable", method, **params)["text"]


def test_signals(desk):
    old, tapped, new = ACR122U(allows_escape=True), with_card(ACR122U(), sticker()), ACR1252U()
    host = desk(old, tapped, new, Reader(allows_escape=True))
    names = [slot["name"] for slot in host.readers]
    for name in names[:3]:
        assert host.call("reader.signal", reader=name, beep=True, led="green") == {}
    assert old.controls[-1] == (LIBCCID_ESCAPE, "FF00400E0401000101")
    assert tapped.commands == [bytes.fromhex("FF00400E0401000101")]
    assert [data for code, data in new.controls if code == ACS_ESCAPE] == ["E00000290102", "E0000028010A"]
    host.fails("unavailable", "reader.signal", reader=names[-1], beep=True)
    host.fails("invalidParams", "reader.signal", reader=names[0])


@pytest.mark.parametrize("is_exclusive", [True, False])
def test_a_reader_that_another_program_keeps(desk, is_exclusive):
    host, other = desk(with_card(Reader())), OtherProgram()
    assert other.connect(is_exclusive, host.readers[0]["name"]) == 0
    other.begin()
    host.fails("cardBusy", "reader.info", timeoutMs=100)
    other.leave()
    assert host.call("reader.info")["vendor"] == "Scripted"
