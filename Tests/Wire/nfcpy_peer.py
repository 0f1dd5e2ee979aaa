"""nfcpy's tag code over PC/SC. Writes the message that is given in hex, and prints product, capacity and message."""

import sys
import types

import nfc.clf
import nfc.tag
import nfc.tag.tt4
from smartcard.System import readers

card = readers()[0].createConnection()
card.connect()


def send(apdu):
    data, *status = card.transmit(list(apdu))
    return bytes(data), bytes(status)


class Frontend:
    """Takes the place of nfcpy's own reader, and passes each frame on as it is."""

    def sense(self, target):
        card.reconnect()
        return target

    def exchange(self, frame, timeout):
        data, status = send(bytes([0xFF, 0, 0, 0, len(frame)]) + frame)
        if status != b"\x90\0":
            raise nfc.clf.TimeoutError
        return bytearray(data or b"\x0a")


if bytes(card.getATR()[4:6]) == b"\x80\x4f":
    uid = bytearray(send(b"\xff\xca\0\0\0")[0])
    tag = nfc.tag.activate(Frontend(), nfc.clf.RemoteTarget("106A", sdd_res=uid, sens_res=b"\x44\0", sel_res=b"\0"))
    product = tag.product.split()[-1]
else:
    tag, product = nfc.tag.tt4.Type4Tag(None, None), "Type4Tag"
    tag._dep = types.SimpleNamespace(exchange=lambda apdu, timeout=None: bytearray(b"".join(send(apdu))))
    tag._extended_length_support = False
if sys.argv[1:]:
    tag.ndef.octets = bytes.fromhex(sys.argv[1])
print(product, tag.ndef.capacity, tag.ndef.octets.hex().upper())
