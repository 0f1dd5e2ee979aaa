"""`cardpipe call` and `cardpipe doctor`."""

import json
import os
import signal
import subprocess

import pytest

from host import BINARY, METHODS, eventually
from passports import SAMPLE_MRZ, Chip
from rig import READERS, RelayedCard, ScriptedCard
from terminal import Terminal
from ton import SAMPLE, SERIAL, some_bytes

SIGN = ["ton.verifyPinAndSign", "hdIndex=65"]
SIGNATURE = METHODS["ton.verifyPinAndSign"]["examples"][0]["result"]["value"]["message"]
RECORD = [f"{param['name']}={param['value']}" for param in METHODS["ton.storeRecoveryRecord"]["examples"][0]["params"]][
    :-1
]


def cardpipe(*arguments, **options):
    options.setdefault("input", b"")
    done = subprocess.run([BINARY, *arguments], capture_output=True, start_new_session=True, **options)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def call(*arguments, card="ton", **options):
    return cardpipe("call", "--simulate", card, *arguments, **options)


@pytest.mark.parametrize(("pin", "is_pointed_out"), [("123456 ", True), ("654321", False)])
def test_a_wrong_secret_with_stray_space(pin, is_pointed_out):
    status, _, errors = call("key.sign", "key=piv:9a", "data=00", f"pin={pin}", card="security-key")
    assert (status, "white space" in errors) == (5, is_pointed_out)


def test_every_way_of_giving_a_value(tmp_path):
    (tmp_path / "hex").write_bytes(b"\xef\xbb\xbfA4\r\n56\r\n")
    (tmp_path / "raw").write_bytes(b"\xa4\x56")
    (tmp_path / "all").write_text(json.dumps({"data": "A456", "pin": "5555"}, indent=2))
    for words in (
        ["data=A456", "pin=5555"],
        ["data=@hex", "pin=@-"],
        ["data@=raw", '{"pin":"5555"}'],
        ["@all", "force=lastPinTry", "force=zeroKey"],
    ):
        assert call(*SIGN, *words, "--field", "message", cwd=tmp_path, input=b"5555 \r\n\n") == (
            0,
            SIGNATURE + "\n",
            "",
        )
    assert call("ton.getSerialNumber", f"serialNumber={SERIAL[:12]}\u00a0\n{SERIAL[12:]}")[0] == 0
    assert json.loads(call("card.transmit", "apdu=00000000", "raw=true")[1]) == {"data": "", "sw": "6999"}
    assert (
        call("passport.read", "can=123456", "dataGroups=[11]", "--field=document.surname", card="passport")[1]
        == "SPECIMEN\n"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "needs a method"),
        (["ton.getSerial"], 2, "ton.getSerialNumber"),
        ([*SIGN, "data=A4"], 2, '"pin" is missing'),
        ([*SIGN, "8642"], 2, "name=value"),
        ([*SIGN, "hdIndex=1"], 2, "twice"),
        ([*SIGN, "pim=1"], 2, '"pin"'),
        ([*SIGN, "data=@nothing"], 2, "No such file"),
        ([*SIGN, f"data=@{__file__}"], 2, "data@=FILE"),
        ([*SIGN, "pin@=-"], 2, "does not take bytes"),
        ([*SIGN, "data=@-", "pin=@-"], 2, "Only one"),
        ([*SIGN, "data=A4", "pin=0123", "--field", "signature"], 2, "message, status"),
        (["card.transmit", "raw=yes"], 2, "JSON"),
        (["vault.createKey", "name=my key"], 2, "letters, digits"),
        (["ton.getPublicKey", "hdIndex=1 2"], 2, "non-digit"),
        (["ton.verifyPin", "pin=55 55"], 2, "non-digit"),
        (["server.ping", "--port", "1"], 2, "belongs to virtual-card"),
        ([*SIGN, "data=@/proc/self/cmdline"], 2, "not UTF-8"),
        (["ton.getCsn", "reader=acr"], 3, "noReader, outcome notDone"),
        (["ton.getHashes"], 4, "wrongState"),
        ([*SIGN, "data=A4", "pin=0123"], 5, "Tries left: 9"),
        (["ton.getRecoveryData"], 6, "notFound"),
        (["chain.run", 'steps=[{"method":"ton.getCsn","expect":{"x":1}}]'], 7, "step 0"),
    ],
)
def test_each_failure_has_its_exit_status(arguments, status, cause):
    actual, output, errors = call(*arguments)
    assert (actual, output) == (status, "") and cause in errors and "8642" not in errors


