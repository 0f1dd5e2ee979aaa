"""Reading chips: every protocol, every quirk, every removal, and what it all costs."""

import base64
import hashlib
import io
import json
import re
import subprocess
import sys

import PIL.Image
import pytest

from host import BINARY, METHODS, ROOT
from passports import GENUINE, SAMPLE_MRZ, SELECT_APPLICATION, Chip, tlv, verdict
from rig import PORT
from ton import some_bytes, step

CHOICES = {
    param["name"]: param["schema"].get("items", param["schema"]).get("enum")
    for param in METHODS["sim.create"]["params"]
}


def test_the_sample_passport(spawn):
    host = spawn("--simulate", "passport")
    result = host.call("passport.read", mrz=SAMPLE_MRZ)
    assert verdict(result) == GENUINE and result["document"]["surname"] == "SPECIMEN" and "files" not in result
    assert result["details"]["placeOfBirth"] == "UTOPIA"
    image = base64.b64decode(result["portrait"]["dataBase64"], validate=True)
    assert hashlib.sha256(image).hexdigest().upper() == result["portrait"]["sha256"]
    picture = PIL.Image.open(io.BytesIO(image))
    assert picture.size == (result["portrait"]["width"], result["portrait"]["height"])
    assert (picture.getpixel((120, 128)), picture.getpixel((120, 300))) == (138, 68)

    assert host.call("passport.read", can="123 456") == result
    assert (
        host.call("passport.read", documentNumber="cp1234567", dateOfBirth="1990-01-01", dateOfExpiry="791231")
        == result
    )
    assert verdict(host.call("passport.read", can="123456", trust=[])) == (
        False,
        "untrusted",
        "unproven",
        {"noTrustedIssuer"},
    )
    assert host.call("card.identify")["kind"] == "passport"


@pytest.mark.parametrize("mapping", CHOICES["mapping"])
@pytest.mark.parametrize("group", CHOICES["group"])
def test_pace_with_every_mapping_group_and_cipher(host, mapping, group):
    for cipher in CHOICES["cipher"]:
        options = {"mapping": mapping, "group": group, "cipher": cipher}
        is_cam = mapping == "chipAuthentication"
        if (is_cam and (cipher == "3DES" or group.startswith("dh"))) or (mapping, group) == ("integrated", "P-224"):
            host.fails("invalidParams", "sim.create", kind="passport", **options)
            continue
        result = Chip(host, **options, activeAuthentication="none").read()
        assert (verdict(result), result["access"]) == (GENUINE, {"protocol": "PACE", **options})


PROOFS = {
    "chipAuthenticationFailed": {"activeAuthentication": "none"},
    "activeAuthenticationFailed": {"chipAuthentication": False},
    "activeAuthenticationFailed with RSA": {
        "chipAuthentication": False,
        "activeAuthentication": "rsa",
        "access": "bac",
    },
    "chipMappingFailed": {"chipAuthentication": False, "activeAuthentication": "none", "mapping": "chipAuthentication"},
}


@pytest.mark.parametrize("proof", PROOFS)
def test_each_proof_alone_tells_a_chip_from_its_clone(host, proof):
    assert verdict(Chip(host, **PROOFS[proof]).read()) == GENUINE
    result = Chip(host, **PROOFS[proof], quirks=["cloned"]).read()
    assert verdict(result) == (False, "valid", "failed", {proof.split()[0]}) and "portrait" in result


def test_a_chip_without_any_proof_is_authentic_and_unproven(host):
    result = Chip(host, access="bac", chipAuthentication=False, activeAuthentication="none").read()
    assert verdict(result) == (True, "valid", "unproven", {"chipNotProven"})
    assert result["access"] == {"protocol": "BAC", "cipher": "3DES"}


@pytest.mark.parametrize("withheld", [None, "DG14", "DG15"])
def test_a_copy_of_the_files_on_another_chip_fails(host, withheld):
    original = Chip(host)
    files = {**original.files(), withheld or "DG16": None}
    authentic, passive, chip, codes = verdict(Chip(host, files=files).read(trust=original.params["trust"]))
    assert (authentic, passive, chip, "keyGroupWithheld" in codes) == (False, "valid", "failed", bool(withheld))


