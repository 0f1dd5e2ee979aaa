"""What the TON card's methods do, what they cost, and how they fail."""

import hashlib
import json

import pytest

from ton import SAMPLE, SERIAL, Card, some_bytes, step, verify


def test_activation_gives_a_new_seed_the_pin_and_a_working_key(spawn):
    host = spawn("--simulate", "ton-new")
    assert host.ton("getAllSerialNumbers") == [] and host.ton("getCurrentSerialNumber") == "empty"
    assert host.fails("wrongState", "ton.verifyPinAndSign", "A4", 0, "5555")["code"] == "50000"
    assert host.ton("turnOnWallet", "0042", *SAMPLE.values()) == "active"
    assert host.ton("getAllSerialNumbers") == [SERIAL] and host.ton("getCurrentSerialNumber") == SERIAL
    verify(host.ton("getPublicKey", 7), "A4", host.ton("verifyPinAndSign", "A4", 7, "0042"))
    assert host.ton("getPublicKey", 7) != spawn("--simulate", "ton").ton("getPublicKey", 7)


def test_three_positional_values_leave_the_pin_at_5555(spawn):
    hosts = [spawn("--simulate", "ton-new") for _ in range(2)]
    for host in hosts:
        host.ton("turnOnWallet", *SAMPLE.values())
    assert len({host.ton("verifyPinAndSign", "A4", 0, "5555") for host in hosts}) == 1


@pytest.mark.parametrize(("size", "index"), [(1, 0), (178, 2**31 - 1), (189, None)])
def test_signatures_verify_at_the_limits(host, size, index):
    data = some_bytes(size)
    if index is None:
        signature = host.ton("verifyPinAndSignForDefaultHdPath", data, "5555")
    else:
        signature = host.ton("verifyPinAndSign", data, index, "5555")
    verify(host.ton("getPublicKey", index or 0), data, signature)


def test_one_verification_covers_one_signature(host):
    host.ton("verifyPin", "5555")
    verify(host.ton("getPublicKey", 3), "A4", host.ton("sign", "A4", 3))
    assert host.fails("cardError", "ton.sign", "A4", 3)["sw"] == "6F04"


def test_keys_are_chosen_by_the_card_that_is_tapped(host):
    cards = [Card(host), Card.known(host), Card.known(host)]
    for card in cards:
        host.ton("selectKeyForHmac", cards[1].serial)
        card.insert()
        assert host.ton("addKeyIntoKeyChain", "01") == card.mac("01")
        assert host.ton("getCurrentSerialNumber") == card.serial
    host.ton("deleteKeyForHmac", cards[0].serial)
    assert host.ton("getCurrentSerialNumber") == cards[2].serial
    assert host.ton("getAllSerialNumbers") == sorted(card.serial for card in cards[1:])
    assert host.ton("isKeyForHmacExist", SERIAL) is False
    cards[0].insert()
    for method, params in [("deleteKeyForHmac", [SERIAL]), ("selectKeyForHmac", [SERIAL]), ("getNumberOfKeys", [])]:
        assert host.fails("missingKey", f"ton.{method}", *params)["code"] == "60000"


def test_the_keychain_keeps_keys_of_every_awkward_size(host):
    card = Card(host)
    keys = [some_bytes(size) for size in (1, 128, 189, 190, 252, 253, 256, 504, 8192)]
    assert [host.ton("addKeyIntoKeyChain", key) for key in keys] == [card.mac(key) for key in keys]
    assert host.ton("deleteKeyFromKeyChain", card.mac(keys.pop(1))) == 8
    assert host.ton("deleteKeyFromKeyChain", card.mac(keys.pop())) == 7
    old, keys[3] = keys[3], some_bytes(252, seed=1)
    assert host.ton("changeKeyInKeyChain", keys[3], card.mac(old)) == card.mac(keys[3])
    assert card.keys() == keys
    used = sum(map(len, keys)) // 2
    assert host.ton("getKeyChainInfo") == {
        "numberOfKeys": 7,
        "occupiedSize": used,
        "freeSize": host.ton("getFreeStorageSize"),
        "status": "ok",
    }
    assert host.ton("getIndexAndLenOfKeyInKeyChain", card.mac(keys[4])) == {"index": 4, "length": 253}


def test_a_full_keychain_reads_to_its_last_byte_and_its_last_slot(host):
    card = Card(host)
    keys = [f"{n:04X}" * 16 for n in range(1022)] + [some_bytes(32767 - 1022 * 32)]
    for key in keys:
        host.ton("addKeyIntoKeyChain", key)
    assert host.fails("cardError", "ton.addKeyIntoKeyChain", "01")["sw"] == "7F08"
    assert host.ton("getHmac", 1022) == card.mac(keys[-1]) and card.keys() == keys
    assert host.ton("deleteKeyFromKeyChain", card.mac(keys[0])) == 1022
    assert host.fails("cardError", "ton.checkAvailableVolForNewKey", 33)["sw"] == "7F03"
    assert card.keys() == keys[1:]


