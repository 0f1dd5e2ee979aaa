"""age files, against the age program: Debian's, and 1.3 where Tests/run could install it."""

import base64
import hashlib
import json
import os
import random
import subprocess

import pytest
from security_keys import PIN, Key, check
from test_keys import ssh_keygen_accepts
from yubikit.core import Tlv

from host import BINARY, ROOT, eventually
from terminal import Terminal

NEW_AGE = ROOT / ".build/conda/bin/age"
DATA = random.Random(1).randbytes(70_000)


@pytest.fixture(params=["age", NEW_AGE], ids=["debian", "1.3"])
def age(request, tmp_path):
    """Runs age on a terminal, and types `pin` if that is asked for. Returns its status, output and screen."""
    if request.param == NEW_AGE and not NEW_AGE.exists():
        pytest.skip("needs age 1.3, which Tests/run installs with micromamba")
    (tmp_path / "age-plugin-cardpipe").symlink_to(BINARY)

    def run(*words, data, pin=None):
        terminal, given, made = Terminal(), tmp_path / "in", tmp_path / "out"
        given.write_bytes(data)
        environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        command = ["sh", "-c", '"$@"; echo "ended $?." >&2', "sh", request.param, *words, given]
        with made.open("wb") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": terminal.theirs}
            with subprocess.Popen(command, env=environment, preexec_fn=terminal.adopt, **options):
                shown = terminal.expect(b" PIN:") if pin else b""
                if pin:
                    eventually(lambda: not terminal.echoes), terminal.type(pin.encode() + b"\n")
                shown += terminal.expect(b"ended ")
                return int(terminal.expect(b".")[:-1]), made.read_bytes(), shown.decode()

    run.is_new = request.param == NEW_AGE
    return run


def identity(folder, key):
    (folder / "identity").write_bytes(subprocess.check_output([BINARY, "age-identity", key]))
    return folder / "identity"


def paper(folder):
    subprocess.run(["age-keygen", "-o", folder / "paper"], check=True, capture_output=True)
    return subprocess.check_output(["age-keygen", "-y", folder / "paper"], text=True).strip()


def binary(armored):
    return base64.b64decode("".join(armored.splitlines()[1:-1]))


def go_both_ways(age, call, key, folder):
    """`call` lets go of the TPM after each request, as swtpm serves one program at a time."""
    recipient, named = call("key.getPublicKey", key)["age"], identity(folder, key)
    assert f"# recipient: {recipient}\n" in named.read_text()
    ours = call("key.encrypt", [paper(folder), recipient], DATA.hex())["armored"].encode()
    assert age("-d", "-i", folder / "paper", data=ours)[:2] == (0, DATA)
    assert age("-d", "-i", named, data=ours, pin=PIN)[:2] == (0, DATA)

    to_us = ["-r", recipient] if age.is_new or not recipient.startswith("age1tag") else ["-i", named]
    theirs, armored = (age("-e", *to_us, *flags, data=DATA)[1] for flags in ([], ["-a"]))
    for form in ({"ciphertext": theirs.hex()}, {"ciphertext": armored.hex()}, {"armored": armored.decode()}):
        assert call("key.decrypt", key=key, pin=PIN, **form)["data"] == DATA.hex().upper()
    status, plain, screen = age("-d", "-j", "cardpipe", data=theirs, pin=PIN)
    assert (status, plain) == (0, DATA) and PIN not in screen and screen.count("Tries left: 3.") == 1
    return screen


def test_a_tpm_key(age, spawn, swtpm, monkeypatch, tmp_path):
    monkeypatch.setenv(*swtpm().popitem())

    def call(*positional, **named):
        host = spawn()
        result = host.call(*positional, **named)
        host.close()
        return result

    call("vault.createKey", name="k", backend="tpm", pin=PIN)
    go_both_ways(age, call, "vault:k", tmp_path)


