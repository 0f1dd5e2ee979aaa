"""The guards. Tests/mutate_guards.py checks that these fail when a guard is taken out."""

import contextlib

import pytest

from host import Failure
from rig import RelayedCard
from ton import SAMPLE, SELECT_MANAGER, SERIAL, Card, some_bytes, step

WRONG_SECRET = "00" * 32


def refused(host, guard, method, *positional, **named):
    assert host.fails("refused", f"ton.{method}", *positional, **named)["guard"] == guard


def test_activating_an_active_card_leaves_its_seed(host):
    before = host.ton("getPublicKey", 0)
    assert host.fails("wrongState", "ton.turnOnWallet", **SAMPLE)["code"] == "50001"
    assert host.ton("getPublicKey", 0) == before


@pytest.mark.parametrize("part", SAMPLE)
def test_wrong_activation_data_spends_no_try_and_erases_nothing(host, part):
    card = Card(host, state="new")
    host.ton("changePin", "5555", "7777")
    wrong = {**card.papers, part: SAMPLE[part]}
    for attempt in range(40):
        host.call("sim.fault", removeAfter=attempt % 8 or 1000, loseResponse=True)
        host.error(host.send("ton.turnOnWallet", **wrong, timeoutMs=0))
        card.insert()
    host.call("sim.fault", removeAfter=10**6)
    assert host.fails("wrongSecret", "ton.turnOnWallet", **wrong)["code"] == "40010"
    if part != "commonSecret":
        host.fails("wrongSecret", "ton.verifyPassword", wrong["authenticationPassword"], wrong["initialVector"])
    host.ton("changePin", "7777", "7778")
    assert not host.ton("isKeyForHmacExist", card.serial)
    assert card.password_tries_left() == 20


def test_a_password_that_fits_only_the_secrets_hash_is_caught(host):
    """A factory that wrote another card's encrypted password."""
    card = Card(host, state="installed", seed=True)
    encrypted_secret = "71E872C73979904C17722CB2A5FA6B7A107DBA38924338F739A1C0E96D74BC33"
    host.ton("getTonAppletState")
    for apdu in ("B091000080" + "00" * 128, "B094000020" + encrypted_secret, "B096000018" + "01" * 24, "B0900000"):
        assert card.raw(apdu) == "9000"
    assert host.fails("wrongSecret", "ton.turnOnWallet", **SAMPLE)["code"] == "40011"
    assert card.password_tries_left() == 20


def test_thirty_pipelined_calls_with_a_wrong_pin_cost_one_try(host):
    ids = [host.send("ton.verifyPinAndSign", "A4", 0, "1111") for _ in range(30)]
    assert {(error["kind"], error["triesLeft"]) for error in map(host.error, ids)} == {("wrongPin", 9)}
    assert host.fails("wrongPin", "ton.changePin", "1111", "2222")["triesLeft"] == 9
    Card(host).retap()
    assert host.fails("wrongPin", "ton.verifyPin", "1111")["triesLeft"] == 8


def test_a_rejected_pin_is_sent_again_after_a_change_or_a_reset(host):
    host.fails("wrongPin", "ton.verifyPin", "1111")
    host.ton("changePin", "5555", "1111")
    host.ton("verifyPin", "1111")
    host.fails("wrongPin", "ton.verifyPin", "5555")
    host.ton("resetWallet", serialNumber=SERIAL)
    host.ton("generateSeed", "5555")
    host.ton("verifyPin", "5555")


@pytest.mark.parametrize("method", ["verifyPin", "changePin", "generateSeed"])
def test_the_last_pin_try_is_not_spent(host, method):
    if method == "generateSeed":
        host.ton("resetWallet", serialNumber=SERIAL)
    for guess in range(15):
        params = [f"{guess:04}", "1234"][: 1 + (method == "changePin")]
        error = host.fails("wrongPin" if guess < 9 else "refused", f"ton.{method}", *params)
        assert error["triesLeft"] == max(9 - guess, 1)
    assert error["guard"] == "lastPinTry" and host.ton("getRemainingPinTries") == 1


