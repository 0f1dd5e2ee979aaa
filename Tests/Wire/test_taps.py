"""Waiting for a card, cancelling, and the card.* and reader.* methods, on the virtual reader."""

import random

import pytest

from host import Failure, eventually
from ton import SELECT_WALLET, SERIAL, Card, some_bytes

READER = "cardpipe simulator"


def test_a_request_asks_for_a_tap_and_holds_up_nothing(host):
    host.call("sim.remove")
    ids = [host.send("ton.getSerialNumber") for _ in range(3)]
    assert [host.prompt(id) for id in ids] == ["noCard"] * 3 and host.is_pending(ids[0])
    host.call("sim.insert", "default")
    assert host.result(ids[2])["message"] == SERIAL
    assert [id for id in host.answers if id in ids] == ids[:2]
    assert host.notifications == [{"method": "card.tapped", "id": id, "reader": READER} for id in ids]


def test_each_wait_has_its_own_end(host):
    host.call("sim.remove")
    patient, hasty, instant = (host.send("ton.getCsn", timeoutMs=time) for time in (600_000, 20, 0))
    assert [host.error(id)["kind"] for id in (instant, hasty)] == ["timeout"] * 2
    assert host.is_pending(patient) and {n["id"] for n in host.notifications} <= {patient, hasty}


def test_time_in_the_queue_does_not_count_while_a_card_is_there(host):
    host.call("sim.configure", latencyMs=20)
    for id in [host.send("ton.getSerialNumber", timeoutMs=0) for _ in range(5)]:
        host.result(id)


def test_a_foreign_card_is_passed_over_unless_its_reader_is_named(host):
    host.call("sim.insert", host.call("sim.create", "blank")["card"])
    assert host.fails("wrongCard", "ton.getSerialNumber", reader="SIMUL")["sw"] == "6A82"
    assert "not a TON card" in host.fails("timeout", "ton.getSerialNumber", timeoutMs=0)["text"]
    id = host.send("ton.getSerialNumber")
    assert host.prompt(id) == "wrongCard"
    assert host.call("card.identify")["kind"] == "unknown"
    host.call("sim.insert", "default")
    assert host.result(id)["message"] == SERIAL


def test_an_unknown_reader_fails_at_once_and_lists_the_real_ones(host):
    error = host.fails("noReader", "ton.getCsn", reader="ACR1252")
    assert READER in error["text"] and error["outcome"] == "notDone"


def test_cancelling_a_wait(host):
    host.call("sim.remove")
    first, second, third = (host.send("ton.getCsn") for _ in range(3))
    host.cancel(second), host.cancel(first), host.cancel(999)
    assert [host.error(id)["outcome"] for id in (first, second)] == ["notDone"] * 2
    host.call("sim.insert", "default")
    host.result(third)
    assert host.apdus == 2


def test_cancelling_an_upload_stops_it_and_stores_nothing(host):
    host.call("sim.configure", latencyMs=50)
    id = host.send("ton.addKeyIntoKeyChain", some_bytes(8192))
    host.notification("$/progress")
    host.cancel(id)
    assert (host.error(id)["outcome"], host.ton("getNumberOfKeys")) == ("notDone", 0)


def test_cancelling_a_stuck_command_answers_without_it(host):
    host.call("sim.configure", latencyMs=3_600_000)
    id = host.send("card.transmit", "00000000")
    host.fails("timeout", "card.wait", **{"for": "absent", "timeoutMs": 100})
    host.cancel(id)
    assert host.error(id)["kind"] == "cancelled"
    host.call("sim.configure", latencyMs=0)
    Card(host).retap()
    assert host.ton("getSerialNumber") == SERIAL


def test_a_cancel_never_comes_between_reset_and_generate(host):
    card = Card(host, state="new")
    host.call("sim.configure", latencyMs=250)
    id = host.send("ton.turnOnWallet", **card.papers)
    eventually(lambda: host.apdus >= 7)
    host.fails("timeout", "card.wait", **{"for": "absent", "timeoutMs": 50})
    host.cancel(id)
    with pytest.raises(Failure):
        host.result(id)
    host.call("sim.configure", latencyMs=0)
    assert host.ton("getRootKeyStatus") is True


