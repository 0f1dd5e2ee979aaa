"""chain.run."""

import pytest

from host import eventually
from ton import SAMPLE, SELECT_MANAGER, SERIAL, Card, some_bytes, step


def run(host, *steps, **options):
    return host.call("chain.run", steps=steps, **options)["results"]


def test_a_step_uses_an_earlier_result(host):
    results = run(
        host,
        step("ton.addKeyIntoKeyChain", "a/b~", {"newKey": "C0FFEE"}),
        step("ton.getKeyChainDataAboutAllKeys"),
        step("ton.getKeyFromKeyChain", "read", [{"$ref": "/1/value/0/hmac"}], expect={"message": "c0ffee"}),
        step("ton.getHmac", params=[0], expect={"message": {"$ref": "/a~1b~0/message"}, "length": 3.0}),
    )
    assert list(results) == ["a/b~", "1", "read", "3"]


@pytest.mark.parametrize("has_seed", [True, False])
def test_a_condition_skips_a_step(host, has_seed):
    Card(host, state="new", seed=has_seed)
    results = run(
        host,
        step("ton.getRootKeyStatus", "seed"),
        step("ton.generateSeed", "make", ["5555"], when={"ref": "/seed/message", "equals": "not generated"}),
        step("ton.getCsn", "never", when={"ref": "/seed/nothing", "equals": None}),
        step("ton.getHashes", "hashes"),
    )
    assert list(results) == (["seed", "hashes"] if has_seed else ["seed", "make", "hashes"])


def test_a_failure_is_the_steps_error_and_keeps_results_back(host):
    steps = [step("ton.addKeyIntoKeyChain", "add", ["01"]), step("ton.verifyPin", "pin", ["1111"]), step("ton.getCsn")]
    error = host.fails("wrongPin", "chain.run", steps=steps)
    assert (error["step"], error["completed"], error["code"]) == ("pin", ["add"], "6F07") and "results" not in error
    assert host.ton("getNumberOfKeys") == 1


def test_an_expectation_stops_the_chain(host):
    steps = [
        step("ton.getCsn"),
        step("ton.getSerialNumber", expect={"message": "1"}),
        step("ton.addRecoveryData", params=["01"]),
    ]
    assert SERIAL not in str(host.fails("expectationFailed", "chain.run", steps=steps))
    error = host.fails("expectationFailed", "chain.run", steps=steps, partialResults=True)
    assert (list(error["results"]), error["result"]["message"]) == (["0"], SERIAL)
    assert host.ton("isRecoveryDataSet") is False


@pytest.mark.parametrize(
    ("bad", "param"),
    [
        (step("ton.getCSM"), "method"),
        (step("chain.run"), "method"),
        (step("sim.remove"), "method"),
        ({"name": "x"}, "method"),
        (step("ton.getCsn", "first"), "name"),
        (step("ton.getCsn", parms={}), "parms"),
        (step("ton.getCsn", params={"reader": "x"}), "reader"),
        (step("ton.getCsn", params=3), "params"),
        (step("ton.sign", params={"data": {"$ref": "/first/message"}, "hdIndex": "x"}), "hdIndex"),
        (step("ton.sign", params={"data": {"$ref": "/first/message"}}), "hdIndex"),
        (step("ton.getHmac", params=[{"$ref": "/1/value"}]), "index"),
        (step("ton.getHmac", params=[{"$ref": "first/value"}]), "index"),
        (step("ton.getHmac", params=[{"$ref": 1}]), "index"),
        (step("ton.getCsn", when={"ref": "/later/message", "equals": 1}), "when"),
        (step("ton.getCsn", when={"ref": "/first/message"}), "when"),
        (step("ton.getCsn", expect="done"), "expect"),
    ],
)
def test_mistakes_are_found_before_the_tap(host, bad, param):
    error = host.fails("invalidParams", "chain.run", steps=[step("ton.getCsn", "first"), bad])
    assert (error["param"], error["completed"], host.apdus) == (param, [], 0)


def test_a_chain_has_1_to_256_steps(host):
    assert len(run(host, *[step("ton.getCsn")] * 256)) == 256
    for steps in ([], [step("ton.getCsn")] * 257, [1], {}):
        assert host.fails("invalidParams", "chain.run", steps=steps)["param"] == "steps"


def test_a_reference_to_nothing_fails_its_step(host):
    steps = [step("ton.getCsn"), step("ton.getHmac", params=[{"$ref": "/0/value"}])]
    error = host.fails("invalidParams", "chain.run", steps=steps)
    assert (error["param"], error["step"], error["completed"]) == ("index", "1", ["0"])


