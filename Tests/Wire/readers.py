"""Readers that behave as real ones do, under the real pcscd, through scripted_driver.c.

Each profile is rebuilt from the source that it names. None was measured on hardware.
"""

import contextlib
import socket
import struct
import threading

from rig import ScriptedCard

# From pcsc-lite's ifdhandler.h and reader.h.
NO_SUCH_TAG, POWER_FAILED, LINK_FAILED, TIMED_OUT, UNSUPPORTED, PRESENT, ABSENT = 600, 608, 612, 613, 614, 615, 616
POWER_DOWN = 501
SLOT_COUNT, READERS_PER_DRIVER, THREAD_SAFE, SLOT_THREAD_SAFE = 0x0FAE, 0x0FAF, 0x0FAD, 0x0FAC
STOP_WAITING, WAITS_FOR_CHANGES, VENDOR = 0x0FB2, 0x0FB3, 0x10100
GET_FEATURES, GET_PROPERTIES, LIBCCID_ESCAPE, ACS_ESCAPE = 0x42000D48, 0x42330012, 0x42000001, 0x42000DAC

T1_ATR = bytes.fromhex("3BF81300008131FE15597562696B657934D4")
T0_ATR = bytes.fromhex("3B021450")
CONTACTLESS_ATR = bytes.fromhex("3B80800101")
NTAG_ATR = bytes.fromhex("3B8F8001804F0CA0000003060300030000000068")
UID = "04A1B2C3D4E580"


class DriverError(Exception):
    """Carries the code that the driver returns."""


def foreign_card(answer="6D00", atr=T1_ATR):
    return ScriptedCard(lambda apdu: bytes.fromhex(answer), atr=atr)


def sticker():
    return ScriptedCard(lambda apdu: b"", atr=NTAG_ATR)


class Reader:
    """A sound reader under libccid: it reports a change at once, and an idle card keeps its power for 5 s."""

    name = b"Sound Reader"
    slots = 1
    # The ATR of a card that has none of its own.
    atr = T1_ATR
    # libccid's dwMaxAPDUDataSize. Zero means short APDUs only.
    most_data = 0x10000
    allows_escape = False
    reports_changes = True

    def __init__(self, **settings):
        self.cards = {}
        # What pcscd has asked for.
        self.commands, self.controls, self.resets, self.power_downs = [], [], 0, 0
        # A test's own fault: it takes the command and the way to the card, and returns the answer.
        self.meddle = lambda apdu, deliver: deliver(apdu)
        vars(self).update(settings)
        self.changes = [threading.Event() for _ in range(self.slots)]

    def insert(self, card, slot=0):
        self.cards[slot] = card
        self.changes[slot].set()
        return card

    def remove(self, slot=0):
        self.cards.pop(slot).on_reset()
        self.changes[slot].set()

    # What profiles change.

    def power_up(self, card):
        card.on_reset()
        return card.atr or self.atr

    def transmit(self, card, apdu):
        card.commands.append(apdu)
        return card.answer(apdu)

    def control(self, code, data):
        """As libccid's IFDHControl."""
        if code == GET_FEATURES:
            features = {0x12: GET_PROPERTIES} | ({0x13: LIBCCID_ESCAPE} if self.allows_escape else {})
            return b"".join(struct.pack(">BBI", tag, 4, code) for tag, code in features.items())
        if code == GET_PROPERTIES:
            return struct.pack("<BBHBBI", 0x0B, 2, 0x072F, 0x0A, 4, self.most_data)
        if code == LIBCCID_ESCAPE and self.allows_escape:
            return self.escape(data)
        raise DriverError(LINK_FAILED if code == LIBCCID_ESCAPE else UNSUPPORTED)

    def escape(self, data):
        return data[::-1]

    # The driver's side.

    def listen(self, path):
        self.server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.server.bind(str(path))
        self.server.listen(64)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.server.shutdown(socket.SHUT_RDWR)
        for change in self.changes:
            change.set()

    def _accept(self):
        with self.server, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=[self.server.accept()[0]], daemon=True).start()

    def _answer(self, link):
        with link, contextlib.suppress(OSError, struct.error):
            message = link.recv(1 << 17)
            call, slot, number = struct.unpack("III", message[:12])
            try:
                link.send(struct.pack("I", 0) + (self._call(chr(call), slot, number, message[12:]) or b""))
            except DriverError as error:
                link.send(struct.pack("I", *error.args))

    def _call(self, call, slot, number, data):
        card = self.cards.get(slot)
        match call:
            case "a":
                return self._attribute(number)
            case "i":
                raise DriverError(PRESENT if card else ABSENT)
            case "w":
                self.changes[slot].wait(number / 1000)
                self.changes[slot].clear()
            case "s":
                self.changes[slot].set()
            case "c":
                self.controls.append((number, data.hex().upper()))
                return self.control(number, data)
            case _ if not card:
                raise DriverError(POWER_FAILED if call == "p" else LINK_FAILED)
            case "p" if number == POWER_DOWN:
                self.power_downs += 1
                card.on_reset()
            case "p":
                self.resets += 1
                return self.power_up(card)
            case "t":
                self.commands.append(data)
                return self.meddle(data, lambda apdu: self.transmit(card, apdu))
        return None

    def _attribute(self, tag):
        known = {SLOT_COUNT: bytes([self.slots]), READERS_PER_DRIVER: b"\x10", VENDOR: b"Scripted\0"}
        known |= {THREAD_SAFE: b"\1", SLOT_THREAD_SAFE: b"\1"}
        known |= {WAITS_FOR_CHANGES: b"", STOP_WAITING: b""} if self.reports_changes else {}
        if tag not in known:
            raise DriverError(NO_SUCH_TAG)
        return known[tag]


