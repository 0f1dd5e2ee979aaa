"""Real readers: the real binary, through the real libpcsclite and pcscd."""

import json
import os
import random
import signal
import socket
import struct
import subprocess
import threading
import time
from pathlib import Path

import pytest

from host import BINARY, Failure, converse, eventually, line, request
from rig import PORT, READERS, OtherProgram, RelayedCard, ScriptedCard
from ton import SAMPLE, SELECT_MANAGER, SELECT_WALLET, SERIAL, some_bytes, step, verify

SIGN = {"data": "A456", "hdIndex": 65, "pin": "5555"}


@pytest.fixture
def host(pcscd, spawn):
    host = spawn()
    host.ton("createKeyForHmac", SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], SERIAL)
    return host


def tap(host, card):
    card.insert()
    host.call("card.wait", reader=READERS[card.slot])
    return card


def lift(host, card):
    card.remove()
    host.call("card.wait", **{"for": "absent", "reader": READERS[card.slot]})


def scripted(*answers):
    remaining = iter(answers)
    return ScriptedCard(lambda apdu: bytes.fromhex(next(remaining)))


def test_tap_activate_sign_and_store_a_large_key(pcscd, spawn):
    host = spawn()
    activation = host.send("ton.turnOnWallet", newPin="1234", **SAMPLE)
    assert host.prompt(activation) == "noCard"
    card = subprocess.Popen([BINARY, "virtual-card", "ton-new", "--port", str(PORT)])
    assert host.result(activation)["value"] == "active"
    assert host.take("card.tapped", id=activation, reader=READERS[0])

    verify(host.ton("getPublicKey", 65), "A456", host.ton("verifyPinAndSign", "A456", 65, "1234"))
    key = some_bytes(8192)
    assert host.ton("getKeyFromKeyChain", host.ton("addKeyIntoKeyChain", key)) == key
    assert host.call("card.identify").items() >= {"kind": "ton", "simulated": True}.items()
    assert [reader.get("simulated") for reader in host.call("reader.list")["readers"]] == [True, None]
    assert host.call("server.info")["simulated"] is False

    pcscd.stop()
    assert card.wait() == 1


def test_a_virtual_card_without_vpcd_says_so(isolated):
    done = subprocess.run([BINARY, "virtual-card", "ton", "--port", str(PORT)], capture_output=True, text=True)
    assert done.returncode == 1 and "vsmartcard-vpcd" in done.stderr


def test_pcscd_absent_then_started_then_restarted(daemon, spawn):
    host = spawn()
    for method in ("ton.getCsn", "reader.list", "card.wait"):
        assert "pcscd" in host.fails("noService", method)["text"]
    assert host.ton("checkIfNfcSupported") is False
    host.call("reader.subscribe")

    for _ in range(2):
        daemon.start()
        assert len(host.call("reader.list")["readers"]) == 2 and host.ton("checkIfNfcSupported")
        RelayedCard().insert()
        assert host.ton("getSerialNumber") == SERIAL
        waiting = host.send("ton.getCsn", reader="00 01")
        host.prompt(waiting)
        daemon.stop()
        assert host.error(waiting)["kind"] == "noService"
        host.notification("reader.removed", reader=READERS[1])
        events = [n["method"] for n in host.notifications if n.get("reader") == READERS[0] and "id" not in n]
        assert events == ["reader.added", "card.inserted", "card.removed", "reader.removed"]
        host.notifications.clear()

    daemon.start()
    host.notification("reader.added", reader=READERS[0])


def test_pcscd_without_readers(daemon, spawn):
    daemon.start(readers=False)
    host = spawn()
    assert host.call("reader.list") == {"readers": []}
    host.fails("noReader", "ton.getCsn")


def test_a_pcscd_that_does_not_answer_is_no_service(pcscd, spawn):
    pcscd.process.send_signal(signal.SIGSTOP)
    host = spawn()
    assert "does not answer" in host.fails("noService", "ton.getCsn")["text"]
    pcscd.process.send_signal(signal.SIGCONT)
    eventually(lambda: host.ton("checkIfNfcSupported"))