def test_a_piv_key_with_a_pin_and_a_touch(age, present, tmp_path):
    host = present("security-key", "empty=true")
    entry = host.call("piv.generateKey", slot="9d", pinPolicy="always", touchPolicy="always")
    assert "Touch your security key" in go_both_ways(age, host.call, "piv:9d", tmp_path)

    ours = host.call("key.encrypt", [entry["publicKey"]], "00")["armored"].encode()
    status, plain, screen = age("-d", "-j", "cardpipe", data=ours, pin="000000")
    assert (status, plain) == (1, b"") and "Tries left: 2" in screen
    others = host.call("key.encrypt", [host.call("vault.createKey", name="k", backend="software")["publicKey"]], "00")
    host.call("vault.deleteKey", "k")
    for how in (["-j", "cardpipe"], ["-i", tmp_path / "identity"]):
        status, _, screen = age("-d", *how, data=others["armored"].encode())
        assert status == 1 and "no identity matched" in screen and "PIN" not in screen


def test_an_openpgp_x25519_key(age, meddled, tmp_path):
    host, card = meddled(empty=True)
    card.key.generate_openpgp("decrypt", "X25519")
    go_both_ways(age, host.call, "openpgp:decrypt", tmp_path)


def test_a_released_identity_opens_its_file(age, monkeypatch, tmp_path):
    monkeypatch.setenv("CARDPIPE_HOME", str(tmp_path / "home"))
    subprocess.run(["cp", "-r", ROOT / "Tests/Released/home", tmp_path], check=True)
    named, sealed = ROOT / "Tests/Released/age-identity.txt", ROOT / "Tests/Released/secret.age"
    assert age("-d", "-i", named, data=sealed.read_bytes())[:2] == (0, b"A secret\n")


def test_what_age_1_3_made_for_a_known_key(host, shared):
    vector = json.loads((shared / "vault/age-tag.json").read_text())
    key = Key(host)
    key.manage(), key.send("FE119D", Tlv(6, bytes.fromhex(vector["privateScalarHex"]))), key.retap()
    assert host.call("key.getPublicKey", "piv:9d")["age"] == vector["recipient"]
    for form in ({"ciphertext": base64.b64decode(vector["binaryBase64"]).hex()}, {"armored": vector["armored"]}):
        assert (
            bytes.fromhex(host.call("key.decrypt", key="piv:9d", pin=PIN, **form)["data"]).decode()
            == vector["plaintext"]
        )


@pytest.fixture
def sealed(host):
    host.call("vault.createKey", "k")
    recipient = host.call("key.getPublicKey", "vault:k")["age"]
    return lambda data, *others: binary(host.call("key.encrypt", [*others, recipient], data.hex())["armored"])


@pytest.mark.parametrize("size", [0, 1, 65_535, 65_536, 65_537, 7 << 20])
def test_every_size_comes_back(host, sealed, size):
    assert host.call("key.decrypt", "vault:k", sealed(b"x" * size).hex())["data"] == "78" * size


def test_a_damaged_file_gives_nothing(host, sealed, tmp_path):
    whole, long = sealed(b"secret", paper(tmp_path)), sealed(DATA)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    cut = [whole[:at] for at in range(len(whole))] + [long[: -(len(DATA) - 65_536 + 16)]]
    for damaged in [*flipped, *cut, whole + b"\0", whole.replace(b"\n", b"\r\n")]:
        assert host.error(host.send("key.decrypt", "vault:k", damaged.hex()))["kind"] in ("corrupt", "wrongSecret")


def test_the_number_of_stanzas_has_a_limit(host, sealed):
    first, rest = sealed(b"").split(b"\n", 1)
    for count, words in [(255, "has been changed"), (256, "over 256 stanzas")]:
        padded = first + b"\n" + b"-> other\n\n" * count + rest
        assert words in host.fails("corrupt", "key.decrypt", "vault:k", padded.hex())["text"]


def test_a_file_for_another_key_or_with_a_bad_point_costs_no_pin(host, sealed, tmp_path):
    other = sealed(b"")
    key = Key(host)
    assert host.fails("wrongSecret", "key.decrypt", "piv:9a", other.hex())["param"] == "key"
    key.generate_openpgp("decrypt", "X25519")
    host.fails("wrongSecret", "key.decrypt", "openpgp:decrypt", other.hex())
    lines = binary(host.call("key.encrypt", [paper(tmp_path)], "")["armored"]).split(b"\n")
    lines[1] = b"-> X25519 " + b"A" * 43
    host.fails("corrupt", "key.decrypt", "openpgp:decrypt", b"\n".join(lines).hex())
    backup = host.call("vault.backup", "00", "password")["backup"]
    assert "vault.restore" in host.fails("wrongSecret", "key.decrypt", key="vault:k", armored=backup)["text"]
    ecies = host.call("vault.encrypt", name="k", data="00")["ciphertext"]
    assert "P-256" in host.fails("invalidParams", "key.decrypt", "openpgp:decrypt", ecies)["text"]


