"""Both sides against recordings of a real YubiKey and of open applets."""

import gzip
import hashlib
import hmac
import json
import ssl

import pytest
from cryptography.hazmat.primitives import serialization
from security_keys import FACTORY_KEY, OATH, OK, OPENPGP, PIN, PIV, Key, check, command, fields, management_proof
from yubikit.core import Tlv

from host import Failure

# What the recorded clients have signed.
MESSAGES = [b"abc", b"hello", b"foo", b"message"]
DIGESTS = {hashlib.new(name, message).digest(): message for message in MESSAGES for name in ("sha256", "sha384")}


def exchanges(path):
    """Each whole command and its whole answer, with the selected application and the note."""
    whole, gathered, selected = [], b"", None
    for row in map(json.loads, path.read_text().splitlines()[1:]):
        (header, data, _), answer = fields(bytes.fromhex(row["apdu"])), bytes.fromhex(row["response"])
        if header[0] & 0x10:
            gathered += data
        elif header[1] in (0xC0, 0xA5) and whole[-1][3][-2] == 0x61:
            whole[-1][3] = whole[-1][3][:-2] + answer
        else:
            if header[1:3] == b"\xa4\4" and answer[-2] in (0x90, 0x61, 0x62):
                selected = next(
                    (aid for aid in (PIV, OPENPGP, OATH) if data[:5] == aid[:5] and data[:7] == aid[: len(data[:7])]),
                    None,
                )
            whole.append([selected, header, gathered + data, answer, row.get("note", "")])
            gathered = b""
    return whole


@pytest.fixture
def recorded(shared):
    """The successful exchanges of an application, of every recording."""

    def recorded(application):
        for path in sorted((shared / "security-keys/transcripts").iterdir()):
            for selected, header, data, answer, note in exchanges(path):
                if selected == application and answer[-2:] == OK:
                    yield header[1:].hex().upper(), data, answer, f"{path.stem}: {note}"

    return recorded


@pytest.fixture
def replay(meddled):
    """Makes a call to a virtual key whose answers to some commands are recorded ones."""
    host, card = meddled(firmware="5.7.4")

    def replay(answers, method, **params):
        def substitute(header, data):
            whole = (header[1:] + data).hex().upper()
            return next((answer for start, answer in answers.items() if whole.startswith(start)), None)

        card.meddle = substitute
        return host.call(method, **params)

    replay.card = card
    return replay


def holds(entry, template):
    """Whether the entry's key is that of a recorded template."""
    key = serialization.load_pem_public_key(entry["publicKey"].encode())
    spki = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return Tlv.parse_list(template)[0].value.lstrip(b"\0") in spki


def test_every_recorded_piv_answer_is_read(recorded, replay):
    metadata, counts = {}, dict.fromkeys(["metadata", "certificate", "key", "signature", "attestation"], 0)
    for header, data, answer, note in recorded(PIV):
        slot = header[4:]
        if header.startswith("F7") and 4 in Tlv.parse_dict(answer[:-2]):
            assert holds(
                replay({header: answer}, "key.getPublicKey", key=f"piv:{slot}"), Tlv.parse_dict(answer[:-2])[4]
            ), note
            counts["metadata"] += 1
        elif header.startswith("F7"):
            assert replay({header: answer}, "piv.getInfo")["pinTriesLeft"] == 3
        elif header.startswith("CB") and answer[0] == 0x53 and len(answer) > 200:
            stored = Tlv.parse_dict(Tlv.unpack(0x53, answer[:-2]))[0x70]
            result = replay({"CB": answer}, "piv.getCertificate", slot="9a")
            is_compressed = stored.startswith(b"\x1f\x8b")
            expected = {"certificate": ssl.DER_cert_to_PEM_cert(gzip.decompress(stored) if is_compressed else stored)}
            assert result == expected | ({"gzip": stored.hex().upper()} if is_compressed else {}), note
            counts["certificate"] += 1
        elif header.startswith("F9"):
            assert replay({"F9": answer}, "piv.attest", slot="9a")["certificates"][0] == ssl.DER_cert_to_PEM_cert(
                answer[:-2]
            )
            counts["attestation"] += 1
        elif header.startswith("47"):
            code, template = Tlv.parse_dict(Tlv.unpack(0xAC, data))[0x80], Tlv.unpack(0x7F49, answer[:-2])
            metadata[slot] = Tlv(1, code) + Tlv(2, b"\1\1") + Tlv(4, template) + OK
            if name := {b"\x11": "P-256", b"\x14": "P-384", b"\7": "RSA-2048", b"\xe0": "Ed25519"}.get(code):
                answers = {"47": answer, "F7009A": b"\x6f\0"}
                assert holds(
                    replay(answers, "piv.generateKey", slot="9a", algorithm=name, force=["replaceKey"]), template
                )
                counts["key"] += 1
        elif header.startswith("FE"):
            metadata.pop(slot, None)
        elif header.startswith("87") and slot in metadata and "NOT right" not in note:
            signed = Tlv.parse_dict(Tlv.unpack(0x7C, data)).get(0x81, b"")
            message = (
                signed if header[2:4] == "E0" else DIGESTS.get(signed[-48:] if header[2:4] == "14" else signed[-32:])
            )
            if message:
                # The answer comes only for the very command that was recorded.
                answers = {"F700" + slot: metadata[slot], header + data.hex().upper(): answer}
                signature = replay(answers, "key.sign", key=f"piv:{slot}", data=message.hex())["signature"]
                check(replay(answers, "key.getPublicKey", key=f"piv:{slot}"), message, signature)
                counts["signature"] += 1
    assert min(counts.values()) >= 2 and counts["signature"] >= 12, counts


