"""MRZs, files and trust: what passes for authentic, and what never does."""

import hashlib
import json
import os
import ssl
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from host import Failure
from passports import PEM, SAMPLE_MRZ, Chip, Party, tlv, verdict

VALID = (True, "valid", "unproven", set())
TD3 = "P<UTOERIKSSON<<ANNA<MARIA<<<<<<<<<<<<<<<<<<<\nL898902C36UTO7408122F1204159ZE184226B<<<<<10"
LONG_TD1 = "I<UTOD23145890<7349<<<<<<<<<<<\n3407127M9507122UTO<<<<<<<<<<<2\nSTEVENSON<<PETER<JOHN<<<<<<<<<"
LONG_TD2 = "I<UTOSTEVENSON<<PETER<JOHN<<<<<<<<<<\nD23145890<UTO3407127M95071227349<<<8"


@pytest.fixture
def state(host, tmp_path):
    """A CSCA, its signer, and a document's files as that signer issues them."""
    csca = Party("CSCA")
    signer = Party("DS", csca)
    return csca, signer, signer.issue(Chip(host).files(), tmp_path)


def verify(host, files, *trust):
    return verdict(host.call("passport.verify", files=files, trust=[str(source) for source in trust]))


def with_issuer(files, code):
    return {**files, "DG1": bytes.fromhex(files["DG1"]).replace(b"P<UTO", b"P<" + code).hex()}


def test_zones_of_every_size(host):
    document = host.call("passport.parseMrz", TD3)["document"]
    assert list(document.values()) == [
        *("P", "UTO", "L898902C3", "ERIKSSON", "ANNA MARIA", "UTO", "740812", "F", "120415", "ZE184226B", TD3)
    ]
    for zone in (LONG_TD1, LONG_TD2):
        document = host.call("passport.parseMrz", zone)["document"]
        assert (document["documentNumber"], document["givenNames"], document["optionalData"]) == (
            "D23145890734",
            "PETER JOHN",
            "",
        )
        chip = Chip(host, access="bac", files={"DG1": tlv("61", tlv("5F1F", zone.replace("\n", "").encode())).hex()})
        access = {"documentNumber": "D23145890734", "dateOfBirth": "340712", "dateOfExpiry": "950712"}
        assert chip.read(mrz=None, **access)["document"] == document


def test_a_zone_as_people_type_or_scan_it(host):
    clean = host.call("passport.parseMrz", TD3)
    for typed in (
        TD3.lower(),
        TD3.replace("\n", "\r\n") + "\r\n",
        TD3.replace("\n", ""),
        " ".join(TD3),
        "\ufeff" + TD3,
        TD3.split(),
    ):
        assert host.call("passport.parseMrz", typed) == clean


@pytest.mark.parametrize(
    ("position", "field"),
    [(45, "documentNumber"), (59, "dateOfBirth"), (67, "dateOfExpiry"), (76, "optionalData"), (88, "composite")],
)
def test_a_wrong_check_digit_names_its_field(host, position, field):
    error = host.fails("invalidParams", "passport.parseMrz", TD3[:position] + "9" + TD3[position + 1 :])
    assert field in error["text"] and "ERIKSSON" not in str(error)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"mrz": TD3[:-1]}, "87 characters"),
        ({"mrz": TD3.replace("E", "\u00c9")}, "other than A to Z"),
        ({}, "exactly one"),
        ({"mrz": SAMPLE_MRZ, "can": "1"}, "exactly one"),
        ({"can": 123456}, "a number"),
        ({"can": "12x"}, "non-digit"),
        ({"documentNumber": "A1", "dateOfBirth": "900101"}, "dateOfExpiry"),
        ({"documentNumber": "A-1", "dateOfBirth": "900101", "dateOfExpiry": "300101"}, "letters and digits"),
        *(
            ({"documentNumber": "A1", "dateOfBirth": date, "dateOfExpiry": "300101"}, "ambiguous")
            for date in ("01/02/1990", "01.02.90", "19900102")
        ),
        ({"documentNumber": "A1", "dateOfBirth": "901301", "dateOfExpiry": "300101"}, "no such month"),
        ({"can": "1", "dataGroups": [17]}, "1 to 16"),
    ],
)
def test_bad_access_is_explained_before_the_tap(host, params, cause):
    assert cause in host.fails("invalidParams", "passport.read", **params)["text"] and host.apdus == 0