def test_only_a_key_that_decrypts_is_a_recipient(host):
    Key(host, model="yubikey-5.7").generate_openpgp("sign", "P-256")
    host.call("piv.generateKey", slot="9c", algorithm="P-384")
    keys = {entry["key"]: entry.get("age", "")[:7] for entry in host.call("key.list")["keys"]}
    assert {name for name, prefix in keys.items() if prefix} == {"piv:9a", "openpgp:decrypt"}
    done = subprocess.run([BINARY, "age-identity", "--simulate", "ton", "ton:0"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and "does not decrypt" in done.stderr


def test_recipients_as_people_have_them(host, sealed, tmp_path):
    entry, native = host.call("key.getPublicKey", "vault:k"), paper(tmp_path)
    listed = f"\ufeff# mine\r\n {entry['age'].upper()} \r\n\r\n{native}\r\n{entry['openssh']}"
    assert binary(host.call("key.encrypt", [listed, entry["publicKey"]], "")["armored"]).count(b"\n-> ") == 2
    typo = native[:-1] + ("q" if native[-1] != "q" else "p")
    edwards = host.call("key.getPublicKey", "ton:0")["openssh"]
    secret = (tmp_path / "paper").read_text()
    for text, cause in [(typo, "typo"), (secret, "identity"), ("vault:k", "key's name"), (edwards, "Ed25519")]:
        said = host.fails("invalidParams", "key.encrypt", [text], "")["text"]
        assert cause in said and secret.split()[-1][-20:] not in said


@pytest.mark.parametrize(("algorithm", "name"), [("P-256", "sha256"), ("P-384", "sha384"), ("RSA-2048", "sha256")])
def test_a_digest_stands_for_its_data(host, algorithm, name):
    Key(host).generate_openpgp("sign", algorithm)
    host.call("piv.generateKey", slot="9c", algorithm=algorithm)
    digest = hashlib.new(name, DATA).hexdigest()
    for key in ("piv:9c", "openpgp:sign"):
        entry = host.call("key.getPublicKey", key)
        assert host.fails("invalidParams", "key.sign", key=key, digest="00" * 33, pin="000000")["param"] == "digest"
        signature = host.call("key.sign", key=key, digest=digest, pin=PIN)["signature"]
        check(entry, DATA, signature)
        for given, verdict in [(digest, True), (digest[::-1], False)]:
            assert (
                host.call("key.verify", publicKey=entry["publicKey"], digest=given, signature=signature)["valid"]
                == verdict
            )
    assert host.call("piv.getInfo")["pinTriesLeft"] == 3


@pytest.mark.parametrize("name", ["sha256", "sha512"])
def test_an_sshsig_of_a_digest_is_one_of_the_file(host, tmp_path, name):
    digest, entry = hashlib.new(name, DATA).hexdigest(), host.call("key.getPublicKey", "ton:0")
    assert host.fails("invalidParams", "key.sign", key="ton:0", digest=digest, pin="5555")["param"] == "digest"
    armored = host.call("key.sign", key="ton:0", digest=digest, format="sshsig", namespace="file", pin="5555")[
        "armored"
    ]
    assert ssh_keygen_accepts(tmp_path, entry, armored, DATA)
    signed = {"publicKey": entry["openssh"], "armored": armored, "namespace": "file"}
    assert host.call("key.verify", digest=digest, **signed) == host.call("key.verify", data=DATA.hex(), **signed)
    assert host.call("key.verify", digest=digest, **signed)["valid"]
    other = hashlib.sha384(DATA).hexdigest()
    assert name[3:] in host.fails("invalidParams", "key.verify", digest=other, **signed)["text"]
