"""What `trust` makes of files as they are really downloaded, and who may sign and revoke."""

import base64
import gzip
import io
import os
import ssl
import subprocess
import textwrap
import zipfile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding

from host import ROOT
from passports import GENUINE, KEYLESS, PEM, REVOKED, VALID, Chip, Party, tlv, verdict, verify, with_issuer

DER = Encoding.DER
ERROR_PAGE = b"<!DOCTYPE html>\n<html><body>404 Not Found</body></html>\n"
CRL = "certificateRevocationList;binary"


def ldif(*values):
    lines = ["version: 1", "", "# made up", "dn: dc=data", "objectClass: domain", ""]
    for attribute, der in values:
        first, *rest = textwrap.wrap(base64.b64encode(der).decode(), 60)
        lines += ["dn: cn=x,c=UT", f"{attribute}:: {first}", *(" " + line for line in rest), ""]
    return "\n".join(lines).encode()


def zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("list.crl", content)
    return archive.getvalue()


def bundle(pem, form):
    return subprocess.check_output(["openssl", "crl2pkcs7", "-outform", form], input=pem)


def crl(issuer, *revoked, **options):
    return issuer.crl(*revoked, **options).public_bytes(PEM).decode()


# From the CSCA's PEM and the CRL's PEM and DER: the file, and the words of its error if it is not understood.
SAVINGS = {
    "LDIF": (lambda csca, pem, der: ldif((CRL, der)), None),
    "LDIF from Windows": (lambda csca, pem, der: b"\xef\xbb\xbf" + ldif((CRL, der)).replace(b"\n", b"\r\n"), None),
    "LDIF with trailing spaces": (lambda csca, pem, der: ldif((CRL, der)).replace(b"\n", b" \t\n"), None),
    "PEM after PEM without a line feed": (lambda csca, pem, der: csca.strip() + pem, None),
    "PEM on one line": (lambda csca, pem, der: pem.replace(b"\n", b" "), None),
    "DER after DER": (lambda csca, pem, der: ssl.PEM_cert_to_DER_cert(csca.decode()) + der, None),
    "PKCS #7 in PEM": (lambda csca, pem, der: bundle(pem, "PEM"), None),
    "PKCS #7 in DER": (lambda csca, pem, der: bundle(pem, "DER"), None),
    "empty": (lambda csca, pem, der: b"", "is empty"),
    "an error page": (lambda csca, pem, der: ERROR_PAGE, "not a certificate"),
    "UTF-16": (lambda csca, pem, der: pem.decode().encode("utf-16"), "not a certificate"),
    "bare base64": (lambda csca, pem, der: base64.encodebytes(der), "not a certificate"),
    "DER after PEM": (lambda csca, pem, der: csca + der, "beside its PEM"),
    "UTF-16 after PEM": (lambda csca, pem, der: csca + pem.decode().encode("utf-16"), "beside its PEM"),
    "bare base64 after PEM": (lambda csca, pem, der: csca + base64.encodebytes(der), "beside its PEM"),
    "an error page after PEM": (lambda csca, pem, der: csca + ERROR_PAGE, "beside its PEM"),
    "a page with a BOM after PEM": (lambda csca, pem, der: csca + b"\xef\xbb\xbf<H1>Gone</H1>", "beside its PEM"),
    "JSON after PEM": (lambda csca, pem, der: csca + b'{"crl":"%s"}' % base64.b64encode(der), "beside its PEM"),
    "PEM joined by Windows": (lambda csca, pem, der: b"# ----- Utopia -----\n" + csca + pem + b"\x1a", None),
    "LDIF after PEM": (lambda csca, pem, der: csca + ldif((CRL, der)), "beside its PEM"),
    "PEM after LDIF": (lambda csca, pem, der: ldif((CRL, der)) + csca, "beside its PEM"),
    "PEM without its first line": (lambda csca, pem, der: csca + pem[40:], "beside its PEM"),
    "PEM after DER": (lambda csca, pem, der: der + csca, "joined to it"),
    "PEM cut short": (lambda csca, pem, der: csca + pem[:-40], "cut short"),
    "DER cut short": (lambda csca, pem, der: der[:-1], "cut short"),
    "LDIF cut short": (lambda csca, pem, der: ldif((CRL, der))[:-30], "line"),
    "LDIF cut before its list": (lambda csca, pem, der: b"dn: c=UT\nobjectClass: cRLDistributionPoint\n", "without"),
    "LDIF that names a file": (lambda csca, pem, der: f"dn: c=UT\n{CRL}:< file:///a.crl\n".encode(), "not base64"),
    "zip": (lambda csca, pem, der: zipped(der), "unpack"),
    "gzip": (lambda csca, pem, der: gzip.compress(der), "unpack"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_crl_counts_or_is_corrupt_however_it_was_saved(host, state, tmp_path, saving):
    csca, signer, files = state
    (make, cause), revoking = SAVINGS[saving], csca.crl(signer)
    path = tmp_path / "trust/State.CRL"
    path.parent.mkdir()
    path.write_bytes(make(csca.pem.encode(), revoking.public_bytes(PEM), revoking.public_bytes(DER)))
    for source in (path, path.parent):
        if cause:
            text = host.fails("corrupt", "passport.verify", files=files, trust=[csca.pem, str(source)])["text"]
            assert cause in text and "State.CRL" in text
        else:
            assert verify(host, files, csca.pem, source) == REVOKED


def test_ldif_that_breaks_off_inside_an_entry_is_corrupt_whatever_its_name(host, state, tmp_path):
    csca, signer, _ = state
    whole = ldif(("cACertificate", csca.certificate.public_bytes(DER)), (CRL, csca.crl(signer).public_bytes(DER)))
    for end in range(whole.rindex(b"dn: ") + 1, len(whole.strip())):
        (tmp_path / "download").write_bytes(whole[:end])
        (tmp_path / "signer.pem").unlink(missing_ok=True)
        host.fails("corrupt", "passport.checkTrust", [str(tmp_path)])


def test_a_check_of_trust_lists_what_counts_for_nothing(host, state, tmp_path):
    csca, signer, _ = state
    french, folder = Party("CSCA", country="FR"), tmp_path / "trust"
    (folder / "old").mkdir(parents=True)
    os.mkfifo(folder / "pipe")
    described = subprocess.check_output(["openssl", "x509", "-text"], input=csca.pem, text=True)
    texts = {
        "README": "Ours",
        "a.pem": described + "-" * 40,
        "twice": csca.pem + signer.pem,
        "fr.crl": crl(french, until=2021),
    }
    for name, text in (texts | {"._a.pem": "\0", "stray.crl": crl(Party("CSCA", country="DE"))}).items():
        (folder / name).write_text(text)
    summary = host.call("passport.checkTrust", [str(folder), french.pem, crl(csca)])
    skipped = {os.path.basename(entry["path"]) for entry in summary.pop("skipped")}
    assert summary == {"certificates": 3, "revocationLists": 3, "countries": ["FR", "UT"], "overdue": ["FR"]}
    assert skipped == {"README", "old", "pipe", "._a.pem", "stray.crl"}
    host.fails("corrupt", "passport.checkTrust", [french.pem, crl(Party("CSCA", country="FR"))])


def test_the_verdict_names_the_signer_its_csca_and_whether_a_crl_covers_it(host, state):
    csca, signer, files = state
    for trust in ([csca.pem], [csca.pem, crl(csca)]):
        verification = host.call("passport.verify", files=files, trust=trust)["verification"]
        assert verification["revocationChecked"] == (len(trust) == 2)
    for role, party in (("signer", signer), ("csca", csca)):
        named = verification[role]
        assert named["subject"] == party.name.rfc4514_string()
        assert int(named["serialNumber"], 16) == party.certificate.serial_number
        assert bytes.fromhex(named["sha256"]) == party.certificate.fingerprint(hashes.SHA256())
    assert "csca" not in host.call("passport.verify", files)["verification"]


@pytest.mark.parametrize("flags", [[], ["-keyid"]])
def test_a_signers_certificate_may_come_from_trust_where_it_is_no_root(host, state, tmp_path, flags):
    csca, _, files = state
    signer, loner, path = Party("DS", csca, has_key_id=True), Party("DS", is_authority=False), tmp_path / "pkd.ldif"
    bare = signer.issue(files, tmp_path, "-nocerts", *flags)
    path.write_bytes(ldif(*[("userCertificate;binary", p.certificate.public_bytes(DER)) for p in (signer, csca)]))
    assert verify(host, bare, csca.pem, signer.pem) == verify(host, bare, csca.pem, path) == VALID
    assert verify(host, bare, csca.pem, path, crl(csca, signer)) == REVOKED
    for document, source in [(bare, signer.pem), (bare, path), (loner.issue(files, tmp_path), loner.pem)]:
        assert verify(host, document, source)[1::2] == ("untrusted", {"noTrustedIssuer"})


def test_a_master_list_in_ldif(host, state, tmp_path):
    csca, _, files = state
    content = tlv("30", tlv("02", b"\0"), tlv("31", csca.certificate.public_bytes(DER)))
    signed = Party("list signer", csca).sign(content, "2.23.136.1.1.2", tmp_path)
    (tmp_path / "lists").write_bytes(ldif(("pkdMasterListContent", signed)))
    assert verify(host, files, tmp_path / "lists") == VALID


@pytest.mark.parametrize("links", [0, 1, 3])
@pytest.mark.parametrize(("country", "issuer"), [("UT", b"UTO"), ("CN", b"CHN")])
def test_one_crl_covers_a_states_signers_across_its_renames(host, state, tmp_path, country, issuer, links):
    names = [Party("first name", country=country)]
    signer = Party("DS", names[0], country, serial=7)
    files = signer.issue(with_issuer(state[2], issuer), tmp_path)
    for number in range(max(1, links)):
        names.append(Party(f"name {number}", names[-1] if links else None, country, is_authority=True))
    result = host.call("passport.verify", files=files, trust=[*(name.pem for name in names), crl(names[-1], signer)])
    is_separate = country == "CN" and not links
    assert verdict(result) == (VALID if is_separate else REVOKED)
    assert result["verification"]["revocationChecked"] != is_separate


@pytest.mark.parametrize(
    ("serial", "own", "expected"),
    [(7, {}, VALID), (7, {"until": 2021}, REVOKED), (7, {"since": 2019}, REVOKED), (None, {}, REVOKED)],
)
def test_a_csca_with_a_current_crl_keeps_its_own_short_serial_numbers(host, state, tmp_path, serial, own, expected):
    csca, other = state[0], Party("another CSCA of the state")
    signer = Party("DS", csca, serial=serial)
    trust = [csca.pem, other.pem, crl(csca, **own), crl(other, signer)]
    assert verify(host, signer.issue(state[2], tmp_path), *trust) == expected


def test_a_revoked_link_certificate_vouches_for_nothing(host, state, tmp_path):
    old = state[0]
    link = Party("second", old, is_authority=True)
    next_link = Party("third", link, is_authority=True)
    cut_off = (False, "invalid", "unproven", {"issuerRevoked"})
    for csca in (link, next_link):
        files, links = Party("DS", csca).issue(state[2], tmp_path), [old.pem, link.pem, next_link.pem]
        assert verify(host, files, *links, crl(old)) == VALID
        assert verify(host, files, *links, crl(old, link)) == verify(host, files, *links, crl(link, link)) == cut_off
        # A root of the same key is believed for itself.
        assert verify(host, files, *links, Party("second", key=link.key).pem, crl(old, link)) == VALID
    assert verify(host, state[2], old.pem, link.pem, crl(old, link)) == VALID
    assert verify(host, state[2], old.pem, crl(old, old)) == cut_off


def usage(*oids):
    return x509.ExtendedKeyUsage([x509.ObjectIdentifier(oid) for oid in oids])


def extension(oid, value):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), value)


