"""--ask-pin, pin.requested and pin.provide."""

import json
import os
import subprocess

import pytest

from host import BINARY, converse, eventually, line, request
from rig import OtherProgram, RelayedCard
from terminal import Terminal
from ton import SELECT_WALLET, SERIAL, Card, step

NO_PINENTRY = {"CARDPIPE_PINENTRY": "no-such-pinentry"}


@pytest.fixture
def host(spawn, tmp_path):
    host = spawn("--simulate", "ton", "--ask-pin", "host", "--home", tmp_path, env=os.environ | NO_PINENTRY)
    host.call("vault.createKey", name="key", pin="1234")
    return host


def provide(host, id, pin):
    question = host.notification("pin.requested", id=id)
    assert host.call("pin.provide", id, pin) == {}
    return question


def test_the_host_is_asked_only_for_a_pin_that_is_needed_and_missing(host):
    host.call("vault.createKey", "open"), host.call("vault.sign", "open", "01")
    host.call("vault.sign", name="key", data="01", pin="1234")
    assert host.notifications == []
    id = host.send("vault.sign", name="key", data="01", prompt="Pay\x1b[2J")
    assert provide(host, id, "1234")["message"] == "Enter the PIN to sign with the key key.\nPay\\u{1B}[2J"
    assert host.result(id)["signature"]


@pytest.mark.parametrize("pin", ["4321", "1" * 65, "12\0"])
def test_a_wrong_pin_fails_the_request_and_is_not_asked_for_again(host, pin):
    id = host.send("vault.sign", "key", "01")
    provide(host, id, pin)
    assert host.error(id)["kind"] == "wrongPin" and host.notifications == []


def test_a_pin_goes_only_to_the_request_that_waits_for_one(host):
    host.fails("notFound", "pin.provide", 1, "1234")
    first, second = host.send("vault.sign", "key", "01"), host.send("vault.sign", "key", "02")
    host.notification("pin.requested", id=first)
    host.fails("notFound", "pin.provide", second, "1234"), host.fails("invalidParams", "pin.provide", first, "")
    assert host.ton("getSerialNumber") == SERIAL
    host.cancel(first)
    assert host.error(first).items() >= {"kind": "cancelled", "outcome": "notDone"}.items()
    host.fails("notFound", "pin.provide", first, "1234")
    provide(host, second, "1234"), host.result(second)


def test_a_presence_key_is_asked_of_the_host_too(host):
    for repeated, name in [("2", "mistyped"), ("1", "presence")]:
        id = host.send("vault.createKey", name=name, presence=True)
        assert "Choose" in provide(host, id, "1")["message"] and "Repeat" in provide(host, id, repeated)["message"]
        assert host.result(id) if repeated == "1" else host.error(id)["kind"] == "wrongPin"
    id = host.send("chain.run", [step("vault.sign", params=["presence", "01"])] * 2)
    provide(host, id, "1"), provide(host, id, "1")
    assert len(host.result(id)["results"]) == 2 and host.notifications == []


def test_the_question_tells_the_tpms_tries(spawn, swtpm):
    host = spawn("--simulate", "none", "--ask-pin", "host", env=os.environ | swtpm())
    host.call("vault.createKey", name="key", pin="right")
    for tries in (3, 2):
        id = host.send("vault.sign", "key", "01")
        question = provide(host, id, f"wrong {tries}")
        assert question["triesLeft"] == tries and question["message"].endswith(f"Tries left: {tries}.")
        assert host.error(id)["triesLeft"] == tries - 1


def test_a_question_ends_with_the_input_and_needs_an_id(host, tmp_path):
    signing = request("vault.sign", ["key", "01"])
    replies = converse(line(signing), "--simulate", "none", "--ask-pin", "host", "--home", tmp_path)
    assert replies[-1]["error"]["data"]["kind"] == "cancelled"
    host.write(line({**signing, "id": None}))
    assert json.loads(host.lines.get())["error"]["data"]["param"] == "pin"


def test_pinentry_is_asked_and_shows_the_tries(spawn, swtpm):
    terminal = Terminal()
    environment = os.environ | swtpm() | {"CARDPIPE_PINENTRY": "pinentry-tty", "GPG_TTY": ""}
    host = spawn("--simulate", "none", "--ask-pin", "pinentry", env=environment, preexec_fn=terminal.adopt)
    host.call("vault.createKey", name="key", pin="1234")
    id = host.send("vault.sign", "key", "01")
    assert b"Tries left: 3." in terminal.expect(b"PIN:")
    eventually(lambda: not terminal.echoes), terminal.type(b"1234\n")
    assert host.result(id)["signature"] and host.notifications == []


@pytest.mark.parametrize(("typed", "status"), [(b"1234\n", 0), (b"\x04", 130)])
def test_call_is_its_own_host(host, tmp_path, typed, status):
    terminal = Terminal()
    command = [BINARY, "call", "--ask-pin=host", "--home", tmp_path, "vault.sign", "name=key", "data=01"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal.theirs, preexec_fn=terminal.adopt)
    assert b"to sign with the key key" in terminal.expect(b"pin: ")
    terminal.type(typed)
    assert process.wait() == status


def sandwich(before, after):
    return [before, step("vault.sign", params=["key", "01"]), after]


def test_nobody_is_waited_for_with_a_transaction_open(pcscd, spawn):
    host = spawn("--ask-pin", "host")
    host.call("vault.createKey", name="key", pin="1234", backend="software")
    RelayedCard().insert()
    id = host.send("chain.run", sandwich(step("ton.getSerialNumber"), step("ton.getTonAppletState")))
    host.notification("pin.requested", id=id)
    other = OtherProgram()
    assert other.connect(exclusive=True) == 0
    other.leave(reset=True)
    host.call("pin.provide", id, "1234")
    assert host.result(id)["results"]["2"]["value"] == "active"


def test_a_chain_goes_on_only_with_its_own_card_after_a_question(host):
    card = Card(host)
    id = host.send("chain.run", sandwich(step("ton.getSerialNumber"), step("ton.addRecoveryData", params=["01"])))
    host.notification("pin.requested", id=id)
    Card(host, state="active"), host.call("pin.provide", id, "1234")
    assert host.prompt(id) == "wrongCard"
    card.insert(), host.result(id)
    assert host.ton("getRecoveryData") == "01"


@pytest.mark.parametrize("is_lifted", [True, False])
def test_a_card_that_nothing_has_identified_must_stay_during_a_question(host, is_lifted):
    raw = step("card.transmit", params=[SELECT_WALLET])
    id = host.send("chain.run", sandwich(raw, raw))
    host.notification("pin.requested", id=id)
    if is_lifted:
        Card(host).retap()
    host.call("pin.provide", id, "1234")
    assert host.error(id)["kind"] == "cardRemoved" if is_lifted else len(host.result(id)["results"]) == 3


def test_a_chain_that_is_done_with_its_card_keeps_nobody_from_it_while_it_asks(host):
    host.call("card.hold")
    id = host.send("chain.run", [step("ton.getSerialNumber"), step("vault.sign", params=["key", "01"])])
    host.notification("pin.requested", id=id)
    assert host.call("card.release") == {} and host.ton("getSerialNumber", timeoutMs=0) == SERIAL
    host.call("pin.provide", id, "1234"), host.result(id)
