"""What a host needs: facts beside the words, a card of its own, and a shell that asks for what is missing."""

import json
import os
import socket
import subprocess
import threading

import pytest
from security_keys import PIN, Key
from tags import tap

from host import BINARY, converse, eventually, line, request
from readers import T1_ATR, Reader
from rig import OtherProgram, RelayedCard
from terminal import Terminal
from ton import SAMPLE, SERIAL

ATR = T1_ATR.hex().upper()
SCRIPT = [
    {"command": "00A40400 05 F001020304", "response": "9000"},
    {"command": "80CAXX00*", "response": "01 9000", "once": True},
    {"command": "80ca*", "response": "6A88"},
    {"command": "00B0000000", "response": "AA6101"},
    {"command": "00C0000001", "response": "BB9000"},
    {"command": "FFFFFFFF09", "response": "6700"},
]


def facts(notification, *names):
    return [notification.get(name) for name in names]


def test_a_tap_prompt_says_which_card_is_wanted(host):
    host.call("sim.remove")
    spaced = f"{SERIAL[:12]} {SERIAL[12:]}"
    steps = [{"method": "card.identify"}, {"method": "piv.getInfo", "params": {"serialNumber": "7"}}]
    for method, params, expected in [
        ("ton.getCsn", {"serialNumber": spaced}, ["ton", SERIAL, None]),
        ("tag.read", {"uid": "04:a2:24:b2"}, ["tag", None, "04A224B2"]),
        ("key.getPublicKey", {"key": "openpgp:sign"}, ["openpgp", None, None]),
        ("chain.run", {"steps": steps}, ["piv", "7", None]),
        ("card.identify", {}, [None, None, None]),
    ]:
        id = host.send(method, **params)
        assert facts(host.notification("card.tapRequested", id=id), "application", "serialNumber", "uid") == expected
        host.cancel(id), host.error(id)
    host.call("sim.insert", "default"), host.call("sim.fault", 4)
    id = host.send("ton.getNumberOfKeys")
    assert facts(host.notification("card.tapRequested", id=id), "reason", "serialNumber") == ["removed", SERIAL]


def test_a_pin_question_says_what_it_is_for(spawn):
    host = spawn("--simulate", "security-key", "--ask-pin", "host")

    def asked(count, method, **params):
        id, questions = host.send(method, **params), []
        for _ in range(count):
            questions.append(facts(host.notification("pin.requested", id=id), "purpose", "key", "serialNumber"))
            host.call("pin.provide", id, PIN)
        host.result(id)
        return questions

    assert asked(2, "vault.createKey", name="k", presence=True) == [
        [word, "vault:k", None] for word in ("create", "confirm")
    ]
    armored = host.call("key.encrypt", [host.call("key.getPublicKey", "openpgp:decrypt")["age"]], "00")["armored"]
    assert asked(1, "key.decrypt", key="openpgp:decrypt", armored=armored) == [
        ["decrypt", "openpgp:decrypt", "12345678"]
    ]
    assert asked(1, "key.sign", key="piv:9a", data="00") == [["sign", "piv:9a", "12345678"]]
    host.call("piv.setUp", "271828", "31415926"), host.call("piv.changePin", "271828", PIN)
    assert asked(1, "piv.generateKey", slot="9c") == [["manage", "piv:9c", "12345678"]]


def test_a_pin_that_has_cost_no_try_says_why(spawn):
    host = spawn("--simulate", "security-key", "--ask-pin", "host")
    reasons = [
        host.fails("wrongPin", "key.sign", key="piv:9a", data="00", pin="000000").get("reason") for _ in range(2)
    ]
    id = host.send("vault.createKey", name="k", presence=True)
    for pin in ("1", "2"):
        host.notification("pin.requested"), host.call("pin.provide", id, pin)
    assert [*reasons, host.error(id)["reason"]] == [None, "repeated", "mismatch"]


