"""piv.*, and PIV keys through key.*."""

import gzip
import json
import ssl
import time
import zlib

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from security_keys import OK, PIN, PIV, TRUST, Key, check, decrypts, signing, signs
from yubikit.core import Tlv

from passports import PEM, Party

OTHER_KEY = bytes(range(24))


@pytest.fixture
def host(spawn):
    host = spawn("--simulate", "security-key")
    host.call("server.ping")
    return host


def der(pem):
    return ssl.PEM_cert_to_DER_cert(pem)


def test_the_sample_key_is_identified_and_lists_its_keys(host):
    identity = host.call("card.identify")
    assert (identity["kind"], identity["applications"]) == ("securityKey", ["piv", "openpgp", "oath"])
    keys = host.call("key.list")["keys"]
    assert [key["key"] for key in keys] == ["piv:9a", "openpgp:sign", "openpgp:decrypt", "openpgp:authenticate"]
    assert [("openssh" in key, key["serialNumber"]) for key in keys] == [(n != 2, "12345678") for n in range(4)]
    certificate = x509.load_der_x509_certificate(der(host.call("piv.getCertificate", "9A")["certificate"]))
    certificate.verify_directly_issued_by(certificate)
    assert certificate.public_key() == serialization.load_pem_public_key(keys[0]["publicKey"].encode())
    for key in ("piv:9a", "openpgp:sign"):
        host.fails("wrongCard", "key.sign", key=key, data="00", pin=PIN, serialNumber="1")
        signs(host, key, serialNumber="01234 5678")


@pytest.mark.parametrize("algorithm", ["P-256", "P-384", "Ed25519", "RSA-2048", "RSA-3072"])
def test_each_algorithm_is_generated_signs_and_is_attested(host, algorithm):
    key = Key(host, firmware="5.7.4", empty=True)
    entry = host.call("piv.generateKey", slot="82", algorithm=algorithm, pinPolicy="always", touchPolicy="cached")
    assert entry == host.call("key.getPublicKey", "piv:82") and entry["algorithm"] == algorithm
    signs(host, "piv:82", bytes(range(250)) * 8)
    armored = host.call("key.sign", key="piv:82", data="00", pin=PIN, format="sshsig", namespace="file")["armored"]
    assert host.call("key.verify", publicKey=entry["openssh"], data="00", armored=armored, namespace="file")["valid"]
    trust = [key.papers["attestationRoot"]]
    assert host.call("piv.verifyAttestation", **host.call("piv.attest", "82"), trust=trust) == {
        "valid": True, "publicKey": entry["publicKey"], "firmware": "5.7.4", "pinPolicy": "always",
        "serialNumber": key.papers["serialNumber"], "touchPolicy": "cached",
    }  # fmt: skip
    if algorithm == "P-256":
        decrypts(host, "piv:82")


@pytest.mark.parametrize("firmware", ["5.4.3", "5.2.4"])
def test_the_budgets(host, firmware):
    Key(host, firmware=firmware)
    assert host.cost("key.sign", key="piv:9a", data="00", pin=PIN) <= 8
    assert host.cost("chain.run", steps=signing("piv:9a", 10)) <= 20
    if firmware == "5.4.3":
        host.call("piv.generateKey", slot="9c", algorithm="RSA-2048")
        assert host.cost("key.sign", key="piv:9c", data="00", pin=PIN) <= 8


def test_pin_policies_decide_how_often_the_pin_is_sent(host):
    host.call("piv.generateKey", "9c")
    assert not host.call("piv.generateKey", "9e")["needsPin"]
    assert host.cost("chain.run", steps=signing("piv:9c", 3)) == 3 + 3 * 2 + 1
    assert host.cost("key.sign", key="piv:9e", data="00", pin="000000") == 3
    assert host.fails("invalidParams", "key.sign", key="piv:9c", data="00")["param"] == "pin"


