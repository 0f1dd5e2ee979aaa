"""key.*, held against ssh-keygen and Python's cryptography."""

import subprocess

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from ton import RECORD, SAMPLE, SERIAL, step

DATA = b"signed \xff\n" * 100
SSHSIG = {"data": DATA.hex(), "format": "sshsig", "namespace": "file"}


def keygen(folder, *words, **options):
    return subprocess.run(["ssh-keygen", *words], cwd=folder, capture_output=True, **options)


def ssh_keygen_accepts(folder, entry, armored, data=DATA):
    (folder / "signers").write_text(f"me {entry['openssh']}\n")
    (folder / "signature").write_text(armored)
    words = ["-Y", "verify", "-f", "signers", "-I", "me", "-n", "file", "-s", "signature"]
    return keygen(folder, *words, input=data).returncode == 0


def check_signature(entry, signature, data, rsa_hash=hashes.SHA256):
    key = serialization.load_pem_public_key(entry["publicKey"].encode())
    assert key == serialization.load_ssh_public_key(entry["openssh"].encode())
    scheme = [padding.PKCS1v15(), rsa_hash()] if isinstance(key, rsa.RSAPublicKey) else []
    if isinstance(key, ec.EllipticCurvePublicKey):
        scheme = [ec.ECDSA(hashes.SHA384() if key.key_size == 384 else hashes.SHA256())]
    key.verify(bytes.fromhex(signature), data, *scheme)


@pytest.mark.parametrize(("key", "pin"), [("ton:0", "5555"), ("ton:2147483647", "5555"), ("vault:k", None)])
def test_others_accept_our_signatures(host, tmp_path, key, pin):
    host.call("vault.createKey", name="k")
    entry = host.call("key.getPublicKey", key)
    assert (entry["key"], entry["needsPin"]) == (key, bool(pin))
    check_signature(entry, host.call("key.sign", key=key, data="C0FFEE", pin=pin)["signature"], b"\xc0\xff\xee")

    signed = host.call("key.sign", key=key, pin=pin, **SSHSIG)
    assert ssh_keygen_accepts(tmp_path, entry, signed["armored"])
    assert not ssh_keygen_accepts(tmp_path, entry, signed["armored"], DATA + b"!")
    for form in ("signature", "armored"):
        params = {"publicKey": entry["publicKey"], "data": DATA.hex(), form: signed[form]}
        assert host.call("key.verify", **params, namespace="file")["valid"]
        assert host.fails("invalidParams", "key.verify", **params)["param"] == "namespace"


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "rsa -b 2048"])
@pytest.mark.parametrize("digest", ["sha256", "sha512"])
def test_we_accept_ssh_keygens_signatures(host, tmp_path, kind, digest):
    keygen(tmp_path, "-t", *kind.split(), "-N", "", "-f", "key", check=True)
    armored = keygen(tmp_path, "-Y", "sign", "-f", "key", "-n", "git", "-O", f"hashalg={digest}", input=DATA).stdout
    line = (tmp_path / "key.pub").read_text()
    params = {"publicKey": line, "data": DATA.hex(), "armored": armored.decode(), "namespace": "git"}

    def is_valid(**changes):
        return host.call("key.verify", **params | changes)["valid"]

    assert is_valid() and is_valid(armored="\ufeff" + params["armored"].replace("\n", "\r\n"))
    assert is_valid(publicKey=f'# A comment\r\nme@example.org namespaces="git" {line}'.replace(" ", "\t"))
    assert not is_valid(data="00") and not is_valid(namespace="file")
    assert not is_valid(publicKey=host.call("key.getPublicKey", "ton:0")["openssh"])
    private = host.fails("invalidParams", "key.verify", **params | {"publicKey": (tmp_path / "key").read_text()})
    assert "private key" in private["text"]


def test_plain_signatures_by_another_library(host):
    def is_valid(key, signature, data=DATA, **params):
        pem = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        params |= {"publicKey": pem.decode(), "data": data.hex(), "signature": signature.hex()}
        return host.call("key.verify", **params)["valid"]

    for key, scheme in [
        (ed25519.Ed25519PrivateKey.generate(), []),
        (ec.generate_private_key(ec.SECP256R1()), [ec.ECDSA(hashes.SHA256())]),
        (ec.generate_private_key(ec.SECP384R1()), [ec.ECDSA(hashes.SHA384())]),
        (rsa.generate_private_key(65537, 2048), [padding.PKCS1v15(), hashes.SHA256()]),
    ]:
        signature = key.sign(DATA, *scheme)
        assert is_valid(key, signature) and is_valid(key, key.sign(b"", *scheme), b"")
        assert not is_valid(key, signature, b"other") and not is_valid(key, b"") and not is_valid(key, signature[:-1])
        assert not is_valid(key, signature, namespace="file"), "a plain signature is for no namespace"
    assert is_valid(key, key.sign(DATA, padding.PKCS1v15(), hashes.SHA512()), rsaHash="SHA-512")


def test_a_raw_signature_is_r_and_s(host):
    host.call("vault.createKey", name="k")
    raw = bytes.fromhex(host.call("key.sign", key="vault:k", data="", format="raw")["signature"])
    der = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
    check_signature(host.call("key.getPublicKey", "vault:k"), der.hex(), b"")


def test_decrypting(host):
    key = host.call("vault.createKey", name="k", pin="secret")["publicKey"]
    ciphertext = host.call("vault.encrypt", publicKey=key, data="C0FFEE")["ciphertext"]
    assert host.call("key.decrypt", key="vault:k", ciphertext=ciphertext, pin="secret") == {"data": "C0FFEE"}
    host.fails("wrongPin", "key.decrypt", key="vault:k", ciphertext=ciphertext, pin="wrong")
    assert "only sign" in host.fails("invalidParams", "key.decrypt", key="ton:0", ciphertext=ciphertext)["text"]