def test_no_changed_byte_of_any_group_is_authentic(host, state):
    csca, _, files = state
    assert verify(host, files, csca.pem) == VALID
    for name in files.keys() - {"SOD"}:
        for index in range(len(files[name]) // 2):
            content = bytearray.fromhex(files[name])
            content[index] ^= 0x01
            try:
                assert verify(host, {**files, name: content.hex()}, csca.pem)[:2] == (False, "invalid")
            except Failure as failure:
                assert failure.data["kind"] == "corrupt" and (index < 4 or name == "DG1")


def test_truncated_files_are_corrupt(host, state):
    csca, _, files = state
    for name, content in files.items():
        for length in (0, 2, 8, len(content) - 2):
            host.fails("corrupt", "passport.verify", files={**files, name: content[:length]}, trust=[csca.pem])
    host.fails("invalidParams", "passport.verify", files={"DG1": files["DG1"]})
    host.fails("invalidParams", "passport.verify", files={**files, "DG17": ""})


def test_a_rewritten_hash_list(host, state):
    csca, _, files = state
    forged = {**files, "DG11": files["DG11"][:-2] + "21"}
    old, new = (hashlib.sha256(bytes.fromhex(f["DG11"])).hexdigest() for f in (files, forged))
    assert verify(host, {**forged, "SOD": files["SOD"].replace(old, new)}, csca.pem) == (
        False,
        "invalid",
        "unproven",
        {"signatureInvalid"},
    )


def test_signers_that_the_csca_did_not_issue(host, state, tmp_path):
    csca, signer, files = state
    untrusted = (False, "untrusted", "unproven", {"noTrustedIssuer"})
    look_alike = Party("CSCA")
    assert verify(host, files) == verify(host, files, look_alike.pem) == untrusted
    assert verify(host, files, look_alike.pem, csca.pem) == VALID

    (tmp_path / "root.pem").write_text(look_alike.pem)
    for forger, flags in [
        (Party("DS", look_alike), ["-certfile", tmp_path / "root.pem"]),
        (look_alike, []),
        (Party("X", signer), []),
    ]:
        assert verify(host, forger.issue(files, tmp_path, *flags), csca.pem, signer.pem) == untrusted
    assert verify(host, signer.issue(files, tmp_path, "-nocerts"), csca.pem)[1::2] == ("untrusted", {"signerMissing"})


def test_revocation(host, state):
    csca, signer, files = state

    def crl(issuer, *revoked):
        return issuer.crl(*revoked).public_bytes(PEM).decode()

    assert (
        verify(host, files, csca.pem, crl(csca, Party("other", csca)), crl(Party("elsewhere", country="FR"), signer))
        == VALID
    )
    assert verify(host, files, crl(csca, signer) + csca.pem) == (False, "invalid", "unproven", {"signerRevoked"})
    host.fails("corrupt", "passport.verify", files=files, trust=[csca.pem, crl(Party("CSCA"))])


@pytest.mark.parametrize(
    ("issuer", "country", "passive", "codes"),
    [
        (b"D<<", "de", "valid", set()),
        (b"FRA", "FR", "valid", set()),
        (b"FRA", "DE", "untrusted", {"countryMismatch"}),
        (b"UNO", "DE", "valid", {"issuerUnknown"}),
    ],
)
def test_a_state_signs_only_for_itself(host, state, tmp_path, issuer, country, passive, codes):
    csca = Party("CSCA", country=country)
    files = Party("DS", csca).issue(with_issuer(state[2], issuer), tmp_path)
    assert verify(host, files, csca.pem)[1::2] == (passive, codes)


def test_what_only_adds_a_reason_and_what_does_more(host, state, tmp_path):
    csca, signer, files = state
    old_csca = Party("CSCA", years=(2001, 2005))
    expired = Party("DS", old_csca, years=(2001, 2002)).issue(files, tmp_path)
    assert verify(host, expired, old_csca.pem) == (*VALID[:3], {"signerExpired", "issuerExpired"})

    unsigned = host.call("passport.verify", files=signer.issue(files, tmp_path, omit=["DG11"]), trust=[csca.pem])
    assert verdict(unsigned) == (*VALID[:3], {"groupUnsigned"}) and "fullName" not in unsigned["details"]
    assert verify(host, signer.issue({**files, "DG12": "6C0101"}, tmp_path), csca.pem) == (
        *VALID[:3],
        {"groupMalformed"},
    )
    for group in ("DG1", "DG2"):
        assert verify(host, signer.issue(files, tmp_path, omit=[group]), csca.pem)[1::2] == (
            "invalid",
            {"essentialGroupUnsigned"},
        )
    host.fails("corrupt", "passport.verify", files=signer.issue({**files, "DG2": "750100"}, tmp_path), trust=[csca.pem])


@pytest.mark.parametrize("flags", [["-keyid"], ["-stream"], ["-md", "sha384"], ["-noattr"]])
def test_sods_as_other_software_writes_them(host, state, tmp_path, flags):
    csca, signer, files = state
    if flags == ["-keyid"]:
        signer = Party("DS", csca, has_key_id=True)
    assert verify(host, signer.issue(files, tmp_path, *flags), csca.pem) == VALID


def test_details_and_a_signature_image(host, state, tmp_path):
    csca, signer, files = state
    portrait = bytes.fromhex(files["DG2"])
    names = tlv("A0", tlv("02", b"\x02"), tlv("5F0F", "M\u00dcLLER".encode()), tlv("5F0F", b"\x1b[2J\xff"))
    extra = {
        "DG7": tlv("67", tlv("02", b"\x01"), tlv("5F43", portrait[portrait.index(b"\xff\xd8") :])),
        "DG11": tlv("6B", names),
    }
    files = signer.issue({**files, **{name: content.hex() for name, content in extra.items()}}, tmp_path)
    result = host.call("passport.verify", files=files, trust=[csca.pem])
    assert result["details"]["signature"] == result["portrait"]
    assert result["details"]["otherNames"] == ["M\u00dcLLER", "\x1b[2J\ufffd"]


def test_trust_from_files_folders_and_master_lists(host, state, tmp_path):
    csca, signer, files = state
    folder = tmp_path / "trust"
    (folder / "old").mkdir(parents=True)
    (folder / "README").write_text("0 days since the last update")
    (folder / "csca.crt").write_bytes(b"\xef\xbb\xbfsubject=CSCA\r\n" + csca.pem.replace("\n", "\r\n").encode())
    assert verify(host, files, folder) == verify(host, files, folder / "csca.crt") == VALID
    (folder / "csca.crl").write_bytes(csca.crl(signer).public_bytes(Encoding.DER))
    assert verify(host, files, folder)[1] == "invalid"

    content = tlv("30", tlv("02", b"\0"), tlv("31", csca.certificate.public_bytes(Encoding.DER)))
    master_list = Party("list signer", csca).sign(content, "2.23.136.1.1.2", tmp_path)
    path = tmp_path / "list.ml"
    path.write_bytes(master_list)
    assert verify(host, files, path) == VALID
    path.write_bytes(master_list.replace(b"CSCA", b"CSCB", 1))
    os.mkfifo(tmp_path / "pipe")
    for source, kind in [
        (path, "corrupt"),
        (folder / "README", "corrupt"),
        (csca.pem[:200], "corrupt"),
        (tmp_path / "nothing", "notFound"),
        (tmp_path / "pipe", "storage"),
    ]:
        host.fails(kind, "passport.verify", files=files, trust=[str(source)])


@pytest.mark.parametrize("specimen", ["bsi-tr03105", "etsi-tr103200"])
def test_the_published_specimens(host, shared, specimen):
    samples = shared / "emrtd/samples"
    expected = json.loads((samples / "expected.json").read_text())
    files = {path.stem: path.read_bytes().hex() for path in (samples / specimen).glob("*.bin")}
    result = host.call("passport.verify", files=files, trust=[str(samples / "csca")])

    mrz = expected[specimen]["mrz"]
    mrz |= {
        "type": mrz["documentCode"],
        "issuer": mrz["issuingState"],
        "mrz": "\n".join(mrz["lines"]),
        "optionalData": "",
    }
    assert result["document"].items() <= mrz.items()
    unsigned = {"groupUnsigned"} if "not in SOD" in expected[specimen]["hashes"].values() else set()
    assert verdict(result) == (
        False,
        "untrusted",
        "unproven",
        {"noTrustedIssuer", "signerExpired", "documentExpired"} | unsigned,
    )

    for name in (specimen, "icao-39794/DG2-all-fields.bin", "icao-39794/DG2-mandatory-fields.bin"):
        dg2 = files["DG2"] if name == specimen else (samples / name).read_bytes().hex()
        portrait, face = host.call("passport.verify", files={**files, "DG2": dg2})["portrait"], expected[name]["face"]
        assert list(portrait.values())[:4] == ["image/jp2", face["width"], face["height"], face["sha256"].upper()]

    read = Chip(host, files=files).read()
    assert (read["document"], read["portrait"], read["verification"]["chip"]) == (
        result["document"],
        result["portrait"],
        "failed",
    )


def test_a_renamed_csca_still_revokes_its_old_signers(host, state):
    csca, signer, files = state
    link = Party("new name", csca)
    crl = link.crl(signer).public_bytes(PEM).decode()
    assert verify(host, files, csca.pem, link.pem, crl)[1::2] == ("invalid", {"signerRevoked"})
    unrelated = Party("another CSCA of the state")
    assert verify(host, files, csca.pem, unrelated.pem, unrelated.crl(signer).public_bytes(PEM).decode()) == VALID


def test_an_overdue_crl_adds_a_reason_and_an_unknown_cscas_counts_for_nothing(host, state):
    csca, signer, files = state
    overdue, foreign = (crl.public_bytes(PEM).decode() for crl in (csca.crl(until=2021), Party("other").crl(signer)))
    assert verify(host, files, csca.pem, overdue) == (*VALID[:3], {"revocationListOverdue"})
    assert verify(host, files, csca.pem, foreign) == VALID


@pytest.mark.parametrize(
    ("old", "new"),
    [("608648016503040201", "608648016503040263"), ("0201020420", "0201010420")],
    ids=["an unknown hash", "a group listed twice"],
)
def test_a_signed_hash_list_that_makes_no_sense_is_corrupt(host, state, tmp_path, old, new):
    csca, signer, files = state
    edited = signer.issue(files, tmp_path, edit=lambda content: content.replace(*map(bytes.fromhex, (old, new))))
    host.fails("corrupt", "passport.verify", files=edited, trust=[csca.pem])


def test_signed_data_of_another_kind_is_neither_a_sod_nor_trust(host, state, tmp_path):
    csca, signer, files = state
    (tmp_path / "csca.pem").write_text(csca.pem)
    unsigned = subprocess.check_output(
        ["openssl", "crl2pkcs7", "-nocrl", "-outform=DER", "-certfile", tmp_path / "csca.pem"]
    )
    host.fails("corrupt", "passport.verify", files={**files, "SOD": tlv("77", unsigned).hex()})

    def master_list(entry):
        return signer.sign(tlv("30", tlv("02", b"\0"), tlv("31", entry)), "2.23.136.1.1.2", tmp_path)

    for content in (
        signer.sign(b"text", "2.23.136.1.1.1", tmp_path),
        master_list(csca.crl().public_bytes(Encoding.DER)),
        master_list(tlv("30", tlv("30"))),
    ):
        (tmp_path / "list").write_bytes(content)
        assert (
            "not a certificate"
            in host.fails("corrupt", "passport.verify", files=files, trust=[str(tmp_path / "list")])["text"]
        )


def test_a_path_with_a_zero_byte_opens_nothing(host, state, tmp_path):
    csca, _, files = state
    (tmp_path / "csca.pem").write_text(csca.pem)
    for path in (tmp_path, tmp_path / "csca.pem"):
        host.fails("notFound", "passport.verify", files=files, trust=[f"{path}\0"])


def test_trust_is_bounded_and_so_is_what_is_kept_of_it(host, state, tmp_path):
    csca, _, files = state
    paths = [tmp_path / f"{index}.pem" for index in range(6)]
    for path in paths:
        path.write_text(csca.pem + path.name + "x" * (15 << 20))
    assert [verify(host, files, path) for path in paths] == [VALID] * 6
    assert "64 MiB" in host.fails("invalidParams", "passport.verify", files=files, trust=list(map(str, paths)))["text"]


def test_verifying_can_hand_the_files_back(host, state):
    files = host.call("passport.verify", files=state[2], includeFiles=True)["files"]
    assert files == {name: content.upper() for name, content in state[2].items()}


def test_a_portrait_without_a_size_and_a_dg14_without_end_are_corrupt(host, state, tmp_path):
    _, signer, files = state
    flat = files["DG2"].replace("FFC0000B080140", "FFC0000B080000")
    for change in ({"DG2": flat}, {"DG14": tlv("6E", tlv("31", tlv("30") * 65)).hex()}):
        host.fails("corrupt", "passport.verify", files=signer.issue(files | change, tmp_path))


def test_a_signers_certificate_that_only_openssl_can_parse_is_corrupt(host, state, tmp_path):
    csca, signer, files = state
    der, signed = signer.certificate.public_bytes(Encoding.DER), signer.certificate.tbs_certificate_bytes
    content = signed[2 + (signed[1] & 0x7F) :]
    stretched = tlv("30", b"\x30\x85" + len(content).to_bytes(5) + content, der[der.index(signed) + len(signed) :])
    (tmp_path / "stretched.pem").write_text(ssl.DER_cert_to_PEM_cert(stretched))
    issued = signer.issue(files, tmp_path, "-nocerts", "-certfile", tmp_path / "stretched.pem")
    host.fails("corrupt", "passport.verify", files=issued, trust=[csca.pem])


def test_a_crl_whose_csca_has_a_key_of_an_unknown_kind_is_corrupt(host, state):
    csca, _, files = state
    der = csca.certificate.public_bytes(Encoding.DER).replace(*map(bytes.fromhex, ("2A8648CE3D0201", "2A8648CE3D0263")))
    trust = [ssl.DER_cert_to_PEM_cert(der), csca.crl().public_bytes(PEM).decode()]
    assert "not signed by the CSCA" in host.fails("corrupt", "passport.verify", files=files, trust=trust)["text"]
