"""The options of a key's line, beside `ssh-keygen -Y verify`."""

import datetime
import os
import subprocess

import pytest

from host import Failure

# Local time here is thirteen hours ahead of UTC.
ZONE = {"TZ": "AHEAD-13"}
SOON = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=6)).strftime("%Y%m%d%H%M")
LINES = {
    "me KEY": True,
    "me KEY cert-authority": True,
    '"me,you" namespaces="git,file" KEY': True,
    'me namespaces="f?l*" KEY': True,
    'me namespaces="git" KEY': False,
    'me NAMESPACES="git" KEY': False,
    'me namespaces="*,!file" KEY': False,
    'me namespaces="FILE" KEY': False,
    'me namespaces="git, file" KEY': False,
    'me namespaces="" KEY': False,
    "me cert-authority KEY": False,
    'me valid-after="20200101",valid-before="20990101Z" KEY': True,
    'me valid-before="20200101120000" KEY': False,
    'me valid-after="20990101" KEY': False,
    f'me valid-after="{SOON}" KEY': True,
    f'me valid-after="{SOON}Z" KEY': False,
    'me namespaces="git" KEY\nme namespaces="file" KEY': True,
    '  # me KEY\r\nme\tvalid-before="20200101"\tKEY\r': False,
    "me namespaces=file KEY": None,
    'me namespace="git" KEY': None,
    'me valid-before="2020-01-01" KEY': None,
    'me valid-before="20201301" KEY': None,
    'me namespaces="git",namespaces="file" KEY': None,
    'me namespaces="file" valid-before="20200101" KEY': None,
    "  # me KEY": None,
}


@pytest.fixture
def verify(spawn):
    host = spawn("--simulate", "ton", env=os.environ | ZONE)
    signed = host.call("key.sign", key="ton:0", data="00", format="sshsig", namespace="file", pin="5555")

    def verify(line, **params):
        params = params or {"armored": signed["armored"], "namespace": "file"}
        try:
            return host.call("key.verify", publicKey=line.replace("KEY", verify.key), data="00", **params)["valid"]
        except Failure as failure:
            assert failure.data["param"] == "publicKey"
            return None

    verify.key = " ".join(host.call("key.getPublicKey", "ton:0")["openssh"].split()[:2])
    verify.armored, verify.host = signed["armored"], host
    return verify


def test_a_lines_options_count_as_they_do_for_ssh_keygen(verify, tmp_path):
    (tmp_path / "signature").write_text(verify.armored)
    command = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "me", "-n", "file", "-s", "signature"]
    for line, verdict in LINES.items():
        (tmp_path / "signers").write_text(line.replace("KEY", verify.key) + "\n")
        judge = subprocess.run(command, cwd=tmp_path, input=b"\0", env=os.environ | ZONE, capture_output=True)
        assert (verify(line), judge.returncode == 0) == (verdict, bool(verdict)), line


def test_the_same_holds_for_authorized_keys_and_bare_signatures(verify):
    assert verify('no-pty,command="echo a, b" KEY') and verify("host.example KEY")
    for start in ["cert-authority", "\ufeffcert-authority", 'restrict,expiry-time="20200101"', "@revoked host"]:
        assert verify(f"{start} KEY") is False
    bare = verify.host.call("key.sign", key="ton:0", data="00", pin="5555")
    assert verify("me KEY", **bare) and verify('me namespaces="file" KEY', **bare) is False
