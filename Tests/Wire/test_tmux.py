"""A person at bash, in a real terminal."""

import os
import signal
import sys
from pathlib import Path

import pytest

from host import BINARY, ROOT, eventually
from passports import SAMPLE_MRZ
from terminal import Tmux
from ton import SAMPLE


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "rc").write_text("PS1='ready $?> '; PROMPT_COMMAND='history -a'; source <(cardpipe completion bash)")
    environment = os.environ | {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}", "HISTFILE": "history"}
    with Tmux(tmp_path, "bash --rcfile rc", environment) as tmux:
        tmux.expect("ready 0>")
        yield tmux


def history(shell):
    """Whatever a program has left unread is run before this."""
    shell.enter("echo the $((1 + 1))nd end")
    shell.expect("the 2nd end")
    eventually(lambda: "end" in (shell.folder / "history").read_text())
    return (shell.folder / "history").read_text().splitlines()[:-1]


def test_activation_with_a_typo_and_a_retry_then_a_signature(shell):
    call = "cardpipe call --simulate ton-new --cards cards --home home"
    papers = "\n".join(SAMPLE.values()) + "\n"
    shell.enter(activate := f"{call} ton.turnOnWallet")
    for prompt in ("newPin (", "again:"):
        shell.expect(prompt), shell.enter("4711")
    shell.expect("authenticationPassword:"), shell.paste("x" + papers)
    shell.expect("must be 128 bytes.*authenticationPassword:", pattern=True), shell.paste(papers)
    shell.expect('"active"')
    shell.enter(sign := f"{call} ton.verifyPinAndSign data=A4 hdIndex=0")
    shell.expect("pin:"), shell.enter("4711")
    screen = shell.expect('"message": "[0-9A-F]{128}"', pattern=True)
    assert history(shell) == [activate, sign]
    assert not any(secret[:16] in screen for secret in [*SAMPLE.values(), "4711\n"])


def test_a_pasted_mrz(shell):
    shell.enter(read := "cardpipe call --simulate passport passport.read --field document.surname")
    shell.expect("mrz:"), shell.paste(SAMPLE_MRZ + "\nleft over\n")
    assert "CP1234567" not in shell.expect("SPECIMEN\nready 0>") and history(shell) == [read]


def test_control_c_during_a_wait(shell):
    shell.enter("cardpipe call --simulate none ton.getCsn")
    shell.expect("Tap your card"), shell.press("C-c")
    assert "outcome notDone" in shell.expect("ready 130>")


def test_completion(shell):
    shell.press("cardpipe ca", "Tab", "ton.getPublicKeyF", "Tab", "ser", "Tab")
    assert shell.expect("cardpipe call ton.getPublicKeyForDefaultPath serialNumber=")


CLIENTS = {
    "python": "from cardpipe import Client\nprint(Client(simulate='none').vault.create_key(name='k', presence=True))",
    "node": "import('{root}/protocol/node/index.js').then(async ({{ Client }}) =>"
    " console.log(await new Client({{ simulate: 'none' }}).vault.createKey({{ name: 'k', presence: true }})))",
}


@pytest.mark.parametrize("language", CLIENTS)
def test_pinentry_has_the_terminal_under_a_client(shell, language):
    (shell.folder / "host").write_text(CLIENTS[language].format(root=ROOT))
    variables = f"CARDPIPE_BIN={BINARY} CARDPIPE_PINENTRY=pinentry-tty PYTHONPATH={ROOT}/protocol/python"
    shell.enter(f"{variables} {sys.executable if language == 'python' else 'node'} host")
    for prompt in ("Choose a PIN.*PIN:", "Repeat the PIN.*PIN:"):
        shell.expect(prompt, pattern=True), eventually(lambda: not shell.echoes), shell.enter("4711")
    assert "4711\n" not in shell.expect("'presence'")


@pytest.mark.parametrize("start", ["& echo $! >pid", "--detach >pid"])
@pytest.mark.parametrize("pinentry", ["pinentry-tty", "pinentry-curses"])
def test_an_agent_in_the_background_asks_at_its_terminal_and_hides_the_pin(shell, start, pinentry):
    shell.enter(f"unset GPG_TTY DISPLAY; export SSH_AUTH_SOCK=agent CARDPIPE_PINENTRY={pinentry}")
    shell.enter(f"cardpipe ssh-agent --socket agent --simulate security-key --key piv:9a {start}")
    shell.expect("listens on")
    try:
        shell.enter("ssh-add -L >key.pub; ssh-keygen -Y sign -f key.pub -n file rc")
        shell.expect("PIN:"), eventually(lambda: not shell.echoes), shell.enter("123456")
        assert "123456" not in shell.expect("Write signature to rc.sig") + "".join(history(shell))
    finally:
        os.kill(int((shell.folder / "pid").read_text()), signal.SIGTERM)
