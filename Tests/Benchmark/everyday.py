"""The agent beside OpenSSH's, and `key.decrypt` beside age. Each has a P-256 or X25519 key in software."""

import base64
import functools
import os
import socket
import statistics
import subprocess
import time
from pathlib import Path

from timing import figure, heading, medians, milliseconds, row, running


def string(*values: bytes) -> bytes:
    return b"".join(len(value).to_bytes(4, "big") + value for value in values)


def connect(path: Path) -> socket.socket:
    link = socket.socket(socket.AF_UNIX)
    while link.connect_ex(str(path)):
        time.sleep(0.01)
    return link


def signature(link: socket.socket, key_line: str) -> float:
    statement = b"SSHSIG" + string(b"git", b"", b"sha512", bytes(64))
    request = string(b"\x0d" + string(base64.b64decode(key_line.split()[1]), statement) + bytes(4))

    def sign() -> None:
        link.sendall(request)
        assert link.recv(4096)[4] == 14

    return statistics.median(milliseconds(sign) for _ in range(200))


def report(binary: str, scratch: Path) -> None:
    def run(*command: str) -> str:
        environment = os.environ | {"SSH_AUTH_SOCK": str(scratch / "theirs")}
        return subprocess.check_output(command, cwd=scratch, env=environment, stderr=subprocess.DEVNULL, text=True)

    def compare(job: str, rival: str, times: list[float]) -> None:
        row(job, figure(times[0]), f"{rival}: {figure(times[1])} ({times[1] / times[0]:.2f}x)")

    binary = os.path.abspath(binary)
    run(binary, "call", "vault.createKey", "name=daily", "backend=software")
    public = functools.partial(run, binary, "call", "key.getPublicKey", "key=vault:daily", "--field")
    heading("Job", "cardpipe, ms", "Another program, ms")

    run("ssh-keygen", "-t", "ecdsa", "-N", "", "-f", "file-key")
    with (
        running(binary, "ssh-agent", "--socket", str(scratch / "ours")),
        running("ssh-agent", "-D", "-a", str(scratch / "theirs")),
        connect(scratch / "ours") as ours,
        connect(scratch / "theirs") as theirs,
    ):
        run("ssh-add", "file-key")
        lines = public("openssh"), (scratch / "file-key.pub").read_text()
        times = medians(11, lambda: signature(ours, lines[0]), lambda: signature(theirs, lines[1]))
    compare("an agent's signature", "`ssh-agent`", times)

    (scratch / "plain").write_bytes(os.urandom(7 << 20))
    run("age-keygen", "-o", "paper")
    recipients = [f"recipients={text}" for text in (public("age"), run("age-keygen", "-y", "paper"))]
    armored = run(binary, "call", "key.encrypt", *recipients, "data@=plain", "--field", "armored")
    (scratch / "sealed").write_text(armored)
    decrypt = f"{binary} call key.decrypt key=vault:daily armored=@sealed --field data --raw"
    shell = [f"{command} >opened && cmp plain opened" for command in (decrypt, "age -d -i paper sealed")]
    times = medians(11, *(functools.partial(milliseconds, run, "sh", "-c", command) for command in shell))
    compare("`key.decrypt` of 7 MiB, armored, from the shell", "`age`", times)