def test_an_error_says_what_is_wrong(host):
    assert host.fails("wrongState", "ton.getHashes")["state"] == "active"
    assert host.fails("wrongCard", "piv.getInfo", reader="simulator")["application"] == "piv"
    assert host.fails("wrongCard", "ton.getCsn", serialNumber="0" * 24)["application"] == "ton"
    assert facts(host.fails("timeout", "piv.getInfo", timeoutMs=0), "reason", "application") == ["wrongCard", "piv"]
    host.ton("deleteKeyForHmac", SERIAL)
    assert host.fails("missingKey", "ton.getNumberOfKeys")["serialNumber"] == SERIAL
    host.ton("createKeyForHmac", SAMPLE["authenticationPassword"], "00" * 32, SERIAL)
    for _ in ("rejected", "suspended"):
        assert host.fails("missingKey", "ton.getNumberOfKeys")["serialNumber"] == SERIAL
    host.call("sim.insert", host.call("sim.create", "passport")["card"])
    assert host.fails("wrongSecret", "passport.read", can="000000")["param"] == "can"
    printed = {"documentNumber": "X", "dateOfBirth": "800101", "dateOfExpiry": "300101"}
    assert host.fails("wrongSecret", "passport.read", **printed)["param"] == "documentNumber"
    tap(host, "Ultralight", memory="04A224" + "00" * 9 + "E110060F" + "0300FE00")
    assert host.fails("wrongState", "tag.write", text="a")["state"] == "readOnly"


@pytest.mark.parametrize("typo", ["authenticationPassword", "initialVector", "commonSecret"])
def test_a_typo_in_activation_data_is_blamed_as_far_as_the_hashes_tell(spawn, typo):
    given = {name: SAMPLE[name] for name in ("authenticationPassword", "initialVector", "commonSecret")}
    error = spawn("--simulate", "ton-new").fails("wrongSecret", "ton.turnOnWallet", **given | {typo: given[typo][::-1]})
    blamed = ["commonSecret", None] if typo == "commonSecret" else ["authenticationPassword", "initialVector"]
    assert facts(error, "param", "orParam") == blamed and ("common secret" in error["text"]) == (typo == "commonSecret")


def test_a_damaged_record_hides_no_other_card(spawn, tmp_path):
    host = spawn("--simulate", "ton", "--home", tmp_path)
    host.ton("getNumberOfKeys"), (tmp_path / f"ton/{'0' * 24}.json").write_text("{")
    listed = host.call("ton.getAllSerialNumbers")
    assert listed["value"] == [SERIAL] and [each["serialNumber"] for each in listed["damaged"]] == ["0" * 24]


def follows_the_script(host, is_spent=False):
    def answer(apdu, **params):
        return "".join(host.call("card.transmit", apdu=apdu, **params).values())

    assert answer("00A4040005F001020304", expectSw="9000") == "9000"
    assert [answer("80CA7F0001"), answer("80CA7F00")] == ["6A88" if is_spent else "019000", "6A88"]
    assert [answer("00B0000000"), answer("00B0000000", raw=True)] == ["AABB9000", "AA6101"]
    assert [answer("00A4040005F00102030400"), answer("FFFFFFFF09"), answer("FFFFFFFF08")] == ["6D00", "6700", "6D00"]
    assert answer("80CA0000", expectSw=["9000", "6aXx"]) == "6A88"
    assert host.fails("cardError", "card.transmit", apdu="80CA0000", expectSw="9XXX")["sw"] == "6A88"
    assert facts(host.call("card.identify"), "kind", "atr") == ["unknown", ATR]


def test_a_scripted_card_in_process_and_in_a_folder(spawn, tmp_path):
    for flags in ([], ["--cards", tmp_path]):
        host = spawn("--simulate", "none", *flags)
        host.send("sim.create", kind="scripted", atr=ATR, exchanges=SCRIPT)
        host.call("sim.insert", "card-1"), follows_the_script(host)
    (tmp_path / "card-1.json").rename(tmp_path / "default.json")
    follows_the_script(spawn("--simulate", "scripted", "--cards", tmp_path), is_spent=True)


def test_a_scripted_card_through_pcscd(present):
    follows_the_script(present("scripted", f"atr={ATR}", f"exchanges={json.dumps(SCRIPT)}"))


