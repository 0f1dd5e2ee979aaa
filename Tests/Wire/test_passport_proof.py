"""A chip's proof: for a server, and over links that take only short APDUs."""

import base64
import io

import PIL.Image
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import pkcs7
from test_readers import with_card

from passports import GENUINE, KEYLESS, VALID, Chip, verdict
from readers import ACR122U, LINK_FAILED, DriverError
from rig import RelayedCard

CHALLENGE, OTHER = "0102030405060708", "0102030405060709"
FAILED = (False, "valid", "failed", {"activeAuthenticationFailed"})
UNDELIVERABLE = (False, *VALID[1:3], {"chipProofUndeliverable", "chipNotProven"})
LONG_KEYS = {"group": "dh_2048_256", "activeAuthentication": "none"}


def on_server(chip, reading, **params):
    params = {"files": reading["files"], "signature": reading.get("signature"), "challenge": CHALLENGE} | params
    return verdict(chip.host.call("passport.verify", trust=chip.params["trust"], **params))


@pytest.mark.parametrize("options", [{}, {"activeAuthentication": "rsa"}, {"quirks": ["longSignature"]}])
def test_a_server_checks_the_signature_of_its_own_challenge(host, options):
    chip = Chip(host, **options)
    reading = chip.read(challenge=CHALLENGE)
    assert verdict(reading) == on_server(chip, reading) == GENUINE
    assert on_server(chip, reading, challenge=OTHER) == on_server(chip, reading, signature=None) == FAILED
    assert on_server(chip, reading, challenge=None, signature=None) == (*VALID[:3], {"chipNotChecked"})
    assert on_server(chip, reading, files={**reading["files"], "DG15": None})[2:] == ("failed", {"keyGroupWithheld"})
    assert "signature" not in chip.read()


def test_a_clone_fails_on_the_server_as_at_the_kiosk(host):
    chip = Chip(host, chipAuthentication=False, quirks=["cloned"])
    reading = chip.read(challenge=CHALLENGE)
    assert verdict(reading) == on_server(chip, reading) == FAILED and reading["signature"]


def test_another_chips_key_and_signature_prove_nothing(host):
    stranger = Chip(host).read(challenge=CHALLENGE)
    chip = Chip(host)
    files = {**chip.files(), "DG15": stranger["files"]["DG15"]}
    assert on_server(chip, stranger, files=files)[:3] == (False, "invalid", "failed")


@pytest.mark.parametrize(
    ("options", "reason"), [({"activeAuthentication": "none"}, "chipNotChecked"), (KEYLESS, "chipNotProven")]
)
def test_a_chip_that_cannot_sign_stays_unproven_on_the_server(host, options, reason):
    chip = Chip(host, **options)
    reading = chip.read(challenge=CHALLENGE)
    assert "signature" not in reading and on_server(chip, reading) == (*VALID[:3], {reason})
    host.fails("invalidParams", "passport.verify", files=reading["files"], signature="00")
    host.fails("invalidParams", "passport.read", can="1", challenge="00")


@pytest.mark.parametrize("options", [{}, {"access": "bac"}, {"mapping": "integrated"}], ids=["AES", "3DES", "IM"])
def test_long_keys_reach_a_chip_that_takes_only_short_commands(host, options):
    quirks = ["shortCommandsOnly"]
    assert verdict(Chip(host, **LONG_KEYS, **options, quirks=quirks).read()) == GENUINE
    assert verdict(Chip(host, **LONG_KEYS, **options, quirks=[*quirks, "cloned"]).read())[2] == "failed"


def test_a_key_that_cannot_be_delivered_is_unproven(host):
    quirks = ["shortCommandsOnly", "noCommandChaining"]
    assert verdict(Chip(host, **LONG_KEYS, access="bac", quirks=quirks).read()) == UNDELIVERABLE
    reading = Chip(host, **LONG_KEYS, quirks=quirks).read()
    assert verdict(reading) == (*UNDELIVERABLE[:3], {*UNDELIVERABLE[3], "accessDowngraded"})


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        ({**LONG_KEYS, "access": "bac"}, {"access": "bac"}),
        ({"chipAuthentication": False, "quirks": ["longSignature"]}, {"quirks": ["shortCommandsOnly"]}),
    ],
)
def test_a_copy_that_has_had_the_whole_command_fails(host, original, copy):
    chip = Chip(host, **original)
    assert verdict(Chip(host, files=chip.files(), **copy).read(trust=chip.params["trust"]))[2] == "failed"