def types(*entries, wrap=lambda *entries: tlv("30", tlv("02", b"\0"), tlv("31", *entries)), tag="13"):
    return extension("2.23.136.1.1.6.2", wrap(*(tlv(tag, entry) for entry in entries)))


NO_SIGNER, OTHER_TYPE = (
    (False, "untrusted", "unproven", {"notDocumentSigner"}),
    (*VALID[:3], {"documentTypeNotAllowed"}),
)


@pytest.mark.parametrize(
    ("added", "is_critical", "expected"),
    [
        (usage("2.23.136.1.1.3"), True, NO_SIGNER),
        (usage("1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"), False, NO_SIGNER),
        (usage("2.5.29.37.0"), False, VALID),
        (usage("2.5.29.37.0", "2.23.136.1.1.3"), False, NO_SIGNER),
        (extension("1.2.3.4", b"\5\0"), True, NO_SIGNER),
        (extension("1.2.3.4", b"\5\0"), False, VALID),
        (types(b"ID", b"P"), True, VALID),
        (types(b"ID", b"PD"), False, OTHER_TYPE),
        (types(b"P<", tag="0C"), False, VALID),
        (types(b"ID,P"), False, VALID),
        (types(b"ID", wrap=lambda entry: tlv("30", entry)), False, OTHER_TYPE),
        (types(), False, VALID),
        (extension("2.23.136.1.1.6.2", b"\x30\x7f\xff"), False, VALID),
    ],
)
def test_only_a_document_signer_signs_documents(host, state, tmp_path, added, is_critical, expected):
    csca, _, files = state
    signer = Party("DS", csca, extensions=[(added, is_critical)])
    assert verify(host, signer.issue(files, tmp_path), csca.pem) == expected