# What a quirk needs in order to bite, and what it leaves in the verdict.
QUIRK_OPTIONS = {
    "masterFileRefused": {"quirks": ["masterFileRefused", "noShortFileIds"]},
    "masterFileUnknown": {"quirks": ["masterFileUnknown", "noShortFileIds"]},
    "leRefused": {"quirks": ["leRefused", "noShortFileIds"]},
    "bacWantsLeZero": {"access": "bac"},
    "limit231": {"extendedLength": 4096},
    "extendedRefused": {"extendedLength": 4096},
    "noChipAuthenticationInfo": {"activeAuthentication": "none"},
    "twoChipKeys": {"activeAuthentication": "none"},
    "longSignature": {"chipAuthentication": False},
    "derSignature": {"chipAuthentication": False},
    "signatureWantsExactLe": {"chipAuthentication": False},
}
QUIRK_REASONS = {"cardAccessDeactivated": {"accessDowngraded"}, "paceBroken": {"accessDowngraded"}}


@pytest.mark.parametrize("quirk", sorted(set(CHOICES["quirks"]) - {"cloned"}))
@pytest.mark.parametrize("mapping", ["generic", "chipAuthentication"])
def test_a_quirk_does_not_change_the_result(host, quirk, mapping):
    expected = Chip(host, dg2Bytes=5000).read()
    chip = Chip(host, **{"dg2Bytes": 5000, "mapping": mapping, "quirks": [quirk], **QUIRK_OPTIONS.get(quirk, {})})
    result = chip.read()
    assert verdict(result) == (*GENUINE[:3], QUIRK_REASONS.get(quirk, set()))
    assert (result["portrait"], result["details"]) == (expected["portrait"], expected["details"])
    assert chip.read()["verification"]["chip"] == "genuine", "with the last session still open"


@pytest.mark.parametrize("access", ["pace", "bac"])
def test_a_wrong_password(host, access):
    chip = Chip(host, access=access)
    for password in ({"mrz": SAMPLE_MRZ}, {"can": "0000000"}):
        assert "CP1234567" not in str(host.fails("wrongSecret", "passport.read", **password))
    assert verdict(chip.read()) == GENUINE


def test_each_kind_of_request_passes_the_other_kind_of_card_over(host):
    host.ton("getSerialNumber")
    host.fails("wrongCard", "passport.read", can="1", reader="simulator")
    reading = host.send("passport.read", mrz=SAMPLE_MRZ)
    assert host.prompt(reading) == "wrongCard"
    host.cancel(reading)
    Chip(host)
    host.fails("wrongCard", "ton.getSerialNumber", reader="simulator")


@pytest.mark.parametrize(
    ("options", "apdus"),
    [({}, 90), ({"access": "bac"}, 87), ({"extendedLength": 4096}, 5)],
    ids=["AES", "3DES", "extended"],
)
def test_the_cost_of_a_portrait_of_20000_bytes(host, options, apdus):
    chip = Chip(host, dg2Bytes=20_000, **options)
    assert len(chip.files()["DG2"]) == 40_000
    costs = []
    for groups in ([], ["DG2"]):
        host.call("sim.remove"), chip.insert()
        costs.append(host.cost("passport.read", **chip.params, dataGroups=groups))
    assert costs[1] - costs[0] == apdus
    assert host.notifications[-1]["value"] == {
        "done": 20_000,
        "total": 20_000,
        "message": "Reading the portrait",
        "stage": "readingPortrait",
    }


@pytest.mark.parametrize("options", [{}, {"access": "bac"}, {"extendedLength": 65_535}, {"quirks": ["noReadPastEnd"]}])
def test_files_over_32_kb_and_groups_that_are_only_bytes(host, options):
    files = {"DG13": tlv("6D", bytes.fromhex(some_bytes(70_000))).hex().upper(), "DG3": "630100"}
    result = Chip(host, files=files, dg2Bytes=40_000, **options).read(dataGroups=[2, 3, 13, 16], includeFiles=True)
    assert result["files"]["DG13"] == files["DG13"] and "DG3" not in result["files"] and "details" not in result
    assert verdict(result) == (*GENUINE[:3], {"groupUnreadable"})


@pytest.mark.parametrize("content", ["7584FFFFFFFF00", "7580", "7582FFFF0102", "75", "FFFFFFFFFFFFFFFFFFFF"])
def test_a_hostile_file_on_a_chip_is_corrupt(host, content):
    host.fails("corrupt", "passport.read", **Chip(host, files={"DG2": content}).params)


@pytest.mark.parametrize("loses_answer", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"access": "bac"}, {"mapping": "chipAuthentication", "chipAuthentication": False}, {"extendedLength": 1024}],
    ids=["PACE", "BAC", "CAM", "extended"],
)
def test_a_read_survives_a_removal_at_every_apdu(host, options, loses_answer):
    chip = Chip(host, dg2Bytes=6000, **options)
    before = host.apdus
    expected = chip.read()
    count = host.apdus - before
    for point in range(count):
        host.call("sim.remove"), chip.insert()
        host.call("sim.fault", removeAfter=point, loseResponse=loses_answer)
        before, id = host.apdus, host.send("passport.read", **chip.params)
        assert host.prompt(id) == "removed"
        chip.insert()
        assert host.result(id) == expected
        # Starting again would cost up to twice as much.
        assert "extendedLength" in options or host.apdus - before <= count + 14


