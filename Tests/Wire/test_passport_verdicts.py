"""MRZs, files and trust: what passes for authentic, and what never does."""

import hashlib
import json
import os
import ssl
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from host import Failure
from passports import PEM, SAMPLE_MRZ, VALID, Chip, Party, tlv, verdict, verify, with_issuer

TD3 = "P<UTOERIKSSON<<ANNA<MARIA<<<<<<<<<<<<<<<<<<<\nL898902C36UTO7408122F1204159ZE184226B<<<<<10"
LONG_TD1 = "I<UTOD23145890<7349<<<<<<<<<<<\n3407127M9507122UTO<<<<<<<<<<<2\nSTEVENSON<<PETER<JOHN<<<<<<<<<"
LONG_TD2 = "I<UTOSTEVENSON<<PETER<JOHN<<<<<<<<<<\nD23145890<UTO3407127M95071227349<<<8"


def test_zones_of_every_size(host):
    document = host.call("passport.parseMrz", TD3)["document"]
    assert list(document.values()) == [
        *("P", "UTO", "L898902C3", "ERIKSSON", "ANNA MARIA", "UTO", "740812", "F", "120415", "ZE184226B", TD3),
        *("1974-08-12", "2012-04-15"),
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
        assert chip.read(mrz=None, **access)["document"] == document and document["expiryDate"] == "2095-07-12"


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


def test_no_changed_byte_of_any_group_is_authentic(host, state, tmp_path):
    csca, signer, _ = state
    files = signer.issue(Chip(host).files(), tmp_path)
    assert verify(host, files, csca.pem) == (*VALID[:3], {"chipNotChecked"})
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
    assert all(mrz[name] == value for name, value in result["document"].items() if not name.endswith("Date"))
    unsigned = {"groupUnsigned"} if "not in SOD" in expected[specimen]["hashes"].values() else set()
    assert verdict(result) == (
        False,
        "untrusted",
        "unproven",
        {"noTrustedIssuer", "signerExpired", "documentExpired", "chipNotChecked"} | unsigned,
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


def test_an_overdue_crl_adds_a_reason_and_an_unknown_cscas_counts_for_nothing(host, state):
    csca, signer, files = state
    overdue, foreign = (crl.public_bytes(PEM).decode() for crl in (csca.crl(until=2021), Party("other").crl(signer)))
    assert verify(host, files, csca.pem, overdue) == (*VALID[:3], {"revocationListOverdue"})
    assert verify(host, files, csca.pem, foreign) == (*VALID[:3], {"revocationListUnverified"})
    assert verify(host, files, csca.pem, overdue, csca.crl().public_bytes(PEM).decode()) == VALID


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


def check_digit(field):
    values = [0 if character == "<" else int(character, 36) for character in field]
    return str(sum(value * (7, 3, 1)[index % 3] for index, value in enumerate(values)) % 10)


def checked(field):
    return field + check_digit(field)


def zone(birth="900101", expiry="791231"):
    fields = [checked("X12345678"), checked(birth), checked(expiry), checked("<" * 14)]
    line = "{}UTO{}F{}{}".format(*fields) + check_digit("".join(fields))
    return "P<UTOSPECIMEN<<VIRTUAL".ljust(44, "<") + line


def with_zone(files, text):
    return {**files, "DG1": tlv("61", tlv("5F1F", text.encode())).hex()}


@pytest.mark.parametrize(
    ("birth", "expiry", "dates", "has_expired"),
    [
        ("900101", "991231", ("1990-01-01", "2099-12-31"), False),
        ("000229", "980101", ("2000-02-29", "2098-01-01"), False),
        ("410722", "999999", ("1941-07-22", None), False),
        ("90<<<<", "<<<<<<", (None, None), False),
        ("900230", "150101", (None, "2015-01-01"), True),
        ("200101", "150101", ("1920-01-01", "2015-01-01"), True),
    ],
)
def test_dates_get_their_century(host, state, tmp_path, birth, expiry, dates, has_expired):
    csca, signer, files = state
    files = signer.issue(with_zone(files, zone(birth, expiry)), tmp_path)
    result = host.call("passport.verify", files=files, trust=[csca.pem])
    assert (result["document"].get("birthDate"), result["document"].get("expiryDate")) == dates
    assert verdict(result)[3] == ({"documentExpired"} if has_expired else set())


def test_dg11_tells_a_centenarian_from_a_child(host, state, tmp_path):
    _, signer, files = state
    files = {**with_zone(files, zone("200101")), "DG11": tlv("6B", tlv("5F2B", b"19200101")).hex()}
    assert host.call("passport.verify", signer.issue(files, tmp_path))["document"]["birthDate"] == "1920-01-01"


def test_a_chip_opens_with_its_three_fields_whatever_else_is_mistyped(host):
    chip = Chip(host, files=with_zone({}, zone(expiry="999999")))
    mistyped = zone(expiry="999999")[:72] + "K" * 16
    host.fails("invalidParams", "passport.parseMrz", mistyped)
    typed = {"documentNumber": "X12345678", "dateOfBirth": "900101", "dateOfExpiry": "999999"}
    assert chip.read(mrz=mistyped) == chip.read(mrz=None, **typed)
    host.fails("invalidParams", "passport.read", mistyped.replace("X1", "X2"))


@pytest.mark.parametrize("width", [44, 36])
def test_a_visa(host, width):
    optional = "A1".ljust(width - 29, "B") + "C"
    lines = ["V<UTOSPECIMEN".ljust(width, "<"), f"{checked('X12345678')}UTO{checked('900101')}F{checked('310101')}"]
    assert host.call("passport.parseMrz", [lines[0], lines[1] + optional])["document"]["optionalData"] == optional


def test_a_long_number_whose_check_digit_counts_the_filler(host):
    first = ("IDBEL" + checked("600123456<781")).ljust(30, "<")
    second = f"{checked('900101')}F{checked('310101')}BEL".ljust(29, "<")
    second += check_digit(first[5:] + second[:7] + second[8:15] + second[18:])
    document = host.call("passport.parseMrz", [first, second, "SPECIMEN".ljust(30, "<")])["document"]
    assert document["documentNumber"] == "600123456781" and check_digit("600123456781") != first[18]


def test_an_old_french_card_is_named(host):
    lines = ["IDFRASPECIMEN".ljust(30, "<") + "751001", checked("100175100001") + "ANNE".ljust(14, "<") + "9001011F0"]
    text = host.fails("invalidParams", "passport.parseMrz", lines)["text"]
    assert "French" in text and "check digit" not in text


@pytest.mark.parametrize(
    "content",
    [
        b"",
        tlv("7F61", tlv("02", b"\0")),
        tlv("7F61", tlv("7F60", tlv("5F2E", b"FAC\0" + bytes(42)))),
        tlv("7F61", tlv("7F60", tlv("5F2E", b"FAC\0" + bytes(42) + b"\x89PNG"))),
    ],
    ids=["empty", "no faces", "a header alone", "an unknown encoding"],
)
def test_a_document_without_a_photo_keeps_its_verdict(host, state, tmp_path, content):
    csca, signer, files = state
    files = signer.issue({**files, "DG2": tlv("75", content).hex()}, tmp_path)
    result = host.call("passport.verify", files=files, trust=[csca.pem])
    assert verdict(result) == (*VALID[:3], {"portraitMissing"}) and "portrait" not in result


@pytest.mark.parametrize(("rest", "time"), [(b"\x5f\x85\x0e20210308101500", "20210308101500"), (b"\x5f\x55\x7f", None)])
def test_details_survive_a_member_that_is_not_ber(host, state, tmp_path, rest, time):
    _, signer, files = state
    files = signer.issue({**files, "DG12": tlv("6C", tlv("5F19", b"TOWN"), rest).hex()}, tmp_path)
    details = host.call("passport.verify", files)["details"]
    assert (details["issuingAuthority"], details.get("personalizationTime")) == ("TOWN", time)


def test_the_publicly_reported_cases(host, shared):
    def holds(actual, expected):
        if not isinstance(expected, dict):
            return actual == expected
        return all(holds(actual[name], value) for name, value in expected.items())

    folder = shared / "emrtd/cases"
    host.call("sim.remove")
    cases = [json.loads(path.read_text().replace("{dir}", str(folder))) for path in folder.glob("*.json")]
    for case in cases:
        if "expect" in case:
            assert holds(host.call(case["method"], **case["params"]), case["expect"]), case["about"]
        else:
            error = host.fails(case["expectError"], case["method"], **case["params"])
            assert case.get("messageHas", "") in error["text"]
    assert len(cases) == 12
