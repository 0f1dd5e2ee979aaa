"""cardpipe ssh-agent, under Debian's ssh, sshd and git."""

import os
import shutil
import stat
import struct
import subprocess

import pytest
from ssh import FAILURE, LONGEST_TON_USER, SIGNED, UNBOUND, Agent, blob, login, script, sshsig, string

from host import BINARY, ROOT, eventually
from rig import OtherProgram, RelayedCard
from ton import SAMPLE, SERIAL


@pytest.fixture
def ton(agent, host):
    """An agent with the sample card, and that card's key."""
    started = agent("--simulate", "ton", "--key", "ton:0", pin="5555")
    return started, blob(host.call("key.getPublicKey", "ton:0"))


def test_git_and_ssh_with_a_ton_card_through_pcscd(pcscd, spawn, agent):
    card = RelayedCard().insert()
    host = spawn()
    host.ton("createKeyForHmac", SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], SERIAL)
    line = host.call("key.getPublicKey", "ton:0")["openssh"]
    assert agent().keys == [], "a wallet's key is offered only if it is named"
    agent = agent("--key", "ton:0", pin="5555")
    assert agent.keys == [line]
    assert 'Good "git" signature' in agent.commit(line)
    assert 'namespace "git"' in agent.read("questions")

    other = OtherProgram()
    assert other.connect(exclusive=True) == 0, "an idle agent holds no card"
    other.leave()

    sent = len(card.commands)
    assert not agent.logs_in(line) and "login as" not in agent.read("questions")
    assert " ".join(UNBOUND) in agent.read("log") and b"\xb0\xa2" not in [apdu[:2] for apdu in card.commands[sent:]]
    assert agent.logs_in(line, *UNBOUND) and 'login as "alice"' in agent.read("questions")
    assert agent.logs_in(line, *UNBOUND, user=LONGEST_TON_USER)
    assert not agent.logs_in(line, *UNBOUND, user=LONGEST_TON_USER + "u")


@pytest.mark.parametrize("backend", ["tpm", "software"])
def test_git_and_ssh_with_a_vault_key(isolated, spawn, agent, swtpm, monkeypatch, backend):
    monkeypatch.setenv(*swtpm().popitem())
    host = spawn()
    host.call("vault.createKey", name="k", backend=backend, pin="p%w")
    line = host.call("key.getPublicKey", "vault:k")["openssh"]
    host.close()
    agent = agent(pin="p%25w")
    assert 'Good "git" signature' in agent.commit(line) and agent.logs_in(line)
    assert ("Tries left: 3." in agent.read("questions")) == (backend == "tpm")


def test_nothing_but_a_login_or_an_sshsig_reaches_the_card_or_the_user(ton):
    agent, key = ton
    before = agent.apdus
    refused = [bytes(32), bytes(36), b"", sshsig(b""), sshsig(digest=bytes(32)), sshsig() + b"\0", login(key) + b"\0"]
    for data in [*refused, login(key[:-1] + b"\0"), login(key, method=b"hostbased"), sshsig(b"\xff")]:
        assert agent.sign(key, data) == FAILURE
    assert (agent.apdus, agent.read("questions")) == (before, "")
    assert agent.sign(key, sshsig())[0] == agent.sign(key, login(key))[0] == SIGNED
    assert agent.sign(key[:-1] + b"\0", sshsig()) == FAILURE


@pytest.mark.parametrize(
    "message", [string(b""), string(b"\x0b\0"), string(b"\x0d\xff\xff\xff\xff"), struct.pack(">I", (256 << 10) + 1)]
)
def test_a_bad_message_closes_that_connection_alone(ton, message):
    agent, _ = ton
    with agent.connect() as good, agent.connect() as bad, agent.connect() as stalled:
        stalled.sendall(b"\0\0"), bad.sendall(message)
        assert agent.receive(bad) == b""
        good.sendall(string(b"\x1b" + bytes((256 << 10) - 1)))
        assert agent.receive(good) == FAILURE
        good.sendall(string(b"\x0b"))
        assert agent.receive(good)[:5] == b"\x0c\0\0\0\1"


def test_a_name_in_a_prompt_stays_text(agent, spawn, tmp_path):
    flags = ["--simulate", "ton", "--cards", tmp_path / "cards", "--home", tmp_path / "home"]
    key = blob(spawn(*flags).call("key.getPublicKey", "ton:0"))
    agent(*flags, "--key", "ton:0").stop()
    agent = agent("--simulate", "none", *flags[2:], "--key", "ton:0", pin="5555")
    assert len(agent.keys) == 1, "it is remembered, and needs no tap"
    with agent.connect() as link:
        link.sendall(string(b"\x0d" + string(key, sshsig(b"\x1b[2J\nOK %0A<b>$(id)\\")) + bytes(4)))
        eventually(lambda: "Tap your card" in agent.read("notices"))
    assert r'"\u001b[2J\nOK %250A<b>$(id)\\"' in agent.read("questions").replace("001B", "001b")
    assert "&lt;b&gt;$(id)" in agent.read("notices") and "\x1b" not in agent.read("log") + agent.read("notices")