def refusing_pcscd(path, code, version=None):
    """Debian 12's pcscd has no polkit and fits its library, so a stand-in refuses libpcsclite's greeting."""
    greetings = []

    def refuse():
        while True:
            with server.accept()[0] as client:
                greetings.append(struct.unpack("ii", client.recv(20, socket.MSG_WAITALL)[8:16]))
                client.sendall(struct.pack("iiI", *(version or greetings[-1]), code))

    server = socket.create_server(str(path), family=socket.AF_UNIX)
    threading.Thread(target=refuse, daemon=True).start()
    return {**os.environ, "PCSCLITE_CSOCK_NAME": str(path)}, greetings


@pytest.mark.parametrize(
    ("code", "version", "kind", "cause"),
    [
        (0x8010006A, None, "accessDenied", "polkit"),
        (0x8010001E, (4, 5), "noService", "version"),
        (0x80100001, None, "internal", "PC/SC failed"),
    ],
)
def test_a_refusal_by_pcscd_has_its_own_message(tmp_path, code, version, kind, cause):
    environment, _ = refusing_pcscd(tmp_path / "s", code, version)
    (reply,) = converse(line(request("ton.getCsn")), "--trace", env=environment)
    assert reply["error"]["data"]["kind"] == kind and cause in reply["error"]["message"]


@pytest.mark.parametrize("subscribes", [True, False])
def test_a_denial_is_tried_again_for_a_request_and_not_meanwhile(tmp_path, spawn, subscribes):
    environment, greetings = refusing_pcscd(tmp_path / "s", 0x8010006A)
    host = spawn(env=environment)
    host.call("reader.subscribe") if subscribes else host.fails("accessDenied", "reader.list")
    time.sleep(1.2)
    assert len(greetings) == 1
    host.fails("accessDenied", "ton.getCsn")
    assert len(greetings) == 2


def test_a_card_that_is_there_at_start_needs_no_prompt(host, spawn):
    card = tap(host, RelayedCard())
    later = spawn()
    assert later.ton("getSerialNumber", timeoutMs=0) == SERIAL and later.notifications == []
    assert "simulated" not in later.call("card.identify") and not any(c[0] == 0xFF for c in card.commands)
    assert later.fails("invalidParams", "ton.getCsn", reader="virtual")["param"] == "reader"


@pytest.mark.parametrize("is_exclusive", [True, False], ids=["exclusively", "in a transaction"])
def test_another_program_holds_the_card(host, is_exclusive):
    tap(host, RelayedCard())
    other = OtherProgram()
    assert other.connect(is_exclusive) == 0
    other.begin()
    error = host.fails("cardBusy", "ton.getSerialNumber", timeoutMs=200)
    assert (error["outcome"], error["code"]) == ("notDone", "210002")
    cancelled, patient = host.send("ton.getCsn"), host.send("ton.getSerialNumber", reader=READERS[0])
    host.cancel(cancelled)
    assert host.error(cancelled)["kind"] == "cancelled" and host.is_pending(patient)
    other.leave()
    assert host.result(patient)["message"] == SERIAL and not host.take("card.tapRequested", id=patient)


@pytest.mark.parametrize("resets", [True, False], ids=["resets it", "selects another applet"])
def test_another_program_uses_the_card_between_requests(host, resets):
    tap(host, RelayedCard())
    signature = host.ton("verifyPinAndSign", **SIGN)
    for earlier in ("getCsn", "verifyPin"):
        host.ton(earlier, *["5555"] * (earlier == "verifyPin"))
        other = OtherProgram()
        assert other.connect() == 0 and other.transmit(SELECT_MANAGER) == "9000"
        other.leave(resets)
        assert host.ton("verifyPinAndSign", **SIGN, timeoutMs=0) == signature


def is_free():
    other = OtherProgram()
    status = other.connect(exclusive=True)
    other.leave()
    assert status in (0, OtherProgram.SHARING_VIOLATION)
    return status == 0


def test_a_verification_that_no_signature_follows_lets_go_of_the_card(host):
    tap(host, RelayedCard())
    host.ton("verifyPin", "5555")
    assert not is_free()
    eventually(lambda: time.sleep(0.5) or is_free())