@pytest.mark.parametrize(
    "exchange",
    [
        {"command": "00A"},
        {"command": "00*00"},
        {"command": "0x00"},
        {"response": "90"},
        {"onec": True},
        {"command": None},
    ],
)
def test_a_bad_exchange_is_refused_with_its_place(host, exchange):
    assert (
        "index 1"
        in host.fails("invalidParams", "sim.create", kind="scripted", exchanges=[SCRIPT[0], SCRIPT[0] | exchange])[
            "text"
        ]
    )


@pytest.mark.parametrize("expected", ["90", "900000", "90*", "GGGG", [], 9000])
def test_a_bad_expectation_sends_nothing(host, expected):
    assert host.fails("invalidParams", "card.transmit", apdu="00000000", expectSw=expected)["param"] == "expectSw"
    assert host.apdus == 0


def test_only_a_hold_that_ends_unasked_is_told(host):
    host.call("card.hold"), host.call("card.release"), host.call("ton.verifyPin", "5555"), host.call("sim.remove")
    host.call("sim.insert", "default"), host.call("card.hold", 1)
    assert host.notification("card.holdEnded") == {
        "method": "card.holdEnded",
        "reader": "cardpipe simulator",
        "reason": "idle",
    }
    for method, *params in (["sim.remove"], ["sim.removeReader", "simulator"]):
        host.call("sim.insert", "default"), host.call("card.hold"), host.call(method, *params)
        assert host.notification("card.holdEnded")["reason"] == "removed"
    assert host.call("server.ping") == {} and not host.take("card.holdEnded")


def test_each_card_that_comes_is_identified(host):
    host.call("reader.subscribe", "identify")
    contact = {"kind": "scripted", "atr": ATR, "exchanges": []}
    for params in (None, {"kind": "securityKey"}, {"kind": "tag"}, contact):
        params and host.call("sim.insert", host.call("sim.create", **params)["card"])
        assert host.notification("card.identified") == {"method": "card.identified", **host.call("card.identify")}
    host.call("sim.fault", 1), host.call("sim.insert", "default")
    assert facts(host.notification("card.identified"), "kind") == ["unknown"] and not host.take("tag.scanned")


def secure(*apdus):
    return {"method": "passport.transmit", "params": {"can": "123456", "apdus": list(apdus)}}


def test_the_steps_of_a_chain_share_a_secure_session(spawn):
    host = spawn("--simulate", "passport", "--ask-pin", "host")
    dg1 = host.call("passport.read", can="123456", includeFiles=True)["files"]["DG1"]
    select, head, rest = secure("00A4020C020101"), secure("00B0000002"), secure(f"00B00002{len(dg1) // 2 - 2:02X}")
    rest["when"] = {"ref": "/1/responses/0/data", "equals": dg1[:4]}
    results = host.call("chain.run", [select, head, rest])["results"]
    assert "".join(results[step]["responses"][0]["data"] for step in "12") == dg1
    assert host.cost("chain.run", [select, head, rest]) == host.cost("chain.run", [select]) + 2
    read = {"method": "passport.read", "params": {"can": "123456"}}
    assert host.call("chain.run", [select, read])["results"]["1"]["document"]
    assert host.call("passport.transmit", **head["params"])["responses"][0]["sw"] != "9000", "a request starts afresh"

    host.call("vault.createKey", name="k", pin=PIN)
    id = host.send("chain.run", [select, {"method": "vault.sign", "params": {"name": "k", "data": "00"}}, head])
    host.notification("pin.requested"), host.call("pin.provide", id, PIN)
    assert facts(host.error(id), "kind", "step") == ["cardRemoved", "2"], "no command goes to a fresh session unawares"


def test_the_null_that_stands_for_no_params():
    body = json.dumps(request("server.ping", [None])).encode()
    done = subprocess.run([BINARY], input=b"Content-Length: %d\r\n\r\n%s" % (len(body), body), capture_output=True)
    assert done.stdout.endswith(b'"result":{}}')
    assert converse(line(request("server.ping", [None, None])))[0]["error"]["data"]["kind"] == "invalidParams"


def test_a_busy_card_is_not_asked_for(desk):
    reader = Reader(slots=2)
    reader.insert(RelayedCard())
    host, other = desk(reader), OtherProgram()
    assert other.connect(exclusive=True, reader=host.readers[0]["name"]) == 0
    id = host.send("ton.getCsn")
    prompt = host.notification("card.tapRequested", id=id)
    other.leave()
    assert prompt["busyReader"] == host.readers[0]["name"] and "Tap" not in prompt["message"] and host.result(id)


