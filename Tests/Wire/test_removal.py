"""Lifted cards: between APDUs, with an answer lost, and in the middle of one."""

from dataclasses import dataclass, field

import pytest

from rig import RelayedCard
from ton import SAMPLE, SELECT_WALLET, SERIAL, Card, some_bytes, step, verify

KEYS = [some_bytes(size) for size in (40, 400, 7)] + [some_bytes(20, seed) for seed in range(12)]
NEW_KEY, RECOVERY = some_bytes(400, seed=1), some_bytes(600)
MANNERS = {"between APDUs": {}, "answer lost": {"loseResponse": True}, "power lost inside": {"tear": True}}


@dataclass
class Scene:
    """A card, a request for it, and what must be true afterwards."""

    card: Card
    method: str
    params: dict
    check: object
    # The APDUs, counted from 0, that carry a PIN.
    pins: set = field(default_factory=set)


def stocked(host):
    card = Card.known(host)
    host.call("chain.run", steps=[step("ton.addKeyIntoKeyChain", params=[key]) for key in KEYS])
    return card


def keychain_scene(host, method, params, message, keys):
    card = stocked(host)

    def check(result):
        assert result["message"] == message(card) and card.keys() == keys

    return Scene(card, f"ton.{method}", params(card), check)


def activation(host, has_seed=True):
    card = Card(host, state="new", seed=has_seed)

    def check(result):
        assert result["value"] == "active"
        verify(host.ton("getPublicKey", 0), "A4", host.ton("verifyPinAndSign", "A4", 0, "1234"))

    return Scene(card, "ton.turnOnWallet", {"newPin": "1234", "serialNumber": card.serial, **card.papers}, check)


def signing(host):
    card = Card.known(host)
    params = {"data": "A4", "hdIndex": 5, "pin": "5555"}
    return Scene(
        card, "ton.verifyPinAndSign", params, lambda r: verify(host.ton("getPublicKey", 5), "A4", r["message"]), {5}
    )


def recovery(host, method):
    card = Card.known(host)
    params = {"addRecoveryData": {"recoveryData": RECOVERY}, "resetRecoveryData": {"serialNumber": card.serial}}
    if method != "addRecoveryData":
        host.ton("addRecoveryData", RECOVERY)

    def check(result):
        assert result["message"] == (RECOVERY if method == "getRecoveryData" else "done")
        assert not host.ton("isRecoveryDataSet") if "reset" in method else host.ton("getRecoveryData") == RECOVERY

    return Scene(card, f"ton.{method}", params.get(method, {}), check)


def chain(host):
    card = stocked(host)
    steps = [
        step("ton.addKeyIntoKeyChain", "add", [NEW_KEY]),
        step("ton.deleteKeyFromKeyChain", params=[card.mac(KEYS[-1])], expect={"value": len(KEYS)}),
        step("ton.addRecoveryData", params=[{"$ref": "/add/message"}]),
        step("ton.getKeyFromKeyChain", params=[{"$ref": "/add/message"}], expect={"message": NEW_KEY}),
    ]

    def check(result):
        assert card.keys() == [*KEYS[:-1], NEW_KEY] and host.ton("getRecoveryData") == card.mac(NEW_KEY)

    return Scene(card, "chain.run", {"steps": steps}, check)