def test_an_idle_worker_holds_no_card_unless_asked_to(host):
    card = tap(host, RelayedCard())
    host.ton("verifyPinAndSign", **SIGN)
    assert is_free() and len(card.commands) == 8
    host.ton("verifyPin", "5555")
    assert not is_free()
    host.ton("sign", "A4", 0)
    assert is_free()
    host.call("card.hold", holdMs=50)
    eventually(is_free)
    host.call("card.hold"), host.call("card.release")
    assert is_free()


def test_a_hold_keeps_other_programs_out_until_the_worker_ends(host, spawn):
    tap(host, RelayedCard())
    host.call("card.hold"), host.call("card.transmit", SELECT_WALLET)
    rival = spawn()
    rival.fails("cardBusy", "ton.getCsn", timeoutMs=0)
    assert host.call("card.transmit", "B0C1000001") == {"data": "17", "sw": "9000"}
    host.process.terminate()
    assert rival.call("card.transmit", apdu="B0C1000001", reader=READERS[0]) == {"data": "17", "sw": "9000"}


def test_a_reader_that_is_stuck_under_a_hold_times_out(host):
    wake = threading.Event()
    tap(host, ScriptedCard(lambda apdu: wake.wait() and b"\x90\x00"))
    host.call("card.hold", holdMs=3_600_000)
    time.sleep(1.5)  # Past every alarm that opening the card has set.
    assert "30 s" in host.fails("timeout", "card.transmit", "00000000")["text"]
    wake.set()


def test_a_stuck_reader_times_out_and_stalls_no_other(host):
    wake = threading.Event()
    stuck = tap(host, ScriptedCard(lambda apdu: wake.wait() and b"\x90\x00"))
    tap(host, RelayedCard(slot=1))
    hanging = host.send("card.transmit", apdu="00000000", reader=READERS[0])
    eventually(lambda: stuck.commands)
    for reader in (READERS[1], None):
        assert host.ton("getSerialNumber", reader=reader) == SERIAL
    assert host.error(hanging).items() >= {"kind": "timeout", "outcome": "unknown"}.items()
    wake.set()
    assert host.call("card.transmit", apdu="00000000", reader=READERS[0])["sw"] == "9000"


@pytest.mark.parametrize("answers", [{}, {0xA4: "9000"}], ids=["refuses our SELECT", "accepts any SELECT"])
def test_a_foreign_card_in_the_first_reader_is_passed_over(host, answers):
    foreign = tap(host, ScriptedCard(lambda apdu: bytes.fromhex(answers.get(apdu[1], "6D00"))))
    waiting = host.send("ton.changePin", "5555", "1234")
    assert host.prompt(waiting) == "noCard"
    tap(host, RelayedCard(slot=1))
    host.result(waiting)
    assert not any(apdu[1] == 0xCB for apdu in foreign.commands)
    assert host.ton("getMaxPinTries", timeoutMs=0) == 10
    assert host.call("card.identify", reader=READERS[0])["kind"] == "unknown"
    host.fails("wrongCard", "ton.getCsn", reader=READERS[0])


def test_a_named_card_is_found_on_either_reader(host):
    other = RelayedCard("none")
    other.name = other.simulator.call("sim.create", "ton")["card"]
    tap(host, other), tap(host, RelayedCard(slot=1))
    assert host.ton("getSerialNumber", serialNumber=SERIAL) == SERIAL
    host.fails("wrongCard", "ton.getSerialNumber", serialNumber="1" * 24)


def test_a_card_that_is_pulled_in_mid_command_is_waited_for(host):
    card = tap(host, RelayedCard(tamper=lambda apdu, answer: None if len(card.commands) == 13 else answer))
    key = some_bytes(400)
    id = host.send("ton.addKeyIntoKeyChain", key)
    assert host.prompt(id) == "removed" and card.commands[-1][:3] == b"\xb0\xb4\x02"
    card.remove(), card.insert()
    assert host.ton("getKeyFromKeyChain", host.result(id)["message"]) == key and host.ton("getNumberOfKeys") == 1


