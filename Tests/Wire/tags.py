"""Virtual tags, dumps for them, and the readers through which they are seen."""

import json
import struct

import ndef

import readers
from host import Host
from rig import ScriptedCard

URL = "https://example.com/tags/12345"
UID = "04A224B2C35E80"
PASSWORD = "C0FFEE42"
# The page after the last of the data, and the number of pages, from NXP's data sheets.
PAGES = {
    "Ultralight": (16, 16),
    "UltralightC": (40, 44),
    "UltralightEV1-48": (16, 20),
    "UltralightEV1-128": (36, 41),
    "NTAG213": (40, 45),
    "NTAG215": (130, 135),
    "NTAG216": (226, 231),
}
HEADER = "04A2240AB2C35E80AF480000"
MAD_TRAILER, NDEF_TRAILER = "A0A1A2A3A4A5787788C1" + "B" * 12, "D3F7D3F7D3F77F078840" + "C" * 12
# One sector of directory, which gives the other fifteen to NDEF. Its CRC is that of NXP's example.
DIRECTORY = "01020304040804000000000000000000" + "1401" + "03E1" * 15 + MAD_TRAILER


def message(size, fill=0):
    """A message of exactly this many bytes, made by ndeflib. No two fills share a byte of payload."""
    for length in (size - 6, size - 9):
        payload = bytes((fill + 7 * index) % 256 for index in range(length))
        if len(encoded := b"".join(ndef.message_encoder([ndef.Record("a/b", "", payload)]))) == size:
            return encoded.hex().upper()
    raise ValueError(size)


def classic(trailer=NDEF_TRAILER, area="0300FE"):
    """A formatted 1K."""
    data = area.ljust(15 * 96, "0")
    return DIRECTORY + "".join(data[96 * sector : 96 * sector + 96] + trailer for sector in range(15))


def tap(host, chip="NTAG215", **params):
    if chip == "Classic1K":
        params.setdefault("memory", classic())
    card = host.call("sim.create", kind="tag", chip=chip, **params)["card"]
    host.call("sim.insert", card=card)
    return card


def retap(host, card):
    host.call("sim.remove")
    host.call("sim.insert", card=card)


def stored(folder, card):
    """All that a card of `--cards` holds, its hidden pages too."""
    return bytes.fromhex(json.loads((folder / f"{card}.json").read_text())["memory"]["bytes"])


def sample_params(sample):
    if "fromBlock4" in sample:
        return {"chip": sample["chip"], "memory": classic(area=sample["fromBlock4"])}
    memory = sample.get("memory") or sample.get("firstPages") or sample["ndefFile"]
    return {"chip": sample["chip"], "memory": memory, "cc": sample.get("cc")}


def in_web_nfc(record):
    """A record of the independent vectors, as cardpipe should name it."""
    match record["tnf"], record["type"]:
        case 0, _:
            named = {"recordType": "empty"}
        case 1, "T":
            named = {"recordType": "text", "text": record["text"], "lang": record["lang"]}
            named |= {"encoding": "utf-16"} if record["encoding"] == "UTF-16" else {}
        case 1, "U":
            named = {"recordType": "url", "url": record["uri"]}
        case 1, "Sp":
            named = {"recordType": "smart-poster", "records": [in_web_nfc(inner) for inner in record["records"]]}
        case tnf, kind:
            names = {1: ":" + kind, 2: "mime", 3: "absolute-url", 4: kind, 5: "unknown"}
            named = {"recordType": names[tnf], "data": record["payload"]} | {
                2: {"mediaType": kind},
                3: {"url": kind},
            }.get(tnf, {})
    if wifi := record.get("wifi"):
        authentication = {"0001": "open", "0020": "WPA2"}[wifi["authentication"]]
        named["wifi"] = {"ssid": wifi["ssid"], "password": wifi["key"], "authentication": authentication}
    return named | ({"id": bytes.fromhex(record["id"]).decode()} if record["id"] else {})


class RelayedTag(ScriptedCard):
    """A virtual tag in a worker of its own, for vpcd or a scripted reader."""

    def __init__(self, spawn, chip="NTAG215", **params):
        self.simulator: Host = spawn("--simulate", "none")
        self.name = tap(self.simulator, chip, **params)
        atr = bytes.fromhex(self.simulator.readers[0]["atr"])
        super().__init__(self._relay, on_reset=lambda: retap(self.simulator, self.name), atr=atr)

    def _relay(self, apdu):
        answer = self.simulator.call("card.transmit", apdu=apdu.hex(), raw=True)
        return bytes.fromhex(answer["data"] + answer["sw"])

    @property
    def written_blocks(self):
        return [apdu[3] for apdu in self.commands if apdu[:2] == b"\xff\xd6"]


class TagReader(readers.Reader):
    """It knows only PC/SC part 3, and keeps a list of whatever else it is sent."""

    atr = readers.CONTACTLESS_ATR
    failure = bytes.fromhex("6300")
    key_slots = (0, 1)

    def __init__(self, **settings):
        super().__init__(**settings)
        self.strange = []

    def transmit(self, card, apdu):
        if apdu[0] != 0xFF:
            return super().transmit(card, apdu)
        if not self.knows(apdu):
            self.strange.append(apdu.hex())
            return bytes.fromhex("6A81")
        if apdu[1] == 0x82 and apdu[3] not in self.key_slots:
            return self.failure
        answer = super().transmit(card, self.adjusted(apdu, is_type2=card.atr[13:15] == b"\0\3"))
        return self.failure if answer == TagReader.failure else answer

    def knows(self, apdu):
        return apdu[1] in (0xCA, 0xB0, 0xD6, 0x86) or apdu[1:3] == b"\x82\0"

    def adjusted(self, apdu, is_type2):
        return apdu


class ACR122U(TagReader):
    """Raw frames go inside a command to its PN532, and an answer near 256 bytes fails (neopgp issue 3)."""

    name = readers.ACR122U.name
    most_data = 0

    def knows(self, apdu):
        is_too_long = apdu[7:8] == b"\x3a" and 4 * (apdu[9] - apdu[8] + 1) > 240
        return super().knows(apdu) or (apdu[1] == 0 and apdu[5:7] == b"\xd4\x42" and not is_too_long)


class ACR1252U(TagReader):
    """Raw frames go as they are."""

    name = readers.ACR1252U.name

    def knows(self, apdu):
        return super().knows(apdu) or (apdu[1] == 0 and apdu[5] != 0xD4)


class Identiv(TagReader):
    """It reads one page whatever is asked, and its key slots are 60 and 61."""

    name = b"Identiv uTrust 3700 F CL Reader"
    key_slots = (0x60, 0x61)

    def adjusted(self, apdu, is_type2):
        if apdu[1] == 0x86:
            assert apdu[8] == apdu[9]
        return apdu[:4] + struct.pack("B", 4) if apdu[1] == 0xB0 and is_type2 else apdu


class Omnikey(TagReader):
    """It reads four pages whatever is asked (nfc4pc issue 14), and has a word of its own for a silent tag."""

    name = b"HID Global OMNIKEY 5022 Smart Card Reader"
    failure = bytes.fromhex("6400")

    def adjusted(self, apdu, is_type2):
        return apdu[:4] + struct.pack("B", 16) if apdu[1] == 0xB0 and is_type2 else apdu
