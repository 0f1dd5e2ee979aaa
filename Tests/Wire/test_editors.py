"""Neovim and Emacs, in a real terminal."""

import os
import re
from pathlib import Path

import pytest
from test_keys import ssh_keygen_accepts

from host import BINARY, ROOT, eventually
from terminal import Tmux

TEXT = "first \u00e9\nsecond\n"
# In Neovim's normal mode, these keys would delete a line and insert text.
PIN = "ddiQZJ"
ARMOR = "END AGE ENCRYPTED FILE"


class Neovim:
    cancel = "C-c"

    def __init__(self, flags):
        words = ", ".join(f'"{word}"' for word in ["cardpipe", *flags])
        self.command = f"nvim --clean -n -c 'let cardpipe_command = [{words}]' -S {ROOT}/examples/cardpipe.lua text"

    def run(self, tmux, action, key):
        tmux.enter(f":Cardpipe{action.title()} {key}")

    def save(self, tmux):
        tmux.enter(":w")


class Emacs:
    cancel = "C-g"

    def __init__(self, flags):
        words = " ".join(f'"{word}"' for word in ["cardpipe", *flags])
        self.command = (
            f"emacs -nw -Q -l {ROOT}/examples/cardpipe.el --eval '(setq cardpipe-command (list {words}))' text"
        )

    def run(self, tmux, action, key):
        tmux.press("C-x", "h", "M-x"), tmux.enter(f"cardpipe-{action}")
        tmux.expect("Key:"), tmux.enter(key)

    def save(self, tmux):
        tmux.press("C-x", "C-s")


def start(editor, folder, text=TEXT, shown="second"):
    (folder / "text").write_text(text)
    variables = {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8", "HOME": str(folder)}
    tmux = Tmux(folder, editor.command, os.environ | variables)
    tmux.expect(shown)
    return tmux


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_an_editor_asks_for_the_pin_itself_and_loses_no_try(kind, spawn, swtpm, monkeypatch, tmp_path):
    monkeypatch.setenv(*swtpm().popitem())
    host = spawn()
    host.call("vault.createKey", name="k", backend="tpm", pin=PIN)
    entry = host.call("key.getPublicKey", "vault:k")
    host.close()
    (tmp_path / "key.pub").write_text(entry["openssh"])
    editor, path = kind([]), tmp_path / "text"

    def saved():
        before = path.read_text()
        editor.save(tmux)
        return eventually(lambda: path.exists() and (text := path.read_text()) != before and text)

    with start(editor, tmp_path) as tmux:
        editor.run(tmux, "sign", "vault:k")
        assert tmux.expect("Tries left: 3. PIN:").count("Tries left") == 1
        tmux.enter(PIN)
        assert PIN not in tmux.expect("END SSH SIGNATURE")
        signed = saved()
        assert signed.startswith(TEXT + "-----BEGIN") and ssh_keygen_accepts(
            tmp_path, entry, signed[len(TEXT) :], TEXT.encode()
        )
        editor.run(tmux, "verify", "key.pub"), tmux.expect("Good signature")

        editor.run(tmux, "encrypt", "vault:k"), tmux.expect(ARMOR, pattern=True)
        assert "second" not in saved()
        editor.run(tmux, "decrypt", "vault:k")
        tmux.expect("Tries left: 3. PIN:"), tmux.enter(PIN), tmux.expect("second")
        assert saved() == signed


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_an_editor_shows_the_tap_prompt_and_can_cancel(kind, tmp_path):
    editor = kind(["--simulate", "none"])
    with start(editor, tmp_path) as tmux:
        editor.run(tmux, "sign", "ton:0")
        tmux.expect("PIN:"), tmux.enter("5555"), tmux.expect("Tap your card")
        tmux.press(editor.cancel), tmux.expect("cancelled|Quit", pattern=True)
        editor.run(tmux, "verify", "ton:0")
        assert "first \u00e9\nsecond\n" in tmux.expect("not end with a signature")


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_an_editor_signs_with_a_card_and_notices_a_change(kind, tmp_path):
    editor = kind(["--simulate", "ton"])
    with start(editor, tmp_path) as tmux:
        editor.run(tmux, "sign", "ton:0")
        tmux.expect("PIN:"), tmux.enter("5555"), tmux.expect("END SSH SIGNATURE")
        editor.run(tmux, "verify", "ton:0"), tmux.expect("Good signature")
        tmux.press(*(["g", "g", "x"] if kind is Neovim else ["M-<", "C-d"]))
        editor.run(tmux, "verify", "ton:0")
        assert "\nsecond" in tmux.expect("BAD signature")


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_an_editor_keeps_a_decrypted_text_out_of_every_other_file(kind, spawn, tmp_path):
    host, folder = spawn(), tmp_path / "desk"
    host.call("vault.createKey", name="k", backend="software"), folder.mkdir()
    sealed = host.call("vault.encrypt", name="k", data=b"abandon ability\n".hex())["ciphertext"]
    editor = kind([])
    # Each saves all that it can. Neither makes backups under /tmp unless it is told to.
    if kind is Neovim:
        editor.command = editor.command.replace("-n ", "--cmd 'set undofile backup backupskip= updatecount=1' ")
    else:
        editor.command += " --eval '(setq backup-enable-predicate (quote identity) backup-inhibited nil)'"
        editor.command += " --eval '(auto-save-mode 1)'"

    def copies():
        files = [path for path in folder.rglob("*") if path.is_file() and path.name != "text"]
        return [path.name for path in files if b"abandon" in path.read_bytes()]

    with start(editor, folder, f"{sealed}\n", "04") as tmux:
        editor.run(tmux, "decrypt", "vault:k"), tmux.expect("abandon")
        if kind is Neovim:
            tmux.press("y", "y", "p"), tmux.enter(":silent! preserve | silent! wshada | echo 6 * 7")
        else:
            tmux.press("M-:"), tmux.enter("(progn (do-auto-save) (* 6 7))")
        tmux.expect("(?m)^42", pattern=True)
        assert copies() == []
        editor.save(tmux), eventually(lambda: (folder / "text").exists() and "abandon" in (folder / "text").read_text())
        editor.run(tmux, "encrypt", "vault:k"), tmux.expect(ARMOR, pattern=True), editor.save(tmux)
        eventually(lambda: (folder / "text").exists() and re.search(ARMOR, (folder / "text").read_text()))
        assert copies() == []
