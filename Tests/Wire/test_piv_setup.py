"""From the factory to a certificate: piv.setUp, the PIN's changes, and certificate requests."""

import subprocess

import pytest
from cryptography import x509
from security_keys import FACTORY_KEY, MODELS, PIN, Key, signs
from yubikit.core import Tlv

from host import BINARY, Failure
from terminal import Terminal

NEW = {"newPin": "271828", "newPuk": "31415926"}
FORCE = {"force": ["replaceKey"]}


@pytest.fixture
def host(spawn):
    return spawn("--simulate", "none")


def check_set_up(host, key):
    key.retap()
    host.fails("wrongSecret", "piv.generateKey", slot="9c", managementKey=FACTORY_KEY.hex(), **FORCE)
    host.call("piv.generateKey", slot="9c", pin=NEW["newPin"], **FORCE)
    signs(host, "piv:9a", pin=NEW["newPin"])
    host.call("piv.unblockPin", NEW["newPuk"], NEW["newPin"])
    assert host.call("piv.getInfo").get("factorySecrets", []) == []


@pytest.mark.parametrize("model", MODELS)
def test_a_new_key_is_set_up_within_the_budget_and_keeps_its_keys(host, model):
    key = Key(host, model=model)
    everything = ["pin", "puk", "managementKey"] if "5" in model else None
    assert host.call("piv.getInfo").get("factorySecrets") == everything
    assert host.cost("piv.setUp", **NEW) <= 20
    check_set_up(host, key)
    host.call("piv.setUp", newPin="161803", newPuk="14142135", pin=NEW["newPin"], puk=NEW["newPuk"])
    host.call("piv.generateKey", slot="9d", pin="161803", **FORCE)


@pytest.mark.parametrize("fault", [{}, {"loseResponse": True}], ids=str)
@pytest.mark.parametrize("model", MODELS)
def test_a_removal_at_any_apdu_loses_nothing(host, model, fault):
    told = set()
    for count in range(21):
        key = Key(host, model=model)
        host.call("sim.fault", removeAfter=count, **fault)
        host.prompt(host.send("piv.setUp", **NEW, timeoutMs=0))
        host.call("sim.fault", removeAfter=10**6)
        key.retap()
        # A key without metadata says what it cannot tell, and its user then passes that.
        given = {}
        while True:
            try:
                host.call("piv.setUp", **NEW, **given)
                break
            except Failure as failure:
                assert "5" not in model and "cannot tell" in failure.data["text"], (count, failure.data)
                name = "puk" if "The PUK" in failure.data["text"] or "pin" in given else "pin"
                assert name not in given
                given[name] = NEW["new" + name.title()]
                told.add(name)
        check_set_up(host, key)
    assert told == (set() if "5" in model else {"pin", "puk"})


def test_a_wrong_value_changes_nothing(host):
    key = Key(host)
    for params in (
        {"newPin": PIN},
        {"newPuk": "12345678"},
        {"newPin": "12345"},
        {"newPin": "12345 "},
        {"pin": "654321"},
    ):
        host.fails("invalidParams", "piv.setUp", **NEW | params)
    host.fails("wrongSecret", "piv.setUp", **NEW, managementKey="AB" * 24)
    key.put_object("5FC109", Tlv(1, b"Ada Lovelace"))
    host.fails("wrongState", "piv.setUp", **NEW)
    assert len(host.call("piv.getInfo")["factorySecrets"]) == 3

    Key(host)
    host.call("piv.changePin", PIN, "654321")
    assert host.fails("invalidParams", "piv.setUp", **NEW)["param"] == "pin"
    assert host.fails("wrongPin", "piv.setUp", **NEW, pin="000000")["triesLeft"] == 2
    assert host.call("piv.getInfo")["factorySecrets"] == ["puk", "managementKey"]

    Key(host, model="nitrokey-3")
    assert "digits" in host.fails("invalidParams", "piv.setUp", **NEW | {"newPin": "secret"})["text"]
    host.call("piv.unblockPin", "12345678", PIN)


