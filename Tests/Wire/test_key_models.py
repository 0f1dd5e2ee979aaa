"""Each job on each model of the virtual key, and what one model or another would get wrong."""

import ssl
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from security_keys import FACTORY_KEY, MODELS, OK, OPENPGP, PIN, PIV, Key, check, decrypts, signing, signs
from yubikit.core import Tlv

from host import BINARY
from passports import Party

SECRET = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
FORCE = {"force": ["replaceKey"]}


@pytest.fixture
def host(spawn):
    return spawn("--simulate", "none")


@pytest.mark.parametrize("model", MODELS)
def test_each_job_works_within_its_budget(host, model):
    key = Key(host, model=model)
    assert host.call("card.identify")["applications"] == ["piv", "openpgp", "oath"]
    assert "skipped" not in host.call("key.list") and host.call("piv.getInfo")["pinTriesLeft"] == 3
    for name in ("piv:9a", "openpgp:sign"):
        signs(host, name)
        assert host.cost("key.sign", key=name, data="00", pin=PIN) <= 8
        assert host.cost("chain.run", signing(name, 10)) <= 20
    assert host.fails("wrongPin", "key.sign", key="piv:9a", data="00", pin="000000")["triesLeft"] == 2
    host.call("piv.generateKey", slot="9d", **FORCE)
    decrypts(host, "piv:9d"), decrypts(host, "openpgp:decrypt")
    key.send("A40400", PIV)
    assert key.exchange(bytes.fromhex("00200080")).hex() == "63c3", "it is logged out"

    host.call("oath.add", name="Steam:me", secret="MNQX EZDQ NFYG KIDT ORSW C3JA ORSX G5BB")
    host.call("oath.add", f"otpauth://hotp/counted?secret={SECRET}")
    assert [code.get("code") for code in host.call("oath.getCodes", time=59)["codes"]][::2] == ["287082", None]
    named = host.call("oath.getCodes", names=["STEAM", "count"], time=1_700_000_000)["codes"]
    assert [code["code"] for code in named] == ["5B4FY", "755224"]
    host.call("oath.delete", "counted")
    assert [account["name"] for account in host.call("oath.list")["accounts"]] == ["cardpipe:demo", "Steam:me"]


@pytest.mark.parametrize("model", MODELS)
def test_a_policy_is_kept_and_confirmed_or_else_refused_before_anything_is_lost(host, model):
    Key(host, model=model)
    before = host.call("key.getPublicKey", "piv:9a")
    if model in ("yubikey-neo", "nitrokey-3", "canokey"):
        for policy in ({"touchPolicy": "always"}, {"pinPolicy": "always"}):
            host.fails("unavailable", "piv.generateKey", slot="9a", **policy, **FORCE)
        assert host.call("key.getPublicKey", "piv:9a") == before
        assert "needsTouch" not in host.call("piv.generateKey", slot="9a", touchPolicy="never", **FORCE)
    else:
        assert host.call("piv.generateKey", slot="9a", touchPolicy="always", **FORCE)["needsTouch"]


@pytest.mark.parametrize("model", ["yubikey-5", "yubikey-4"])
def test_a_cached_touch_outlasts_a_request(host, model):
    Key(host, model=model, touch="manual")
    host.call("piv.generateKey", slot="9a", touchPolicy="cached", **FORCE)
    host.call("sim.touch")
    signs(host, "piv:9a")
    host.call("sim.touch", withhold=True)
    signs(host, "piv:9a")


@pytest.mark.parametrize("model", ["nitrokey-3", "canokey", "yubikey-4"])
def test_a_generation_that_is_cut_off_never_offers_the_destroyed_key(host, model):
    outcomes = set()
    for count in range(16):
        key = Key(host, model=model)
        host.call("sim.fault", removeAfter=count, loseResponse=True)
        host.prompt(host.send("piv.generateKey", slot="9a", timeoutMs=0, **FORCE))
        host.call("sim.fault", removeAfter=10**6)
        key.retap()
        is_offered = "piv:9a" in [entry["key"] for entry in host.call("key.list")["keys"]]
        outcomes.add(is_offered)
        if is_offered:
            signs(host, "piv:9a")
    assert outcomes == {True, False}


