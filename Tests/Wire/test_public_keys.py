"""A public key in each form that people have, wherever one is taken."""

import base64
import hashlib
import struct
import subprocess

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from passports import Party


def forms(key, folder):
    public = key.public_key()
    line = public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    (folder / "key.pub").write_text(line)
    rfc4716 = subprocess.check_output(["ssh-keygen", "-ef", folder / "key.pub"], text=True)
    yield from (line, f"me@example.com {line}", Party("me", key=key).pem, rfc4716)
    yield "\ufeff" + rfc4716.replace('Comment: "', 'Comment: "goes \\\non ').replace("\n", "\r\n")
    yield public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    if isinstance(key, rsa.RSAPrivateKey):
        yield public.public_bytes(Encoding.PEM, PublicFormat.PKCS1).decode()
    else:
        yield public.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint).hex() + "\n"


def test_each_form_verifies_and_is_encrypted_to(host, tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    signature = key.sign(b"\0", ec.ECDSA(hashes.SHA256())).hex()
    for text in forms(key, tmp_path):
        for method in ("key.verify", "vault.verify"):
            assert [
                host.call(method, publicKey=text, data=data, signature=signature)["valid"] for data in ("00", "01")
            ] == [True, False]
        assert host.call("vault.encrypt", publicKey=text, data="00")["ciphertext"]

    key = rsa.generate_private_key(65537, 2048)
    signature = key.sign(b"\0", padding.PKCS1v15(), hashes.SHA256()).hex()
    for text in forms(key, tmp_path):
        assert host.call("key.verify", text, "00", signature)["valid"]
        assert "RSA-2048" in host.fails("invalidParams", "vault.encrypt", publicKey=text, data="00")["text"]
    assert host.call("key.verify", host.ton("getPublicKey", 0), "00", host.ton("verifyPinAndSign", "00", 0, "5555"))[
        "valid"
    ]


def string(data):
    return len(data).to_bytes(4) + data


@pytest.mark.parametrize("kind", ["ssh-ed25519", "ecdsa-sha2-nistp256"])
def test_a_fido_keys_signature_is_judged_as_ssh_keygen_judges_it(host, tmp_path, kind):
    name, flags = f"sk-{kind}@openssh.com".encode(), struct.pack(">BI", 1, 17)
    statement = b"SSHSIG" + string(b"file") + string(b"") + string(b"sha512") + string(hashlib.sha512(b"a").digest())
    signed = hashlib.sha256(b"ssh:").digest() + flags + hashlib.sha256(statement).digest()
    if kind == "ssh-ed25519":
        key = ed25519.Ed25519PrivateKey.generate()
        public, raw = string(key.public_key().public_bytes_raw()), key.sign(signed)
    else:
        key = ec.generate_private_key(ec.SECP256R1())
        public = string(b"nistp256") + string(
            key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        )
        numbers = decode_dss_signature(key.sign(signed, ec.ECDSA(hashes.SHA256())))
        raw = b"".join(string(n.to_bytes(n.bit_length() // 8 + 1)) for n in numbers)
    blob = string(name) + public + string(b"ssh:")
    sshsig = b"SSHSIG\0\0\0\1" + b"".join(
        map(string, [blob, b"file", b"", b"sha512", string(name) + string(raw) + flags])
    )
    armored = f"-----BEGIN SSH SIGNATURE-----\n{base64.encodebytes(sshsig).decode()}-----END SSH SIGNATURE-----\n"
    line = f"me {name.decode()} {base64.b64encode(blob).decode()}\n"
    (tmp_path / "signers").write_text(line), (tmp_path / "sig").write_text(armored)
    for data in (b"a", b"b"):
        command = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "me", "-n", "file", "-s", "sig"]
        theirs = subprocess.run(command, cwd=tmp_path, input=data, capture_output=True).returncode == 0
        ours = host.call("key.verify", publicKey=line, data=data.hex(), armored=armored, namespace="file")["valid"]
        assert ours == theirs == (data == b"a")
    host.fails("invalidParams", "vault.encrypt", publicKey=line, data="00")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ecdsa-sha2-nistp521 AAAA me", "P-521"),
        ("ssh-ed25519-cert-v01@openssh.com AAAA me", "SSH certificate"),
        ("PuTTY-User-Key-File-3: ssh-rsa\n", "private key"),
        ("04" + "01" * 64, "not a point"),
        ("AB" * 31, "31 bytes"),
        ("a" * 70_000, "70000"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_no_usable_key_is_named(host, text, cause):
    assert cause in host.fails("invalidParams", "key.verify", text, "00", "00")["text"]
