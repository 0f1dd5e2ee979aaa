"""openpgp.getInfo, and OpenPGP keys through key.*."""

import pytest
from security_keys import OK, PIN, Key, decrypts, fields, signing, signs


@pytest.fixture
def host(spawn):
    host = spawn("--simulate", "security-key")
    host.call("server.ping")
    return host


def tries(host):
    return host.call("openpgp.getInfo")["pinTriesLeft"]


@pytest.mark.parametrize("algorithm", ["P-256", "P-384", "Ed25519", "RSA-2048"])
@pytest.mark.parametrize("role", ["sign", "authenticate"])
def test_each_algorithm_signs_within_the_budgets(host, role, algorithm):
    Key(host, empty=True).generate_openpgp(role, algorithm)
    key = f"openpgp:{role}"
    assert host.call("openpgp.getInfo")["keys"] == [{"key": key, "algorithm": algorithm, "fingerprint": "00" * 20}]
    signs(host, key, bytes(range(250)) * 8)
    assert host.cost("key.sign", key=key, data="00", pin=PIN) <= 8
    assert host.cost("chain.run", steps=signing(key, 10)) <= 20


def test_one_chain_uses_both_states_of_the_pin_and_a_card_that_wants_it_for_each_signature(host):
    decrypts(host, "openpgp:decrypt")
    Key(host).administer(("DA00C4", "00"))
    steps = signing("openpgp:sign", 4)
    steps[2]["params"]["key"] = "openpgp:authenticate"
    assert len(host.call("chain.run", steps=steps)["results"]) == 4


@pytest.mark.parametrize(("name", "count"), [("sha256", 100_000), ("sha512", 3_000_001)])
def test_a_card_with_hashed_pins_gets_the_hash(host, name, count):
    Key(host).hash_pins(name, count)
    signs(host, "openpgp:sign")
    assert host.fails("wrongPin", "key.sign", key="openpgp:sign", data="00", pin="654321")["triesLeft"] == 2


def test_what_cannot_work_has_its_error_and_spends_no_try(host):
    key = Key(host, empty=True)
    wrong = {"data": "00", "pin": "000000"}
    host.fails("notFound", "key.sign", key="openpgp:sign", **wrong)
    host.fails("invalidParams", "key.sign", key="openpgp:decrypt", **wrong)
    key.generate_openpgp("decrypt", "X25519")
    key.generate_openpgp("sign", "Ed25519")
    host.call("vault.createKey", "other")
    sealed = host.call("vault.encrypt", name="other", data="00") | {"pin": "000000"}
    for name, cause in [("decrypt", "X25519"), ("sign", "only openpgp:decrypt")]:
        assert cause in host.fails("invalidParams", "key.decrypt", key=f"openpgp:{name}", **sealed)["text"]
    assert (
        host.fails("invalidParams", "key.sign", key="openpgp:sign", data="00" * 2001, pin="000000")["maxBytes"] == 2000
    )
    assert host.fails("invalidParams", "key.sign", key="openpgp:sign", data="00", pin="12345")["param"] == "pin"
    assert tries(host) == 3

    key.administer(("E60000", ""))
    assert "terminated" in host.fails("wrongState", "key.sign", key="openpgp:sign", **wrong)["text"]
    assert "openpgp" in host.call("card.identify")["applications"]
    assert "terminated" in host.call("key.list")["skipped"][0]["why"]


@pytest.mark.parametrize("answer", ["6F00", "8101039000", "81010382010883047FFFFFFF8401009000"])
def test_no_pin_goes_to_a_card_whose_hashing_cannot_be_understood(meddled, answer):
    host, card = meddled(lambda header, data: header[1:] == b"\xca\0\xf9" and bytes.fromhex(answer))
    assert host.error(host.send("key.sign", key="openpgp:sign", data="00", pin=PIN))["kind"] in (
        "cardError",
        "badResponse",
    )
    assert card.pins == []


def test_a_curve_that_cardpipe_lacks_is_named(meddled):
    def secp256k1(header, data):
        if header[1:] == b"\xca\0\x6e":
            return card.forward(header, data).replace(
                bytes.fromhex("162B06010401DA470F01"), bytes.fromhex("132B8104000A00000000"), 1
            )

    host, card = meddled(secp256k1)
    assert host.call("openpgp.getInfo")["keys"][0]["algorithm"] == "secp256k1"
    assert "secp256k1" in host.fails("unavailable", "key.sign", key="openpgp:sign", data="00", pin=PIN)["text"]
    assert card.pins == []


@pytest.mark.parametrize(("capabilities", "is_extended"), [("E0", False), ("80", False), ("40", True)])
def test_chaining_is_preferred_unless_the_card_knows_only_extended_length(meddled, capabilities, is_extended):
    def announce(header, data):
        if header[1:] == b"\xca\0\x6e":
            return (
                card.forward(header, data)[:-2].replace(
                    bytes.fromhex("730000E0"), bytes.fromhex("730000" + capabilities)
                )
                + OK
            )

    host, card = meddled(announce)
    card.key.generate_openpgp("authenticate", "RSA-2048")
    signs(host, "openpgp:sign", bytes(1000))
    signs(host, "openpgp:authenticate")
    assert any(apdu[0] & 0x10 for apdu in card.commands) != is_extended
    assert any(len(apdu) > 261 for apdu in card.commands) == is_extended
    # A card that knows both gives its public key in one answer.
    long_answers = {apdu[1] for apdu in card.commands if (fields(apdu)[2] or 0) > 256}
    assert is_extended or long_answers <= {0x47}