def test_every_method_has_help():
    index = call("--help")[1].splitlines()
    assert len(index) < 40 and max(map(len, index)) <= 100 and "ton." not in call("vault", "--help")[1]
    assert {line.split()[0] for line in index if line} >= {name.split(".")[0] + "." for name in METHODS if "." in name}
    for name, method in METHODS.items():
        status, text, _ = cardpipe("call", name, "--help")
        assert status == 0 and method["summary"] in text and all(param["name"] in text for param in method["params"])


def test_text_from_a_card_is_escaped(host):
    files = Chip(host, files={"DG11": "6B075F0E041B5B324A"}).files()
    assert call("passport.verify", f"files={json.dumps(files)}", "--field", "details.fullName")[1] == "\\u{1B}[2J\n"


def on_terminal(*arguments):
    terminal = Terminal()
    process = subprocess.Popen(
        [BINARY, "call", *arguments], stdout=subprocess.PIPE, stderr=terminal.theirs, preexec_fn=terminal.adopt
    )
    return terminal, process


def test_missing_secrets_are_asked_for_without_echo():
    terminal, process = on_terminal("--simulate", "ton-new", "ton.turnOnWallet", "--field", "value")
    for name, value in {"newPin (": "8642", "again": "8642", **SAMPLE}.items():
        assert b"8642" not in terminal.expect(name.encode()) and not terminal.echoes
        terminal.type(value.encode() + b"\n")
    assert process.communicate()[0] == b"active\n" and terminal.echoes


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["ton.changePin", "oldPin=5555"], b"newPin"),
        (["vault.backup", "data=00"], b"password"),
        (["ton.storeRecoveryRecord", *RECORD], b"password"),
    ],
)
def test_a_new_secret_must_be_typed_twice_alike(arguments, name):
    terminal, process = on_terminal("--simulate", "ton", *arguments)
    for prompt, typed in ((name + b": ", b"1234\n"), (b"again: ", b"1243\n")):
        terminal.expect(prompt), terminal.type(typed)
    terminal.expect(b"entries differ")
    assert process.wait() == 2


def left_for_the_shell(terminal):
    terminal.type(b"\n")
    return os.read(terminal.theirs, 4096).strip()


def test_a_pasted_mrz_is_read_whole_and_asked_for_again_after_a_typo():
    terminal, process = on_terminal("--simulate", "passport", "passport.read", "--field", "document.surname")
    terminal.expect(b"mrz: "), terminal.type(SAMPLE_MRZ.replace("CP1", "CP2").encode() + b"\nleft over\n")
    assert b"check digit" in terminal.expect(b"mrz: ")
    terminal.type(SAMPLE_MRZ.encode() + b"\nleft over\n")
    assert process.communicate()[0] == b"SPECIMEN\n" and left_for_the_shell(terminal) == b""


def test_pasted_activation_values_answer_their_questions_and_none_is_left_after_a_typo():
    values = [SAMPLE[name] for name in ("authenticationPassword", "commonSecret", "initialVector")]
    for typo in ("", "x"):
        terminal, process = on_terminal("--simulate", "ton-new", "ton.turnOnWallet", "newPin=1234")
        terminal.expect(b"authenticationPassword: "), terminal.type((typo + "\n".join(values) + "\n").encode())
        if typo:
            terminal.expect(b"authenticationPassword: "), terminal.type(b"\n")
        assert process.wait() == (2 if typo else 0) and left_for_the_shell(terminal) == b""


def test_a_word_that_is_not_utf8_is_refused_and_a_secret_is_not_shown_as_a_path():
    for word in (b"password=caf\xe9", b"--reader=\xff"):
        status, _, errors = call("vault.backup", "data=00", word)
        assert status == 2 and "not UTF-8" in errors
    status, _, errors = call("vault.backup", "data=00", "password=@sword")
    assert status == 2 and "the file for" in errors and "@sword" not in errors and '"sword' not in errors


def test_a_path_keeps_its_bytes(tmp_path):
    (tmp_path / os.fsdecode(b"pin\xe9")).write_text("1234")
    (tmp_path / os.fsdecode(b"data\xe9")).write_text("data")
    assert call("vault.createKey", "name=key", b"pin=@pin\xe9", b"--home=h\xff", b"--cards=c\xff", cwd=tmp_path)[0] == 0
    sign = ["call", "vault.sign", "name=key", "pin=1234", b"data@=data\xe9"]
    for home, status in ((b"h\xff", 0), (b"h\xfe", 6)):
        assert cardpipe(*sign, cwd=tmp_path, env=os.environb | {b"CARDPIPE_HOME": home})[0] == status
    assert sorted(os.listdir(bytes(tmp_path))) == [b"c\xff", b"data\xe9", b"h\xff", b"pin\xe9"]


