"""Device-bound keys, in software and on a real swtpm."""

import hashlib
import json
import os
import socket
import subprocess
import threading
import unicodedata
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.x963kdf import X963KDF

from host import BINARY, Failure, converse, eventually, line, request
from terminal import Terminal
from ton import some_bytes

DER, PEM = serialization.Encoding.DER, serialization.Encoding.PEM
SPKI = serialization.PublicFormat.SubjectPublicKeyInfo


@pytest.fixture
def open_vault(spawn, tmp_path):
    def open_vault(environment=(), **options):
        inherited = {name: value for name, value in os.environ.items() if name not in ("GPG_TTY", "TPM2OPENSSL_TCTI")}
        return spawn("--simulate", "none", "--home", tmp_path / "home", env=inherited | dict(environment), **options)

    return open_vault


@pytest.fixture(params=["software", "tpm"])
def backend(request, swtpm):
    return swtpm() if request.param == "tpm" else {}


def openssl_verifies(folder, public_key, data, signature):
    (folder / "key.pem").write_text(public_key)
    (folder / "signature").write_bytes(bytes.fromhex(signature))
    command = ["openssl", "dgst", "-sha256", "-verify", folder / "key.pem", "-signature", folder / "signature"]
    return subprocess.run(command, input=bytes.fromhex(data), capture_output=True).returncode == 0


@pytest.mark.parametrize("pin", [None, "p\u00e4ss 100%"])
def test_create_sign_encrypt_decrypt_delete(open_vault, backend, tmp_path, pin):
    host = open_vault(backend)
    key = host.call("vault.createKey", name="a.B_1-", pin=pin)
    assert key["backend"] == host.call("vault.status")["backend"] == ("tpm" if backend else "software")
    host.fails("alreadyExists", "vault.createKey", key["name"])

    host = open_vault(backend)
    assert host.call("vault.listKeys")["keys"] == [host.call("vault.getPublicKey", key["name"])] == [key]
    use = {"name": key["name"], "pin": pin}
    for message in ({"data": "C0FFEE"}, {"digest": hashlib.sha256(b"\xc0\xff\xee").hexdigest()}):
        der, raw = (host.call("vault.sign", **use, **message, format=form)["signature"] for form in ("der", "raw"))
        assert openssl_verifies(tmp_path, key["publicKey"], "C0FFEE", der) and len(raw) == 128
        for signature, is_valid in [(der, True), (raw, True), (raw[::-1], False), ("", False)]:
            assert (
                host.call("vault.verify", publicKey=key["publicKey"], **message, signature=signature)["valid"]
                is is_valid
            )
    for data, iv in [("", "variable"), (some_bytes(100_000), "zero")]:
        ciphertext = host.call("vault.encrypt", name=key["name"], data=data, iv=iv)["ciphertext"]
        assert host.call("vault.decrypt", **use, ciphertext=ciphertext)["data"] == data

    assert (
        host.fails("invalidParams", "vault.sign", name=key["name"], data="", pin=None if pin else "1")["param"] == "pin"
    )
    if pin:
        host.fails("wrongPin", "vault.sign", name=key["name"], data="", pin=unicodedata.normalize("NFD", pin))
        host.call("vault.sign", **use, data="")
        assert "9182" not in str(host.fails("wrongPin", "vault.sign", name=key["name"], data="", pin="9182"))
    host.call("vault.deleteKey", key["name"])
    host.fails("notFound", "vault.sign", key["name"], "00")


def test_another_tpm_can_use_none_of_it(open_vault, swtpm):
    host = open_vault(swtpm())
    host.call("vault.createKey", "key")
    ciphertext = host.call("vault.encrypt", "key", "01")["ciphertext"]
    elsewhere = open_vault(swtpm())
    assert "another machine" in elsewhere.fails("unavailable", "vault.sign", "key", "01")["text"]
    assert "another machine" in elsewhere.fails("unavailable", "vault.decrypt", "key", ciphertext)["text"]


