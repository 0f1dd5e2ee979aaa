"""ndef.encode and ndef.decode."""

import json
import random

import ndef
import pytest
from tags import URL, in_web_nfc


@pytest.fixture
def vectors(shared):
    return json.loads((shared / "tags/ndef-vectors.json").read_text())


def encode(host, *records):
    return host.call("ndef.encode", records=records)["ndef"]


def decode(host, message):
    return host.call("ndef.decode", ndef=message)["records"]


def test_the_vectors_pass_both_ways(host, vectors):
    for vector in vectors["encoded"] + vectors["assembled"]:
        records = [in_web_nfc(record) for record in vector["records"]]
        assert decode(host, vector["ndef"]) == records, vector["about"]
        if any(":" not in record.get("url", ":") for record in records):
            assert "scheme" in host.fails("invalidParams", "ndef.encode", records)["text"]
            continue
        assert decode(host, encode(host, *records)) == records
        if vector in vectors["encoded"] and "chunks" not in vector["about"]:
            assert encode(host, *records) == vector["ndef"], vector["about"]
        if "wifi" in records[0]:
            assert encode(host, {"recordType": "mime", "wifi": records[0]["wifi"]}) == vector["ndef"]


def test_a_malformed_vector_is_refused_unless_only_its_content_is_at_fault(host, vectors):
    kinds = set()
    for vector in vectors["malformed"]:
        request = host.send("ndef.decode", ndef=vector["ndef"])
        host.prompt(request)
        kinds.add("error" in host.answers[request])
        if "error" in host.answers[request]:
            assert host.error(request)["kind"] == "corrupt"
            assert host.fails("invalidParams", "tag.write", ndef=vector["ndef"])["param"] == "ndef"
        else:
            assert all("malformed" in record for record in host.result(request)["records"]), vector
    assert host.apdus == 0 and kinds == {True, False}


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("1101045402656EFF", "text is not UTF-8"),
        ("1101045482656E00", "not UTF-16"),
        ("1101055482656ED800", "not UTF-16"),
        ("1101025448 69", "shorter than its language"),
        ("1101025504 84", "URL is not UTF-8"),
        ("11010155 7F", "prefix"),
        ("19010101 55 FF 04", "id is not UTF-8"),
        ("120101 FF 00", "type is not UTF-8"),
        ("1102015370 00", "no NDEF message"),
        ("14030175726C78", "no domain"),
    ],
)
def test_a_bad_record_costs_no_other_and_is_written_back_as_it_was(host, record, cause):
    message = ("9101025504 61" + record + "5101025504 62").replace(" ", "")
    first, bad, last = records = decode(host, message)
    assert (first["url"], last["url"], bad["recordType"]) == ("https://a", "https://b", "unknown")
    assert cause in bad["malformed"] and record.replace(" ", "").endswith(bad["data"])
    assert encode(host, *records) == message


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"recordType": "url", "url": "example.com"}, "scheme"),
        ({"recordType": "absolute-url", "url": "https://a b"}, "space"),
        ({"recordType": "smart-poster", "records": [{"recordType": "url", "url": "www.example.com"}]}, "scheme"),
        ({"recordType": "text", "text": "a", "lang": " en "}, "pt-BR"),
        ({"recordType": "mime", "mediaType": "text/plain ", "data": ""}, "text/plain"),
        ({"recordType": "mime", "wifi": {"ssid": "a", "password": "short"}}, "8 to 63"),
        ({"recordType": "mime", "wifi": {"ssid": "a", "password": "z" * 64}}, "8 to 63"),
        ({"recordType": "mime", "wifi": {"ssid": "a", "authentication": "WPA2"}}, "8 to 63"),
        ({"recordType": "mime", "wifi": {"ssid": "a", "password": "long enough\n"}}, "line end"),
        (
            {"recordType": "mime", "wifi": {"ssid": "a", "password": "password", "authentication": "open"}},
            "no password",
        ),
        ({"recordType": "mime", "wifi": {"ssid": "a", "password": "password", "authentication": "shared"}}, "WEP"),
    ],
)
def test_a_record_that_no_phone_could_use_is_refused(host, record, cause):
    assert cause in host.fails("invalidParams", "tag.write", [record])["text"]


def test_ndeflib_and_we_make_the_same_of_random_records(host):
    chance = random.Random(16)
    for _ in range(100):
        text = "".join(chance.choices("aé€🙂\n\0", k=chance.choice([0, 5, 300])))
        url = chance.choice(["https://www.", "tel:", "urn:epc:id:", "x:"]) + "a" * chance.randrange(300)
        data = chance.randbytes(chance.choice([0, 255, 256]))
        pairs = [
            (ndef.TextRecord(text, "de"), {"recordType": "text", "text": text, "lang": "de"}),
            (
                ndef.TextRecord(text, "en", "UTF-16"),
                {"recordType": "text", "text": text, "lang": "en", "encoding": "utf-16"},
            ),
            (ndef.UriRecord(url), {"recordType": "url", "url": url}),
            (
                ndef.Record("urn:nfc:ext:a.b:c", "one", data),
                {"recordType": "a.b:c", "id": "one", "data": data.hex().upper()},
            ),
        ]
        theirs, ours = zip(*chance.choices(pairs, k=chance.randint(1, 4)), strict=True)
        message = b"".join(ndef.message_encoder(theirs)).hex().upper()
        assert (encode(host, *ours), decode(host, message)) == (message, list(ours))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("D10102550431FE", "bytes follow"),
        ("B10101550451010155 04", "not continued"),
        ("D60000", "does not fit its format"),
        pytest.param("900000" + "100000" * 9999 + "500000", "more than 10000", id="many"),
    ],
)
def test_damage_is_named(host, message, cause):
    assert cause in host.fails("corrupt", "ndef.decode", ndef=message)["text"]


def test_an_external_type_cannot_pose_as_one_of_web_nfcs(host):
    assert decode(host, "D4030175726C78")[0]["recordType"] == "unknown"


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"recordType": "url"}, '"url" is missing'),
        ({"recordType": "url", "url": URL, "text": "x"}, '"text" does not belong'),
        ({"recordType": "URL", "url": URL}, "none of text, url"),
        ({"recordType": "text", "text": "x", "lang": "x" * 64}, "0 to 63"),
        ({"recordType": "text", "text": "x", "id": "x" * 256}, "0 to 255"),
        ({"recordType": ":U", "data": "FF"}, "goes by the name"),
        ({"recordType": "smart-poster", "records": [{"recordType": "empty"}]}, "exactly one url"),
        ({"recordType": "mime", "wifi": {"ssid": "a"}, "data": "00"}, "disagrees"),
        ({"recordType": "mime", "wifi": {"ssid": "a", "pasword": "hunter2!"}}, '"pasword" does not belong'),
        ({"recordType": "unknown", "data": "00" * (1 << 20)}, "limit is 1048576"),
    ],
)
def test_a_bad_record_is_refused_with_its_cause(host, record, cause):
    error = host.fails("invalidParams", "ndef.encode", records=[record])
    assert cause in error["text"] and "hunter2" not in error["text"]
