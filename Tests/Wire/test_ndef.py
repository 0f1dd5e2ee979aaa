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
        assert decode(host, encode(host, *records)) == records
        if vector in vectors["encoded"] and "chunks" not in vector["about"]:
            assert encode(host, *records) == vector["ndef"], vector["about"]
        if "wifi" in records[0]:
            assert encode(host, {"recordType": "mime", "wifi": records[0]["wifi"]}) == vector["ndef"]


def test_the_malformed_vectors_are_refused(host, vectors):
    for vector in vectors["malformed"]:
        host.fails("corrupt", "ndef.decode", ndef=vector["ndef"])
        assert host.fails("invalidParams", "tag.write", ndef=vector["ndef"])["param"] == "ndef"
    assert host.apdus == 0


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
        ("D101045402656EFF", "not UTF-8"),
        ("D101045482656E00", "not UTF-16"),
        ("D101055482656ED800", "not UTF-16"),
        ("D10102550431FE", "bytes follow"),
        ("B10101550451010155 04", "not continued"),
        ("D60000", "does not fit its format"),
        ("D102055370D102005370", "holds another"),
        pytest.param("900000" + "100000" * 9999 + "500000", "more than 10000", id="many"),
    ],
)
def test_damage_is_named(host, message, cause):
    assert cause in host.fails("corrupt", "ndef.decode", ndef=message)["text"]


def test_an_external_type_cannot_pose_as_one_of_web_nfcs(host):
    assert decode(host, "D4030175726C78") == [{"recordType": "unknown", "data": "78"}]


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