def test_a_csca_signs_no_document_itself(host, state, tmp_path):
    csca, _, files = state
    assert verify(host, csca.issue(files, tmp_path), csca.pem) == NO_SIGNER


def test_a_signature_that_openssl_refuses_to_check_is_not_called_altered(host, state, tmp_path):
    """MD4 stands in for Fedora's SHA-1: it can be made here, and not checked."""
    csca, _, files = state
    signer = Party("DS", csca, key=rsa.generate_private_key(65537, 2048))
    files = signer.issue(files, tmp_path, "-provider", "legacy", "-provider", "default", "-md", "md4")
    assert verify(host, files, csca.pem) == (False, "untrusted", "unproven", {"signatureUncheckable"})


def padded(der):
    """Signed DER whose last ECDSA signature has a needless 00 before r and s."""
    parts, rest = [], der[2 + (der[1] & 0x7F if der[1] > 127 else 0) :]
    while rest:
        size = 2 + (rest[1] & 0x7F if rest[1] > 127 else 0)
        end = size + (int.from_bytes(rest[2:size]) if size > 2 else rest[1])
        parts.append((rest[:1].hex(), rest[size:end], rest[:end]))
        rest = rest[end:]
    if [tag for tag, *_ in parts] == ["02", "02"]:
        return tlv("30", *(tlv("02", b"\0" + value) for _, value, _ in parts))
    tag, value, whole = parts[-1]
    last = {"03": lambda: tlv("03", b"\0" + padded(value[1:])), "04": lambda: tlv("04", padded(value))}
    return tlv(der[:1].hex(), *(part[2] for part in parts[:-1]), last.get(tag, lambda: padded(whole))())


