"""The agent over a working day: certificates, another agent, many clients, and a machine that runs out of things."""

import contextlib
import os
import resource
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from security_keys import PIN, MeddledKey
from ssh import FAILURE, SIGNED, blob, sshsig, string

from host import BINARY, eventually
from readers import Reader
from rig import RelayedCard

SIMULATED = ["--simulate", "security-key"]


def file_key(agent, name):
    assert agent.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name).returncode == 0
    return agent.read(f"{name}.pub")


@pytest.fixture
def vault_key(spawn):
    host = spawn()
    host.call("vault.createKey", name="k", backend="software", pin="1234")
    return host.call("key.getPublicKey", "vault:k")


@pytest.fixture
def upstream(tmp_path_factory):
    path = tmp_path_factory.mktemp("up") / "socket"
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as process:
        eventually(path.exists)
        process.path = path
        yield process
        process.kill()


def test_a_login_by_a_certificate_on_a_piv_key(isolated, agent):
    plain = agent(*SIMULATED, "--key", "piv:9a", pin=PIN)
    authority, path = "cert-authority " + file_key(plain, "ca"), plain.folder / "piv-cert.pub"
    (plain.folder / "piv.pub").write_text(plain.keys[0])

    def certify(principal):
        assert plain.run("ssh-keygen", "-s", "ca", "-I", "me", "-n", principal, "piv.pub").returncode == 0

    certify("alice")
    assert not plain.logs_in(authority) and plain.logs_in(authority, "-o", f"CertificateFile={path}")
    certify("bob")
    offering = agent(*SIMULATED, "--certificate", path, path, "--key", "piv:9a", pin=PIN)
    assert not offering.logs_in(authority)
    certify("alice")
    assert offering.logs_in(authority), "a renewed certificate is offered without a restart"
    assert [line.split()[1] for line in offering.keys] == [plain.keys[0].split()[1], path.read_text().split()[1]]
    path.unlink()
    assert offering.keys == plain.keys
    for bad in (path, plain.folder / "piv.pub"):
        done = plain.run(BINARY, "ssh-agent", *SIMULATED, "--socket", "other", "--certificate", bad)
        assert done.returncode == 2 and "certificate" in done.stderr


def test_a_vault_key_is_an_authority_and_a_ton_key_is_not(isolated, agent, vault_key):
    for flags, pin, signs in [([], "1234", True), (["--simulate", "ton", "--key", "ton:0"], "5555", False)]:
        started = agent(*flags, pin=pin)
        (started.folder / "ca.pub").write_text(started.keys[0])
        file_key(started, "me")
        assert (
            started.run("ssh-keygen", "-Us", "ca.pub", "-I", "laptop", "-n", "alice", "me.pub").returncode == 0
        ) == signs
        if signs:
            assert 'certifies the key "laptop" as the user "alice"' in started.read("questions")
            assert started.logs_in("cert-authority " + vault_key["openssh"], "-i", "me")
    assert started.questions == 0 and "neither an SSH login nor an SSHSIG" in started.read("log")


PAM_CLIENT = """
import ctypes, sys
pam, handle, conversation = ctypes.CDLL("libpam.so.0"), ctypes.c_void_p(), (ctypes.c_void_p * 2)()
assert pam.pam_start_confdir(b"sudo", b"root", conversation, b".", ctypes.byref(handle)) == 0
sys.exit(pam.pam_authenticate(handle, 0))
"""


def test_pam_accepts_a_vault_key_and_gets_no_ton_key(isolated, agent, vault_key):
    for flags, pin, accepts in [([], "1234", True), (["--simulate", "ton", "--key", "ton:0"], "5555", False)]:
        started = agent(*flags, pin=pin)
        (started.folder / "keys").write_text(started.keys[0] + "\n")
        # The module checks each folder from the file up to the user's home.
        (started.folder / "passwd").write_text(f"root:x:0:0::{started.folder}:/bin/sh\n")
        (started.folder / "sudo").write_text(f"auth required pam_ssh_agent_auth.so file={started.folder}/keys\n")
        as_root = ["unshare", "-m", "sh", "-ec", 'mount --bind passwd /etc/passwd; exec "$@"', "sh"]
        assert (started.run(*as_root, sys.executable, "-c", PAM_CLIENT).returncode == 0) == accepts, started.read("log")
        assert ('This lets "sudo"' in started.read("questions")) == accepts
    assert "neither an SSH login nor an SSHSIG" in started.read("log")


def test_the_upstream_agent_keeps_its_keys_behind_the_same_socket(isolated, agent, upstream):
    started = agent(*SIMULATED, "--key", "piv:9a", "--upstream", upstream.path, pin=PIN)
    (own,), line = started.keys, file_key(started, "file")
    assert started.run("ssh-add", "file").returncode == 0
    (started.folder / "file").unlink()
    assert started.keys == [own, line.strip()] and started.logs_in(line) and started.logs_in(own)
    assert started.run("ssh-add", "-D").returncode == 0 and started.keys == [own]
    upstream.send_signal(signal.SIGSTOP)
    assert started.keys == [own] and "upstream agent does not answer" in started.read("log")
    upstream.kill()
    assert started.logs_in(own)


