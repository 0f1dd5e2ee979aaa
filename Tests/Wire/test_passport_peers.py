"""Our chip and our reader, each against a library that was not written here."""

import subprocess
import sys
from pathlib import Path

import pytest

from passports import SELECT_APPLICATION, Chip, tlv
from rig import ScriptedCard

HERE = Path(__file__).parent
SUITES = [
    ("AES-128", 2, "brainpoolP256r1", 13),
    ("3DES", 1, "P-256", 12),
    ("AES-192", 3, "brainpoolP384r1", 16),
    ("AES-256", 4, "P-521", 18),
]
OK = b"\x90\x00"


def test_libmrtd_reads_our_chip(host, tmp_path):
    subprocess.run(
        ["cc", HERE / "mrtd_adapter.c", "-o", tmp_path / "adapter", "-rdynamic", "-l:libmrtd.so.0"], check=True
    )
    chip = Chip(host, access="bac")
    files, line = chip.files(), chip.made["mrz"].split()[1]
    ids = {"COM": "011E", "DG1": "0101", "DG2": "0102", "DG14": "010E", "DG15": "010F", "SOD": "011D"}
    command = [tmp_path / "adapter", line[:10] + line[13:20] + line[21:28], *ids.values()]
    read = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as adapter:
        for kind, data in map(str.split, adapter.stdout):
            if kind == "file":
                read.append(data)
                continue
            answer = "".join(host.call("card.transmit", data).values())
            print(len(answer) // 2, answer, file=adapter.stdin, flush=True)
    assert (adapter.returncode, read) == (0, [files[name] for name in ids])


class Libeac:
    def __init__(self, arc, group, can):
        command = [sys.executable, HERE / "eac_peer.py", f"0.4.0.127.0.7.2.2.4.2.{arc}", str(group), can]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.oid = bytes.fromhex("04007F000702020402") + bytes([arc])
        self.block = 8 if arc == 1 else 16

    def __call__(self, name, *data):
        print(name, *(value.hex() for value in data), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"libeac refused {name}"
        return bytes.fromhex(answer)

    def agree(self, other_key):
        self("PACE_STEP3B_compute_shared_secret", other_key), self("PACE_STEP3C_derive_keys")
        return self("PACE_STEP3D_compute_authentication_token", other_key)

    def accept(self, token):
        self("PACE_STEP3D_verify_authentication_token", token), self("EAC_CTX_set_encryption_ctx")

    def pad(self, data):
        return data + b"\x80".ljust(self.block - len(data) % self.block, b"\0")

    def next_mac(self, data):
        self("EAC_increment_ssc")
        return tlv("8E", self("EAC_authenticate", self.pad(data)))


def inner(data):
    """The value of the first object inside a 7C."""
    for _ in range(2):
        data = data[2 + (data[1] - 0x80 if data[1] > 0x80 else 0) :]
    return data


@pytest.mark.parametrize(("cipher", "arc", "group", "number"), SUITES)
def test_libeac_as_the_reader_of_our_chip(host, cipher, arc, group, number):
    eac = Libeac(arc, number, Chip(host, cipher=cipher, group=group).made["can"])

    def send(header, data, le=""):
        answer = host.call("card.transmit", f"{header}{len(data):02X}{data.hex()}{le}")
        return bytes.fromhex(answer["data"]), answer["sw"]

    def exchange(*objects, cla="10"):
        return inner(send(cla + "860000", tlv("7C", *objects), "00")[0])

    send("0022C1A4", tlv("80", eac.oid) + tlv("83", b"\x02"))
    eac("PACE_STEP2_dec_nonce", exchange())
    eac("PACE_STEP3A_map_generator", exchange(tlv("81", eac("PACE_STEP3A_generate_mapping_data"))))
    token = eac.agree(exchange(tlv("83", eac("PACE_STEP3B_generate_ephemeral_key"))))
    eac.accept(exchange(tlv("85", token), cla="00"))

    answer, status = send("0CA4000C", eac.next_mac(eac.pad(bytes.fromhex("0CA4000C"))), "00")
    assert (status, answer) == ("9000", tlv("99", OK) + eac.next_mac(tlv("99", OK)))


@pytest.mark.parametrize(("cipher", "arc", "group", "number"), SUITES)
def test_libeac_as_the_chip_of_our_reader(pcscd, spawn, cipher, arc, group, number):
    eac = Libeac(arc, number, "654321")
    card_access = tlv("31", tlv("30", tlv("06", eac.oid), tlv("02", b"\x02"), tlv("02", bytes([number]))))
    token = None

    def answer(apdu):
        nonlocal token
        data = apdu[5 : 5 + apdu[4]] if len(apdu) > 5 else b""
        if apdu[0] == 0x0C:
            is_right = data[-10:] == eac.next_mac(eac.pad(apdu[:4]) + data[:-10])
            return tlv("99", OK) + eac.next_mac(tlv("99", OK)) + OK if is_right else b"\x69\x88"
        if apdu[1] != 0x86:
            return {0xB0: card_access + OK, 0x22: OK}.get(apdu[1], b"\x6a\x82")
        match data[2 + (data[1] > 0x80) :][:1].hex():
            case "":
                reply = tlv("80", eac("PACE_STEP1_enc_nonce"))
            case "81":
                reply = tlv("82", eac("PACE_STEP3A_generate_mapping_data"))
                eac("PACE_STEP3A_map_generator", inner(data))
            case "83":
                reply = tlv("84", eac("PACE_STEP3B_generate_ephemeral_key"))
                token = eac.agree(inner(data))
            case _:
                eac.accept(inner(data))
                reply = tlv("86", token)
        return tlv("7C", reply) + OK

    ScriptedCard(answer).insert()
    assert spawn().call("passport.transmit", can="654321", apdus=[SELECT_APPLICATION]) == {
        "responses": [{"data": "", "sw": "9000"}]
    }