def test_a_generation_does_not_claim_a_key_that_was_made_while_the_card_was_away(host):
    host.call("sim.addReader", "other")
    for count in range(4, 11):
        key = Key(host)
        host.call("sim.fault", removeAfter=count)
        request = host.send("piv.generateKey", slot="9c", reader="simulator")
        assert host.prompt(request) == "removed"
        host.call("sim.insert", card=key.name, reader="other")
        theirs = host.call("piv.generateKey", slot="9c", reader="other", **FORCE)
        host.call("sim.insert", card=key.name)
        assert host.error(request)["kind"] in ("refused", "cardRemoved")
        assert host.call("key.getPublicKey", "piv:9c") == theirs


@pytest.mark.parametrize("model", MODELS)
def test_only_a_certificate_of_the_slots_key_is_stored(host, model):
    Key(host, model=model)
    own = host.call("piv.getCertificate", "9a")
    assert "another key" in host.fails("invalidParams", "piv.putCertificate", "9a", Party("other").pem)["text"]
    assert host.call("piv.getCertificate", "9a") == own
    host.call("piv.putCertificate", "9a", own["certificate"])


def test_a_certificate_in_a_slot_without_a_key_is_not_replaced_unasked(host):
    Key(host)
    host.call("piv.putCertificate", "82", Party("authority").pem)
    assert "certificate" in host.fails("refused", "piv.generateKey", "82")["text"]
    made = host.call("piv.generateKey", slot="82", **FORCE)
    placeholder = x509.load_pem_x509_certificate(host.call("piv.getCertificate", "82")["certificate"].encode())
    assert placeholder.public_key() == load_pem_public_key(made["publicKey"].encode())


def test_the_factorys_management_key_is_not_tried_on_a_card_that_may_count_it(meddled):
    host, card = meddled(lambda header, data: header[1] in (0xFD, 0xF7, 0xF8, 0xF9) and b"\x6d\0")
    assert "may count" in host.fails("wrongSecret", "piv.generateKey", slot="9c", **FORCE)["text"]
    host.fails("unavailable", "piv.setUp", "271828", "31415926")
    assert not any(header[1] in (0x87, 0x24) for _, header, _ in card.seen)
    made = host.call("piv.generateKey", slot="9c", managementKey=FACTORY_KEY.hex(), **FORCE)
    check(made, b"\0", host.call("key.sign", key="piv:9c", data="00", pin=PIN)["signature"])


def test_an_issued_card_over_nfc_tells_what_it_may(meddled):
    def issued(header, data):
        if header[1] in (0xFD, 0xF7, 0xF8):
            return b"\x6d\0"
        if header[1] == 0x20 or (header[1] == 0xCB and not data.endswith(b"\xc1\x05")):
            return b"\x69\x82"

    host, _ = meddled(issued)
    assert host.call("piv.getInfo") == {"slots": [{"slot": "9a", "algorithm": "P-256", "hasCertificate": True}]}


@pytest.mark.parametrize(("curve", "name"), [(ec.SECP521R1(), "P-521"), (ec.BrainpoolP256R1(), "Brainpool")])
def test_a_key_of_another_kind_is_refused_by_name(host, curve, name):
    party = Party("me", key=ec.generate_private_key(curve))
    Key(host, model="yubikey-4").put_object("5FC10A", Tlv(0x70, ssl.PEM_cert_to_DER_cert(party.pem)))
    assert name in host.fails("unavailable", "key.getPublicKey", "piv:9c")["text"]
    assert name in host.fails("invalidParams", "key.verify", party.pem, "00", "00")["text"]