def test_every_recorded_openpgp_answer_is_read(recorded, replay, shared):
    quoted = json.loads((shared / "security-keys/openpgp-application-data.json").read_text())
    others = [("CA006E", b"", bytes.fromhex(case["response"]) + OK, case["card"]) for case in quoted]
    attributes, templates, hashing, counts = {}, {}, None, dict.fromkeys(["data", "key", "signature", "hash"], 0)
    for header, data, answer, note in [*recorded(OPENPGP), *others]:
        if header == "CA006E":
            info = replay({header: answer}, "openpgp.getInfo")
            assert bytes.fromhex(info["serialNumber"]) in answer[:24], note
            assert all(
                bytes.fromhex(key["fingerprint"]) in answer and key["algorithm"] != "unknown" for key in info["keys"]
            )
            counts["data"] += 1
        elif header in ("DA00C1", "DA00C2", "DA00C3"):
            attributes[["B6", "B8", "A4"][int(header[-1]) - 1]] = data
        elif header == "DA00F9":
            hashing = data
        elif header == "200081" and len(data) >= 32 and "yubikey" in note:
            with pytest.raises(Failure, match="COMPUTE_SIGNATURE"):
                replay({"CA00F9": hashing + OK, "20": OK}, "key.sign", key="openpgp:sign", data="00", pin=PIN)
            assert replay.card.pins[-1] == data
            counts["hash"] += 1
        elif header.startswith("47"):
            role, template = data[:1].hex().upper(), Tlv.unpack(0x7F49, answer[:-2])
            kind = b"\1\x08\0\0\x11\0" if template[0] == 0x81 else attributes[role]
            objects = Tlv(0x4F, bytes(16)) + Tlv(0xC4, b"\1\x7f\x7f\x7f\3\0\3") + Tlv(0xC5, bytes(60))
            objects += b"".join(Tlv(tag, kind) for tag in (0xC1, 0xC2, 0xC3))
            templates[role] = {"CA006E": objects + OK, "4781": answer}
            assert holds(replay(templates[role], "key.getPublicKey", key="openpgp:sign"), template), note
            counts["key"] += 1
        elif header.startswith("DB"):
            templates.clear()
        elif role := {"2A9E9A": "B6", "880000": "A4"}.get(header):
            key = "openpgp:sign" if role == "B6" else "openpgp:authenticate"
            entry = role in templates and replay(templates[role], "key.getPublicKey", key=key)
            if message := entry and (data if entry["algorithm"] == "Ed25519" else DIGESTS.get(data[-32:])):
                answers = templates[role] | {header + data.hex().upper(): answer}
                check(entry, message, replay(answers, "key.sign", key=key, data=message.hex(), pin=PIN)["signature"])
                counts["signature"] += 1
    assert min(counts.values()) >= 1 and counts["signature"] >= 8, counts