SCENES = {
    "activation": activation,
    "activation without a seed": lambda host: activation(host, has_seed=False),
    "signing": signing,
    "add": lambda host: keychain_scene(
        host, "addKeyIntoKeyChain", lambda c: {"newKey": NEW_KEY}, lambda c: c.mac(NEW_KEY), [*KEYS, NEW_KEY]
    ),
    "read": lambda host: keychain_scene(
        host, "getKeyFromKeyChain", lambda c: {"keyHmac": c.mac(KEYS[1])}, lambda c: KEYS[1], KEYS
    ),
    "change": lambda host: keychain_scene(
        host,
        "changeKeyInKeyChain",
        lambda c: {"newKey": NEW_KEY, "oldKeyHmac": c.mac(KEYS[1])},
        lambda c: c.mac(NEW_KEY),
        [KEYS[0], NEW_KEY, *KEYS[2:]],
    ),
    "delete": lambda host: keychain_scene(
        host, "deleteKeyFromKeyChain", lambda c: {"keyHmac": c.mac(KEYS[0])}, lambda c: str(len(KEYS) - 1), KEYS[1:]
    ),
    "keychain reset": lambda host: keychain_scene(
        host, "resetKeyChain", lambda c: {"serialNumber": c.serial}, lambda c: "done", []
    ),
    "recovery write": lambda host: recovery(host, "addRecoveryData"),
    "recovery read": lambda host: recovery(host, "getRecoveryData"),
    "recovery reset": lambda host: recovery(host, "resetRecoveryData"),
    "chain": chain,
}
APDUS = dict(zip(SCENES, [12, 14, 8, 13, 9, 15, 25, 4, 6, 7, 4, 37], strict=True))


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("name", SCENES)
def test_a_removal_at_every_apdu(host, name, manner):
    scene = SCENES[name](host)
    assert host.cost(scene.method, **scene.params) == APDUS[name]
    for point in range(APDUS[name]):
        scene = SCENES[name](host)
        host.call("sim.fault", removeAfter=point, **MANNERS[manner])
        id = host.send(scene.method, **scene.params)
        if point in scene.pins:
            assert host.prompt(id) is None
            assert host.error(id).items() >= {"kind": "cardRemoved", "outcome": "unknown"}.items()
            continue
        assert host.prompt(id) == "removed", point
        scene.card.insert()
        if "activation" in name and "tear" in MANNERS[manner] and point == APDUS[name] - 1:
            assert host.error(id)["guard"] == "zeroKey"
            continue
        scene.check(host.result(id))
        assert host.take("card.tapped", id=id) and scene.card.mac_tries_left() == 20


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("name", SCENES)
def test_a_failed_exchange_at_every_apdu_while_the_card_stays(host, name, manner):
    for point in range(APDUS[name]):
        scene = SCENES[name](host)
        host.call("sim.fault", removeAfter=point, stays=True, **MANNERS[manner])
        before = host.apdus
        id = host.send(scene.method, **scene.params)
        assert host.prompt(id) is None, point
        if point in scene.pins:
            assert host.error(id).items() >= {"kind": "readerError", "outcome": "unknown"}.items()
            assert host.apdus - before <= point + 1, "nothing follows the PIN"
        elif "activation" in name and "tear" in MANNERS[manner] and point == APDUS[name] - 1:
            assert host.error(id)["guard"] == "zeroKey"
        else:
            scene.check(host.result(id))
            assert scene.card.mac_tries_left() == 20


@pytest.mark.parametrize("name", ["activation", "activation without a seed", "add", "change", "delete", "chain"])
def test_another_card_gets_only_what_identifies_it(host, name):
    strangers = [
        Card.known(host).name,
        Card(host, state="new", seed=False).name,
        host.call("sim.create", "blank")["card"],
    ]
    for point in range(3, APDUS[name]):
        scene = SCENES[name](host)
        host.call("sim.fault", removeAfter=point, loseResponse=True)
        id = host.send(scene.method, **scene.params)
        assert host.prompt(id) == "removed"
        for stranger in strangers:
            before = host.apdus
            host.call("sim.insert", stranger)
            assert host.prompt(id) == "wrongCard" and host.apdus - before <= 3
        scene.card.insert()
        scene.check(host.result(id))
    host.call("sim.insert", strangers[1])
    assert host.ton("getRootKeyStatus") is False


def test_a_request_that_is_interrupted_keeps_its_place(host):
    stranger, card = Card.known(host), Card.known(host)
    host.call("sim.fault", removeAfter=5)
    first, second = host.send("ton.addKeyIntoKeyChain", "01"), host.send("ton.addKeyIntoKeyChain", "02")
    assert host.prompt(first) == "removed"
    stranger.insert()
    assert host.prompt(first) == "wrongCard" and host.is_pending(second)
    card.insert()
    host.result(second)
    assert card.keys() == ["01", "02"]


@pytest.mark.parametrize(("point", "outcome"), [(7, "notDone"), (8, "unknown")])
def test_a_card_that_stays_away_gives_the_outcome(host, point, outcome):
    host.call("sim.fault", removeAfter=point, loseResponse=True)
    error = host.fails("cardRemoved", "ton.addKeyIntoKeyChain", newKey="01", timeoutMs=10)
    assert error["outcome"] == outcome
    assert Card(host).keys() == ["01"] * (outcome == "unknown")


@pytest.mark.parametrize("method", ["addKeyIntoKeyChain", "changeKeyInKeyChain"])
def test_a_lost_refusal_is_not_taken_for_success(host, method):
    card = Card(host)
    ids = [host.ton("addKeyIntoKeyChain", key) for key in ("01", "02")]
    params = ["02"] if method.startswith("add") else ["02", ids[0]]
    host.call("sim.fault", removeAfter=8 if method.startswith("add") else 10, loseResponse=True)
    id = host.send(f"ton.{method}", *params)
    assert host.prompt(id) == "removed"
    card.insert()
    assert host.error(id)["kind"] == "alreadyExists" and card.keys() == ["01", "02"]