def test_a_chip_that_wants_the_exact_length_of_a_signature_in_der(host):
    chip = Chip(host, chipAuthentication=False, quirks=["derSignature", "signatureWantsExactLe"])
    assert all(verdict(chip.read(dataGroups=[])) == GENUINE for _ in range(12))


def test_a_long_signature_comes_in_pieces(host):
    quirks = ["shortCommandsOnly", "longSignature"]
    assert verdict(Chip(host, chipAuthentication=False, quirks=quirks).read()) == GENUINE
    assert verdict(Chip(host, chipAuthentication=False, quirks=[*quirks, "cloned"]).read()) == FAILED


@pytest.mark.parametrize("most_data", [0, 0x10000], ids=["as its driver says", "unannounced"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (LONG_KEYS, GENUINE),
        ({**LONG_KEYS, "access": "bac", "quirks": ["noCommandChaining"]}, UNDELIVERABLE),
        ({"chipAuthentication": False, "quirks": ["longSignature"]}, UNDELIVERABLE),
        ({"extendedLength": 4096}, GENUINE),
    ],
    ids=["long keys", "no chaining", "a long signature", "long answers"],
)
def test_a_reader_that_takes_only_short_apdus(desk, options, expected, most_data):
    def refuse_extended(apdu, deliver):
        if len(apdu) > 6 and apdu[4] == 0:
            raise DriverError(LINK_FAILED)
        return deliver(apdu)

    card = RelayedCard("none")
    made = card.simulator.call("sim.create", kind="passport", **options)
    card.name = made["card"]
    host = desk(with_card(ACR122U(most_data=most_data, meddle=refuse_extended), card))
    assert verdict(host.call("passport.read", mrz=made["mrz"], trust=[made["csca"]])) == expected
    assert not host.take("card.tapRequested")


@pytest.mark.parametrize(("access", "budget"), [("pace", 112), ("bac", 107)])
def test_the_cost_of_a_whole_document(host, access, budget):
    assert host.cost("passport.read", **Chip(host, access=access, dg2Bytes=20_000).params) <= budget


def test_a_chip_without_pace_is_asked_for_card_access_twice(desk):
    card = RelayedCard("none")
    made = card.simulator.call("sim.create", kind="passport", access="bac")
    card.name = made["card"]
    desk(with_card(ACR122U(), card)).call("passport.read", made["mrz"])
    assert sum(apdu.hex().startswith(("00b09c", "00a4020c02011c")) for apdu in card.commands) == 2


@pytest.mark.parametrize("size", [0, 20_000])
def test_a_portrait_in_jpeg_2000(host, size):
    reading = Chip(host, portrait="jp2", dg2Bytes=size, expired=True).read(includeFiles=True)
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(reading["portrait"]["dataBase64"])))
    assert (reading["portrait"]["mimeType"], picture.format, picture.size) == ("image/jp2", "JPEG2000", (240, 320))
    assert picture.getpixel((120, 128)) > 120 > picture.getpixel((120, 300))
    assert len(reading["files"]["DG2"]) >= 2 * size and verdict(reading)[3] == {"documentExpired"}


def test_the_virtual_chip_is_as_other_readers_expect(host):
    chip = Chip(host, mapping="chipAuthentication", dg2Bytes=40_000)
    files = chip.files()
    (signer,) = pkcs7.load_der_pkcs7_certificates(bytes.fromhex(files["SOD"])[4:])
    csca = x509.load_pem_x509_certificate(chip.made["csca"].encode())
    authority = signer.extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value
    assert authority.key_identifier == csca.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value.digest
    key_start = files["CardSecurity"].index("03420004")
    assert files["CardSecurity"][key_start + 136 :].startswith("02010D"), "the key's id is its group's"

    apdus = ["00A4020C020102", "00B10000045402800000"]
    wrapped = bytes.fromhex(host.call("passport.transmit", mrz=chip.made["mrz"], apdus=apdus)["responses"][1]["data"])
    assert wrapped[:2] == b"\x53\x81" and wrapped[2] == len(wrapped) - 3


def test_a_copy_that_hides_the_pace_in_which_it_would_be_found_out_is_not_authentic(host):
    original = Chip(host, mapping="chipAuthentication", chipAuthentication=False, activeAuthentication="none")
    assert verdict(original.read()) == GENUINE
    signed = {name: content for name, content in original.files().items() if not name.startswith("Card")}
    copy = Chip(host, access="bac", files=signed)
    authentic, passive, chip, reasons = verdict(copy.read(trust=original.params["trust"]))
    assert (authentic, passive, chip) == (False, "valid", "unproven") and "chipProofUndeliverable" in reasons