@pytest.mark.parametrize("options", [{}, {"access": "bac"}, {"extendedLength": 1024}], ids=["PACE", "BAC", "extended"])
def test_a_read_survives_a_failed_exchange_at_every_apdu_without_a_prompt(host, options):
    chip = Chip(host, dg2Bytes=2000, **options)
    before = host.apdus
    expected = chip.read()
    for point in range(host.apdus - before):
        host.call("sim.remove"), chip.insert()
        host.call("sim.fault", removeAfter=point, loseResponse=True, stays=True)
        assert chip.read() == expected and not host.take("card.tapRequested"), point


def test_a_read_goes_on_only_with_the_same_document(host):
    chip = Chip(host, dg2Bytes=6000)
    twin = Chip(host, files={"DG1": chip.files()["DG1"]})
    stranger = Chip(host)
    chip.insert()
    host.call("sim.fault", removeAfter=30)
    id = host.send("passport.read", **chip.params)
    assert host.prompt(id) == "removed"
    for name in (stranger.made["card"], twin.made["card"], "default"):
        host.call("sim.insert", name)
        assert host.prompt(id) == "wrongCard"
    chip.insert()
    assert verdict(host.result(id)) == GENUINE


def test_raw_commands_under_secure_messaging(host):
    chip = Chip(host)
    apdus = ["00A4020C020101", "00B0000002", "00B0830001", "00EE0000"]
    answers = host.call("passport.transmit", can=chip.made["can"], apdus=apdus)["responses"]
    assert [answer["data"] + answer["sw"] for answer in answers] == ["9000", "615B9000", "6A82", "6D00"]
    host.call("card.transmit", SELECT_APPLICATION)
    assert host.call("card.transmit", "00B0810002")["sw"] == "6982"

    host.fails("invalidParams", "passport.transmit", can="1", apdus=["00A4020C0501"])
    host.call("sim.remove"), chip.insert()
    host.call("sim.fault", removeAfter=9)
    assert host.fails("cardRemoved", "passport.transmit", can=chip.made["can"], apdus=apdus)["outcome"] == "unknown"


def test_passport_steps_in_a_chain(host):
    chip = Chip(host)
    steps = [
        step("card.identify", expect={"kind": "passport"}),
        step(
            "passport.read", "read", {**chip.params, "includeFiles": True}, expect={"verification": {"chip": "genuine"}}
        ),
        step("passport.transmit", params={"mrz": {"$ref": "/read/document/mrz"}, "apdus": ["00B0810001"]}),
        step("passport.verify", params={"files": {"$ref": "/read/files"}, "trust": chip.params["trust"]}),
    ]
    assert host.call("chain.run", steps=steps)["results"]["3"]["verification"]["authentic"]


def test_a_full_read_through_pcscd(pcscd, spawn):
    host = spawn()
    id = host.send("passport.read", can="123456", trust=[str(ROOT / "examples/virtual-csca.pem")])
    assert host.prompt(id) == "noCard"
    card = subprocess.Popen([BINARY, "virtual-card", "passport", "--port", str(PORT)])
    assert verdict(host.result(id)) == GENUINE
    card.terminate(), card.wait()


def test_a_configured_chip_through_pcscd(pcscd, spawn):
    options = ["mapping=integrated", "cipher=AES-256", "group=P-521", "extendedLength=4096", "quirks=paceOnly"]
    card = subprocess.Popen([BINARY, "virtual-card", "passport", *options, f"--port={PORT}"], stdout=subprocess.PIPE)
    papers = json.loads(card.stdout.readline())
    result = spawn().call("passport.read", mrz=papers["mrz"], trust=[papers["csca"]])
    assert (verdict(result), result["access"]["group"]) == (GENUINE, "P-521")
    card.terminate(), card.wait()


def test_the_example_saves_the_portrait(tmp_path):
    command = [
        sys.executable,
        ROOT / "examples/read_passport.py",
        "--can",
        "123456",
        "--",
        BINARY,
        "--simulate",
        "passport",
    ]
    assert re.search("SPECIMEN.*authentic", subprocess.check_output(command, cwd=tmp_path, text=True), re.DOTALL)
    assert PIL.Image.open(tmp_path / "portrait.jpg").size == (240, 320)