def test_keychain_errors(host):
    ids = [host.ton("addKeyIntoKeyChain", key) for key in ("0101", "0202")]
    for method in ("getKeyFromKeyChain", "deleteKeyFromKeyChain", "checkKeyHmacConsistency"):
        assert host.fails("notFound", f"ton.{method}", "00" * 32)["sw"] == "7F00"
    host.fails("notFound", "ton.getHmac", 2)
    host.fails("alreadyExists", "ton.addKeyIntoKeyChain", "0101")
    host.fails("alreadyExists", "ton.changeKeyInKeyChain", "0202", ids[0])
    assert host.fails("invalidParams", "ton.changeKeyInKeyChain", "03", ids[0])["code"] == "30022"
    assert host.fails("wrongState", "ton.finishDeleteKeyFromKeyChainAfterInterruption")["code"] == "50003"
    assert host.fails("wrongState", "ton.getDeleteKeyChunkNumOfPackets")["sw"] == "6D00"
    assert Card(host).keys() == ["0101", "0202"]


@pytest.mark.parametrize("size", [1, 250, 252, 500, 504, 1025, 2048])
def test_recovery_data_reads_back(host, size):
    data = some_bytes(size)
    assert host.fails("notFound", "ton.getRecoveryData")["sw"] == "6F0D"
    host.ton("addRecoveryData", data)
    assert host.fails("alreadyExists", "ton.addRecoveryData", "00")["sw"] == "6F0C"
    assert (host.ton("getRecoveryData"), host.ton("getRecoveryDataLen")) == (data, size)
    assert host.ton("getRecoveryDataHash") == hashlib.sha256(bytes.fromhex(data)).hexdigest().upper()
    host.ton("resetRecoveryData", serialNumber=SERIAL)
    assert host.ton("isRecoveryDataSet") is False


def test_a_card_without_a_seed_hides_all_but_its_coin_manager(host):
    card = Card(host, state="new", seed=False)
    assert host.ton("getRootKeyStatus") is False
    assert host.fails("wrongState", "ton.getSerialNumber")["sw"] == "6F02"
    host.fails("wrongState", "ton.changePin", oldPin="5555", newPin="1111", serialNumber=card.serial)
    host.ton("resetWallet", serialNumber=SERIAL)
    host.fails("wrongCard", "ton.generateSeed", pin="5555", serialNumber=SERIAL)
    assert host.fails("cardError", "ton.generateSeed", "5555")["sw"] == "9B02"
    host.ton("resetWallet", serialNumber=card.serial)
    assert host.ton("generateSeedAndGetHashes")["serialNumber"] == card.serial


def test_each_state_has_its_name(host):
    assert host.fails("wrongState", "ton.getHashes")["code"] == "50000"
    assert host.fails("wrongState", "ton.generateSeedAndGetHashes")["code"] == "50001"
    Card(host).mac_tries_left()
    assert host.ton("getTonAppletState") == "blocked"
    assert "blocked for good" in host.fails("wrongState", "ton.getPublicKey", 0)["text"]
    Card(host, state="new")
    assert host.ton("getTonAppletState") == "new"
    assert host.fails("wrongState", "ton.addKeyIntoKeyChain", "01")["code"] == "50002"
    Card(host, state="installed", seed=True)
    assert host.ton("getTonAppletState") == "installed"
    assert host.fails("wrongState", "ton.getSerialNumber")["sw"] == "A001"


BAD_VALUES = [
    ("verifyPin", ["123"], "30006"),
    ("verifyPin", ["12a4"], "30007"),
    ("verifyPin", ["\u0661\u0662\u0663\u0664"], "30007"),
    ("verifyPin", [5555], "30007"),
    ("turnOnWallet", ["ZZ", "00" * 32, "00" * 16], "30000"),
    ("turnOnWallet", ["ZZ" * 128, "00" * 32, "00" * 16], "30003"),
    ("turnOnWallet", ["00" * 128, "00" * 31, "00" * 16], "30001"),
    ("turnOnWallet", ["00" * 128, "0G" * 32, "00" * 16], "30004"),
    ("turnOnWallet", ["00" * 128, "00" * 32, "0" * 31], "30002"),
    ("turnOnWallet", ["00" * 128, "00" * 32, "X" * 32], "30005"),
    ("sign", ["", 0], "30008"),
    ("sign", ["ABC", 0], "30008"),
    ("sign", ["00" * 179, 0], "30010"),
    ("signForDefaultHdPath", ["00" * 190], "30009"),
    ("addRecoveryData", ["ABC"], "30011"),
    ("addRecoveryData", ["00" * 2049], "30012"),
    ("getPublicKey", [""], "30013"),
    ("getPublicKey", [2**31], "30013"),
    ("getPublicKey", [10**30], "30013"),
    ("getPublicKey", [-1], "30014"),
    ("getPublicKey", [1.5], "30014"),
    ("setDeviceLabel", ["00"], "30015"),
    ("setDeviceLabel", ["Z" * 64], "30016"),
    ("getKeyFromKeyChain", ["00"], "30017"),
    ("getKeyFromKeyChain", ["Z" * 64], "30018"),
    ("addKeyIntoKeyChain", ["0"], "30020"),
    ("addKeyIntoKeyChain", ["000"], "30019"),
    ("addKeyIntoKeyChain", ["00" * 8193], "30020"),
    ("checkAvailableVolForNewKey", [0], "30021"),
    ("getHmac", ["1023"], "30023"),
    ("getHmac", [""], "30024"),
    ("isKeyForHmacExist", ["1" * 23], "30025"),
    ("isKeyForHmacExist", ["../" * 8], "30026"),
    ("isKeyForHmacExist", [""], "30026"),
]


