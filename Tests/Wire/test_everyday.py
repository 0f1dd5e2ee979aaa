"""protocol/everyday.md, typed into a terminal as it stands, and the systemd units."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from ssh import PORT, script, sshd

from host import BINARY, ROOT, eventually
from terminal import Terminal

ON_A_KEY, IN_THE_VAULT, *STEPS, UNITS = re.findall(
    r"```sh\n(.*?)```", (ROOT / "protocol/everyday.md").read_text(), re.DOTALL
)
REBASE = """for number in $(seq 20); do git commit -q --no-gpg-sign --allow-empty -m $number; done
git rebase -q --force-rebase HEAD~20
echo "Signed: $(git log --format=%G? | grep -c G)."
"""


@pytest.fixture
def user(tmp_path_factory):
    """The environment of someone who has installed cardpipe."""
    folder = tmp_path_factory.mktemp("me")
    (folder / "bin").mkdir()
    for name in ("cardpipe", "age-plugin-cardpipe"):
        (folder / "bin" / name).symlink_to(BINARY)
    variables = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    return folder, os.environ | variables | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize("place", ["security key", "vault"])
def test_from_a_new_key_to_a_login_a_commit_and_a_file(user, present, keyring, place):
    folder, environment = user
    present("security-key", "empty=true")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "old"], check=True)
    (folder / ".ssh").mkdir()
    # The old key lets ssh-copy-id in, and is not offered to the login that follows.
    options = f"-F none -p {PORT} -o User=alice -o HostName=127.0.0.1 -o StrictHostKeyChecking=no"
    options += f" -o UserKnownHostsFile={folder}/known_hosts"
    old = f'case "$*" in *authorized_keys*) old="-i {folder}/old" ;; esac\n'
    script(folder / "bin/ssh", old + f'exec {shutil.which("ssh")} {options} $old "$@"')
    answering = f'[ "$line" = GETPIN ] && echo "D 271828" && echo >>{folder}/asked'
    script(folder / "bin/pinentry", f"echo OK\nwhile read -r line; do {answering}; echo OK; done")
    prelude = "git init -q; git config user.name Me; git config user.email me@example.org\n"
    commands = prelude + (IN_THE_VAULT if place == "vault" else ON_A_KEY) + "".join(STEPS) + REBASE
    terminal = Terminal()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.theirs)
    environment |= {name: value for name, value in keyring.variables.items() if name not in ("HOME", "XDG_RUNTIME_DIR")}

    def answer(*pairs):
        for question, text in pairs if place == "security key" else ():
            terminal.expect(question), eventually(lambda: not terminal.echoes), terminal.type(text + b"\n")

    with sshd(folder, (folder / "old.pub").read_text()):
        shell = subprocess.Popen(
            ["bash", "-ec", commands], cwd=folder, env=environment, preexec_fn=terminal.adopt, **streams
        )
        try:
            answer((b"newPin: ", b"271828"), (b"again: ", b"271828"), (b"newPuk: ", b"31415926"))
            answer((b"again: ", b"31415926"), (b"pin: ", b"271828"), (b"pin: ", b"271828"))
            terminal.expect(b"Logged in"), terminal.expect(b'Good "git" signature for me@example.org')
            answer((b"PIN:", b"271828"))
            terminal.expect(b"A secret"), terminal.expect(b"A secret"), terminal.expect(b"Signed: 21.")
            assert shell.wait() == 0
        finally:
            shell.kill()
            again = [BINARY, "ssh-agent", "--detach"]
            running = subprocess.check_output(again, env=environment, stderr=subprocess.DEVNULL)
            os.kill(int(running), signal.SIGTERM)
    assert (folder / "asked").read_text() == "\n" if place == "security key" else not (folder / "asked").exists()
    eventually(lambda: not (folder / "cardpipe/agent.sock").exists())


def test_the_units_are_valid(user, isolated):
    folder, environment = user
    subprocess.run(["sh", "-ec", UNITS], env=environment, check=True)
    for units in (ROOT / "examples/systemd", folder / ".config/systemd/user"):
        # systemd looks for a bare command where packages install it.
        verify = f'mount --bind {folder}/bin /usr/local/bin; exec systemd-analyze --user --man=no verify "$@"'
        command = ["unshare", "-m", "sh", "-ec", verify, "sh", *units.iterdir()]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_agent_serves_systemds_socket_and_leaves_it_there(user):
    folder, environment = user
    (folder / "cardpipe").mkdir()
    path = folder / "cardpipe/agent.sock"
    command = ["systemd-socket-activate", "-l", path, BINARY, "ssh-agent", "--simulate", "security-key"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as agent:
        try:
            eventually(Path(path).exists)
            assert b"piv:9a" in subprocess.check_output(
                ["ssh-add", "-L"], env={**environment, "SSH_AUTH_SOCK": str(path)}
            )
            assert int(subprocess.check_output([BINARY, "ssh-agent", "--detach"], env=environment)) == agent.pid
        finally:
            agent.terminate()
    assert agent.returncode == 0 and path.exists()