def test_every_recorded_oath_answer_is_read(recorded, replay):
    count = 0
    for header, _, answer, note in recorded(OATH):
        parts = Tlv.parse_list(answer[:-2])
        if header.startswith("A404") and 0x74 not in [part.tag for part in parts]:
            assert replay({"A404": answer, "A1": OK}, "oath.list") == {"accounts": []}
        elif header.startswith("A1"):
            names = [account["name"] for account in replay({"A1": answer}, "oath.list")["accounts"]]
            assert names == [part.value[1:].decode() for part in parts], note
        elif header == "A40001" or header == "A20001":
            listing = answer if header == "A40001" else Tlv(0x71, b"a") + Tlv(0x77, b"\6") + OK
            answers = {"A40001": listing, "A2": answer if header == "A20001" else Tlv(0x76, b"\6" + bytes(4)) + OK}
            codes = replay(answers, "oath.getCodes", names=["a"] if header == "A20001" else None)["codes"]
            for entry, value in zip(codes, [part for part in parts if part.tag != 0x71], strict=True):
                if value.tag == 0x76 and "/" not in entry["name"]:
                    assert int(entry["code"]) == int.from_bytes(value.value[1:]) % 2**31 % 10 ** value.value[0], note
                    count += 1
    assert count > 50


def test_the_real_keys_password_with_sha_256_opens(shared, replay):
    rows = exchanges(shared / "security-keys/transcripts/yubikey543-oath.jsonl")
    at = next(index for index, row in enumerate(rows) if row[1][1] == 0xA3 and row[3][-2:] == OK)
    greeting = next(row[3] for row in reversed(rows[:at]) if row[1][1] == 0xA4)
    with pytest.raises(Failure, match="cannot show"):
        replay({"A404": greeting, "A30000" + rows[at][2][:34].hex().upper(): rows[at][3]}, "oath.list", password="1338")


def shape(answer):
    """The status, and the outer tags of an answer that has them."""
    try:
        return answer[-2:], [part.tag for part in Tlv.parse_list(answer[:-2])]
    except (ValueError, IndexError):
        return answer[-2:], None


@pytest.mark.parametrize("name", ["piv", "openpgp", "oath"])
def test_the_virtual_key_answers_as_the_real_one_did(spawn, shared, name):
    host = spawn("--simulate", "none")
    key = last = management_key = oath_key = challenge = None
    for selected, header, data, answer, note in exchanges(
        shared / f"security-keys/transcripts/yubikey543-{name}.jsonl"
    ):
        if note.startswith("recording"):
            key, management_key = Key(host, empty=True), FACTORY_KEY
            key.send("A40400", {"piv": PIV, "openpgp": OPENPGP, "oath": OATH}[name])
            # The real key was still open from the reset that these leave out.
            if name == "openpgp" and "left out" in note:
                key.send("200083", b"12345678")
        if selected is None and header[1] in (0xA4, 0x03):
            continue
        # Challenges are random, so the proofs that passed are made again.
        if header[1:] == b"\x87\3\x9b" and len(data) > 4 and answer[-2:] == OK:
            data = management_proof(3, management_key, last)
        elif header[1] == 0xFF:
            management_key = data[3:]
        elif name == "oath" and header[1] == 0x03:
            oath_key = Tlv.parse_dict(data)[0x73][1:]
        elif name == "oath" and header[1] == 0xA3 and answer[-2:] == OK:
            data = Tlv(0x75, hmac.digest(oath_key, challenge, "sha256")) + Tlv(0x74, bytes(8))
        elif header[1:3] == b"\x87\7":
            data = data[:-256] + b"\0" + data[-255:]
        ours = key.exchange(command(header, data))
        while ours[-2] == 0x61:
            ours = ours[:-2] + key.exchange(bytes.fromhex("00A50000"), raw=True)
        last = ours[:-2]
        if name == "oath" and header[1:3] == b"\xa4\4":
            challenge = Tlv.parse_dict(last).get(0x74)
        is_bare = header[1] in (0x2A, 0xF8, 0xFD) or header[1:] == b"\xca\0\xc4"
        if header[1:] == b"\xca\0\xfa":
            # It lists the algorithms, of which the real key has more.
            ours, answer = ours[-2:], answer[-2:]
        if name == "oath" and header[1:3] in (b"\xa1\0", b"\xa2\0", b"\xa4\0"):
            assert ours == answer
        elif is_bare:
            assert (ours[-2:], len(ours)) == (answer[-2:], len(answer)), (header.hex(), note)
        else:
            assert shape(ours) == shape(answer), (header.hex(), data.hex(), note)