@pytest.mark.parametrize(
    ("method", "params", "point"),
    [
        ("ton.changePin", ["5555", "1234"], 4),
        ("ton.getCsn", [], 1),
        ("ton.sign", ["A4", 0], 2),
        ("card.transmit", [SELECT_WALLET], 0),
        ("chain.run", [[step("card.transmit", params=[SELECT_WALLET]), step("ton.getSerialNumber")]], 2),
    ],
)
@pytest.mark.parametrize("stays", [False, True])
def test_what_must_not_be_repeated_fails_at_once(host, method, params, point, stays):
    host.call("sim.fault", removeAfter=point, loseResponse=True, stays=stays)
    host.fails("readerError" if stays else "cardRemoved", method, *params)
    assert host.notifications == []


def test_a_chain_that_times_out_says_where(host):
    host.call("sim.fault", removeAfter=4)
    steps = [step("ton.addRecoveryData", "write", ["01"]), step("ton.getRecoveryData", "read")]
    error = host.fails("cardRemoved", "chain.run", steps=steps, timeoutMs=10)
    assert (error["step"], error["completed"], error["outcome"]) == ("read", ["write"], "unknown")


def test_a_torn_change_is_named_and_can_be_finished_later(host):
    card = Card(host)
    old = host.ton("addKeyIntoKeyChain", "01")
    host.call("sim.fault", removeAfter=10, tear=True)
    error = host.fails("cardRemoved", "ton.changeKeyInKeyChain", newKey="02", oldKeyHmac=old, timeoutMs=0)
    assert "Keep the new key" in error["text"]
    card.insert()
    assert "Power loss inside a change" in host.fails("corrupt", "ton.getKeyFromKeyChain", old)["text"]
    host.ton("changeKeyInKeyChain", "02", old)
    assert card.keys() == ["02"] and card.mac_tries_left() == 20


def test_a_torn_activation_is_named_later_too_and_burns_no_try(host):
    card = Card(host, state="new")
    host.call("sim.fault", removeAfter=11, tear=True)
    host.fails("cardRemoved", "ton.turnOnWallet", newPin="1234", **card.papers, timeoutMs=0)
    card.insert()
    for _ in range(25):
        card.give_key()
        assert "lost power inside its activation" in host.fails("refused", "ton.verifyPin", "1234")["text"]
    signature = host.ton("verifyPinAndSign", data="A4", hdIndex=0, pin="1234", force=["zeroKey"])
    verify(host.ton("getPublicKey", 0), "A4", signature)
    assert host.fails("refused", "ton.getNumberOfKeys")["guard"] == "zeroKey" and card.mac_tries_left() == 20


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_torn_reset_during_a_delete_is_finished_as_a_reset(host, is_mended):
    card = stocked(host)
    card.begin_delete(len(KEYS) - 1)
    host.call("sim.fault", removeAfter=3, tear=True)
    host.fails("cardRemoved", "ton.resetKeyChain", serialNumber=card.serial, timeoutMs=0)
    card.insert()
    assert host.ton("getTonAppletState") == "deleting"
    if is_mended:
        assert host.ton("getNumberOfKeys") == 0 and host.ton("getTonAppletState") == "active"
    else:
        card.protected("B0BE0000", le="01"), card.protected("B0BF0000", le="01")
        assert card.protected("B0B80000", le="02") == "FFFF9000"
        assert host.fails("badResponse", "ton.getNumberOfKeys")["code"] == "40015"


def test_a_torn_recovery_reset_says_to_repeat_it(host):
    card = Card(host)
    host.ton("addRecoveryData", "0102")
    host.call("sim.fault", removeAfter=3, tear=True)
    assert "again" in host.fails("cardRemoved", "ton.resetRecoveryData", serialNumber=card.serial, timeoutMs=0)["text"]
    card.insert()
    assert host.ton("getRecoveryData") == "0000"


def test_a_torn_verify_password_is_named_at_the_first_mac_and_burns_no_try(host):
    card = Card(host, state="new")
    host.call("sim.fault", removeAfter=4, tear=True)
    id = host.send("ton.verifyPassword", card.papers["authenticationPassword"], card.papers["initialVector"])
    assert host.prompt(id) == "removed"
    card.insert()
    host.result(id)
    for _ in range(8):
        card.give_key()
        assert host.fails("refused", "ton.getNumberOfKeys")["guard"] == "zeroKey"
        host.ton("deleteKeyForHmac", card.serial)
    assert card.mac_tries_left() == 20