def test_without_metadata_keys_work_through_their_certificates_and_no_slot_is_proved_empty(host):
    key = Key(host, firmware="4.3.7")
    signs(host, "piv:9a")
    decrypts(host, "piv:9a")
    assert host.call("piv.getInfo") == {
        "version": "4.3.7", "pinTriesLeft": 3, "slots": [{"slot": "9a", "algorithm": "P-256", "hasCertificate": True}],
    }  # fmt: skip
    assert "certificate" in host.fails("notFound", "key.getPublicKey", "piv:9c")["text"]
    assert host.fails("refused", "piv.generateKey", "9c")["guard"] == "replaceKey"
    assert host.call("piv.verifyAttestation", **host.call("piv.attest", "9a"), trust=TRUST)["valid"]

    old = host.call("piv.getCertificate", "9a")["certificate"]
    made = host.call("piv.generateKey", slot="9a", pinPolicy="always", force=["replaceKey"])
    assert host.call("key.getPublicKey", "piv:9a")["publicKey"] == made["publicKey"]
    host.fails("invalidParams", "piv.putCertificate", "9a", old)
    key.put_object("5FC105", Tlv(0x70, der(old)))
    assert "earlier key" in host.fails("badResponse", "key.sign", key="piv:9a", data="00", pin=PIN)["text"]
    host.call("piv.putCertificate", "9a", host.call("piv.attest", "9a")["certificates"][0])
    host.call("chain.run", steps=signing("piv:9a", 3))


def test_a_compressed_certificate_tells_its_key_up_to_a_limit(host):
    key = Key(host, firmware="4.3.7")
    pem = host.call("piv.getCertificate", "9a")["certificate"]
    packed = gzip.compress(der(pem))
    for stored in (b"\1\0" + len(der(pem)).to_bytes(2, "little") + zlib.compress(der(pem)), packed):
        key.put_object("5FC105", Tlv(0x70, stored) + Tlv(0x71, b"\x80") + Tlv(0xFE))
        signs(host, "piv:9a")
    assert host.call("piv.getCertificate", "9a") == {"certificate": pem, "gzip": packed.hex().upper()}
    for stored, cause in [(gzip.compress(bytes(2_000_000)), "64 KiB"), (packed[:-20], "damaged")]:
        key.put_object("5FC105", Tlv(0x70, stored))
        assert cause in host.fails("corrupt", "key.getPublicKey", "piv:9a")["text"]


@pytest.mark.parametrize(
    ("firmware", "params"),
    [
        ("5.4.3", {"algorithm": "Ed25519"}),
        ("3.5.0", {"touchPolicy": "always"}),
        ("4.3.4", {"algorithm": "RSA-2048"}),
    ],
)
def test_what_the_firmware_cannot_do_well_is_not_done(host, firmware, params):
    Key(host, firmware=firmware)
    host.fails("unavailable", "piv.generateKey", slot="9a", force=["replaceKey"], **params)
    signs(host, "piv:9a")


def test_a_key_is_replaced_only_by_force_and_the_attestation_key_never(host):
    before = host.call("key.getPublicKey", "piv:9a")
    assert host.fails("refused", "piv.generateKey", "9a")["guard"] == "replaceKey"
    assert host.call("key.getPublicKey", "piv:9a") == before
    assert host.call("piv.generateKey", slot="9a", force=["replaceKey"]) != before
    host.fails("invalidParams", "piv.generateKey", slot="f9", force=["replaceKey"])
    for method in ("piv.attest", "piv.getCertificate"):
        host.fails("notFound", method, "9d")


