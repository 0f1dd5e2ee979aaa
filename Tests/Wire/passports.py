"""Passports for the tests: virtual chips, and a state of our own whose PKI other libraries make."""

import datetime
import hashlib
import subprocess

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SAMPLE_MRZ = "P<UTOSPECIMEN<<VIRTUAL<<<<<<<<<<<<<<<<<<<<<<\nCP12345677UTO9001011F7912311<<<<<<<<<<<<<<06"
SELECT_APPLICATION = "00A4040C07A0000002471001"
PEM = serialization.Encoding.PEM


def tlv(tag, *parts):
    value = b"".join(parts)
    length = len(value).to_bytes((len(value).bit_length() + 7) // 8 or 1)
    return bytes.fromhex(tag) + (b"" if len(value) < 128 else bytes([0x80 + len(length)])) + length + value


def verdict(result):
    verification = result["verification"]
    codes = {reason["code"] for reason in verification["reasons"]}
    return verification["authentic"], verification["passive"], verification["chip"], codes


GENUINE = (True, "valid", "genuine", set())
VALID = (True, "valid", "unproven", set())
REVOKED = (False, "invalid", "unproven", {"signerRevoked"})
KEYLESS = {"access": "bac", "chipAuthentication": False, "activeAuthentication": "none"}


def verify(host, files, *trust):
    return verdict(host.call("passport.verify", files=files, trust=[str(source) for source in trust]))


def with_issuer(files, code):
    return {**files, "DG1": bytes.fromhex(files["DG1"]).replace(b"P<UTO", b"P<" + code).hex()}


class Chip:
    def __init__(self, host, **options):
        self.host = host
        self.made = host.call("sim.create", kind="passport", **options)
        self.params = {"mrz": self.made["mrz"], "trust": [self.made["csca"]]}
        self.insert()

    def insert(self):
        self.host.call("sim.insert", card=self.made["card"])

    def read(self, **params):
        return self.host.call("passport.read", **{**self.params, **params})

    def files(self):
        return self.read(includeFiles=True)["files"]


class Party:
    """A key and its certificate."""

    def __init__(self, name, issuer=None, country="UT", years=(2020, 2090), has_key_id=False, **options):
        """`options` may give a `key`, a `serial`, `is_authority`, and `extensions` with whether each is critical."""
        self.key = options.get("key") or ec.generate_private_key(ec.SECP256R1())
        serial = options.get("serial") or x509.random_serial_number()
        self.name = x509.Name.from_rfc4514_string(f"CN={name},C={country}")
        signer = issuer or self
        start, end = (datetime.datetime(year, 1, 1) for year in years)
        builder = x509.CertificateBuilder(signer.name, self.name, self.key.public_key(), serial, start, end)
        constraints = x509.BasicConstraints(options.get("is_authority", issuer is None), None)
        for extension, is_critical in [(constraints, True), *options.get("extensions", [])]:
            builder = builder.add_extension(extension, is_critical)
        if has_key_id:
            builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(self.key.public_key()), False)
        self.certificate = builder.sign(signer.key, hashes.SHA256())
        self.pem = self.certificate.public_bytes(PEM).decode()

    def crl(self, *revoked, since=2020, until=2090):
        start, end = datetime.datetime(since, 1, 1), datetime.datetime(until, 1, 1)
        entries = [x509.RevokedCertificateBuilder(party.certificate.serial_number, start).build() for party in revoked]
        return x509.CertificateRevocationListBuilder(self.name, start, end, [], entries).sign(self.key, hashes.SHA256())

    def sign(self, content, content_type, folder, *flags):
        key = self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "signer.pem").write_bytes(key + self.pem.encode())
        command = ["openssl", "cms", "-sign", "-binary", "-nodetach", "-outform", "DER", "-econtent_type", content_type]
        return subprocess.check_output([*command, "-signer", folder / "signer.pem", *flags], input=content)

    def issue(self, files, folder, *flags, omit=(), edit=lambda content: content):
        """The files with a SOD of this signer's."""
        groups = {name: content for name, content in files.items() if name.startswith("DG")}
        entries = [
            tlv("30", tlv("02", bytes([int(name[2:])])), tlv("04", hashlib.sha256(bytes.fromhex(content)).digest()))
            for name, content in groups.items()
            if name not in omit
        ]
        content = tlv("30", bytes.fromhex("020100300B0609608648016503040201"), tlv("30", *entries))
        return {**groups, "SOD": tlv("77", self.sign(edit(content), "2.23.136.1.1.1", folder, *flags)).hex()}
