"""Virtual security keys, and the commands with which ykman and gpg would set them up."""

import hashlib
import hmac

from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from yubikit.core import Tlv

from host import ROOT
from rig import ScriptedCard

PIN = "123456"
FACTORY_KEY = bytes.fromhex("0102030405060708" * 3)
TRUST = [str(ROOT / "examples/virtual-attestation-root.pem")]
PIV, OPENPGP, OATH = (bytes.fromhex(aid) for aid in ("A00000030800001000", "D27600012401", "A0000005272101"))
MODELS = ["yubikey-neo", "yubikey-4", "yubikey-5", "yubikey-5.7", "nitrokey-3", "canokey"]
OK = b"\x90\0"
ATTRIBUTES = {
    "P-256": "132A8648CE3D030107", "P-384": "132B81040022", "Ed25519": "162B06010401DA470F01",
    "X25519": "122B060104019755010501", "RSA-2048": "010800001100",
}  # fmt: skip
ROLES = {"sign": (0, "B600"), "decrypt": (1, "B800"), "authenticate": (2, "A400")}


def check(entry, data, signature):
    """Raises unless another library finds the signature good under this entry's key."""
    key = serialization.load_pem_public_key(entry["publicKey"].encode())
    how = []
    if isinstance(key, rsa.RSAPublicKey):
        how = [padding.PKCS1v15(), hashes.SHA256()]
    elif isinstance(key, ec.EllipticCurvePublicKey):
        how = [ec.ECDSA(hashes.SHA256() if key.key_size == 256 else hashes.SHA384())]
    key.verify(bytes.fromhex(signature), data, *how)


def signs(host, key, data=b"abc", pin=PIN, **params):
    signature = host.call("key.sign", key=key, data=data.hex(), pin=pin, **params)["signature"]
    check(host.call("key.getPublicKey", key), data, signature)


def decrypts(host, key):
    sealed = host.call("vault.encrypt", publicKey=host.call("key.getPublicKey", key)["publicKey"], data="C0FFEE")
    assert host.call("key.decrypt", key=key, pin=PIN, ciphertext=sealed["ciphertext"]) == {"data": "C0FFEE"}


def signing(key, count=1, **params):
    """The steps of a chain, of which only the first has the PIN."""
    steps = [{"name": f"s{n}", "method": "key.sign", "params": {"key": key, "data": "C0FFEE"}} for n in range(count)]
    steps[0]["params"] |= {"pin": PIN} | params
    return steps


def fields(apdu):
    """The header, the data and Le of a command in either form."""
    width = 2 if len(apdu) > 5 and apdu[4] == 0 else 1
    body = apdu[3 + width :]
    size = int.from_bytes(body[:width]) if len(body) > width else 0
    le = body[width + size :] if size else body
    return apdu[:4], body[width : width + size] if size else b"", (int.from_bytes(le) or 256**width) if le else None


def command(header, data=b""):
    size = bytes([len(data)]) if len(data) < 256 else b"\0" + len(data).to_bytes(2)
    return header + (size + data if data else b"")


def management_proof(algorithm, key, opening):
    """The second command of the mutual authentication, from the answer to the first."""
    cipher = Cipher(TripleDES(key) if algorithm == 3 else algorithms.AES(key), modes.ECB())
    witness = cipher.decryptor().update(Tlv.unpack(0x80, Tlv.unpack(0x7C, opening)))
    return Tlv(0x7C, Tlv(0x80, witness) + Tlv(0x81, bytes(len(witness))))


def uninterrupted(method):
    """Keeps pcscd from cutting the key's power between the method's commands."""

    def locked(key, *values, **named):
        with key.host.turn:
            return method(key, *values, **named)

    return locked


