"""Other people's programs on our virtual key, and our client on another's card, through the real pcscd."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from jcecard.main import OpenPGPCard
from security_keys import FACTORY_KEY, PIN, TRUST, check, decrypts, signs
from ssh import script

from rig import READERS, ScriptedCard

YKMAN = [Path(sys.executable).with_name("ykman"), "-r", READERS[0]]
PIV_TOOL = ["yubico-piv-tool", "-r", READERS[0]]


@pytest.fixture
def run(tmp_path):
    """Runs a program where it sees no other process: ykman kills scdaemon by name, and gpg leaves daemons behind."""

    def run(*command, **options):
        environment = os.environ | {"HOME": str(tmp_path), "GNUPGHOME": str(tmp_path)}
        command = ["unshare", "-pf", "--mount-proc", *map(str, command)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def presented(present):
    return lambda *params: present("security-key", *params)


def public_key(text):
    return serialization.load_pem_public_key(text.encode())


@pytest.mark.parametrize(
    ("firmware", "algorithms"), [("5.4.3", ["ECCP256", "RSA2048"]), ("5.7.4", ["ED25519", "ECCP384"])]
)
def test_ykman_uses_the_virtual_key_and_we_use_what_it_made(presented, run, firmware, algorithms):
    host = presented(f"firmware={firmware}", "empty=true")
    assert firmware in run(*YKMAN, "info")
    run(*YKMAN, "piv", "access", "change-management-key", "-m", FACTORY_KEY.hex(), "-P", PIN, "--protect", "-f")
    for slot, algorithm in zip(("9a", "9c"), algorithms, strict=True):
        made = run(*YKMAN, "piv", "keys", "generate", "-P", PIN, "-a", algorithm, slot, "-")
        assert public_key(host.call("key.getPublicKey", f"piv:{slot}")["publicKey"]) == public_key(made)
        signs(host, f"piv:{slot}")
    ours = host.call("piv.generateKey", slot="9d", pin=PIN)["publicKey"]
    run(*YKMAN, "piv", "certificates", "generate", "-P", PIN, "-s", "CN=ours", "9d", "-", input=ours)
    certificate = host.call("piv.getCertificate", "9d")["certificate"]
    host.call("piv.putCertificate", slot="82", certificate=certificate, pin=PIN)
    assert run(*YKMAN, "piv", "certificates", "export", "82", "-").strip() == certificate.strip()
    chain = [run(*YKMAN, "piv", *words, "-") for words in (["keys", "attest", "9d"], ["certificates", "export", "f9"])]
    assert host.call("piv.verifyAttestation", certificates=chain, trust=TRUST)["publicKey"] == ours

    run(*YKMAN, "oath", "accounts", "add", "-o", "HOTP", "-i", "Theirs", "me", "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ")
    host.call("oath.add", "otpauth://hotp/Ours:me?secret=GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ&counter=1")
    run(*YKMAN, "oath", "access", "change", "-n", "grüß")
    assert host.call("oath.getCodes", names=["Theirs:me"], password="grüß")["codes"][0]["code"] == "755224"
    assert run(*YKMAN, "oath", "accounts", "code", "-s", "-p", "grüß", "Ours:me") == "287082\n"
    assert "3.4" in run(*YKMAN, "openpgp", "info")


def test_yubico_piv_tool_and_opensc_use_the_virtual_key_and_we_use_what_they_made(presented, run, tmp_path):
    host = presented()
    (tmp_path / "message").write_bytes(b"abc")
    (tmp_path / "digest").write_bytes(hashlib.sha256(b"abc").digest())
    entry = host.call("key.getPublicKey", "piv:9a")
    for words in (
        [
            *PIV_TOOL,
            "-a",
            "verify-pin",
            "-P",
            PIN,
            "--sign",
            "-s",
            "9a",
            "-A",
            "ECCP256",
            "-H",
            "SHA256",
            "-i",
            "message",
        ],
        ["pkcs11-tool", "--sign", "-m", "ECDSA", "--id", "01", "--pin", PIN, "-f", "openssl", "-i", "digest"],
    ):
        run(*words, "-o", "signature")
        check(entry, b"abc", (tmp_path / "signature").read_bytes().hex())
        (tmp_path / "signature").unlink()

    made = run(*PIV_TOOL, "-a", "generate", "-s", "9d", "-A", "ECCP256")
    assert public_key(host.call("key.getPublicKey", "piv:9d")["publicKey"]) == public_key(made)
    decrypts(host, "piv:9d")
    (tmp_path / "key").write_text(FACTORY_KEY.hex(":"))
    run("env", "PIV_EXT_AUTH_KEY=key", "piv-tool", "-A", "M:9B:03", "-s", "00:47:00:9C:05:AC:03:80:01:14:00")
    signs(host, "piv:9c")


@pytest.mark.parametrize(
    ("setup", "algorithms"),
    [
        ("admin\nkdf-setup\n", ["RSA-2048"] * 3),
        ("admin\nkey-attr\n2\n1\n2\n1\n2\n1\n", ["Ed25519", "X25519", "Ed25519"]),
    ],
    ids=["RSA and hashed PINs", "25519"],
)
def test_gpg_generates_and_signs_on_the_virtual_key_and_we_sign_with_its_keys(
    presented, run, tmp_path, setup, algorithms
):
    host = presented("empty=true")
    pinentry = f"""echo OK
        while read -r line; do
            case $line in
            SETDESC*Admin*) pin=12345678 ;;
            SETDESC*) pin={PIN} ;;
            GETPIN) echo "D $pin" ;;
            esac
            echo OK
        done"""
    (tmp_path / "gpg-agent.conf").write_text(f"pinentry-program {script(tmp_path / 'pinentry', pinentry)}\n")
    (tmp_path / "scdaemon.conf").write_text("disable-ccid\n")
    (tmp_path / "gpg.conf").write_text("disable-dirmngr\nno-tty\n")
    (tmp_path / "commands").write_text(setup + "generate\nn\n0\nTest Key\nt@example.org\n\nO\nquit\n")
    session = """gpg --command-file commands --card-edit
        echo hello | gpg --sign --encrypt -r t@example.org | gpg --decrypt
        gpg --export-ssh-key t@example.org
        gpg --with-colons --card-status"""
    said = run("sh", "-ec", session)
    info = host.call("openpgp.getInfo")
    assert "hello" in said and [key["algorithm"] for key in info["keys"]] == algorithms
    assert "fpr:" + ":".join(key["fingerprint"] for key in info["keys"]) in said and info["serialNumber"] in said
    assert host.call("key.getPublicKey", "openpgp:authenticate")["openssh"].split()[1] in said
    signs(host, "openpgp:sign")
    signs(host, "openpgp:authenticate")
    assert host.call("openpgp.getInfo")["pinTriesLeft"] == 3


def test_we_sign_on_jcecard(pcscd, spawn, tmp_path):
    theirs = OpenPGPCard(storage_path=tmp_path)
    ScriptedCard(
        theirs.process_apdu, on_reset=lambda: (theirs.power_off(), theirs.power_on()), atr=theirs.get_atr()
    ).insert()
    host = spawn()
    assert host.call("card.identify")["applications"] == ["piv", "openpgp"]

    # In the other order it would go on signing with its RSA key.
    for attributes in ("0A162B06010401DA470F01", "06010800001100"):
        setup = ["00A4040006D27600012401", "00200083083132333435363738", "00DA00C1" + attributes, "0047800002B60000"]
        assert [host.call("card.transmit", apdu)["sw"] for apdu in setup] == ["9000"] * 4
        signs(host, "openpgp:sign")
    assert host.fails("wrongPin", "key.sign", key="openpgp:sign", data="00", pin="000000")["triesLeft"] == 2

    # It has no metadata, so its key is known by its placeholder.
    steps = [
        {"name": "made", "method": "piv.generateKey", "params": {"slot": "9a", "force": ["replaceKey"]}},
        {"name": "signed", "method": "key.sign", "params": {"key": "piv:9a", "data": "00", "pin": PIN}},
    ]
    results = host.call("chain.run", steps=steps)["results"]
    check(results["made"], b"\0", results["signed"]["signature"])


def test_git_and_ssh_use_the_key_while_ykman_does_in_between(presented, agent, run):
    host = presented()
    run(
        *YKMAN,
        "piv",
        "keys",
        "generate",
        "-m",
        FACTORY_KEY.hex(),
        "-a",
        "RSA2048",
        "--touch-policy",
        "always",
        "9c",
        "-",
    )
    default, named = agent(pin=PIN), agent("--key", "piv:9c", pin=PIN)
    assert [line.split()[2] for line in default.keys] == ["piv:9a", "openpgp:authenticate"]
    for signer in (default, named):
        for line in signer.keys:
            assert 'Good "git" signature' in signer.commit(line)
            assert "cardpipe:demo" in run(*YKMAN, "oath", "accounts", "code")
            assert signer.logs_in(line)
    assert "Touch your security key" in named.read("notices") and host.call("piv.getInfo")["pinTriesLeft"] == 3


@pytest.mark.parametrize("model", ["yubikey-5", "yubikey-5.7", "yubikey-4"])
def test_other_programs_use_a_key_that_we_have_set_up(presented, run, tmp_path, model):
    host = presented(f"model={model}", "empty=true")
    host.call("piv.setUp", "271828", "31415926")
    assert "protected by PIN" in run(*YKMAN, "piv", "info")
    run(*YKMAN, "piv", "keys", "generate", "-P", "271828", "-a", "ECCP256", "9d", "-")
    run(*YKMAN, "piv", "access", "unblock-pin", "-p", "31415926", "-n", "161803")
    entry = host.call("piv.generateKey", slot="9a", pin="161803", force=["replaceKey"])

    (tmp_path / "message").write_bytes(b"abc")
    (tmp_path / "digest").write_bytes(hashlib.sha256(b"abc").digest())
    theirs = "-a verify-pin -P 161803 --sign -s 9a -A ECCP256 -H SHA256 -i message -o theirs"
    opensc = "pkcs11-tool --sign -m ECDSA --id 01 --pin 161803 -f openssl -i digest -o opensc"
    run(*PIV_TOOL, *theirs.split()), run(*opensc.split())
    assert "PIV AUTH key" in run("pkcs15-tool", "--list-keys")
    for name in ("theirs", "opensc"):
        check(entry, b"abc", (tmp_path / name).read_bytes().hex())
    # yubico-piv-tool does not look for a stored management key by itself, and 2.2 knows only 3DES.
    if model != "yubikey-5.7":
        stored = run(*PIV_TOOL, "-a", "verify-pin", "-P", "161803", "-a", "read-object", "--id", "0x5fc109").split()[-1]
        run(*PIV_TOOL, f"--key={stored[-48:]}", "-a", "generate", "-s", "9e", "-A", "ECCP256")
