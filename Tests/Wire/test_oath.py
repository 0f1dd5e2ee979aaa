"""oath.*."""

import base64
import hmac
import time
import urllib.parse

import pytest
from security_keys import OATH, Key

SECRET = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
# RFC 6238, appendix B, for SHA-1, SHA-256 and SHA-512; and RFC 4226, appendix D.
TOTP_VECTORS = {
    59: ["94287082", "46119246", "90693936"], 1111111109: ["07081804", "68084774", "25091201"],
    1111111111: ["14050471", "67062674", "99943326"], 1234567890: ["89005924", "91819424", "93441116"],
    2000000000: ["69279037", "90698825", "38618901"], 20000000000: ["65353130", "77737706", "47863826"],
}  # fmt: skip
HOTP_VECTORS = ["755224", "287082", "359152", "969429", "338314", "254676", "287922", "162583", "399871", "520489"]


@pytest.fixture
def host(spawn):
    host = spawn("--simulate", "none")
    host.key = Key(host, empty=True)
    return host


def add(host, label, kind="totp", secret=SECRET, touch=False, **query):
    uri = f"otpauth://{kind}/{label}?secret={secret}" + "".join(f"&{name}={value}" for name, value in query.items())
    return host.call("oath.add", uri=uri, touch=touch)["name"]


def codes(host, *names, **params):
    return [entry.get("code") for entry in host.call("oath.getCodes", names=names or None, **params)["codes"]]


def test_the_rfcs_vectors(host):
    for algorithm, size in [("SHA1", 20), ("SHA256", 32), ("SHA512", 64)]:
        add(
            host, algorithm, secret=base64.b32encode((b"1234567890" * 7)[:size]).decode(), algorithm=algorithm, digits=8
        )
    assert {moment: codes(host, time=moment) for moment in TOTP_VECTORS} == TOTP_VECTORS
    add(host, "counted", "hotp")
    assert [codes(host, "counted")[0] for _ in range(10)] == HOTP_VECTORS
    add(host, "ahead", "hotp", counter=7)
    assert codes(host, "ahead") == [HOTP_VECTORS[7]]


def test_an_account_named_twice_counts_once(host):
    add(host, "a", "hotp")
    add(host, "b", "hotp", counter=7)
    assert codes(host, "a", "b", "a") == [HOTP_VECTORS[0], HOTP_VECTORS[7], HOTP_VECTORS[0]]
    assert codes(host, "a") == [HOTP_VECTORS[1]]


@pytest.mark.parametrize("size", [1, 13, 64, 65, 200])
def test_a_secret_of_any_size_gives_hmacs_code(host, size):
    secret = bytes(range(1, size + 1))
    add(host, "a", secret=base64.b32encode(secret).decode())
    mac = hmac.digest(secret, bytes(8), "sha1")
    assert codes(host, time=0) == [f"{int.from_bytes(mac[mac[-1] & 15 :][:4]) % 2**31 % 10**6:06}"]


def test_periods_touch_and_hotp_in_one_listing(host):
    names = [
        add(host, "A:slow", period=60),
        add(host, "touched", touch=True),
        add(host, "counted", "hotp"),
        add(host, "60/x"),
    ]
    assert host.call("oath.list")["accounts"] == [
        {"name": "60/A:slow", "issuer": "A", "account": "slow", "type": "totp", "period": 60},
        {"name": "touched", "account": "touched", "type": "totp", "period": 30},
        {"name": "counted", "account": "counted", "type": "hotp"},
        {"name": "30/60/x", "account": "60/x", "type": "totp", "period": 30},
    ]
    assert host.call("oath.getCodes", time=119)["codes"] == [
        {"name": names[0], "code": HOTP_VECTORS[1], "validUntil": 120},
        {"name": "touched"},
        {"name": "counted"},
        {"name": names[3], "code": HOTP_VECTORS[3], "validUntil": 120},
    ]
    assert host.take("card.tapRequested") is None
    host.fails("notFound", "oath.getCodes", names=["counted", "missing"])
    assert codes(host, "counted", "touched", time=59) == HOTP_VECTORS[:2]
    assert host.take("card.tapRequested", reason="touch")
    before = time.time()
    assert before < host.call("oath.getCodes", [names[3]])["codes"][0]["validUntil"] <= time.time() + 30


def test_ten_codes_fit_the_budget_and_a_full_key_says_so(host):
    for number in range(32):
        add(host, f"Example:user{number}@mail.example.com")
        assert number != 9 or host.cost("oath.getCodes") <= 3
    assert len(set(codes(host, time=59))) == 1 and len(host.call("oath.list")["accounts"]) == 32
    assert "no room" in host.fails("cardError", "oath.add", f"otpauth://totp/a?secret={SECRET}")["text"]


