"""What must be safe with no option given: verdicts, skipped steps, logins, raw commands and descriptors."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from security_keys import OATH, OPENPGP, PIN, PIV, TRUST, Key, signing
from ssh import blob, script, sshsig

from host import BINARY, eventually
from passports import Chip
from readers import ACR122U, Reader, foreign_card
from rig import OtherProgram


def shell(*words, **options):
    command = [BINARY, "call", "--simulate", "security-key", *words]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)


@pytest.fixture
def claims(host):
    """For each method that gives a verdict: params that verify, and a change that forges them."""
    key = host.call("vault.createKey", name="k")["publicKey"]
    signed = {"publicKey": key, "data": "00"} | host.call("vault.sign", name="k", data="00")
    chip = Chip(host)
    document = {"files": chip.files(), "trust": chip.params["trust"]}
    Key(host)
    return {
        "key.verify": (signed, {"data": "01"}),
        "vault.verify": (signed, {"data": "01"}),
        "passport.verify": (document, {"trust": []}),
        "piv.verifyAttestation": (host.call("piv.attest", "9a") | {"trust": TRUST}, {"trust": chip.params["trust"]}),
    }


def test_a_false_verdict_fails_in_the_shell_and_not_on_the_wire(host, claims):
    for method, (good, change) in claims.items():
        assert shell(method, json.dumps(good)).returncode == 0
        forged = shell(method, json.dumps(good | change))
        assert forged.returncode == 7 and json.loads(forged.stdout) == host.call(method, **good | change)
        steps = [{"method": method, "params": good}, {"name": "second", "method": method, "params": good | change}]
        assert [shell("chain.run", json.dumps({"steps": steps[:count]})).returncode for count in (1, 2)] == [0, 7]
    good, change = claims["key.verify"]
    expected = {"method": "key.verify", "params": good | change, "expect": {"valid": False}}
    assert shell("chain.run", json.dumps({"steps": [expected]})).returncode == 0
    good, change = claims["piv.verifyAttestation"]
    absent = shell("piv.verifyAttestation", json.dumps(good | change), "--field", "publicKey")
    assert (absent.returncode, absent.stdout) == (7, "")


def test_an_absent_field_prints_nothing_else():
    for field, named in [("codes.1.code", '"codes" has 1 items'), ("codes.0.typo", "name, code, validUntil")]:
        done = shell("oath.getCodes", "--field", field)
        assert done.returncode and done.stdout == "" and named in done.stderr
    done = shell("oath.getCodes", "--field", "codes.0.name", "--raw")
    assert (done.returncode, done.stdout) == (1, "")
    steps = [{"method": "oath.getCodes"}, {"name": "b", "method": "oath.delete", "params": {"name": "none"}}]
    done = shell("chain.run", json.dumps({"steps": steps, "partialResults": True}), "--field", "results.b")
    assert (done.returncode, done.stdout) == (6, "") and '"results" has: 0.' in done.stderr


def test_a_waiting_calls_params_are_not_shown_to_other_users():
    command = [BINARY, "call", "--simulate", "none", "ton.verifyPin", "pin=4711"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"Tap" in process.stderr.readline()
        shown = Path(f"/proc/{process.pid}/cmdline").read_bytes()
        process.terminate()
    assert b"ton.verifyPin" in shown and b"4711" not in shown


# Skipped steps

FIRST = {"name": "first", "method": "ton.getRootKeyStatus"}


def sign(runs=None, **params):
    step = {"method": "key.sign", "params": {"key": "ton:0", "data": "00", **params}}
    return step if runs is None else step | {"when": {"ref": "/first/value", "equals": runs}}


def test_a_skipped_step_demands_no_pin_and_hands_none_on(host, spawn):
    assert list(host.call("chain.run", [FIRST, sign(False)])["results"]) == ["first"]
    assert host.fails("invalidParams", "chain.run", [FIRST, sign(False, pin="1111"), sign()])["param"] == "pin"
    assert host.ton("getRemainingPinTries") == 10
    assert len(host.call("chain.run", [FIRST, sign(True, pin="5555"), sign()])["results"]) == 3

    asking = spawn("--simulate", "ton", "--ask-pin", "host")
    asking.call("chain.run", [FIRST, sign(False)])
    assert asking.notifications == []


def test_a_skipped_step_loads_no_trust_and_needs_no_card_or_reader(spawn):
    host = spawn("--simulate", "none")
    first = {"name": "first", "method": "ton.isKeyForHmacExist", "params": ["0" * 24]}
    read = {"method": "passport.read", "params": {"can": "123456", "trust": ["/no/such/file"]}}
    steps = [first, read | {"when": {"ref": "/first/value", "equals": True}}]
    assert list(host.call("chain.run", steps)["results"]) == ["first"] and host.notifications == []
    host.call("sim.removeReader", "simulator")
    assert list(host.call("chain.run", steps)["results"]) == ["first"]
    host.fails("noReader", "chain.run", [first, sign(False, pin="5555")])


# Logins


@pytest.fixture
def stubborn(meddled):
    """As a Nitrokey 3: a reset reaches no application, and selecting another does not end PIV's login."""

    def stubborn(**params):
        def meddle(header, data):
            if header[1] == 0x20 and (data or header[2] == 0xFF):
                (key.logins.add if data else key.logins.discard)((key.selected, header[3]))

        host, key = meddled(meddle, **params)
        key.logins, key.on_reset = set(), lambda: None
        return host, key

    return stubborn