@pytest.mark.parametrize("named", [False, True])
def test_asking_for_a_tpm_never_falls_back(open_vault, tmp_path, named):
    host = open_vault({"TPM2OPENSSL_TCTI": f"swtpm:path={tmp_path}/nothing"} if named else {}, stderr=subprocess.PIPE)
    status = host.call("vault.status")
    assert status["backend"] == "software" and ("does not answer" if named else "--simulate") in status["reason"]
    assert host.fails("unavailable", "vault.createKey", name="key", backend="tpm")["text"] == status["reason"]
    assert host.call("vault.listKeys") == {"keys": []}
    assert (host.close(), host.process.stderr.read()) == (0, b"")


def test_a_missing_provider_is_named(open_vault, swtpm, tmp_path):
    assert "tpm2-openssl" in open_vault({**swtpm(), "OPENSSL_MODULES": str(tmp_path)}).call("vault.status")["reason"]


def test_a_thousand_operations_exhaust_no_handles(open_vault, swtpm):
    host = open_vault(swtpm())
    for name in "abcde":
        host.call("vault.createKey", name)
    sealed = {name: host.call("vault.encrypt", name, "01")["ciphertext"] for name in "abcde"}
    ids = [
        host.send(*call)
        for name in "abcde" * 100
        for call in [("vault.sign", name, "01"), ("vault.decrypt", name, sealed[name])]
    ]
    assert [host.result(id).get("data") for id in ids] == [None, "01"] * 500


def test_the_lockout_is_announced_and_named_and_no_pin_is_repeated(open_vault, swtpm):
    host = open_vault(swtpm())
    host.call("vault.createKey", name="key", pin="right"), host.call("vault.createKey", "open")
    errors = [host.fails("wrongPin", "vault.sign", name="key", data="", pin=pin) for pin in "aaaabc"]
    assert [error["triesLeft"] for error in errors] == [2, 2, 2, 2, 1, 0] and "lockout" in errors[0]["text"]
    assert "lockout" in host.fails("pinBlocked", "vault.sign", name="key", data="", pin="right")["text"]
    host.fails("pinBlocked", "vault.sign", "open", "")


def test_the_provider_is_loaded_only_for_the_vault(open_vault, swtpm):
    host = open_vault(swtpm())
    maps = Path(f"/proc/{host.process.pid}/maps")
    host.call("rpc.discover"), host.call("sim.create", "ton")
    if not os.access(maps, os.R_OK) or os.getuid():
        pytest.skip("the worker forbids reading its memory map to all but root")
    assert "tpm2.so" not in maps.read_text()
    host.call("vault.status")
    assert "tpm2.so" in maps.read_text()


def test_two_workers_that_race_for_a_name_do_not_replace_each_other(open_vault):
    hosts = [open_vault() for _ in range(3)]
    calls = [(host, host.send("vault.createKey", f"key{n}")) for n in range(40) for host in hosts]
    made = []
    for host, id in calls:
        try:
            made.append(host.result(id))
        except Failure as failure:
            assert failure.data["kind"] == "alreadyExists"
    assert sorted(made, key=lambda key: key["name"]) == hosts[0].call("vault.listKeys")["keys"] and len(made) == 40


def test_bad_params_and_a_damaged_key(open_vault, tmp_path):
    host = open_vault()
    for name in ("", "../x", ".hidden", "a/b", "a" * 65, "\u00e9", "a\0", 1):
        host.fails("invalidParams", "vault.createKey", name)
    host.fails("invalidParams", "vault.createKey", name="key", pin="1", presence=True)
    host.fails("invalidParams", "vault.createKey", name="key", pin="1\0")
    host.fails("invalidParams", "vault.sign", name="key", data="", digest="00" * 32)
    host.fails("invalidParams", "vault.encrypt", data="")
    other_curve = ec.generate_private_key(ec.SECP256K1()).public_key().public_bytes(PEM, SPKI).decode()
    for key in ("04" + "01" * 64, other_curve, "-----BEGIN PUBLIC KEY-----\nAAAA"):
        host.fails("invalidParams", "vault.encrypt", publicKey=key, data="")

    host.call("vault.createKey", "key")
    path = tmp_path / "home/vault/key.json"
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text(damaged := path.read_text().replace("none", "pin"))
    for method in ("getPublicKey", "createKey", "deleteKey"):
        host.fails("corrupt", f"vault.{method}", "key")
    whole = host.call("vault.createKey", "whole")
    listing = host.call("vault.listKeys")
    (entry,) = listing["damaged"]
    assert listing["keys"] == [whole] and entry["name"] == "key" and str(path) in entry["message"]
    assert path.read_text() == damaged