def test_a_name_is_never_replaced_and_is_compared_by_its_bytes(host):
    composed, decomposed = add(host, "%C3%A9"), add(host, "e%CC%81", "hotp")
    host.fails("alreadyExists", "oath.add", "otpauth://totp/é?secret=AAAAAAAA")
    assert codes(host, composed, time=59) == [HOTP_VECTORS[1]]
    host.call("oath.delete", decomposed)
    host.fails("notFound", "oath.delete", decomposed)
    assert [account["name"] for account in host.call("oath.list")["accounts"]] == [composed]


@pytest.mark.parametrize(
    "uri",
    [
        f"otpauth://totp/ACME%20Co:me@a.example?secret={SECRET}",
        f" OTPAUTH://TOTP/ACME Co%3A%20me%40a.example?Secret={SECRET.lower()}%3D%3D&algorithm=sha-1&digits=&\r\n",
        f"otpauth://totp/Old:me@a.example?image=http://a/b?c&issuer=ACME+Co&secret={SECRET[:4]} {SECRET[4:]}&counter=3",
    ],
)
def test_a_uri_as_services_write_it(host, uri):
    assert host.call("oath.add", uri)["names"] == ["ACME Co:me@a.example"]
    assert codes(host, time=59) == [HOTP_VECTORS[1]]


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        (SECRET, "begins with none"),
        ("otpauth-migration://offline?data=" + SECRET, "cut short"),
        ("otpauth://totp/a", "no secret"),
        (f"otpauth://totp/?secret={SECRET}", "no account"),
        (f"otpauth://totp/a?secret={SECRET}1", "not base32"),
        (f"otpauth://totp/a?secret={SECRET}A", "too many or too few"),
        (f"otpauth://totp/a?secret={SECRET}&secret=AA", "twice"),
        (f"otpauth://totp/a?secret={SECRET}&amp;digits=8", "&amp;"),
        (f"otpauth://totp/a?secret={SECRET}&digits=9", "6 to 8"),
        (f"otpauth://totp/a?secret={SECRET}&period=0", "1 to 86400"),
        (f"otpauth://totp/a?secret={SECRET}&algorithm=MD5", "none of SHA1"),
        (f"otpauth://totp/a%1B?secret={SECRET}", "control character"),
        (f"otpauth://totp/a%E9?secret={SECRET}", "not UTF-8"),
        (f"otpauth://totp/100%?secret={SECRET}", "two hex digits"),
        (f"otpauth://totp/{'a' * 65}?secret={SECRET}", "65 bytes"),
        (f"otpauth://totp/a?secret={SECRET}\notpauth://totp/b?secret={SECRET}", "several lines"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_malformed_uri_is_refused_with_its_cause_and_without_its_secret(host, uri, cause):
    text = host.fails("invalidParams", "oath.add", uri)["text"]
    assert cause in text and SECRET[:8] not in text and host.apdus == 0


def test_the_password(host):
    add(host, "a")
    host.key.set_oath_password("grüß")
    for password in (None, "gruss"):
        host.fails("wrongSecret", "oath.getCodes", password=password)
    assert codes(host, time=59, password="grüß") == [HOTP_VECTORS[1]]
    host.key.send("A40400", OATH)
    assert host.key.exchange(bytes.fromhex("00A10000")).hex() == "6982"


def test_an_old_key_is_not_trusted_with_a_touch(host):
    Key(host, firmware="1.0.2")
    host.fails("unavailable", "oath.add", uri=f"otpauth://totp/a?secret={SECRET}", touch=True)


@pytest.mark.parametrize("fault", [{}, {"loseResponse": True}, {"loseResponse": True, "stays": True}], ids=str)
def test_no_removal_computes_an_hotp_code_twice_or_undoes_a_change(host, fault):
    def lifted(count, method, **params):
        host.call("sim.fault", removeAfter=count, **fault)
        request = host.send(method, **params)
        if host.prompt(request):
            host.call("sim.insert", card=key.name)
            assert host.prompt(request) is None
        host.call("sim.fault", removeAfter=10**6)
        key.retap()
        return host.answers[request]

    outcomes = []
    for count in range(6):
        key = Key(host, empty=True)
        for name in "ab":
            assert lifted(count, "oath.add", uri=f"otpauth://hotp/{name}?secret={SECRET}")["result"]["names"] == [name]
        answer = lifted(count, "oath.getCodes", names=["a", "b"])
        outcomes.append(answer.get("error", {}).get("data", {}).get("outcome"))
        assert "error" in answer or [entry["code"] for entry in answer["result"]["codes"]] == [HOTP_VECTORS[0]] * 2
        assert set(codes(host, "a", "b")) <= set(HOTP_VECTORS[:2])
        assert lifted(count, "oath.delete", name="a")["result"] == {}
    assert outcomes == [None, None, "unknown", "unknown", None, None]


def test_an_issuer_with_a_colon_is_not_repeated(host):
    assert host.call("oath.add", f"otpauth://totp/a%3Ab:me?issuer=a%3Ab&secret={SECRET}") == {
        "name": "a:b:me",
        "names": ["a:b:me"],
    }


def export(*accounts):
    """Google Authenticator's link for accounts, each a dict of its fields by number."""

    def message(fields):
        return b"".join(
            bytes([n << 3, value]) if isinstance(value, int) else bytes([n << 3 | 2, len(value)]) + value
            for n, value in fields
        )

    data = message([(1, message(account.items())) for account in accounts] + [(2, 1)])
    return "otpauth-migration://offline?data=" + urllib.parse.quote(base64.b64encode(data), safe="")


RAW = b"12345678901234567890"


def test_an_export_is_added_whole_and_can_be_finished(host):
    Key(host, empty=True)
    accounts = [{1: RAW, 2: b"Mail:me", 3: b"Mail"}, {1: RAW, 2: b"Bank:me", 5: 2}, {1: RAW, 2: b"door", 6: 1, 7: 1}]
    host.call("oath.add", export(accounts[0]))
    assert host.call("oath.add", export(*accounts)) == {"name": "Bank:me", "names": ["Bank:me", "door"]}
    assert codes(host, "mail", "BANK", "door", time=59) == ["287082", "94287082", "287082"]
    host.fails("alreadyExists", "oath.add", export({1: RAW, 2: b"new"}, {1: RAW[::-1], 2: b"Mail:me"}))
    for bad, cause in [({1: RAW, 2: b"b", 4: 4}, "MD5"), ({2: b"b"}, "no secret"), ({1: RAW, 2: b"a"}, "earlier")]:
        text = host.fails("invalidParams", "oath.add", export({1: RAW, 2: b"a"}, bad))["text"]
        assert "account 2 of 2" in text and cause in text
    assert len(host.call("oath.list")["accounts"]) == 3


def test_a_part_of_a_name_must_fit_one_account_and_deletes_none(host):
    Key(host, empty=True)
    for name in ("Mail:me", "Mail:me2"):
        host.call("oath.add", name=name, secret=" " + SECRET.lower() + "==\r\n")
    assert codes(host, "mail:ME", "E2", time=59) == ["287082"] * 2
    assert "fits 2" in host.fails("invalidParams", "oath.getCodes", ["mail"])["text"]
    host.fails("notFound", "oath.delete", "me2")
    assert [
        host.fails("invalidParams", "oath.add", **one)["param"] for one in ({}, {"name": "a"}, {"secret": SECRET})
    ] == ["uri", "secret", "name"]


@pytest.mark.parametrize(
    "uri", ["steam://{}", "otpauth://steam/me?secret={}", "otpauth://totp/Games:me?secret={}&digits=5&encoder=steam"]
)
def test_steams_forms(host, uri):
    Key(host, empty=True)
    assert host.call("oath.add", uri.format("MNQXEZDQNFYGKIDTORSWC3JAORSXG5BB"))["name"].startswith("Steam:")
    assert codes(host, time=1_700_000_000) == ["5B4FY"]


@pytest.mark.parametrize("kind", ["totp", "hotp"])
def test_what_was_written_while_the_key_was_away_is_neither_erased_nor_claimed(host, kind):
    def meanwhile(fault, method, **params):
        host.call("sim.fault", removeAfter=2, **fault)
        request = host.send(method, **params, reader="simulator")
        assert host.prompt(request) == "removed"
        host.call("sim.insert", card=key.name, reader="other")
        host.call("oath.add", uri=f"otpauth://{kind}/a?secret={SECRET}", reader="other")
        host.call("sim.insert", card=key.name)
        return host.error(request)["kind"]

    host.call("sim.addReader", "other")
    key = Key(host, empty=True)
    assert meanwhile({}, "oath.add", uri=f"otpauth://{kind}/a?secret=AAAAAAAA") == "alreadyExists"
    assert meanwhile({"loseResponse": True}, "oath.delete", name="a") == "cardRemoved"
    assert len(host.call("oath.list")["accounts"]) == 1