class Key:
    """A new virtual key on the host's reader."""

    def __init__(self, host, **params):
        self.host = host
        self.papers = host.call("sim.create", kind="securityKey", **params)
        self.name = self.papers["card"]
        self.retap()

    @uninterrupted
    def retap(self):
        self.host.call("sim.remove")
        self.host.call("sim.insert", card=self.name)

    def exchange(self, apdu, **params):
        answer = self.host.call("card.transmit", apdu=apdu.hex(), **params)
        return bytes.fromhex(answer["data"] + answer["sw"])

    def send(self, header, data=b""):
        answer = self.exchange(command(bytes.fromhex("00" + header), data))
        assert answer[-2:] == OK, answer.hex()
        return answer[:-2]

    def manage(self):
        self.send("A40400", PIV)
        self.send("87039B", management_proof(3, FACTORY_KEY, self.send("87039B", Tlv(0x7C, Tlv(0x80)))))

    @uninterrupted
    def put_object(self, name, value):
        self.manage()
        self.send("DB3FFF", Tlv(0x5C, bytes.fromhex(name)) + Tlv(0x53, value))
        self.retap()

    @uninterrupted
    def import_key(self):
        """Puts the same key into 9a of each card."""
        self.manage()
        self.send("FE119A", Tlv(6, (0x1234).to_bytes(32)))
        self.retap()
        return self

    @uninterrupted
    def set_management_key(self, algorithm, key):
        self.manage()
        self.send("FFFFFF", bytes([algorithm]) + Tlv(0x9B, key))
        self.retap()

    @uninterrupted
    def administer(self, *commands):
        self.send("A40400", OPENPGP)
        self.send("200083", b"12345678")
        for header, data in commands:
            self.send(header, bytes.fromhex(data))
        self.retap()

    def generate_openpgp(self, role, algorithm):
        index, template = ROLES[role]
        self.administer((f"DA00C{index + 1}", ATTRIBUTES[algorithm]), ("478000", template))

    def hash_pins(self, name="sha256", count=100_000):
        def hashed(pin):
            return hashlib.new(name, ((b"saltsalt" + pin) * count)[:count]).digest()

        settings = Tlv(0x81, b"\3") + Tlv(0x82, b"\x08" if name == "sha256" else b"\x0a") + Tlv(0x83, count.to_bytes(4))
        settings += Tlv(0x84, b"saltsalt") + Tlv(0x87, hashed(b"123456")) + Tlv(0x88, hashed(b"12345678"))
        self.administer(("DA00F9", settings.hex()))

    @uninterrupted
    def set_oath_password(self, password):
        salt = Tlv.parse_dict(self.send("A40400", OATH))[0x71]
        key = hashlib.pbkdf2_hmac("sha1", password.encode(), salt, 1000, 16)
        proof = hmac.digest(key, b"12345678", "sha1")
        self.send("030000", Tlv(0x73, b"\x21" + key) + Tlv(0x74, b"12345678") + Tlv(0x75, proof))
        self.retap()


class MeddledKey(ScriptedCard):
    """A virtual key for a reader under pcscd. `meddle` gets each whole command, and may answer in the key's place."""

    def __init__(self, spawn, meddle=lambda header, data: None, **params):
        self.key = Key(spawn("--simulate", "none"), **params)
        self.meddle, self.gathered, self.unsent = meddle, b"", b""
        # Each whole command, with the application that was selected.
        self.seen, self.selected = [], None
        super().__init__(self._answer, on_reset=self.key.retap)

    def _answer(self, apdu):
        header, data, le = fields(apdu)
        if header[0] & 0x10:
            self.gathered += data
            return OK
        if header[1] not in (0xC0, 0xA5):
            data, self.gathered = self.gathered + data, b""
            self.selected = data if header[1:3] == b"\xa4\4" else self.selected
            self.seen.append((self.selected, header, data))
            self.unsent = self.meddle(header, data) or self.forward(header, data)
        size = le or 256
        if len(self.unsent) - 2 <= size:
            return self.unsent
        piece, self.unsent = self.unsent[:size], self.unsent[size:]
        return piece + b"\x61\0"

    def forward(self, header, data):
        whole = header + b"\0" + (len(data).to_bytes(2) + data if data else b"") + b"\0\0"
        return self.key.exchange(whole, raw=True)

    @property
    def pins(self):
        return [data for _, header, data in self.seen if header[1] == 0x20 and data]