def test_a_pin_that_the_key_finds_too_simple_is_named(meddled):
    host, _ = meddled(lambda header, data: header[1] == 0x24 and data[8:].startswith(b"111111") and b"\x69\x85")
    assert host.fails("invalidParams", "piv.setUp", "111111", NEW["newPuk"])["param"] == "newPin"
    host.call("piv.setUp", **NEW)


@pytest.mark.parametrize("model", MODELS)
def test_a_pin_is_changed_and_unblocked_and_no_last_try_is_spent(host, model):
    Key(host, model=model)
    assert [
        host.fails("wrongPin", "piv.changePin", wrong, "654321")["triesLeft"] for wrong in ("000000", "000001")
    ] == [2, 1]
    assert host.fails("refused", "piv.changePin", PIN, "654321")["guard"] == "lastPinTry"
    host.fails("pinBlocked", "piv.changePin", pin="000002", newPin="654321", force=["lastPinTry"])
    assert [
        host.fails("wrongPin", "piv.unblockPin", wrong, "654321")["triesLeft"] for wrong in ("000000", "000001")
    ] == [2, 1]
    assert "PUK" in host.fails("refused", "piv.unblockPin", "12345678", "654321")["text"]
    host.call("piv.unblockPin", puk="12345678", newPin="000000", force=["lastPinTry"])
    host.call("piv.changePin", "000000", "654321")
    signs(host, "piv:9a", pin="654321")


def test_the_shell_asks_for_each_new_secret_twice_and_doctor_stops_asking_for_it(tmp_path):
    flags = ["--simulate", "security-key", "--cards", tmp_path]

    def doctor():
        return subprocess.check_output([BINARY, "doctor", *flags], text=True)

    assert "factory's PIN, PUK, management key" in doctor()
    terminal = Terminal()
    process = subprocess.Popen([BINARY, "call", *flags, "piv.setUp"], stdout=subprocess.PIPE, preexec_fn=terminal.adopt)
    for name, secret in NEW.items():
        for prompt in (f"{name}: ", f"{name}, again: "):
            terminal.expect(prompt.encode()), terminal.type(secret.encode() + b"\n")
    assert process.communicate()[0] == b"{}\n" and "factory" not in doctor()


@pytest.mark.parametrize("key", ["vault:a", "openpgp:sign", "P-256", "P-384", "Ed25519", "RSA-2048"])
def test_openssl_accepts_a_certificate_request(host, key):
    Key(host, model="yubikey-5.7")
    host.call("vault.createKey", name="a", pin=PIN)
    name = key if ":" in key else host.call("piv.generateKey", slot="9c", algorithm=key)["key"]
    subject = "CN=Ada Løvelace+UID=ada,O=Engines\\, Ltd.,DC=example,C=GB"
    request = host.call("key.createCertificateRequest", key=name, subject=subject, pin=PIN)["request"]
    done = subprocess.run(
        ["openssl", "req", "-verify", "-noout", "-pubkey"], input=request, capture_output=True, text=True
    )
    assert "verify OK" in done.stdout + done.stderr
    assert done.stdout.endswith(host.call("key.getPublicKey", name)["publicKey"])
    assert x509.load_pem_x509_csr(request.encode()).subject == x509.Name.from_rfc4514_string(subject)


def test_a_subject_as_people_type_it(host):
    host.call("vault.createKey", "a")

    def subject(text):
        request = host.call("key.createCertificateRequest", "vault:a", text)["request"]
        return x509.load_pem_x509_csr(request.encode()).subject.rfc4514_string()

    assert (
        subject("\ufeff cn = Ada , o=Example\r\n") == subject("2.5.4.3=#0C03416461,O=Ex\\61mple") == "CN=Ada,O=Example"
    )
    assert subject("CN=a\\ ") == "CN=a\\ "
    for text, cause in {
        "/CN=Ada/O=Example": "OpenSSL's form", "Ada": "TYPE=value", "O=Engines, Ltd.": "backslash", "CN=": "empty",
        "C=Britain": "two letters", "NAME=Ada": "none of", "CN=a\nO=b": "line end", 'CN="Ada"': "quotation",
    }.items():  # fmt: skip
        assert cause in host.fails("invalidParams", "key.createCertificateRequest", "vault:a", text)["text"]
    assert host.fails("invalidParams", "key.createCertificateRequest", "ton:0", "CN=a")["param"] == "key"
