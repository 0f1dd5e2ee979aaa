"""cardpipe's agent, and Debian's OpenSSH and git around it."""

import contextlib
import os
import socket
import struct
import subprocess
from base64 import b64decode

from host import BINARY, PATIENCE, eventually

FAILURE, SIGNED = b"\x05", 14
PORT = 2222
LONGEST_TON_USER = "u" * 35
UNBOUND = ["-o", "PubkeyAuthentication=unbound", "-o", "KexAlgorithms=curve25519-sha256"]


def string(*values):
    return b"".join(struct.pack(">I", len(value)) + value for value in values)


def blob(entry):
    return b64decode(entry["openssh"].split()[1])


def sshsig(namespace=b"file", digest=bytes(64)):
    return b"SSHSIG" + string(namespace, b"", b"sha512", digest)


def login(key, user=b"alice", method=b"publickey"):
    return string(bytes(32)) + b"\x32" + string(user, b"ssh-connection", method) + b"\1" + string(b"any", key)


def script(path, text):
    path.write_text("#!/bin/sh\n" + text)
    path.chmod(0o700)
    return path


class Agent:
    """Its pinentry enters what is in the file `pin`: an empty one cancels, and a missing one is waited for."""

    def __init__(self, folder, *flags, pin="", launcher=(), **variables):
        self.folder, self.path = folder, folder / "agent"
        (folder / "bin").mkdir(exist_ok=True)
        script(folder / "bin/notify-send", f"printf '%s\\n' \"$3\" >> {folder}/notices")
        script(
            folder / "bin/pinentry",
            f"""echo OK
            while read -r line; do
                case $line in
                SETDESC*) printf '%s\\n' "$line" >> {folder}/questions ;;
                GETPIN) until [ -e {folder}/pin ]; do sleep 0.01; done; echo "D $(cat {folder}/pin)" ;;
                esac
                echo OK
            done""",
        )
        self.enter(pin)
        environment = os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}"} | variables
        with (folder / "log").open("w") as log:
            command = [*launcher, BINARY, "ssh-agent", "--socket", self.path, "--trace", *flags]
            self.process = subprocess.Popen(command, stderr=log, env=environment)
        eventually(lambda: "listens on" in self.read("log") or self.process.poll() is not None)
        assert self.process.poll() is None, self.read("log")

    def enter(self, pin):
        (self.folder / "pin.new").write_text(pin)
        (self.folder / "pin.new").rename(self.folder / "pin")

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    @property
    def apdus(self):
        return self.read("log").count("cardpipe: apdu ")

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0 and not self.path.exists()

    def connect(self):
        link = socket.socket(socket.AF_UNIX)
        link.connect(str(self.path))
        link.settimeout(PATIENCE)
        return link

    @staticmethod
    def receive(link):
        """Empty once the agent has hung up."""
        with contextlib.suppress(ConnectionResetError), link.makefile("rb") as stream:
            return stream.read(int.from_bytes(stream.read(4)))
        return b""

    def begin_signing(self, key, data, flags=0):
        link = self.connect()
        link.sendall(string(b"\x0d" + string(key, data) + struct.pack(">I", flags)))
        return link

    def sign(self, key, data, flags=0):
        with self.begin_signing(key, data, flags) as link:
            return self.receive(link)

    @property
    def questions(self):
        return self.read("questions").count("\n")

    @property
    def children(self):
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, text=True)
        return [int(word) for word in listed.stdout.split()]

    def run(self, *command, **options):
        variables = {"SSH_AUTH_SOCK": str(self.path), "HOME": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        options = {"cwd": self.folder, "capture_output": True, "text": True, "input": "", **options}
        return subprocess.run(list(map(str, command)), env=os.environ | variables, **options)

    @property
    def keys(self):
        return [line for line in self.run("ssh-add", "-L").stdout.splitlines() if "no identities" not in line]

    def commit(self, line):
        """Signs a commit with the key of this OpenSSH line, and returns what git says of the signature."""
        (self.folder / "signers").write_text(f"me@example.org {line}\n")
        settings = {"user.name": "Me", "user.email": "me@example.org", "user.signingKey": f"key::{line}"}
        settings |= {"gpg.format": "ssh", "gpg.ssh.allowedSignersFile": self.folder / "signers"}
        git = ["git", *(word for name, value in settings.items() for word in ("-c", f"{name}={value}"))]
        for words in (["init"], ["commit", "-S", "--allow-empty", "-m", "Signed"], ["verify-commit", "HEAD"]):
            done = self.run(*git, *words)
            assert done.returncode == 0, done.stderr + self.read("log")
        return done.stderr

    def logs_in(self, line, *options, user="alice"):
        """Whether a real sshd that knows only this key lets ssh in."""
        with sshd(self.folder, line):
            fixed = ["-F", "none", "-p", PORT, "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=no"]
            fixed += ["-o", f"UserKnownHostsFile={self.folder}/known_hosts"]
            return self.run("ssh", *fixed, *options, f"{user}@127.0.0.1", "echo welcome").stdout == "welcome\n"


@contextlib.contextmanager
def sshd(folder, authorized_line):
    assert os.environ.get("CARDPIPE_TEST_ISOLATED"), "sshd must not listen outside a private network"
    if not (folder / "host_key").exists():
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "host_key"], check=True)
    (folder / "authorized").write_text(authorized_line + "\n")
    users = ("alice", LONGEST_TON_USER, LONGEST_TON_USER + "u")
    (folder / "passwd").write_text("".join(f"{user}:x:1000:1000::{folder}:/bin/sh\n" for user in users))
    settings = [
        f"ListenAddress=127.0.0.1:{PORT}",
        f"AuthorizedKeysFile={folder}/authorized .ssh/authorized_keys",
        "StrictModes=no",
    ]
    # As root it would change to users that this namespace does not have, so it runs as one of its own.
    as_user = f'mount --bind {folder}/passwd /etc/passwd && exec unshare --map-user=1000 --map-group=1000 "$@"'
    command = ["unshare", "-m", "sh", "-c", as_user, "sh", "/usr/sbin/sshd", "-De", "-f", os.devnull]
    command += ["-h", folder / "host_key", "-oPidFile=none", *(f"-o{setting}" for setting in settings)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in (said := server.stderr.readline()), said
            yield
        finally:
            server.terminate()