@pytest.mark.parametrize("model", MODELS)
def test_a_terminated_openpgp_application_hides_no_other(host, model):
    Key(host, model=model).administer(("E60000", ""))
    assert host.call("card.identify")["applications"] == ["piv", "openpgp", "oath"]
    assert "terminated" in host.fails("wrongState", "openpgp.getInfo")["text"]
    assert [key["key"] for key in host.call("key.list")["keys"]] == ["piv:9a"]


def test_6985_to_select_means_terminated_unless_any_aid_gets_it(meddled):
    refused = [OPENPGP]
    host, _ = meddled(lambda header, data: header[1] == 0xA4 and (data in refused or not refused) and b"\x69\x85")
    host.fails("wrongState", "openpgp.getInfo")
    assert subprocess.run([BINARY, "doctor"], capture_output=True).returncode == 0
    refused.clear()
    assert host.call("card.identify")["kind"] == "unknown"


def test_a_gnuks_limit_is_named_before_the_pin_is_sent(meddled):
    def gnuk(header, data):
        if header[1:] == b"\xca\0\x6e":
            return card.forward(header, data)[:-2].replace(b"\3\4\0\6", b"\2\0\xf5\x17") + OK

    host, card = meddled(gnuk)
    assert host.fails("invalidParams", "key.sign", key="openpgp:sign", data="00" * 257, pin=PIN)["maxBytes"] == 256
    assert card.pins == []


def test_a_wait_for_a_touch_has_a_prompt(host):
    Key(host, model="yubikey-4", touch="manual").administer(("DA00D6", "0120"))
    assert host.call("key.getPublicKey", "openpgp:sign")["needsTouch"]
    for model, method, params in [
        (None, "key.sign", {"key": "openpgp:sign", "data": "00", "pin": PIN}),
        ("nitrokey-3", "oath.delete", {"name": "cardpipe:demo"}),
        (None, "oath.add", {"name": "a", "secret": SECRET, "touch": True}),
        (None, "oath.getCodes", {"names": ["a"]}),
    ]:
        if model:
            Key(host, model=model, touch="manual")
        request = host.send(method, **params)
        assert host.prompt(request) == "touch"
        host.call("sim.touch")
        host.result(request)


def test_a_nitrokey_with_a_pin_gives_the_codes_that_are_not_behind_it(meddled):
    def with_pin(header, data):
        if header[1:3] == b"\xa4\4" and data[4] == 0x27:
            card.forward(header, data)
            return Tlv(0x79, b"\4\x0d\0") + Tlv(0x82, b"\x08") + Tlv(0x8F, b"1234") + OK
        if header[1] == 0xA1:
            return card.forward(header, data)[:-2] + Tlv(0x72, b"\x21bank\2") + Tlv(0x72, b"\xf1a password\0") + OK

    host, card = meddled(with_pin, model="nitrokey-3")
    assert [code.get("code") for code in host.call("oath.getCodes", time=59)["codes"]] == ["287082", None]
    assert "own PIN" in host.fails("unavailable", "oath.getCodes", ["bank"])["text"]


@pytest.mark.parametrize("count", [8, 16, 20])
@pytest.mark.parametrize("length", [23, 29, 14])
def test_a_canokeys_full_page_loses_no_account(host, count, length):
    Key(host, model="canokey", empty=True)
    names = [f"{number:0{length}}" for number in range(count)]
    for name in names:
        host.call("oath.add", name=name, secret=SECRET)
    assert [account["name"] for account in host.call("oath.list")["accounts"]] == names
    assert [code["name"] for code in host.call("oath.getCodes")["codes"]] == names


def test_an_old_yubikey_is_not_given_a_name_that_would_overwrite_another(host):
    Key(host, firmware="4.3.4")
    assert "beginning" in host.fails("alreadyExists", "oath.add", name="cardpipe:de", secret=SECRET)["text"]
    host.call("oath.add", name="cardpipe:demo2", secret=SECRET)
    assert len(host.call("oath.list")["accounts"]) == 2