def test_a_cancelled_pin_a_wrong_one_and_a_client_that_leaves_fail_only_their_signature(ton):
    agent, key = ton
    for pin, words in [("", "declined"), ("0000", "Tries left: 9"), ("abc", "four digits"), ("1" * 300, "that long")]:
        agent.enter(pin)
        assert agent.sign(key, sshsig()) == FAILURE and words in agent.read("log").splitlines()[-1]

    (agent.folder / "pin").unlink()
    with agent.connect() as link:
        link.sendall(string(b"\x0d" + string(key, sshsig(b"left")) + bytes(4)))
        eventually(lambda: "left" in agent.read("questions"))
        assert len(agent.keys) == 1, "another client is served meanwhile"
    agent.enter("5555")
    assert agent.sign(key, sshsig())[0] == SIGNED


def test_a_pin_is_remembered_only_if_asked_for_right_and_not_a_presence_keys(agent, spawn, tmp_path, monkeypatch):
    pinentry = 'echo OK\nwhile read -r line; do [ "$line" = GETPIN ] && echo "D 1234"; echo OK; done'
    host = spawn(env=os.environ | {"CARDPIPE_PINENTRY": str(script(tmp_path / "pinentry", pinentry))})
    host.call("vault.createKey", name="pin", backend="software", pin="1234")
    host.call("vault.createKey", name="presence", backend="software", presence=True)
    pin_key, presence_key = (blob(host.call("key.getPublicKey", f"vault:{name}")) for name in ("pin", "presence"))

    def questions(agent, key):
        before = agent.read("questions").count("\n")
        assert agent.sign(key, sshsig())[0] == agent.sign(key, sshsig())[0] == SIGNED
        return agent.read("questions").count("\n") - before

    assert questions(agent(pin="1234"), pin_key) == 2
    remembering = agent("--remember-pin", 600, pin="wrong")
    assert remembering.sign(pin_key, sshsig()) == FAILURE
    remembering.enter("1234")
    assert (questions(remembering, pin_key), questions(remembering, presence_key)) == (1, 2)
    brief = agent("--remember-pin", 1, pin="1234")
    eventually(lambda: brief.sign(pin_key, sshsig()) and brief.read("questions").count("\n") > 1)


def test_keys_come_and_go_and_many_clients_sign_at_once(agent, spawn):
    host, agent = spawn(), agent()
    host.call("vault.createKey", name="k", backend="software")
    key = blob(host.call("key.getPublicKey", "vault:k"))
    links = [agent.connect() for _ in range(40)]
    for link in links:
        link.sendall(string(b"\x0d" + string(key, sshsig()) + bytes(4)))
    assert [agent.receive(link)[0] for link in links] == [SIGNED] * 40
    for link in links:
        link.close()
    host.call("vault.deleteKey", "k"), host.call("vault.createKey", name="k", backend="software")
    assert agent.sign(key, sshsig()) == FAILURE and "another key" in agent.read("log")
    host.call("vault.deleteKey", "k")
    assert agent.keys == []


def test_the_socket_is_private_and_replaces_only_a_dead_one(agent):
    def start(path, *flags):
        done = subprocess.run(
            [BINARY, "ssh-agent", "--simulate", "none", "--socket", path, *flags], capture_output=True
        )
        return done.returncode, done.stderr.decode()

    first = agent("--simulate", "none")
    assert stat.S_IMODE(first.path.stat().st_mode) == 0o600
    for taken in (first.path, first.folder / "log"):
        assert "already in use" in start(taken)[1] and taken.exists()
    assert "too long" in start(first.folder / ("x" * 108))[1]
    for flags in (["--key", "ton:x"], ["--key", "vault:missing"], ["--remember-pin", "-1"], ["ton:0"]):
        assert start(first.folder / "other", *flags)[0] == start(first.folder / "other", "--detach", *flags)[0] == 2

    first.process.kill(), first.process.wait()
    Agent(first.folder, "--simulate", "none").stop()


def test_a_stored_public_key_opens(agent, tmp_path):
    home = shutil.copytree(ROOT / "Tests/Released/home", tmp_path / "home")
    (line,) = agent("--simulate", "none", "--home", home, "--key", "ton:0").keys
    assert line.startswith("ssh-ed25519 ") and line.endswith(" ton:0")
