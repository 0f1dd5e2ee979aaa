"""A person at bash, in a real terminal."""

import os
import signal
import subprocess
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


@pytest.fixture
def committer(shell, request):
    """An agent that was started in the first window's background, and a repository that signs through it."""
    start, pinentry = request.param
    settings = "-c user.name=Me -c user.email=me@example.org -c gpg.format=ssh -c user.signingKey=key.pub"
    setup = f"export SSH_AUTH_SOCK=agent; commit() {{ git {settings} commit -S --allow-empty -m $1; }}"
    with (shell.folder / "rc").open("a") as rc:
        rc.write(f"\n{setup}")
    shell.enter(f"source rc; git init -q; export GPG_TTY=$(tty) CARDPIPE_PINENTRY={pinentry}")
    shell.enter(f"cardpipe ssh-agent --socket agent --simulate security-key --key piv:9a {start}")
    shell.expect("listens on"), shell.enter("ssh-add -L >key.pub; clear; echo $((6 * 7))"), shell.expect("42")
    yield shell
    os.kill(int((shell.folder / "pid").read_text()), signal.SIGTERM)


def commits(shell, message):
    shell.enter(f"commit {message}")
    shell.expect("PIN:"), eventually(lambda: not shell.echoes), shell.enter("123456")
    assert "123456" not in shell.expect(f"] {message}")


AGENTS = [(start, f"pinentry-{kind}") for start in ("& echo $! >pid", "--detach >pid") for kind in ("tty", "curses")]


@pytest.mark.parametrize("committer", AGENTS, indirect=True, ids=str)
def test_the_agent_asks_in_the_window_that_ran_git_and_never_under_a_shell(committer):
    shell = committer
    commits(shell, "first")
    shell.enter("clear; commit behind &")
    assert "PIN:" not in shell.expect("background job.*failed to write commit", pattern=True)

    shell.enter("clear"), shell.window("new-window", "bash --rcfile rc"), shell.expect("ready 0>")
    commits(shell, "second")
    shell.enter("clear; commit behind &"), shell.expect("background job.*failed to write commit", pattern=True)
    assert "123456" not in "".join(history(shell))
    shell.window("select-window", "-t", "0")
    assert "PIN:" not in shell.expect("background job")


@pytest.mark.parametrize("committer", [AGENTS[2]], indirect=True, ids=str)
def test_the_agents_question_ends_when_its_client_is_suspended(committer):
    shell = committer
    shell.enter("commit stopped"), shell.expect("PIN:"), eventually(lambda: not shell.echoes)
    shell.press("123", "C-z"), shell.expect("background job"), shell.enter("kill -9 %1")
    assert "123" not in "".join(history(shell))


@pytest.mark.parametrize("committer", [AGENTS[2]], indirect=True, ids=str)
def test_the_agent_does_not_ask_under_a_program_that_reads_single_keys(committer):
    committer.enter("stty -icanon; commit raw; stty icanon")
    assert "PIN:" not in committer.expect("is reading the terminal")


def test_an_agent_in_the_foreground_asks_in_its_own_window_for_a_client_that_has_none(shell):
    shell.enter("CARDPIPE_PINENTRY=pinentry-tty cardpipe ssh-agent --socket agent --simulate security-key")
    shell.expect("listens on")
    command = "export SSH_AUTH_SOCK=agent; ssh-add -L | head -1 >key.pub; ssh-keygen -Y sign -f key.pub -n file rc"
    client = subprocess.Popen(command, shell=True, cwd=shell.folder, start_new_session=True)
    shell.expect("PIN:"), eventually(lambda: not shell.echoes), shell.enter("123456")
    assert client.wait() == 0


def test_a_call_in_the_background_opens_no_pinentry_under_the_shell(shell):
    shell.enter("export GPG_TTY=$(tty) CARDPIPE_PINENTRY=pinentry-tty")
    shell.enter("cardpipe call --simulate none vault.createKey name=k presence=true & wait $!")
    assert "PIN:" not in shell.expect("background job.*ready 6>", pattern=True)