def test_a_pcscd_that_dies_as_it_is_greeted_has_denied_nothing(tmp_path):
    def die():
        with server, server.accept()[0] as client:
            client.recv(1, socket.MSG_PEEK)

    server = socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX)
    threading.Thread(target=die, daemon=True).start()
    (reply,) = converse(
        line(request("ton.getCsn")), "--trace", env=os.environ | {"PCSCLITE_CSOCK_NAME": str(tmp_path / "s")}
    )
    assert reply["error"]["data"]["kind"] == "noService"


@pytest.fixture
def shell(tmp_path):
    def run(*words, typed=(), card="security-key"):
        """Returns the output, and what the terminal has shown."""
        terminal, shown = Terminal(), b""
        command = [
            "sh",
            "-c",
            '"$@"; echo ended >&2',
            "sh",
            BINARY,
            "call",
            "--simulate",
            card,
            "--cards",
            "cards",
            *words,
        ]
        options = {"stdin": terminal.theirs, "stdout": subprocess.PIPE, "stderr": terminal.theirs, "cwd": tmp_path}
        with subprocess.Popen(command, preexec_fn=terminal.adopt, **options) as process:
            for prompt, text in typed:
                shown += terminal.expect(prompt)
                eventually(lambda: not terminal.echoes), terminal.type(text + b"\n")
            return process.stdout.read().decode(), (shown + terminal.expect(b"ended")).decode()

    return run


def test_the_shell_asks_for_an_oath_password_once_and_tells_a_pins_tries(shell, spawn, tmp_path):
    key = Key(spawn("--simulate", "none", "--cards", tmp_path / "cards"))
    key.set_oath_password("sesame"), (tmp_path / "cards/card-1.json").rename(tmp_path / "cards/default.json")
    assert "cardpipe:demo" in shell("oath.list", typed=[(b"password: ", b"sesame")])[0]
    assert "password is wrong" in shell("oath.list", typed=[(b"password: ", b"other")])[1]
    output, shown = shell("key.sign", "key=piv:9a", "data=00", typed=[(b"pin: ", PIN.encode())])
    assert "signature" in output and "Tries left: 3." in shown


@pytest.mark.parametrize("text", [PIN + " \n", " " + PIN, PIN + "\t"])
def test_white_space_around_a_pin_in_a_file_spends_no_try(shell, tmp_path, text):
    (tmp_path / "pin").write_text(text)
    assert "white space" in shell("key.sign", "key=piv:9a", "data=00", "pin=@pin")[1]
    assert shell("piv.getInfo", "--field", "pinTriesLeft")[0] == "3\n"


def test_empty_lines_after_a_pin_are_no_part_of_it(shell, tmp_path):
    (tmp_path / "pin").write_text(PIN + "\r\n\r\n  \n")
    assert "signature" in shell("key.sign", "key=piv:9a", "data=00", "pin=@pin")[0]


def test_the_shell_restores_a_binary_age_file(shell, host, tmp_path):
    armored = host.call("vault.backup", "C0FFEE", "password")["backup"]
    (tmp_path / "text").write_text(armored)
    subprocess.run("sed '1d;$d' text | base64 -d >binary", shell=True, cwd=tmp_path, check=True)
    for word in ("backup=@binary", "backup@=binary", "backup@=text"):
        assert shell("vault.restore", word, "password=password", "--field", "data")[0] == "C0FFEE\n"
    assert "ciphertext@=FILE" in shell("key.decrypt", "key=piv:9a", "armored=@binary")[1]


def test_records_in_a_file_are_json_or_the_error_says_so(shell, tmp_path):
    (tmp_path / "one").write_text('{"recordType": "text", "text": "a"}')
    (tmp_path / "bad").write_text("https://example.com")
    assert shell("ndef.encode", "records=@one", "--field", "ndef")[0] == "D101045402656E61\n"
    assert '"records" must be JSON' in shell("ndef.encode", "records=@bad")[1]
