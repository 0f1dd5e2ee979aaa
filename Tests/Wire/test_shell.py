"""What the command line adds for people and scripts: watching, raw bytes, verdicts, questions and completion."""

import json
import shlex
import subprocess

import pytest
from test_command_line import SIGN, SIGNATURE, call, cardpipe

from host import BINARY
from rig import READERS, RelayedCard
from terminal import Terminal
from ton import SERIAL


@pytest.mark.parametrize("command", ["call", "watch", "doctor", "schema", "virtual-card", "completion"])
def test_each_command_has_its_own_help(command):
    assert cardpipe(command, "--help")[1].startswith(f"Usage: cardpipe {command}")


def test_watching(pcscd):
    with subprocess.Popen([BINARY, "watch", "--reader", "00 01"], stdout=subprocess.PIPE) as watcher:
        events = map(json.loads, watcher.stdout)
        assert next(events) == {"event": "reader.added", "reader": READERS[1]}
        card = RelayedCard(slot=1).insert()
        assert next(events).items() >= {"event": "card.inserted", "atr": "3B021450"}.items()
        card.remove()
        assert next(events)["event"] == "card.removed"
        watcher.terminate()
    assert watcher.returncode == 0


def test_a_field_as_raw_bytes():
    def raw(kind, *words):
        return subprocess.check_output([BINARY, "call", "--simulate", kind, "--raw", *words])

    assert raw("ton", *SIGN, "data=A456", "pin=5555", "--field=message") == bytes.fromhex(SIGNATURE)
    assert raw("passport", "passport.read", "can=123456", "--field=portrait.dataBase64").startswith(b"\xff\xd8")
    assert call("ton.getCsn", "--raw")[0] == cardpipe("doctor", "--raw")[0] == 2
    status, output, _ = call("ton.getCsn", "--raw", "--field=status")
    assert (status, output) == (1, "")


def test_a_false_verdict_as_an_exit_status():
    read = ["passport.read", "can=123456", "--check"]
    assert [call(*read, *trust, card="passport")[0] for trust in ([], ["trust=[]"])] == [0, 7]
    assert [call(name, "--check")[0] for name in ("ton.getRootKeyStatus", "ton.isRecoveryDataSet")] == [0, 7]
    assert call("ton.getCsn", "--check")[0] == 2


def at_terminal(*arguments):
    terminal = Terminal()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal.theirs)
    return terminal, subprocess.Popen([BINARY, "call", *arguments], **streams, preexec_fn=terminal.adopt)


@pytest.mark.parametrize(("answer", "status"), [(b"\n", 130), (b"no\n", 130), (b"Y\n", 0), (None, 0)])
def test_a_terminal_is_asked_before_erasing(answer, status):
    flags = ["--simulate=ton", "--trace"] + ["--yes"] * (answer is None)
    terminal, process = at_terminal(*flags, "ton.resetKeyChain", f"serialNumber={SERIAL}")
    if answer:
        assert b"apdu" not in terminal.expect(b"[y/N] ")
        terminal.type(answer)
    terminal.expect(b"Nothing was erased" if status else b"RESET_KEYCHAIN")
    assert process.wait() == status


def test_a_portrait_does_not_flood_a_terminal(host, tmp_path):
    host.call("sim.insert", (made := host.call("sim.create", kind="passport", dg2Bytes=20_000))["card"])
    files = host.call("passport.read", mrz=made["mrz"], includeFiles=True)["files"]
    (tmp_path / "files").write_text(json.dumps(files))
    terminal, process = at_terminal("--simulate=none", "passport.verify", f"files=@{tmp_path}/files")
    assert len(terminal.expect(b"noTrustedIssuer")) < 4000 and process.wait() == 7


@pytest.mark.parametrize("shell", ["bash", "fish"])
@pytest.mark.parametrize(
    ("typed", "choices"),
    [
        ("wa", ["watch"]),
        ("call --simulate ton vault.enc", ["vault.encrypt"]),
        ("call ton.getPublicKey hd", ["hdIndex="]),
        ("call --fiel", ["--field"]),
    ],
)
def test_completion(shell, typed, choices):
    script = {
        "bash": f"source <({shlex.quote(BINARY)} completion bash); COMP_WORDS=(cardpipe {typed}); "
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cardpipe; echo "${COMPREPLY[@]}"',
        "fish": f"{shlex.quote(BINARY)} completion fish | source; complete -C 'cardpipe {typed}'",
    }
    assert subprocess.check_output([shell, "-c", script[shell]], text=True).split() == choices


@pytest.mark.parametrize("setup", ["source ~/_cardpipe", "fpath+=~; autoload compinit; compinit -u"])
def test_completion_in_zsh(tmp_path, setup):
    terminal = Terminal()
    (tmp_path / "_cardpipe").write_bytes(subprocess.check_output([BINARY, "completion", "zsh"]))
    (tmp_path / ".zshrc").write_text(f"{setup}; PS1='ready> '")
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal.theirs)
    environment = {"ZDOTDIR": tmp_path, "HOME": tmp_path, "TERM": "vt100", "PATH": "/usr/bin:/bin"}
    process = subprocess.Popen(["zsh", "-i"], **streams, env=environment, preexec_fn=terminal.adopt)
    terminal.expect(b"ready> "), terminal.type(b"cardpipe call vault.enc\t")
    terminal.expect(b"rypt"), terminal.type(b"publ\t")
    assert terminal.expect(b"icKey=")
    process.kill(), process.wait()
