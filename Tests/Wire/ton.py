"""TON cards for the tests, and the card's maths done again with other libraries."""

import hashlib
import hmac
import random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

SERIAL = "504394802433901126813236"
SAMPLE = {
    "authenticationPassword": "F4B072E1DF2DB7CF6CD0CD681EC5CD2D071458D278E6546763CBB4860F8082FE"
    "14418C8A8A55E2106CBC6CB1174F4BA6D827A26A2D205F99B7E00401DA4C15AC"
    "C943274B92258114B5E11C16DA64484034F93771547FBE60DA70E273E6BD64F8"
    "A4201A9913B386BCA55B6678CFD7E7E68A646A7543E9E439DD5B60B9615079FE",
    "commonSecret": "7256EFE7A77AFC7E9088266EF27A93CB01CD9432E0DB66D600745D506EE04AC4",
    "initialVector": "1A550F4B413D0E971C28293F9183EA8A",
}
SAMPLE_MAC_KEY = "903BB7913C2332455B97606381BB0CDE09E91EAD137F2CAFF4F6ACC7E0D2E318"
RECORD = {"multisigAddress": "11" * 32, "surfPublicKey": "22" * 32}
SELECT_WALLET = "00A404000C313132323333343435353636"
SELECT_MANAGER = "00A4040008A000000151000000"


def some_bytes(count, seed=0):
    return random.Random(f"{count}/{seed}").randbytes(count).hex().upper()


def verify(public_key, message, signature):
    Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(
        bytes.fromhex(signature), bytes.fromhex(message)
    )


def step(method, name=None, params=None, **members):
    return {"method": method, "name": name, "params": params, **members}


class Card:
    """A virtual card on a host's reader; without options, the sample card that `--simulate` put there."""

    def __init__(self, host, **options):
        self.host = host
        made = host.call("sim.create", kind="ton", **options) if options else {"card": "default", **SAMPLE}
        self.name = made.pop("card")
        self.serial = made.pop("serialNumber", SERIAL)
        self.papers = made
        self.insert()

    @classmethod
    def known(cls, host):
        card = cls(host, state="active")
        card.give_key()
        return card

    def insert(self):
        self.host.call("sim.insert", card=self.name)

    def retap(self):
        self.host.call("sim.remove")
        self.insert()

    def key_params(self, **changes):
        papers = {name: self.papers[name] for name in ("authenticationPassword", "commonSecret")}
        return {**papers, "serialNumber": self.serial, **changes}

    def record(self, **changes):
        """The params of ton.storeRecoveryRecord."""
        return {**RECORD, "password": "password", **self.key_params(**changes)}

    def give_key(self, **changes):
        self.host.ton("createKeyForHmac", **self.key_params(**changes))

    def mac(self, data):
        password_hash = hashlib.sha256(bytes.fromhex(self.papers["authenticationPassword"])).digest()
        key = hmac.digest(password_hash, bytes.fromhex(self.papers["commonSecret"]), "sha256")
        return hmac.digest(key, bytes.fromhex(data), "sha256").hex().upper()

    def raw(self, apdu):
        answer = self.host.call("card.transmit", apdu=apdu)
        return answer["data"] + answer["sw"]

    def protected(self, header, payload="", le="", mac=None):
        """Sends a protected command round the client and its guards."""
        self.raw(SELECT_WALLET)
        body = payload + self.raw("B0BD000020")[:-4]
        return self.raw(f"{header}{len(body) // 2 + 32:02X}{body}{mac or self.mac(body)}{le}")

    def mac_tries_left(self):
        """Finds out the only way there is: by blocking the card."""
        return next(n for n in range(1, 21) if self.protected("B0B80000", le="02", mac="00" * 32) == "8F04")

    def password_tries_left(self):
        self.raw(SELECT_WALLET)
        return next(n for n in range(1, 21) if self.raw("B092000090" + "00" * 144) == "5F01")

    def keys(self):
        return [self.host.ton("getKeyFromKeyChain", e["hmac"]) for e in self.host.ton("getKeyChainDataAboutAllKeys")]

    def begin_delete(self, index=0):
        assert self.protected("B0B70000", f"{index:04X}", "02").endswith("9000")