@pytest.mark.parametrize(("algorithm", "secret"), [(3, OTHER_KEY), (8, OTHER_KEY[:16]), (12, bytes(32))])
def test_a_management_key_is_given_or_found_behind_the_pin(host, algorithm, secret):
    key = Key(host)
    key.put_object("5FC109", Tlv(0x88, Tlv(0x89, secret)))
    key.set_management_key(algorithm, secret)
    assert "managementKey" in host.fails("invalidParams", "piv.generateKey", "9c")["text"]
    host.fails("wrongSecret", "piv.generateKey", slot="9c", managementKey="AB" * 24)
    host.call("piv.generateKey", slot="9c", managementKey=secret.hex())
    host.call("piv.generateKey", slot="9d", pin=PIN)
    # Neither outlives its request.
    assert key.exchange(bytes.fromhex("00A4040009") + PIV)[-2:] == OK
    assert key.exchange(bytes.fromhex("0047009A05AC03800111")).hex() == "6982"

    Key(host).set_management_key(algorithm, secret)
    assert "managementKey" in host.fails("wrongSecret", "piv.generateKey", slot="9c", pin=PIN)["text"]


def test_a_certificate_is_stored_as_it_was_saved(host):
    leaf, device = host.call("piv.attest", "9a")["certificates"]
    host.call("piv.putCertificate", "95", "\ufeffsubject=CN = me\r\n" + leaf.replace("\n", "\r\n"))
    assert host.call("piv.getCertificate", "95") == {"certificate": leaf}
    assert host.call("piv.getInfo")["slots"][-1] == {"slot": "95", "hasCertificate": True}
    for text, cause in [(leaf + device, "2 certificates"), (leaf[:-40], "cut short"), ("cert.pem", "no line")]:
        assert cause in host.fails("invalidParams", "piv.putCertificate", "95", text)["text"]


@pytest.mark.parametrize(
    "fault", [{}, {"loseResponse": True}, {"tear": True}, {"loseResponse": True, "stays": True}], ids=str
)
@pytest.mark.parametrize(("firmware", "slot"), [("5.4.3", "9c"), ("5.4.3", "9a"), ("5.2.4", "9a")])
def test_a_generation_survives_a_removal_and_never_happens_twice(host, firmware, slot, fault):
    def attested():
        answer = key.exchange(bytes.fromhex("00A4040009") + PIV, reader="other")
        answer = key.exchange(bytes.fromhex(f"00F9{slot}00"), reader="other")
        return answer[:-2] and x509.load_der_x509_certificate(answer[:-2]).public_key()

    host.call("sim.addReader", name="other")
    outcomes = set()
    for count in range(12):
        host.call("sim.fault", removeAfter=10**6)
        key = Key(host, firmware=firmware)
        old = host.call("key.getPublicKey", "piv:9a")["publicKey"]
        host.call("sim.fault", removeAfter=count, **fault)
        request = host.send("piv.generateKey", slot=slot, force=["replaceKey"] * (slot == "9a"), reader="simulator")
        meanwhile = None
        if host.prompt(request):
            host.call("sim.insert", card=key.name, reader="other")
            meanwhile = attested()
            host.call("sim.insert", card=key.name)
            assert host.prompt(request) is None
        if "error" in host.answers[request]:
            assert firmware == "5.2.4" and host.error(request)["outcome"] == "unknown"
            outcomes.add("unknown")
            continue
        made = serialization.load_pem_public_key(host.result(request)["publicKey"].encode())
        host.call("sim.fault", removeAfter=10**6)
        host.call("sim.insert", card=key.name, reader="other")
        assert attested() == made
        assert not meanwhile or meanwhile in (made, serialization.load_pem_public_key(old.encode()))
        host.call("sim.remove", reader="other")
        outcomes.add("made")
    assert outcomes == {"made"} | ({"unknown"} if firmware == "5.2.4" else set())


def test_a_card_that_prefers_its_global_pin_is_given_that(meddled):
    def government(header, data):
        if data == bytes.fromhex("5C017E"):
            return Tlv(0x7E, Tlv(0x5F2F, b"\x60\x20")) + OK
        if header[1] == 0x20:
            return card.forward(header[:3] + b"\x80", data) if header[3] == 0 else b"\x6a\x88"

    host, card = meddled(government, firmware="3.0.0")
    signs(host, "piv:9a")