def test_wrong_pins_whose_answers_are_lost_do_not_lock_the_card(host):
    card = Card(host)
    for attempt in range(15):
        host.call("sim.fault", removeAfter=5, loseResponse=True)
        error = host.error(host.send("ton.verifyPin", "1111"))
        assert error["kind"] == ("cardRemoved" if attempt < 9 else "refused")
        host.call("sim.fault", removeAfter=10**6)
        card.retap()
    assert host.ton("getRemainingPinTries") == 1
    host.ton("verifyPin", pin="5555", force=["lastPinTry"])
    assert host.cost("ton.verifyPinAndSign", "A4", 0, "5555") == 8


def guess(card, times):
    """As a phone would, round the worker's guards."""
    for _ in range(times):
        assert card.protected("B0A20000", b"0000".hex()) == "6F07"


@pytest.mark.parametrize("method", ["verifyPin", "verifyPinAndSignForDefaultHdPath", "changePin"])
def test_tries_that_another_host_has_spent_are_seen(host, method):
    host.ton("verifyPin", "5555")
    guess(Card(host), 9)
    params = {"verifyPin": ["1111"], "changePin": ["1111", "2222"]}.get(method, ["A4", "1111"])
    refused(host, "lastPinTry", method, *params)
    assert host.ton("getRemainingPinTries") == 1


def test_tries_that_raw_steps_spend_inside_a_chain_are_seen(host):
    wrong_change = step("card.transmit", params=["80CB800010DFFE0D82040A04" + b"0000\x041111".hex()])
    steps = [step("ton.verifyPin", params=["5555"]), step("card.transmit", params=[SELECT_MANAGER])]
    steps += [*[wrong_change] * 9, step("ton.verifyPin", params=["1111"])]
    assert host.fails("refused", "chain.run", steps)["step"] == "11" and host.ton("getRemainingPinTries") == 1


def test_tries_that_are_spent_while_the_card_is_away_are_seen(spawn, pcscd):
    host = spawn()
    host.ton("createKeyForHmac", SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], SERIAL)
    card = RelayedCard(tamper=lambda apdu, answer: None if len(card.commands) == 5 else answer).insert()
    id = host.send("ton.verifyPin", "1111")
    while host.prompt(id) != "removed":
        pass
    card.remove(), guess(Card(card.simulator), 9), card.insert()
    assert host.error(id)["guard"] == "lastPinTry"


def test_a_forced_last_try_locks_the_pin(host):
    for guess in range(9):
        host.fails("wrongPin", "ton.verifyPin", f"{guess:04}")
    refused(host, "lastPinTry", "verifyPin", pin="0009", force=["macFailures"])
    assert host.fails("pinBlocked", "ton.verifyPin", pin="0009", force=["lastPinTry"])["triesLeft"] == 0
    host.fails("pinBlocked", "ton.verifyPin", "5555")
    host.fails("pinBlocked", "ton.getPublicKey", 0)
    host.ton("resetWallet", serialNumber=SERIAL)
    host.ton("generateSeed", "5555")
    assert "ton.verifyPin" in host.fails("cardError", "ton.getPublicKey", 0)["text"]
    host.ton("verifyPin", "5555")
    host.ton("getPublicKey", 0)


def test_a_wrong_pin_is_reported_even_if_the_card_leaves_before_it_tells_its_tries(host):
    host.call("sim.fault", removeAfter=6)
    assert "triesLeft" not in host.fails("wrongPin", "ton.verifyPin", "1111")


def test_a_rejected_key_is_suspended(host):
    card = Card(host, state="active")
    card.give_key(commonSecret=WRONG_SECRET)
    assert host.fails("missingKey", "ton.getNumberOfKeys")["sw"] == "8F03"
    for _ in range(30):
        assert "suspended" in host.fails("missingKey", "ton.verifyPin", "5555")["text"]
    assert card.mac_tries_left() == 19


@pytest.mark.parametrize("loses_answers", [False, True])
def test_a_host_that_loops_on_wrong_keys_is_stopped_at_five(host, loses_answers):
    card = Card(host, state="active")
    for attempt in range(30):
        with contextlib.suppress(Failure):
            host.ton("deleteKeyForHmac", card.serial)
        card.give_key(commonSecret=some_bytes(32, attempt))
        host.call("sim.fault", removeAfter=4 if loses_answers and attempt < 5 else 10**6, loseResponse=True)
        error = host.error(host.send("ton.getNumberOfKeys", timeoutMs=0))
        assert error.get("guard") == (None if attempt < 5 else "macFailures")
        card.retap()
    card.give_key()
    refused(host, "macFailures", "getNumberOfKeys")
    assert host.ton("getNumberOfKeys", force=["macFailures"]) == 0
    assert host.ton("getNumberOfKeys") == 0 and card.mac_tries_left() == 20