def test_cancels_taps_and_deadlines_that_race_give_one_answer_each(host):
    chance = random.Random(1)
    ids = []
    for _ in range(2000):
        ids.append(host.send(chance.choice(["ton.getSerialNumber", "card.wait"]), timeoutMs=chance.choice([0, 1, 2])))
        action = chance.random()
        if action < 0.5:
            host.cancel(chance.choice(ids[-3:]))
        elif action < 0.7:
            host.call(*chance.choice([("sim.remove",), ("sim.insert", "default")]))
    kinds = set()
    for id in ids:
        try:
            host.result(id)
        except Failure as failure:
            kinds.add(failure.data["kind"])
    assert kinds <= {"timeout", "cancelled", "cardRemoved"}
    host.call("server.ping")
    assert host.asked == host.answers == {}


def test_waiting_for_a_card_to_come_and_go(host):
    atr = host.call("card.wait")["atr"]
    gone, next = host.send("card.wait", "absent"), host.send("card.wait", "next")
    assert host.is_pending(gone) and host.is_pending(next)
    host.call("sim.remove")
    assert host.result(gone) == host.call("card.wait", "absent") == {"reader": READER}
    host.call("sim.insert", "default")
    assert host.result(next) == {"reader": READER, "atr": atr} and host.apdus == 0


def test_subscribing_starts_with_the_present_state(host):
    host.call("reader.subscribe")
    Card(host, state="new")
    (
        host.call("sim.remove"),
        host.call("sim.remove"),
        host.call("reader.unsubscribe"),
        host.call("sim.insert", "default"),
    )
    assert [n["method"] for n in host.notifications] == ["reader.added", *["card.inserted", "card.removed"] * 2]


def test_only_a_removal_cuts_the_selection(host):
    card = Card(host)
    assert [card.raw(SELECT_WALLET), card.raw("B0C1000001"), card.raw("B0FF0000")] == ["9000", "179000", "6D00"]
    card.retap()
    assert card.raw("B0C1000001") == "6999"


def test_a_release_waits_for_no_card_and_comes_after_earlier_requests(host):
    host.call("sim.configure", latencyMs=10)
    ids = [host.send("card.hold"), host.send("card.transmit", SELECT_WALLET), host.send("card.release")]
    host.result(ids[2])
    assert list(host.answers) == ids[:2]
    host.call("sim.remove")
    assert host.call("card.release") == {}


def test_simulator_mistakes_are_explained(host):
    host.fails("notFound", "sim.insert", "card-99")
    host.fails("invalidParams", "sim.create", kind="blank", seed=True)
    assert host.call("sim.create", "ton", "installed").keys() == {"card"}


def test_a_card_that_refuses_the_request_still_counts_as_tapped(host):
    card = Card(host, state="new", seed=False)
    host.call("sim.remove")
    id = host.send("ton.getSerialNumber")
    host.prompt(id), card.insert()
    assert host.error(id)["kind"] == "wrongState" and host.take("card.tapped", id=id)


def test_a_release_can_name_its_reader_and_be_cancelled(host):
    assert host.fails("noReader", "card.release", reader="acr")["outcome"] == "notDone"
    host.call("card.hold"), host.call("sim.configure", latencyMs=3_600_000)
    stuck, release = host.send("ton.getSerialNumber", reader="sim"), host.send("card.release", reader="sim")
    assert host.is_pending(release)
    for id in (release, stuck):
        host.cancel(id)
        assert host.error(id).items() >= {"kind": "cancelled", "outcome": "notDone"}.items()
    host.call("sim.remove")
    assert host.call("card.release", reader="sim") == {}


def test_a_hold_needs_a_card(spawn):
    assert spawn("--simulate", "none").fails("timeout", "card.hold", timeoutMs=0)["outcome"] == "notDone"