def test_an_unknown_algorithm_and_a_point_off_the_curve_have_their_errors_and_cost_no_pin(meddled):
    answers = {0x9C: Tlv(1, b"\x53") + Tlv(4, b""), 0x9D: Tlv(1, b"\x11") + Tlv(4, Tlv(0x86, b"\4" + bytes(64)))}
    host, card = meddled(lambda header, data: header[1] == 0xF7 and header[3] in answers and answers[header[3]] + OK)
    host.fails("unavailable", "key.sign", key="piv:9c", data="00", pin=PIN)
    host.fails("badResponse", "key.sign", key="piv:9d", data="00", pin=PIN)
    host.fails("notFound", "key.sign", key="piv:9e", data="00", pin=PIN)
    host.fails("corrupt", "key.decrypt", key="piv:9a", ciphertext="04" + "01" * 96, pin=PIN)
    assert host.fails("refused", "piv.generateKey", "9c")["guard"] == "replaceKey"
    assert card.pins == []


# Attestation


@pytest.fixture
def attestations(shared):
    folder = shared / "security-keys/attestation"
    chains = {case["file"]: case for case in json.loads((folder / "expected.json").read_text())}
    for name, case in chains.items():
        case["der"] = [
            c.public_bytes(serialization.Encoding.DER)
            for c in x509.load_pem_x509_certificates((folder / name).read_bytes())
        ]
    return folder, list(chains.values())


def verdict(host, chain, *trust):
    certificates = [ssl.DER_cert_to_PEM_cert(certificate) for certificate in chain]
    return host.call("piv.verifyAttestation", certificates=certificates, trust=list(map(str, trust)))


def test_the_real_attestations_verify_and_changed_or_spliced_ones_do_not(host, attestations):
    folder, cases = attestations
    trust = [folder / "roots.pem", folder / "intermediates.pem"]
    assert len(cases) == 5
    for case in cases:
        leaf, device = case["der"]
        result = verdict(host, [leaf, device], *trust)
        assert (result["firmware"], result.get("serialNumber")) == (
            case["firmware"],
            case["serial"] and str(case["serial"]),
        )
        assert result["pinPolicy"] == ["never", "once", "always"][case["pinPolicy"] - 1]
        assert result["touchPolicy"] == ["never", "always", "cached"][case["touchPolicy"] - 1]
        assert (
            serialization.load_pem_public_key(result["publicKey"].encode())
            == x509.load_der_x509_certificate(leaf).public_key()
        )
        whole = [(folder / name).read_text() for name in (case["file"], "intermediates.pem")]
        assert host.call("piv.verifyAttestation", certificates=whole, trust=[str(trust[0])]) == result

        changed = [[leaf[:at] + bytes([leaf[at] ^ 1]) + leaf[at + 1 :], device] for at in range(0, len(leaf), 37)]
        changed += [
            [leaf, device[:at] + bytes([device[at] ^ 1]) + device[at + 1 :]] for at in range(0, len(device), 37)
        ]
        spliced = [[leaf, other["der"][1]] for other in cases if other["der"][1] != device]
        for chain in [*changed, *spliced, [leaf], [device, leaf], [leaf, leaf]]:
            assert verdict(host, chain, *trust).keys() == {"valid", "why"}
        assert not verdict(host, [leaf, device], *TRUST)["valid"]


def test_a_key_that_is_certified_cannot_attest_another(host):
    def certify(name, issuer, *extensions):
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer_name, issuer_key, _ = issuer or (subject, key, None)
        start, end = (getattr(sample, f"not_valid_{edge}_utc") for edge in ("before", "after"))
        builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), 1, start, end)
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return subject, key, builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.DER)

    def is_valid(*chain):
        return verdict(host, [link[2] for link in chain], ssl.DER_cert_to_PEM_cert(root[2]))["valid"]

    sample = x509.load_der_x509_certificate(der(host.call("piv.attest", "9a")["certificates"][0]))
    firmware, _, policies = (extension.value for extension in sample.extensions)
    root = certify("root", None, x509.BasicConstraints(True, None))
    for marks in ([], [x509.BasicConstraints(True, 0)]):
        device = certify("device", root, firmware, *marks)
        assert is_valid(certify("leaf", device, firmware, policies), device)
        # The second is like the attestation of an OpenPGP key, which has no PIV policy.
        for owned in (certify("own", device, firmware, policies), certify("own", device, firmware)):
            assert not is_valid(certify("forged", owned, firmware, policies), owned, device)