def test_apples_ciphertexts_decrypt(open_vault, shared, tmp_path):
    host = open_vault()
    host.call("vault.createKey", "apple")
    path = tmp_path / "home/vault/apple.json"
    for vector in json.loads((shared / "vault/vectors.json").read_text())["appleECIES"]["vectors"]:
        # No method imports a key, so this writes the documented file.
        key = ec.derive_private_key(int(vector["privateScalar"], 16), ec.SECP256R1())
        record = json.loads(path.read_text())
        del record["checksum"]
        record["publicKey"] = vector["publicKey"]
        record["blob"] = key.private_bytes(
            DER, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        ).hex()
        record["checksum"] = hashlib.sha256(json.dumps(record, separators=(",", ":")).encode()).hexdigest().upper()
        path.write_text(json.dumps(record))
        assert host.call("vault.decrypt", "apple", vector["ciphertext"])["data"] == vector["plaintext"].upper()


@pytest.mark.parametrize("iv", ["variable", "zero"])
def test_another_library_decrypts_ours(host, iv):
    key = ec.generate_private_key(ec.SECP256R1())
    point = key.public_key().public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)
    ciphertext = bytes.fromhex(host.call("vault.encrypt", publicKey=point.hex(), data="C0FFEE", iv=iv)["ciphertext"])
    secret = key.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(key.curve, ciphertext[:65]))
    derived = X963KDF(hashes.SHA256(), 32, ciphertext[:65]).derive(secret)
    assert (
        AESGCM(derived[:16]).decrypt(derived[16:] if iv == "variable" else bytes(16), ciphertext[65:], None).hex()
        == "c0ffee"
    )


def test_each_kind_of_bad_ciphertext_has_its_own_error(host):
    host.call("vault.createKey", "a"), host.call("vault.createKey", "b")
    good = host.call("vault.encrypt", "a", "0102")["ciphertext"]
    for name, ciphertext, cause in [
        ("a", good[:160], "cut short"),
        ("a", "04" + "01" * 64 + good[130:], "point"),
        ("a", good[:-2] + f"{int(good[-2:], 16) ^ 1:02X}", "changed"),
        ("b", good, "another key"),
    ]:
        assert cause in host.fails("corrupt", "vault.decrypt", name, ciphertext)["text"]


def enter(terminal, keys):
    shown = terminal.expect(b"PIN:")
    eventually(lambda: not terminal.echoes)
    terminal.type(keys)
    return shown


def test_a_presence_key_through_a_real_pinentry(open_vault, backend, tmp_path):
    terminal = Terminal()
    host = open_vault({**backend, "CARDPIPE_PINENTRY": "pinentry-tty", "LC_ALL": "C.UTF-8"}, preexec_fn=terminal.adopt)
    mistyped = host.send("vault.createKey", name="key", presence=True)
    enter(terminal, b"10%\n"), enter(terminal, b"11%\n")
    assert host.error(mistyped)["kind"] == "wrongPin"
    creation = host.send("vault.createKey", name="key", presence=True)
    enter(terminal, b"10%\n"), enter(terminal, b"10%\n")
    key = host.result(creation)
    host.fails("invalidParams", "vault.sign", name="key", data="01", pin="10%")

    signing = host.send("vault.sign", name="key", data="01", prompt="Pay 100%0A\nBYE\x1b[2J")
    host.notification("vault.presenceRequested", id=signing)
    assert host.is_pending(signing)
    assert rb"Pay 100%0A\nBYE\u{1B}[2J" in enter(terminal, b"10%\n")
    assert openssl_verifies(tmp_path, key["publicKey"], "01", host.result(signing)["signature"])

    for keys, kind in [(b"wrong\n", "wrongPin"), (b"\x04", "declined")]:
        signing = host.send("vault.sign", "key", "01")
        enter(terminal, keys)
        assert host.error(signing)["kind"] == kind

    signing = host.send("vault.sign", "key", "01")
    enter(terminal, b"")
    host.cancel(signing)
    assert host.error(signing)["outcome"] == "notDone" and host.call("vault.listKeys")["keys"] == [key]
    assert not any(task.read_text() for task in Path(f"/proc/{host.process.pid}/task").glob("*/children"))