def test_a_trust_file_whose_name_is_not_utf8(host, tmp_path):
    (tmp_path / os.fsdecode(b"\xd6sterreich.pem")).write_text(Chip(host).made["csca"])
    assert host.call("passport.checkTrust", trust=[str(tmp_path)])["certificates"] == 1


def test_the_end_of_a_terminals_input_gives_no_secret():
    terminal, process = on_terminal("--simulate", "ton", "ton.verifyPin")
    terminal.expect(b"pin: "), terminal.type(b"\x04"), terminal.expect(b"is missing")
    assert process.wait() == 2 and terminal.echoes


def test_a_failed_chain_prints_the_results_that_were_asked_for():
    steps = [{"method": "ton.getMaxPinTries"}, {"method": "ton.getNumberOfKeys", "expect": {"value": 1}}]
    status, output, _ = call("chain.run", f"steps={json.dumps(steps)}", "partialResults=true")
    shown = json.loads(output)
    assert (status, shown["results"]["0"]["value"], shown["result"]["value"]) == (7, 10, 0)


def test_a_trace_is_not_run_into_by_a_progress_bar():
    terminal, process = on_terminal("--simulate=ton", "--trace", "ton.addKeyIntoKeyChain", "newKey=" + some_bytes(1000))
    assert b"[#" not in terminal.expect(b"B0B40200") and process.wait() == 0


def test_a_file_of_params_must_hold_an_object():
    status, _, errors = call("server.ping", "@-", input=b"[]")
    assert status == 2 and "JSON object" in errors


def test_an_absent_field_is_told_by_the_names_that_exist():
    status, output, errors = call("chain.run", 'steps=[{"method":"ton.getCsn"}]', "--field", "/results/1")
    assert (status, output) == (1, "") and '"results" has: 0.' in errors


def test_an_interrupt_restores_the_echo():
    terminal, process = on_terminal("--simulate", "ton", "ton.verifyPin")
    terminal.expect(b"pin: ")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and terminal.echoes


def test_a_terminal_gets_a_progress_bar():
    terminal, process = on_terminal("--simulate", "ton", "ton.addKeyIntoKeyChain", "newKey=" + some_bytes(1000))
    terminal.expect(b"[" + b"#" * 30 + b"] Writing the key")
    assert process.wait() == 0


@pytest.mark.parametrize("is_tapped", [True, False])
def test_a_call_waits_for_the_tap_or_for_an_interrupt(pcscd, is_tapped):
    terminal, process = on_terminal("ton.getSerialNumber", "--field", "message")
    terminal.expect(b"Tap your card")
    RelayedCard().insert() if is_tapped else terminal.type(b"\x03")
    assert (process.communicate()[0], process.returncode) == ((SERIAL.encode() + b"\n", 0) if is_tapped else (b"", 130))


def test_the_doctor_gives_a_remedy_for_each_failure(daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("CARDPIPE_PINENTRY", "no-such-pinentry")
    status, report, _ = cardpipe("doctor")
    assert status == 1 and "fail  pcscd: " in report and "systemctl start" in report and "note  pinentry" in report
    daemon.start(readers=False)
    assert "libccid" in cardpipe("doctor")[1]
    daemon.stop(), daemon.start()

    card = RelayedCard().insert()
    eventually(lambda: "true" in cardpipe("call", "reader.list")[1])
    status, report, _ = cardpipe("doctor")
    assert status == 0 and f"ok    {READERS[0]}: ton card" in report and f"{READERS[1]}: no card" in report
    assert [apdu[1] for apdu in card.commands] == [0xA4, 0xC1] and not (tmp_path / "default-home").exists()

    (tmp_path / "ton").mkdir(0o755)
    assert "chmod 700" in cardpipe("doctor", "--home", tmp_path)[1]
    (tmp_path / f"ton/{SERIAL}.json").write_text("{")
    assert "damaged" in cardpipe("doctor", "--home", tmp_path)[1]


def test_the_doctor_names_a_reader_whose_card_misbehaves(pcscd):
    ScriptedCard(lambda apdu: b"\x90").insert()
    eventually(lambda: "true" in cardpipe("call", "reader.list")[1])
    status, report, _ = cardpipe("doctor")
    assert status == 1 and f"fail  {READERS[0]}: The card's answer is too short" in report