def test_the_wallet_is_selected_again_only_after_a_step_that_may_have_changed_that(host):
    key = step("ton.getPublicKey", params=[0])
    assert host.cost("chain.run", steps=[key, key]) == 4
    assert host.cost("chain.run", steps=[key, step("card.transmit", params=[SELECT_MANAGER]), key]) == 6
    assert host.cost("chain.run", steps=[key, step("ton.getCsn"), key]) == 7


def test_steps_without_a_card_run_in_their_turn(host):
    card = Card(host, state="active")
    params = card.key_params(serialNumber={"$ref": "/0/message"})
    results = run(
        host, step("ton.getSerialNumber"), step("ton.createKeyForHmac", params=params), step("ton.getNumberOfKeys")
    )
    assert results["2"]["value"] == 0


def test_activating_and_signing_in_one_tap(spawn):
    host = spawn("--simulate", "ton-new")
    results = run(
        host,
        step("ton.getTonAppletState", expect={"value": "new"}),
        step("ton.turnOnWallet", params={"newPin": "1234", **SAMPLE}),
        step("ton.getTonAppletState", expect={"value": "active"}),
        step("ton.verifyPinAndSign", params=["A4", 0, "1234"]),
    )
    assert len(results) == 4


def test_a_chains_progress_only_rises(host):
    run(host, *(step("ton.addKeyIntoKeyChain", params=[some_bytes(1000, seed)]) for seed in range(3)))
    done = [n["value"]["done"] for n in host.notifications]
    assert done == sorted(done) and done[-1] == host.notifications[-1]["value"]["total"]


@pytest.mark.parametrize(
    ("expect", "holds"),
    [
        ({"value": [SERIAL]}, True),
        ({"value": []}, False),
        ({"value": ["1"]}, False),
        ({"value": {"0": SERIAL}}, False),
        ({"value": True}, False),
    ],
)
def test_a_list_matches_item_by_item(host, expect, holds):
    steps = [step("ton.getAllSerialNumbers", expect=expect)]
    assert host.call("chain.run", steps) if holds else host.fails("expectationFailed", "chain.run", steps)


def test_an_object_matches_only_if_it_has_the_members(host):
    id = host.ton("addKeyIntoKeyChain", "C0FFEE")
    host.call("chain.run", [step("ton.getIndexAndLenOfKeyInKeyChain", params=[id], expect={"value": {"length": 3}})])
    steps = [step("ton.getIndexAndLenOfKeyInKeyChain", params=[id], expect={"value": {"size": 3}})]
    host.fails("expectationFailed", "chain.run", steps)


def test_a_cancelled_chain_stops_between_steps(host):
    host.call("sim.configure", latencyMs=50)
    id = host.send("chain.run", [step("card.transmit", params=["00000000"])] * 256)
    eventually(lambda: host.apdus)
    host.cancel(id)
    error = host.error(id)
    assert (error["kind"], error["outcome"]) == ("cancelled", "unknown") and len(error["completed"]) < 256


def test_a_chain_that_skips_its_first_card_step_hides_the_card_from_nobody(host):
    host.call("sim.insert", host.call("sim.create", "ton")["card"])
    never = {"ref": "/0/value", "equals": None}
    steps = [
        step("ton.checkIfNfcSupported"),
        step("ton.getCsn", when=never),
        step("passport.read", params={"can": "1"}),
    ]
    waiting = host.send("chain.run", steps)
    assert host.prompt(waiting) == "wrongCard"
    later = host.send("ton.getMaxPinTries")
    host.cancel(waiting)
    assert host.result(later)["value"] == 10
    assert "is not a passport" in host.fails("timeout", "chain.run", steps=steps, timeoutMs=0)["text"]


@pytest.mark.parametrize(
    ("first", "outcome"),
    [
        (step("ton.deleteKeyForHmac", params=[SERIAL]), "unknown"),
        (step("ton.createKeyForHmac", params=["00" * 128, "00" * 32, "1" * 24]), "unknown"),
        (step("ton.isKeyForHmacExist", params=[SERIAL]), "notDone"),
    ],
)
def test_a_step_that_changed_the_home_counts_in_the_outcome(host, first, outcome):
    host.call("sim.fault", removeAfter=0)
    steps = [first, step("ton.getSerialNumber")]
    assert host.fails("cardRemoved", "chain.run", steps=steps, timeoutMs=0)["outcome"] == outcome


def test_trust_is_read_before_the_tap_and_only_then(spawn, tmp_path):
    host = spawn("--simulate", "none")
    made = host.call("sim.create", "passport")
    (tmp_path / "csca.pem").write_text(made["csca"])
    id = host.send(
        "chain.run", [step("passport.read", params={"can": made["can"], "trust": [str(tmp_path / "csca.pem")]})]
    )
    host.prompt(id), (tmp_path / "csca.pem").unlink(), host.call("sim.insert", made["card"])
    assert host.result(id)["results"]["0"]["verification"]["authentic"]