@pytest.mark.parametrize("program", ["pinentry-tty", "pinentry-curses", "no-such-pinentry", "true"])
def test_presence_with_nowhere_to_ask_is_unavailable(open_vault, program):
    host = open_vault({"CARDPIPE_PINENTRY": program}, start_new_session=True)
    host.fails("unavailable", "vault.createKey", name="key", presence=True)


@pytest.fixture
def pinentry(tmp_path):
    """The environment for a pinentry that runs a shell command when it is asked for the PIN."""
    script = tmp_path / "pinentry"
    script.write_text(
        '#!/bin/sh\necho OK\nwhile read -r line; do [ "$line" = GETPIN ] && eval "$GETPIN" || echo OK; done'
    )
    script.chmod(0o700)
    return lambda command: {"CARDPIPE_PINENTRY": str(script), "GETPIN": command}


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("echo ERR 83886142", "timeout"),
        ("echo ERR 83918950", "unavailable"),
        ("exit", "unavailable"),
        ("echo ERR without a number", "unavailable"),
        (f"echo D {'1' * 65}; echo OK", "wrongPin"),
        ("echo D %00; echo OK", "wrongPin"),
        ("exec <&-; echo D 1234; echo OK", "unavailable"),
        ("trap '' INT; exec sleep 600", "timeout"),
    ],
)
def test_a_pinentry_that_gives_no_usable_pin_makes_no_key(open_vault, pinentry, monkeypatch, command, kind):
    monkeypatch.setattr("host.PATIENCE", 200)
    host = open_vault(pinentry(command))
    error = host.fails(kind, "vault.createKey", name="key", presence=True)
    assert error.get("outcome") == ("notDone" if kind == "timeout" else None)
    assert host.call("vault.listKeys") == {"keys": []}


def test_a_host_that_stops_waiting_for_a_pin(open_vault, pinentry):
    environment = pinentry("exec sleep 600")
    replies = converse(
        line(request("vault.createKey", {"name": "key", "presence": True})), env=os.environ | environment
    )
    assert replies[-1]["error"]["data"]["kind"] == "cancelled"

    host = open_vault(environment)
    asking, queued = host.send("vault.createKey", name="key", presence=True), host.send("vault.createKey", "queued")
    host.notification("vault.presenceRequested")
    for id in (queued, asking):
        host.cancel(id)
        assert host.error(id).items() >= {"kind": "cancelled", "outcome": "notDone"}.items()
    assert host.call("vault.listKeys") == {"keys": []}


def test_a_tpm_that_goes_away_is_unavailable_and_nothing_falls_back(open_vault, swtpm):
    host = open_vault(swtpm())
    host.call("vault.createKey", "key")
    swtpm.processes[0].terminate(), swtpm.processes[0].wait()
    assert "may be gone" in host.fails("unavailable", "vault.sign", "key", "00")["text"]
    assert "may be gone" in host.fails("unavailable", "vault.createKey", "other")["text"]
    assert [key["name"] for key in host.call("vault.listKeys")["keys"]] == ["key"]