class Polled(Reader):
    """It has no interrupt endpoint, so pcscd asks it for changes every 400 ms."""

    name = b"Polled Reader"
    reports_changes = False


class ACR122U(Reader):
    """Short APDUs only (libccid's commands.c). A sticker answers an ISO command with nothing (pyscard issue 85)."""

    name = b"ACS ACR122U PICC Interface"
    atr = CONTACTLESS_ATR
    most_data = 0

    def transmit(self, card, apdu):
        if len(apdu) > 261:
            raise DriverError(LINK_FAILED)
        return self.escape(apdu) if apdu[0] == 0xFF else super().transmit(card, apdu)

    def escape(self, data):
        return bytes.fromhex({b"\xff\xca": UID + "9000", b"\xff\x00": "9002"}.get(data[:2], "6A81"))


class ACR1252U(Reader):
    """Its second slot is for a SAM, and shows a mute card for as long as it has none (acsccid issue 4)."""

    name = b"ACS ACR1252 Dual Reader"
    atr = CONTACTLESS_ATR
    slots = 2

    def __init__(self, **settings):
        super().__init__(**settings)
        self.sam = self.insert(foreign_card(), slot=1)

    def power_up(self, card):
        if card is self.sam:
            raise DriverError(POWER_FAILED)
        return super().power_up(card)

    def transmit(self, card, apdu):
        return bytes.fromhex(UID + "9000") if apdu[:2] == b"\xff\xca" else super().transmit(card, apdu)

    def control(self, code, data):
        """ACS's own driver needs no permission, and has its own code."""
        if code != ACS_ESCAPE:
            raise DriverError(UNSUPPORTED)
        return b"\xe1\0\0\0\1" + data[-1:]


class SlowToPower(Reader):
    """A card answers only its second power-up."""

    name = b"Slow Reader"
    tried = None

    def power_up(self, card):
        if self.tried is not card:
            self.tried = card
            raise DriverError(POWER_FAILED)
        return super().power_up(card)


class DyingLink(Reader):
    """A TPDU reader. Once an exchange has failed, all do, until a reset (libccid's proto-t1.c)."""

    name = b"TPDU Reader"
    is_dead = False
    # Which commands fail, counted from 1.
    failures = ()

    def power_up(self, card):
        self.is_dead = False
        return super().power_up(card)

    def transmit(self, card, apdu):
        if not self.is_dead:
            answer = super().transmit(card, apdu)
            self.is_dead = len(self.commands) in self.failures
        if self.is_dead:
            raise DriverError(LINK_FAILED)
        return answer


class CharacterLevel(Reader):
    """T=0 has no place for both data and Le, so libccid refuses them (commands.c), and an answer has to be fetched."""

    name = b"T=0 Reader"
    atr = T0_ATR
    most_data = 0
    held = b""

    def transmit(self, card, apdu):
        if len(apdu) > 5 and len(apdu) != 5 + apdu[4]:
            raise DriverError(LINK_FAILED)
        held, self.held = self.held, b""
        if apdu[1] == 0xC0 and held:
            return held
        if len(apdu) <= 5:
            return super().transmit(card, apdu)
        answer = super().transmit(card, apdu + self.length_wanted(apdu))
        if apdu[:2] == b"\xb0\xb1":
            self.key_length = int.from_bytes(answer[2:4])
        if len(answer) == 2:
            return answer
        self.held = answer
        return bytes([0x61, (len(answer) - 2) % 256])

    def length_wanted(self, apdu):
        """The TON applet was written for a radio, and insists on its exact Le. This stands in for a T=0 build of it."""
        if apdu[0] != 0xB0:
            return b"\0"
        if apdu[1] == 0xB2:
            return bytes([min(252, self.key_length - int.from_bytes(apdu[7:9]))])
        lengths = {0xA0: 32, 0xA3: 64, 0xA5: 64, 0xB1: 4, 0xB7: 2, 0xB8: 2, 0xB9: 2, 0xBA: 2, 0xBB: 34}
        lengths |= {0xB4: 2} if apdu[2] == 2 else {}
        return bytes([lengths[apdu[1]]] if apdu[1] in lengths else [])


class ModemSIM(Reader):
    """A laptop's modem lists its SIM, and fails or garbles every exchange (age-plugin-yubikey issue 231)."""

    name = b"Modem SIM"
    garbage = None

    def __init__(self, **settings):
        super().__init__(**settings)
        self.insert(foreign_card(atr=T0_ATR))

    def transmit(self, card, apdu):
        if self.garbage is None:
            raise DriverError(LINK_FAILED)
        return self.garbage