@pytest.mark.parametrize("flawed", ["root", "intermediate", "device", "leaf"])
def test_each_certificate_of_an_attestation_must_be_in_date_and_unrevoked(host, flawed):
    sample = x509.load_der_x509_certificate(der(host.call("piv.attest", "9a")["certificates"][0]))
    firmware, _, policies = ((extension.value, False) for extension in sample.extensions)
    marks = {"root": {}, "intermediate": {"is_authority": True}, "device": {"extensions": [firmware]}}
    marks["leaf"] = {"extensions": [firmware, policies]}

    def why(years, revokes=False):
        chain = [None]
        for name, options in marks.items():
            chain.append(Party(name, chain[-1], years=years if name == flawed else (2020, 2090), **options))
        place = list(marks).index(flawed)
        lists = [chain[place].crl(chain[place + 1]).public_bytes(PEM).decode()] if revokes else []
        certificates = [party.pem for party in chain[:1:-1]]
        return host.call("piv.verifyAttestation", certificates, [chain[1].pem, *lists]).get("why")

    assert why((2020, 2090)) is None
    assert "expired" in why((2020, 2021)) and "not valid yet" in why((2089, 2090))
    assert flawed == "root" or "revoked" in why((2020, 2090), revokes=True)


def as_nitrokey_3(header, data):
    """Its answers to Yubico's commands, from src/lib.rs of Nitrokey's piv-authenticator."""
    answers = {0xF7: "020201009000" if header[3] == 0x9E else "9000", 0xF8: "0052F7439000", 0xF9: "6A81"}
    return bytes.fromhex(answers.get(header[1], ""))


def test_a_nitrokey_3_works_through_its_certificates_and_proves_no_slot_empty(meddled):
    host, card = meddled(as_nitrokey_3)
    signs(host, "piv:9a")
    assert "serialNumber" not in host.call("piv.getInfo") and "skipped" not in host.call("key.list")
    for slot in ("9c", "9e"):
        assert host.fails("refused", "piv.generateKey", slot)["guard"] == "replaceKey"
    host.fails("unavailable", "piv.attest", "9a")
    card.key.set_management_key(0x0C, b"k" * 32)
    host.call("piv.generateKey", slot="9c", force=["replaceKey"], managementKey="6B" * 32)


def test_a_key_that_the_card_does_not_tell_is_still_known_after_the_pin_is_asked_for(spawn):
    host = spawn("--simulate", "none", "--ask-pin", "host")
    Key(host, firmware="5.2.7")
    made = {"name": "made", "method": "piv.generateKey", "params": {"slot": "9c", "force": ["replaceKey"]}}
    request = host.send("chain.run", steps=[made, *signing("piv:9c", pin=None)])
    host.notification("pin.requested")
    host.call("pin.provide", id=request, pin=PIN)
    results = host.result(request)["results"]
    check(results["made"], b"\xc0\xff\xee", results["s0"]["signature"])


def test_a_late_refusal_of_a_key_with_untold_policies_is_a_missed_touch(meddled):
    def wait_in_vain(header, data):
        if header[1:] == b"\x87\x11\x9e":
            time.sleep(2.1)
            return b"\x69\x82"

    host, _ = meddled(wait_in_vain, firmware="5.2.7")
    host.call("piv.putCertificate", "9e", host.call("piv.getCertificate", "9a")["certificate"])
    assert host.fails("timeout", "key.sign", key="piv:9e", data="00")["reason"] == "touch"