@pytest.mark.parametrize(
    ("param", "changes"),
    [
        *(
            ("key", {"key": name})
            for name in ("ton", "ton:", "ton:-1", "ton:+1", "ton:2147483648", "vault:../k", "x:1")
        ),
        ("data", {"data": ""}),
        ("data", {"data": "00" * 179}),
        ("data", {"format": "sshsig", "namespace": "n" * 87}),
        ("namespace", {"format": "sshsig"}),
        ("namespace", {"namespace": "file"}),
        ("pin", {"pin": None}),
        ("pin", {"pin": "55555"}),
        ("serialNumber", {"serialNumber": "12"}),
        ("serialNumber", {"key": "vault:k", "serialNumber": SERIAL}),
    ],
)
def test_a_bad_param_costs_no_apdu(host, param, changes):
    error = host.fails("invalidParams", "key.sign", **{"key": "ton:0", "data": "00", "pin": "5555"} | changes)
    assert (error["param"], host.apdus) == (param, 0)


def test_a_ton_key_has_its_cards_guards_and_cost(host):
    sign = {"key": "ton:0", "data": "00" * 178, "pin": "5555"}
    assert host.cost("key.sign", **sign) == 8
    assert host.cost("key.sign", **sign | {"format": "sshsig", "namespace": "n" * 86}) == 9
    assert host.cost("chain.run", [step("key.sign", params=sign)] * 10) == 44
    host.fails("wrongCard", "key.sign", **sign, serialNumber="1" * 24)
    for wrong in range(9):
        assert host.fails("wrongPin", "key.sign", **sign | {"pin": f"000{wrong}"})["triesLeft"] == 9 - wrong
    assert host.fails("refused", "key.sign", **sign)["guard"] == "lastPinTry"
    assert host.call("key.sign", **sign, force=["lastPinTry"])


def test_a_chain_asks_for_the_pin_once_and_before_the_tap(spawn):
    host = spawn("--simulate", "ton", "--ask-pin", "host")
    host.call("sim.remove")
    id = host.send("chain.run", [step("key.sign", params={"key": f"ton:{n}", "data": "00"}) for n in range(3)])
    assert "ton:0" in host.notification("pin.requested", id=id)["message"]
    assert not host.take("card.tapRequested")
    host.call("pin.provide", id, "5555")
    assert host.prompt(id) == "noCard"
    host.call("sim.insert", "default")
    assert len(host.result(id)["results"]) == 3 and not host.take("pin.requested")

    id, before = host.send("key.sign", "ton:0", "00"), host.apdus
    host.notification("pin.requested"), host.call("pin.provide", id, "five")
    assert host.error(id)["kind"] == "wrongPin" and host.apdus == before


def test_a_vault_key_needs_no_reader(spawn):
    host = spawn("--simulate", "none")
    host.call("sim.removeReader", "cardpipe")
    steps = [step("vault.createKey", params={"name": "k"}), step("key.sign", params={"key": "vault:k", "data": ""})]
    assert len(host.call("chain.run", steps)["results"]) == 2
    assert [entry["key"] for entry in host.call("key.list")["keys"]] == ["vault:k"]


def test_the_list_has_every_card_that_is_there_and_names_what_it_skips(spawn, tmp_path):
    host = spawn("--simulate", "ton", "--home", tmp_path, "--ask-pin", "host")
    host.call("vault.createKey", name="k", pin="1")
    (tmp_path / "vault/broken.json").write_text("{")
    cards = {"second": {"kind": "ton"}, "bank": {"kind": "blank"}, "seedless": {"kind": "ton", "seed": False}}
    for reader, kind in cards.items():
        host.call("sim.addReader", reader)
        host.call("sim.insert", card=host.call("sim.create", **kind)["card"], reader=reader)
    host.call("sim.addReader", "empty")
    waiting = [host.send("key.sign", key, "00") for key in ("vault:k", "ton:0")]
    host.notification("pin.requested")

    listing = host.call("key.list")
    assert [entry["key"] for entry in listing["keys"]] == ["vault:k", "ton:0", "ton:0"]
    assert listing["keys"][1]["serialNumber"] == SERIAL != listing["keys"][2]["serialNumber"]
    assert [entry.get("key") or entry["reader"] for entry in listing["skipped"]] == ["vault:broken", "seedless"]
    assert all(map(host.is_pending, waiting)) and not host.take("card.tapRequested")


def test_a_list_can_be_cancelled(host):
    host.call("sim.configure", 60_000)
    id = host.send("key.list")
    host.cancel(id)
    assert host.error(id)["kind"] == "cancelled"
    host.call("sim.remove")


@pytest.mark.parametrize("address", ["0:" + "0a" * 32, "0a" * 32, ":".join(["0a"] * 32)])
def test_a_recovery_record_takes_an_address_as_wallets_show_it(host, address):
    params = RECORD | {name: SAMPLE[name] for name in ("authenticationPassword", "commonSecret")} | {"password": "p"}
    error = host.fails("invalidParams", "ton.storeRecoveryRecord", **params | {"multisigAddress": "-1:" + "0a" * 32})
    assert "masterchain" in error["text"]
    host.ton("storeRecoveryRecord", **params | {"multisigAddress": address})
    assert host.ton("readRecoveryRecord", "p")["multisigAddress"] == "0A" * 32