def test_the_manual_explains_every_quirk_and_reason():
    page = (ROOT / "protocol/passports.md").read_text()
    source = (ROOT / "Sources/Simulator/Passport/PassportOptions.swift").read_text()
    explained = " ".join(re.findall(r"/// .*\n *case (.*)", source)).replace(",", "").split()
    assert set(CHOICES["quirks"]) <= set(explained)
    verification = METHODS["passport.read"]["result"]["schema"]["properties"]["verification"]
    codes = verification["properties"]["reasons"]["items"]["properties"]["code"]["enum"]
    assert [name for name in codes if f"`{name}`" not in page] == []


def test_a_copy_cannot_shed_the_mappings_proof(host):
    options = PROOFS["chipMappingFailed"]
    original = Chip(host, **options)
    files = original.files()
    foreign = Chip(host, **options).files()["CardSecurity"]
    for security in (None, foreign):
        result = Chip(host, **options, files={**files, "CardSecurity": security}).read(trust=original.params["trust"])
        assert verdict(result) == (False, "valid", "failed", {"chipMappingFailed"})
    altered = {**files, "CardSecurity": files["CardSecurity"][:-2] + f"{int(files['CardSecurity'][-2:], 16) ^ 1:02X}"}
    assert verdict(host.call("passport.verify", files=altered, trust=original.params["trust"]))[1] == "invalid"


def test_a_damaged_com_spoils_nothing(host):
    assert verdict(Chip(host, files={"COM": "60105C0161"}).read(includeFiles=True)) == (
        *GENUINE[:3],
        {"groupUnreadable"},
    )


UNKNOWN_GROUP = tlv("30", tlv("30", bytes.fromhex("060704007F00070102"), tlv("02", b"\x63")), tlv("03", b"\0\4"))
ED25519_KEY = bytes.fromhex(
    "302A300506032B6570032100" + "3D4017C3E843895A92B70AA74D1B7EBC9C982CCF2EC4968CC0CD55F12AF4660C"
)


@pytest.mark.parametrize(
    ("options", "group", "content"),
    [
        (
            {"activeAuthentication": "none"},
            "DG14",
            tlv("6E", tlv("31", tlv("30", bytes.fromhex("060904007F000702020102"), UNKNOWN_GROUP))),
        ),
        ({"chipAuthentication": False}, "DG15", tlv("6F", ED25519_KEY)),
    ],
    ids=["DG14", "DG15"],
)
def test_a_key_of_an_unknown_kind_proves_nothing_and_fails_nothing(host, options, group, content):
    result = Chip(host, **options, files={group: content.hex()}).read()
    assert verdict(result) == (True, "valid", "unproven", {"chipKeyUnusable", "chipNotProven"})


@pytest.mark.parametrize(
    ("quirk", "status"), [("paceBroken", "6A80"), ("cardAccessDeactivated", "6A88")], ids=["refused", "hidden"]
)
def test_a_chip_that_takes_only_pace_and_does_not_offer_it_is_not_blamed_on_the_password(host, quirk, status):
    assert host.fails("cardError", "passport.read", **Chip(host, quirks=["paceOnly", quirk]).params)["sw"] == status


def test_a_chain_opens_the_chip_again_after_a_raw_command_or_for_another_password(host):
    chip = Chip(host)
    by_can = {"can": chip.made["can"], "trust": chip.params["trust"]}
    steps = [
        step("passport.read", params=chip.params),
        step("card.transmit", params=["00A4000C023F00"]),
        step("passport.read", params=chip.params),
        step("passport.read", params=by_can),
    ]
    results = host.call("chain.run", steps)["results"]
    assert results["0"] == results["2"] == results["3"] and verdict(results["3"]) == GENUINE


def test_the_mappings_proof_fails_a_clone_even_without_trust(host):
    options = PROOFS["chipMappingFailed"]
    assert verdict(Chip(host, **options).read(trust=[]))[2] == "unproven"
    assert verdict(Chip(host, **options, quirks=["cloned"]).read(trust=[]))[2] == "failed"


def test_a_removal_while_falling_back_to_bac_is_not_taken_for_the_failure_of_pace(host):
    chip = Chip(host, quirks=["paceBroken"])
    for answers in range(10):
        host.call("sim.fault", removeAfter=answers)
        host.fails("cardRemoved", "passport.read", **chip.params, timeoutMs=0)
        chip.insert()


def test_pace_with_an_unknown_cipher_is_passed_over_for_bac(host):
    offer = tlv("31", tlv("30", bytes.fromhex("060A04007F0007020204026302010202010D")))
    assert Chip(host, access="bac", files={"CardAccess": offer.hex()}).read()["access"]["protocol"] == "BAC"