def test_an_interrupted_request_lets_other_kinds_of_request_use_another_card(host):
    host.call("sim.fault", removeAfter=3)
    id = host.send("ton.getNumberOfKeys")
    assert host.prompt(id) == "removed"
    Card(host, state="new")
    assert host.call("card.identify", timeoutMs=0)["kind"] == "ton" and host.is_pending(id)


def test_a_finished_steps_advice_is_not_given_for_the_next(host):
    host.call("sim.fault", removeAfter=7)
    steps = [step("ton.changePin", params=["5555", "1234"]), step("ton.getNumberOfKeys")]
    assert "PIN" not in host.fails("cardRemoved", "chain.run", steps=steps, timeoutMs=0)["text"]


def test_a_wrong_key_after_a_lost_activation_is_not_taken_for_a_tear(host):
    card = Card(host, state="new")
    host.call("sim.fault", removeAfter=4, loseResponse=True)
    papers = {"password": card.papers["authenticationPassword"], "initialVector": card.papers["initialVector"]}
    assert host.fails("cardRemoved", "ton.verifyPassword", **papers, timeoutMs=0)["outcome"] == "unknown"
    card.insert()
    for _ in range(2):
        card.give_key(commonSecret="00" * 32)
        host.fails("missingKey", "ton.getNumberOfKeys")
    assert card.mac_tries_left() == 17, "the zero key is tried once, and not again"


@pytest.fixture
def shared_card(pcscd, spawn):
    """A worker, and a card on its reader that `card.simulator`, a second worker, has whenever it is lifted."""
    host = spawn()
    host.ton("createKeyForHmac", SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], SERIAL)
    card = RelayedCard().insert()
    host.call("card.wait")

    def interrupt(instruction, method, *params, **named):
        """Lifts the card once it has carried this instruction out."""
        card.tamper = lambda apdu, answer: None if apdu[1] == instruction else answer
        id = host.send(method, *params, **named)
        assert host.prompt(id) == "removed"
        card.remove()
        card.tamper = lambda apdu, answer: answer
        return id

    return host, card, interrupt


@pytest.mark.parametrize("keys", [["01"], ["01", "02"]], ids=["the last key", "the first key"])
@pytest.mark.parametrize("instruction", [0xB7, 0xBE, 0xBF, 0xB8])
def test_a_key_that_another_worker_has_added_back_is_not_deleted_again(shared_card, instruction, keys):
    host, card, interrupt = shared_card
    ids = [host.ton("addKeyIntoKeyChain", key) for key in keys]
    deletion = interrupt(instruction, "ton.deleteKeyFromKeyChain", ids[0])
    card.simulator.ton("addKeyIntoKeyChain", keys[0])
    card.insert()
    if instruction == 0xB7:
        assert host.error(deletion).items() >= {"kind": "cardRemoved", "outcome": "unknown"}.items()
    else:
        assert host.result(deletion)["value"] == len(keys)
    assert host.ton("getKeyFromKeyChain", ids[0]) == keys[0]


def test_keys_that_were_added_after_a_reset_whose_answer_was_lost_are_not_erased(shared_card):
    host, card, interrupt = shared_card
    reset = interrupt(0xBC, "ton.resetKeyChain", serialNumber=SERIAL)
    card.simulator.ton("addKeyIntoKeyChain", "01")
    card.insert()
    assert host.error(reset)["outcome"] == "unknown" and host.ton("getNumberOfKeys") == 1


def test_recovery_data_that_was_added_after_a_reset_whose_answer_was_lost_is_not_erased(shared_card):
    host, card, interrupt = shared_card
    host.ton("addRecoveryData", "01")
    reset = interrupt(0xD5, "ton.resetRecoveryData", serialNumber=SERIAL)
    card.simulator.ton("addRecoveryData", "02")
    card.insert()
    assert host.error(reset)["outcome"] == "unknown" and host.ton("getRecoveryData") == "02"


def test_a_delete_that_never_reached_the_card_is_made_on_its_return(host):
    card, id = Card(host), host.ton("addKeyIntoKeyChain", "01")
    host.call("sim.fault", removeAfter=6)
    deletion = host.send("ton.deleteKeyFromKeyChain", id)
    assert host.prompt(deletion) == "removed"
    card.insert()
    assert host.result(deletion)["value"] == 0