def test_ecdsa_signatures_with_padded_numbers(host, state, tmp_path):
    csca, signer, files = state
    bare = signer.issue(files, tmp_path, "-nocerts")
    (tmp_path / "signer.der").write_bytes(padded(signer.certificate.public_bytes(DER)))
    (tmp_path / "state.crl").write_bytes(padded(csca.crl(signer).public_bytes(DER)))
    bare["SOD"] = padded(bytes.fromhex(bare["SOD"])).hex()
    assert verify(host, bare, csca.pem, tmp_path / "signer.der") == VALID
    assert verify(host, bare, csca.pem, tmp_path / "signer.der", tmp_path / "state.crl") == REVOKED


def test_trust_is_bounded_with_what_it_skips(host, tmp_path):
    (tmp_path / "film.mp4").touch()
    os.truncate(tmp_path / "film.mp4", 257 << 20)
    assert "256 MiB, with" in host.fails("invalidParams", "passport.checkTrust", [str(tmp_path)])["text"]
    os.truncate(tmp_path / "film.mp4", 0)
    for number in range(16):
        (tmp_path / str(number)).touch()
    assert "65536 files" in host.fails("invalidParams", "passport.checkTrust", [str(tmp_path)] * 4096)["text"]


def test_a_large_directory_takes_memory_in_proportion(host, state, tmp_path):
    csca, signer, files = state
    entry = ldif(("userCertificate;binary", Party("DS", csca).certificate.public_bytes(DER))) + b"\n"
    path = tmp_path / "pkd.ldif"
    path.write_bytes(entry * ((20 << 20) // len(entry)) + ldif((CRL, csca.crl(signer).public_bytes(DER))))
    assert verify(host, files, csca.pem, path) == REVOKED and host.status("VmHWM") < 150_000


@pytest.mark.parametrize("folder", ["Tests/Released", "examples"])
def test_the_released_sample_csca_and_the_present_one_verify_the_sample_passport(spawn, folder):
    trust = [str(ROOT / folder / "virtual-csca.pem")]
    assert verdict(spawn("--simulate", "passport").call("passport.read", can="123456", trust=trust)) == GENUINE


def test_the_german_master_list(host, shared):
    summary = host.call("passport.checkTrust", [str(shared / "emrtd/samples/csca/DE-masterlist-2026-05-28.ml")])
    assert (summary["certificates"], len(summary["countries"]), summary["skipped"]) == (588, 112, [])


def test_each_of_many_cscas_of_one_name_gets_its_own_crl(host, tmp_path):
    cscas = [Party("CSCA") for _ in range(30)]
    signer = Party("DS", cscas[17])
    files = signer.issue(Chip(host, **KEYLESS).files(), tmp_path)
    lists = [csca.crl(*[signer] * (csca is cscas[17])).public_bytes(PEM).decode() for csca in cscas]
    assert verify(host, files, *(csca.pem for csca in cscas), *lists[::-1]) == REVOKED
    host.fails("corrupt", "passport.checkTrust", [csca.pem for csca in cscas[1:]] + lists)


def test_an_unfinished_download_is_passed_over_by_name(host, tmp_path):
    (tmp_path / "csca.pem").write_text(Party("CSCA").pem)
    (tmp_path / "new.pem.part").write_text(Party("CSCA").pem[:300])
    summary = host.call("passport.checkTrust", [str(tmp_path)])
    assert summary["certificates"] == 1 and "unfinished" in summary["skipped"][0]["why"]