def test_a_hundred_quick_taps(host):
    """Each as short as pcscd can see, on two readers at once."""
    host.call("reader.subscribe")
    cards = [RelayedCard(slot=slot) for slot in (0, 1)]
    for _ in range(50):
        ids = [host.send("ton.verifyPinAndSign", **SIGN, reader=reader) for reader in READERS]
        for card in cards:
            card.insert()
        assert len({host.result(id)["message"] for id in ids}) == 1
        for card in cards:
            card.remove()
        for reader in READERS:
            host.notification("card.removed", reader=reader)
    assert sum(n["method"] == "card.inserted" for n in host.notifications) == 100
    assert [sum(apdu[1] == 0xA3 for apdu in card.commands) for card in cards] == [50, 50]


def test_answers_in_pieces_with_a_corrected_length_and_of_extended_length(host):
    large = some_bytes(60_000)
    card = tap(
        host,
        scripted("6100", "AA" * 256 + "6102", "6C01", "BB9000", "6C03", "0102039000", "6C03", "6100", large + "9000"),
    )
    assert host.call("card.transmit", "81CA000000") == {"data": "AA" * 256 + "BB", "sw": "9000"}
    assert host.call("card.transmit", "00B0000000") == {"data": "010203", "sw": "9000"}
    assert host.call("card.transmit", "002000000431323334")["sw"] == "6C03"
    assert host.call("card.transmit", apdu="00B0000000", raw=True)["sw"] == "6100"
    assert host.call("card.transmit", "00DA000000EA60" + large + "0000")["data"] == large
    sent = [command.hex().upper() for command in card.commands]
    assert sent[1:6] == ["01C0000000", "01C0000002", "01C0000001", "00B0000000", "00B0000003"] and len(sent) == 9


def test_the_rest_of_an_answer_is_fetched_on_the_same_logical_channel(host):
    card = tap(host, scripted(*["6101", "AA9000"] * 3))
    for cla in ("83", "E5", "FF"):
        assert host.call("card.transmit", cla + "CA000000")["data"] == "AA"
    assert [command[0] for command in card.commands[1::2]] == [0x03, 0x45, 0x00]


@pytest.mark.parametrize("answer", ["90", "6101"], ids=["one byte", "endless"])
def test_an_answer_that_breaks_the_transport_is_a_bad_response(host, answer):
    host.call("reader.list")  # A card that came with its reader may be a modem's, and is waited past.
    tap(host, ScriptedCard(lambda apdu: bytes.fromhex(answer)))
    host.fails("badResponse", "card.transmit", "00B0000000")
    host.fails("badResponse", "ton.getSerialNumber")


def test_a_card_that_answers_garbage(host):
    card = tap(host, RelayedCard())
    id = host.ton("addKeyIntoKeyChain", "0102")
    host.ton("addRecoveryData", "0304")
    for instruction, answer, method, params, kind, code in [
        (0xC2, "0A" * 24, "getSerialNumber", [], "badResponse", None),
        (0xC2, "01", "getSerialNumber", [], "badResponse", "40037"),
        (0xC1, "99", "getTonAppletState", [], "badResponse", "40002"),
        (0xBD, "", "getNumberOfKeys", [], "badResponse", "40000"),
        (0xA0, "01" * 31, "getPublicKey", [0], "badResponse", "40013"),
        (0xB1, "0000FFFF", "getKeyFromKeyChain", [id], "badResponse", "40022"),
        (0xB2, "FFFF", "getKeyFromKeyChain", [id], "corrupt", "8F02"),
        (0xD2, "FFFF", "getRecoveryData", [], "corrupt", None),
        (0xCB, "63", "getRemainingPinTries", [], "badResponse", "40039"),
        (0xCB, "", "getDeviceLabel", [], "badResponse", "40041"),
        (0xD6, "02", "isRecoveryDataSet", [], "badResponse", None),
        (0xBE, "00", "deleteKeyFromKeyChain", [id], "badResponse", None),
    ]:
        card.tamper = lambda apdu, real, i=instruction, a=answer: bytes.fromhex(a + "9000") if apdu[1] == i else real
        assert host.fails(kind, f"ton.{method}", *params).get("code") == code

    chance = random.Random(1)
    card.tamper = lambda apdu, real: real if chance.random() < 0.8 else chance.randbytes(chance.choice([1, 2, 4, 36]))
    steps = [
        step("ton.getKeyChainDataAboutAllKeys"),
        step("ton.getRecoveryData"),
        step("ton.verifyPinAndSign", params=SIGN),
    ]
    for _ in range(200):
        with pytest.raises(Failure):
            host.call("chain.run", steps=[*steps, step("ton.getHmac", params=[9])], reader=READERS[0])
    assert host.call("server.ping") == {}