def test_a_status_before_the_mac_check_takes_its_count_back_and_one_after_it_is_acceptance(host):
    card = Card.known(host)
    for _ in range(8):
        host.fails("wrongState", "ton.getDeleteKeyChunkNumOfPackets")
    card.give_key(commonSecret=WRONG_SECRET)
    card.give_key()
    host.fails("notFound", "ton.getHmac", 0)
    refused(host, "replaceKey", "createKeyForHmac", **card.key_params(commonSecret=WRONG_SECRET))


def test_a_key_that_is_known_to_be_right_is_not_replaced(host):
    card = Card(host, state="new")
    host.ton("turnOnWallet", **card.papers)
    wrong = card.key_params(commonSecret=WRONG_SECRET)
    for _ in ("as the key that activated the card", "as an accepted key"):
        card.give_key()
        refused(host, "replaceKey", "createKeyForHmac", **wrong)
        host.ton("getNumberOfKeys")
    host.ton("createKeyForHmac", **wrong, force=["replaceKey"])
    host.fails("missingKey", "ton.getNumberOfKeys")


@pytest.mark.parametrize("method", ["resetWallet", "resetKeyChain", "resetRecoveryData"])
def test_nothing_is_erased_on_an_unnamed_card(host, method):
    refused(host, "unnamedCard", method)
    assert host.fails("refused", "chain.run", steps=[step("ton.getCsn"), step(f"ton.{method}")])["step"] == "1"
    assert host.apdus == 0
    assert host.ton(method, force=["unnamedCard"]) == "done"


def test_an_interrupted_delete_is_finished_first(host):
    card = Card(host)
    keys = [some_bytes(200, seed) for seed in range(15)]
    for key in keys:
        host.ton("addKeyIntoKeyChain", key)
    card.begin_delete(1)
    assert card.protected("B0BE0000", le="01") == "009000"
    assert (host.ton("getDeleteKeyChunkNumOfPackets"), host.ton("getDeleteKeyRecordNumOfPackets")) == (20, 1)
    assert host.ton("getTonAppletState") == "deleting"
    assert card.keys() == keys[:1] + keys[2:]


def test_a_key_is_checked_against_its_id(host):
    """An abandoned change that writes through a dead slot, over a live key."""
    card = Card(host)
    ids = [host.ton("addKeyIntoKeyChain", key) for key in ("01", "0202", "03")]
    card.protected("B0B50000", "0002")
    host.ton("deleteKeyFromKeyChain", ids[0])
    host.ton("deleteKeyFromKeyChain", ids[2])
    host.ton("deleteKeyFromKeyChain", ids[1])
    victim = host.ton("addKeyIntoKeyChain", "04040404")
    card.protected("B0B60000", "01FF")
    assert card.protected("B0B60200", card.mac("FF"), "02").endswith("9000")
    host.fails("corrupt", "ton.getKeyFromKeyChain", victim)
    host.fails("corrupt", "ton.checkKeyHmacConsistency", victim)


def test_a_pin_rejected_without_a_seed_stays_rejected_with_one(host):
    Card(host, state="new", seed=False)
    host.fails("wrongPin", "ton.generateSeed", "1111")
    host.ton("generateSeed", "5555")
    assert host.fails("wrongPin", "ton.changePin", "1111", "2222")["triesLeft"] == 10


def test_an_activation_whose_answer_is_lost_succeeds_even_if_no_mac_may_check_it(spawn, tmp_path):
    earlier = spawn("--simulate", "ton", "--home", tmp_path)
    for attempt in range(5):
        Card(earlier).give_key(commonSecret=some_bytes(32, attempt), force=["replaceKey"])
        earlier.fails("missingKey", "ton.getNumberOfKeys")
    host = spawn("--simulate", "ton-new", "--home", tmp_path)
    host.call("sim.fault", removeAfter=11, loseResponse=True)
    id = host.send("ton.turnOnWallet", newPin="1234", **SAMPLE)
    assert host.prompt(id) == "removed"
    Card(host)
    assert host.result(id)["value"] == "active"
    refused(host, "macFailures", "getNumberOfKeys")