def test_bad_values_have_the_card_apis_codes_and_cost_no_apdu(host):
    for method, params, code in BAD_VALUES:
        error = host.fails("invalidParams", f"ton.{method}", *params)
        assert (error["code"], error["status"], error["errorTypeId"]) == (code, "fail", "3"), (method, params)
        assert error["message"] == error["text"] and error["param"] in error["text"]
    assert host.apdus == 0


def test_error_types_are_the_card_apis(host, shared):
    errors = json.loads((shared / "ton-card/errors.json").read_text())
    known = {entry["code"]: entry for entry in errors["statusWords"] + errors["native"]}
    seen = [
        host.fails("wrongPin", "ton.verifyPin", "1111"),
        host.fails("invalidParams", "ton.verifyPin", "1"),
        host.fails("wrongState", "ton.getHashes"),
        host.fails("missingKey", "ton.selectKeyForHmac", "1" * 24),
        host.fails("wrongCard", "ton.getCsn", serialNumber="1" * 24),
    ]
    Card(host, state="new")
    seen.append(host.fails("wrongSecret", "ton.turnOnWallet", **SAMPLE))
    host.call("sim.remove")
    seen.append(host.fails("timeout", "ton.getCsn", timeoutMs=0))
    for error in seen:
        entry = known[error["code"]]
        assert (error["errorTypeId"], error["errorType"]) == (
            entry["errorTypeId"],
            entry["errorType"].replace(" (iOS)", ""),
        )


def test_errors_show_no_secret(host):
    error = host.fails("wrongPin", "ton.verifyPin", "8642")
    assert (error["cardInstruction"], error["apdu"][:18], error["apdu"][-64:]) == (
        "VERIFY_PIN",
        "B0A2000044********",
        "*" * 64,
    )
    host.ton("addRecoveryData", "01")
    errors = [
        host.fails("wrongPin", "ton.changePin", "8643", "8644"),
        host.fails("alreadyExists", "ton.addRecoveryData", "8645"),
        host.fails("invalidParams", "ton.verifyPin", "86466"),
        host.fails("invalidParams", "ton.verifyPin", 8647),
    ]
    assert not any(secret in json.dumps(errors) for secret in ("864", "383634"))


def test_apdu_budgets(host):
    def chain(*steps):
        return host.cost("chain.run", steps=list(steps))

    signature = {"data": "A456", "hdIndex": 65, "pin": "5555"}
    assert host.cost("ton.verifyPinAndSign", **signature) == 8
    assert chain(*[step("ton.verifyPinAndSign", params=signature)] * 10) == 44
    assert chain(step("ton.addRecoveryData", params=[some_bytes(2048)]), step("ton.getRecoveryData")) == 23
    assert host.cost("ton.addKeyIntoKeyChain", some_bytes(8192)) == 95
    assert host.cost("ton.getKeyFromKeyChain", Card(host).mac(some_bytes(8192))) == 71

    Card.known(host)
    ids = [host.ton("addKeyIntoKeyChain", some_bytes(32, seed)) for seed in range(100)]
    assert host.cost("ton.getKeyChainDataAboutAllKeys") == 205
    assert host.cost("ton.deleteKeyFromKeyChain", ids[0]) == 77

    for has_seed, cost in [(True, 12), (False, 14)]:
        card = Card(host, state="new", seed=has_seed)
        assert host.cost("ton.turnOnWallet", newPin="1234", **card.papers) == cost
        assert host.cost("ton.verifyPinAndSign", "A456", 65, "1234") == 8


def test_long_work_reports_progress_and_short_work_does_not(host):
    host.ton("addKeyIntoKeyChain", "01")
    assert host.notifications == []
    id = host.send("ton.addKeyIntoKeyChain", some_bytes(8192))
    host.result(id)
    assert [(n["token"], n["value"]["done"], n["value"]["total"]) for n in host.notifications] == [
        (id, done, 44) for done in range(1, 45)
    ]


def test_any_failed_signature_uses_up_the_verification(host):
    host.ton("verifyPin", "5555")
    assert [Card(host).protected("B0A50000", "0001A4", le) for le in ("3F", "40")] == ["6700", "6F04"]


def test_a_wrong_state_is_explained(host):
    Card(host, state="installed", seed=True)
    assert "not been personalised" in host.fails("wrongState", "ton.turnOnWallet", **SAMPLE)["text"]
    card = Card.known(host)
    host.ton("addKeyIntoKeyChain", "00"), card.begin_delete()
    assert "middle of deleting" in host.fails("wrongState", "ton.turnOnWallet", **card.papers)["text"]