def test_refusals_that_only_a_faulty_link_or_another_host_can_bring_about(host):
    card = tap(host, RelayedCard("ton-new"))
    password = [SAMPLE["authenticationPassword"], SAMPLE["initialVector"]]
    relay = card.answer

    def refusal(instruction, status, kind, method, *params):
        card.answer = lambda apdu: bytes.fromhex(status) if apdu.hex().upper().startswith(instruction) else relay(apdu)
        error = host.fails(kind, f"ton.{method}", *params)
        card.answer = relay
        assert error["sw"] == error["code"] == status
        return error["text"]

    assert "one of 20" in refusal("B092", "5F00", "wrongSecret", "verifyPassword", *password)
    assert "blocked for good" in refusal("B092", "5F01", "wrongSecret", "verifyPassword", *password)
    host.ton("verifyPassword", *password), host.ton("getNumberOfKeys")
    assert "Add it again" in refusal("B0D102", "6F0B", "corrupt", "addRecoveryData", "00")
    assert "Another program" in refusal("B0B8", "8F01", "cardError", "getNumberOfKeys")
    assert "reset itself" in refusal("80CB80000BDFFE", "9B03", "cardError", "generateSeed", "5555")
    assert "blocked for good" in refusal("B0B8", "8F04", "cardError", "getNumberOfKeys")
    record = json.loads(Path(os.environ["CARDPIPE_HOME"], f"ton/{SERIAL}.json").read_text())
    assert (record["trust"], record["unprovenMacs"]) == ("rejected", 1), "even an accepted key's rejection is counted"


def test_a_wait_for_a_card_ends_with_pcscd(pcscd, host):
    id = host.send("card.wait")
    host.prompt(id), pcscd.stop()
    assert host.error(id).items() >= {"kind": "noService", "outcome": "notDone"}.items()


@pytest.mark.parametrize("has_pcscd", [True, False])
def test_an_idle_subscriber_hardly_wakes(daemon, spawn, has_pcscd):
    """Counted in wake-ups, which do not depend on the machine's speed."""
    if has_pcscd:
        daemon.start()
    host = spawn()
    host.call("reader.subscribe")

    def activity():
        tasks = list(Path(f"/proc/{host.process.pid}/task").iterdir())
        switches = sum(int(row.split()[1]) for t in tasks for row in (t / "status").read_text().splitlines()[-2:])
        return switches + sum(sum(map(int, (t / "stat").read_text().split()[13:15])) for t in tasks)

    before, start = activity(), time.monotonic()
    time.sleep(2)
    assert (activity() - before) / (time.monotonic() - start) < 20


def test_a_card_that_another_program_keeps_does_not_silence_the_prompt_for_an_empty_reader(host):
    tap(host, scripted())
    other = OtherProgram()
    assert other.connect(exclusive=True) == 0
    id = host.send("ton.getSerialNumber")
    assert host.prompt(id) == "noCard"
    RelayedCard(slot=1).insert()
    assert host.result(id)["message"] == SERIAL
    other.leave()


def test_a_reader_that_tells_no_uid_does_not_keep_a_card_from_being_identified(host):
    card = tap(host, ScriptedCard(lambda apdu: bytes.fromhex("6A81"), atr=bytes.fromhex("3B80800101")))
    identity = host.call("card.identify")
    assert card.commands[0][:2] == b"\xff\xca" and identity["kind"] == "unknown" and "uid" not in identity