def test_an_agent_is_not_its_own_upstream(tmp_path):
    command = [BINARY, "ssh-agent", *SIMULATED, "--socket", "s", "--upstream", "./s"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "own socket" in done.stderr and not (tmp_path / "s").exists()


def test_agents_that_start_together_become_one(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    options = {
        "env": os.environ | {"XDG_RUNTIME_DIR": str(folder)},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    starts = [subprocess.Popen([BINARY, "ssh-agent", *SIMULATED, "--detach"], **options) for _ in range(8)]
    ids = {int(start.communicate()[0]) for start in starts}
    mode = stat.S_IMODE((folder / "cardpipe").stat().st_mode)
    for each in ids:
        os.kill(each, signal.SIGTERM)
    assert len(ids) == 1 and mode == 0o700 and [start.returncode for start in starts] == [0] * 8


def test_a_second_detach_does_not_take_another_program_for_the_agent(upstream):
    done = subprocess.run([BINARY, "ssh-agent", *SIMULATED, "--detach", "--socket", upstream.path], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"") and b"Another agent runs there" in done.stderr


@pytest.mark.parametrize(("pin", "answer"), [("1234", SIGNED), ("4321", FAILURE[0]), ("", FAILURE[0])])
def test_clients_that_wait_together_share_one_question(agent, vault_key, pin, answer):
    started = agent("--remember-pin", 600)
    (started.folder / "pin").unlink()
    assert started.keys
    links = [started.begin_signing(blob(vault_key), sshsig()) for _ in range(5)]
    eventually(lambda: started.questions), started.keys, started.enter(pin)
    assert [started.receive(link)[0] for link in links] == [answer] * 5 and started.questions == 1


def test_only_a_wrong_pin_or_ssh_add_forgets_a_pin(meddled, agent):
    answers = {}
    host, _ = meddled(lambda header, data: answers.get(header[1]))
    started = agent("--key", "piv:9a", "--remember-pin", 600, pin=PIN)
    key = blob(host.call("key.getPublicKey", "piv:9a"))

    def questions_after_a_signature():
        assert started.sign(key, sshsig())[0] == SIGNED
        return started.questions

    assert questions_after_a_signature() == 1
    answers[0x87] = b"\x6f\0"
    assert started.sign(key, sshsig()) == FAILURE
    answers.clear()
    assert questions_after_a_signature() == 1
    assert started.run("ssh-add", "-D").returncode == 0 and questions_after_a_signature() == 2

    with started.connect() as link:
        for message, answer in [(b"\x16" + string(b"a"), 6), (b"\x17" + string(b"b"), 5), (b"\x13", 5)]:
            link.sendall(string(message))
            assert started.receive(link) == bytes([answer])
        assert started.keys == [] and started.sign(key, sshsig()) == FAILURE
        link.sendall(string(b"\x17" + string(b"a")))
        assert started.receive(link) == b"\6" and questions_after_a_signature() == 3

    host.call("piv.changePin", PIN, "271828"), started.enter("271828")
    assert started.sign(key, sshsig()) == FAILURE and questions_after_a_signature() == 4


def test_a_card_that_does_not_answer_hides_no_other_key(desk, spawn, agent, vault_key):
    released, slow, quick = threading.Event(), Reader(name=b"Slow"), Reader()
    slow.insert(MeddledKey(spawn, lambda *_: released.wait() and None)), quick.insert(MeddledKey(spawn))
    desk(slow, quick)
    started = agent()
    try:
        eventually(lambda: [line.split()[2] for line in started.keys] == ["vault:k", "piv:9a", "openpgp:authenticate"])
    finally:
        released.set()
    eventually(lambda: len(started.keys) == 5)


def test_it_waits_for_the_key_to_be_plugged_in(daemon, agent, spawn, tmp_path):
    key = blob(spawn(*SIMULATED).call("key.getPublicKey", "piv:9a"))
    agent(*SIMULATED, "--home", tmp_path / "home", "--key", "piv:9a").stop()
    daemon.start(readers=False)
    started = agent("--home", tmp_path / "home", pin=PIN)
    with started.begin_signing(key, sshsig()) as link:
        eventually(lambda: "Plug in your security key" in started.read("notices"))
        daemon.stop(), daemon.start(), RelayedCard("security-key").insert()
        assert started.receive(link)[0] == SIGNED and started.read("notices").count("Plug in") == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_pinentry_ends_with_the_agent(agent, vault_key, number):
    def is_running(process):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"

    started = agent()
    (started.folder / "pin").unlink()
    with started.begin_signing(blob(vault_key), sshsig()):
        eventually(lambda: started.questions)
        (pinentry,) = started.children
        started.process.send_signal(number), started.process.wait()
        eventually(lambda: not is_running(pinentry))


@pytest.mark.parametrize("scarce", ["descriptors", "threads"])
def test_a_crowd_costs_only_the_connections_for_which_there_is_no_room(agent, scarce):
    # With one arena, only the threads' stacks make its memory grow.
    started = agent(*SIMULATED, "--key", "openpgp:sign", pin=PIN, MALLOC_ARENA_MAX="1")
    status = Path(f"/proc/{started.process.pid}/status").read_text()
    size = int(status.partition("VmSize:")[2].split()[0]) << 10
    kind, limit = (resource.RLIMIT_NOFILE, 64) if scarce == "descriptors" else (resource.RLIMIT_AS, size + (40 << 20))
    resource.prlimit(started.process.pid, kind, (limit, limit))
    links = [started.connect() for _ in range(100)]
    assert started.receive(links[-1]) == b"" and "refused" in started.read("log")
    links[0].sendall(string(b"\x0b"))
    assert b"openpgp:sign" in started.receive(links[0])
    for link in links:
        link.close()
    (line,) = eventually(lambda: started.keys)

    def signs():
        with contextlib.suppress(BrokenPipeError):
            return started.sign(blob({"openssh": line}), sshsig())[:1] == bytes([SIGNED])

    eventually(signs)