def test_a_tpm_that_this_user_may_not_open_is_named(isolated):
    """The device is a plain file in a /dev of the test's own."""
    script = "mount -t tmpfs none /dev && install -m 0 /etc/passwd /dev/tpmrm0 && "
    script += 'exec setpriv --bounding-set=-all --inh-caps=-all "$0" call vault.status --field reason'
    assert b"group tss" in subprocess.check_output(["unshare", "--mount", "sh", "-c", script, BINARY])


def test_the_doctor_finds_a_tpm_and_a_pinentry(swtpm, pinentry):
    environment = os.environ | swtpm() | pinentry("")
    report = subprocess.check_output([BINARY, "doctor", "--simulate", "none"], env=environment, text=True)
    assert {"ok    TPM: usable", "ok    pinentry: usable", "ok    home: in memory"} <= set(report.splitlines())


@pytest.mark.parametrize("refusal", [b"", bytes.fromhex("80010000000A00000101")], ids=["hangs up", "refuses"])
def test_a_wrong_pin_warns_of_the_lockout_even_if_the_tpm_does_not_tell_its_tries(open_vault, swtpm, tmp_path, refusal):
    real = swtpm()["TPM2OPENSSL_TCTI"].removeprefix("swtpm:path=")
    ask_for_tries = bytes.fromhex("0000017A000000060000020E")

    def relay(server):
        while True:
            with server.accept()[0] as client, socket.socket(socket.AF_UNIX) as tpm:
                command = client.recv(4096)
                if ask_for_tries in command:
                    client.sendall(refusal)
                elif command:
                    tpm.connect(real), tpm.sendall(command), client.sendall(tpm.recv(4096))

    (tmp_path / "s.ctrl").symlink_to(real + ".ctrl")
    server = socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX)
    threading.Thread(target=relay, args=[server], daemon=True).start()
    host = open_vault({"TPM2OPENSSL_TCTI": f"swtpm:path={tmp_path}/s"})
    assert host.call("vault.createKey", name="key", pin="right")["backend"] == "tpm"
    error = host.fails("wrongPin", "vault.sign", name="key", data="", pin="wrong")
    assert "triesLeft" not in error and "as few as three" in error["text"]


def test_a_tpm_with_an_owner_password_is_not_the_default(open_vault, swtpm):
    environment = swtpm()
    # TPM2_HierarchyChangeAuth for the owner, under its empty password.
    change = "8002 0000001F 00000129 40000001 00000009 40000009 0000 00 0000 0002 7077"
    with socket.socket(socket.AF_UNIX) as tpm:
        tpm.connect(environment["TPM2OPENSSL_TCTI"].removeprefix("swtpm:path="))
        tpm.sendall(bytes.fromhex(change))
        assert tpm.recv(4096)[6:10] == bytes(4)
    host = open_vault(environment)
    status = host.call("vault.status")
    assert status["backend"] == host.call("vault.createKey", "key")["backend"] == "software"
    assert "owner password" in status["reason"]
    host.fails("unavailable", "vault.createKey", name="other", backend="tpm")
    report = subprocess.check_output([BINARY, "doctor", "--simulate", "none"], env=os.environ | environment, text=True)
    assert "note  TPM" in report


@pytest.mark.parametrize("locale", ["C", "xx_XX.UTF-8"])
def test_pinentry_shows_any_text_without_a_usable_locale(open_vault, locale):
    terminal = Terminal()
    environment = {"CARDPIPE_PINENTRY": "pinentry-curses", "LC_ALL": locale, "TERM": "vt100"}
    host = open_vault(environment, preexec_fn=terminal.adopt)
    creation = host.send("vault.createKey", name="key", presence=True)
    for _ in range(2):
        terminal.expect(b"Cancel"), terminal.type(b"1\r")
    host.result(creation)
    signing = host.send("vault.sign", name="key", data="01", prompt="Pay 5 \u20ac")
    terminal.expect(b"Pay 5"), terminal.expect(b"Cancel"), terminal.type(b"1\r")
    assert host.result(signing)["signature"]