@pytest.mark.parametrize("firmware", ["5.4.3", "5.2.7"])
@pytest.mark.parametrize("name", ["piv:9a", "openpgp:sign", "openpgp:authenticate"])
def test_a_key_that_ignores_resets_is_logged_out_within_the_budget(stubborn, name, firmware):
    host, key = stubborn(firmware=firmware)
    host.call("chain.run", signing(name))
    assert key.pins and key.logins == set() and key.seen[-1][1][1:3] == b"\x20\xff"
    assert len(key.seen) <= 8


def test_each_application_is_selected_for_its_logout(stubborn):
    host, key = stubborn()
    steps = [*signing("piv:9a"), {**signing("openpgp:sign")[0], "name": "other"}, {"method": "oath.list"}]
    host.call("chain.run", steps)
    assert len(key.pins) == 2 and key.logins == set()
    assert {selected for selected, header, _ in key.seen if header[1:3] == b"\x20\xff"} == {PIV, OPENPGP}

    host.call("card.hold"), host.call("key.sign", key="piv:9a", data="00", pin=PIN)
    host.call("card.transmit", "00A4040007" + OATH.hex())
    assert key.logins
    host.call("card.release")
    assert key.logins == set()


def test_a_login_ends_after_a_failure_and_with_the_worker(stubborn):
    host, key = stubborn()
    host.fails("notFound", "chain.run", [*signing("piv:9a"), {"method": "piv.getCertificate", "params": ["82"]}])
    assert key.pins and key.logins == set()
    host.call("card.hold"), host.call("key.sign", key="piv:9a", data="00", pin=PIN)
    host.process.terminate(), host.process.wait()
    assert key.logins == set()


def test_a_key_that_another_program_left_logged_in_still_tells_its_tries(stubborn):
    host, _ = stubborn(firmware="4.3.7")
    other = OtherProgram()
    other.connect(reader=host.readers[0]["name"]), other.transmit("00A4040009" + PIV.hex())
    assert other.transmit("0020008008" + PIN.encode().hex() + "FFFF") == "9000"
    other.leave()
    assert host.call("piv.getInfo")["pinTriesLeft"] == 3


def test_a_key_that_refuses_the_logout_is_reset(meddled):
    host, key = meddled(lambda header, _: b"\x6a\x86" if header[1:3] == b"\x20\xff" else None)
    host.call("chain.run", signing("piv:9a"))
    host.call("card.transmit", "00A4040009" + PIV.hex())
    assert key.pins and host.call("card.transmit", "00200080")["sw"] == "63C3"


# Raw commands


def test_an_unnamed_raw_command_waits_for_a_tap_beside_a_plugged_in_key(desk):
    usb, nfc = Reader(), ACR122U()
    plugged = usb.insert(foreign_card("6A01"))
    host = desk(usb, nfc)
    raw = {"method": "card.transmit", "params": ["00FB0000"]}
    assert "name its reader" in host.fails("timeout", "card.transmit", apdu="00FB0000", timeoutMs=0)["text"]
    host.fails("timeout", "card.hold", timeoutMs=0)
    host.fails("timeout", "chain.run", steps=[{"method": "card.identify"}, raw], timeoutMs=0)
    request = host.send("card.transmit", "00FB0000")
    assert host.prompt(request) == "noCard"
    nfc.insert(foreign_card("6A02", atr=None))
    assert host.result(request)["sw"] == "6A02" and plugged.commands == []

    nfc.remove(), eventually(lambda: sum(reader["cardPresent"] for reader in host.readers) == 1)
    assert host.call("card.transmit", apdu="00FB0000", reader="Sound")["sw"] == "6A01"
    host.call("card.hold", reader="Sound")
    assert host.call("card.transmit", "00FB0000")["sw"] == "6A01"


def test_the_only_readers_card_gets_a_raw_command(desk):
    usb = Reader()
    usb.insert(foreign_card("6A01"))
    assert desk(usb).call("card.transmit", "00FB0000")["sw"] == "6A01"


# The agent and pinentry

SUSPEND = """
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    int status = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_BOOTTIME && access(getenv("HAS_SLEPT"), F_OK) == 0) time->tv_sec += 86400;
    return status;
}
"""


def test_a_remembered_pin_expires_in_suspend(agent, tmp_path):
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "sleep.so"], input=SUSPEND, text=True)
    variables = {"LD_PRELOAD": str(tmp_path / "sleep.so"), "HAS_SLEPT": str(tmp_path / "slept")}
    running = agent("--simulate", "security-key", "--key", "piv:9a", "--remember-pin", 3600, pin=PIN, **variables)
    key = blob({"openssh": running.keys[0]})

    def questions():
        assert running.sign(key, sshsig())[0] == 14
        return running.read("questions").count("\n")

    assert [questions(), questions()] == [1, 1]
    (tmp_path / "slept").touch()
    assert [questions(), questions()] == [2, 2]


def test_pinentry_inherits_no_descriptor(spawn, tmp_path):
    pinentry = script(tmp_path / "pinentry", f"exec ls /proc/self/fd > {tmp_path}/seen")
    with open(os.devnull) as inherited:
        environment = os.environ | {"CARDPIPE_PINENTRY": str(pinentry)}
        host = spawn("--simulate", "none", env=environment, pass_fds=[inherited.fileno()])
    host.fails("unavailable", "vault.createKey", name="k", presence=True)
    # The fourth is the listing's own.
    assert eventually((tmp_path / "seen").read_text).split() == ["0", "1", "2", "3"]
