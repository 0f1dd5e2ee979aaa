"""The manual: each page's opening commands do what it says, its checklist is harmless, and its links lead somewhere."""

import json
import re
import subprocess

import pytest
from tags import RelayedTag
from test_examples import run

from host import BINARY, DOCUMENT, ROOT
from passports import SAMPLE_MRZ
from rig import RelayedCard
from terminal import Terminal
from ton import SERIAL

SIGNATURE = "[0-9A-F]{128}"
# everyday.md's commands are in test_everyday.py, swift.md's in test_swift_library.py, and hardware.md's below.
OPENINGS = {
    "compatibility": f"cardpipe {DOCUMENT['info']['version']}\n",
    "errors": "exit status 5\n",
    "hosts": "rpc.*hdIndex.*\n[0-9A-F]{64}\n",
    "keys": '{"valid":true}',
    "messages": '"value":10',
    "passports": '"surname":"SPECIMEN".*"authentic":true',
    "performance": "^8\n$",
    "readers": 'NFC tag.*"cardPresent":true.*"kind":"tag"',
    "safety": 'Refused.*"status":"ok"',
    "security-keys": '\n[0-9]{6}\n.*{"valid":true}',
    "simulator": SIGNATURE,
    "tags": '\nhttps://example.com\n.*"writable":false.*"text":"Hello"',
    "taps": "^C0FFEE\n$",
    "ton": 'personalized.*{"valid":true}',
    "vault": "^pin\n(abandon ability able\n){2}$",
}


def blocks(path):
    return re.findall(r"```sh\n(.*?)```", path.read_text(), re.DOTALL)


def test_every_page_opens_with_commands_that_are_run():
    assert {path.stem for path in ROOT.glob("protocol/*.md")} == {
        *OPENINGS,
        "everyday",
        "README",
        "hardware",
        "swift",
        "methods",
        "changelog",
    }


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("page", OPENINGS)
def test_a_pages_opening_commands(tmp_path, monkeypatch, page, shell):
    monkeypatch.setenv("TPM2OPENSSL_TCTI", f"device:{tmp_path}/no-tpm")
    shown = run(shell, "-ec", blocks(ROOT / f"protocol/{page}.md")[0], cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert re.search(OPENINGS[page], shown, re.DOTALL), shown


def test_the_readme_installs_this_version_and_signs():
    install, _, sign = blocks(ROOT / "README.md")
    assert re.findall(r"cardpipe.(\d+\.\d+\.\d+)", install) == [DOCUMENT["info"]["version"]] * 4
    assert re.search(SIGNATURE, run("sh", "-ec", sign))


def test_the_manual_shows_a_whole_tap():
    shown = run("sh", "-ec", blocks(ROOT / "protocol/taps.md")[1].replace("sleep 1", "sleep 3"))
    assert re.search(f"card.tapRequested.*card.tapped.*{SERIAL}", shown, re.DOTALL)


def checklist(heading):
    page = (ROOT / "protocol/hardware.md").read_text()
    return re.search(r"```sh\n(.*?)```", page.split(f"## {heading}\n")[1], re.DOTALL)[1]


def test_the_checklist_only_reads_a_ton_card(pcscd):
    card = RelayedCard().insert()
    shown = run("bash", "-ec", checklist("The reader") + checklist("A TON card"))
    assert SERIAL in shown and '"kind":"ton"' in shown
    queries = {apdu[1:7].hex() if apdu[1] == 0xCB else apdu[1:2].hex() for apdu in card.commands}
    assert queries == {"a4", "c1", "c2", "a0", "cb800005dfff"}


def test_the_checklist_shows_nothing_of_a_passports_holder(pcscd):
    RelayedCard("passport").insert()
    terminal = Terminal()
    command = ["bash", "-ec", checklist("A passport or ID card").replace("cardpipe", BINARY)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, preexec_fn=terminal.adopt)
    terminal.expect(b"mrz: "), terminal.type(SAMPLE_MRZ.replace("\n", "").encode() + b"\n")
    shown = process.communicate()[0].decode()
    assert process.returncode == 0 and "noTrustedIssuer" in shown and not re.search("SPECIMEN|CP1234567", shown)


def test_the_checklist_only_reads_a_tag(pcscd, spawn):
    tag = RelayedTag(spawn).insert()
    assert '"type":"type2"' in run("bash", "-ec", checklist("An NFC tag"))
    assert {apdu[:2].hex() for apdu in tag.commands} == {"ffca", "ffb0"}


def test_the_checklist_only_reads_a_security_key(meddled):
    _, key = meddled()
    assert re.search(
        "pinTriesLeft.*openpgp:sign.*cardpipe:demo", run("bash", "-ec", checklist("A security key")), re.DOTALL
    )
    writes = [header for _, header, _ in key.seen if header[1] in (0x01, 0x02, 0xDA, 0xDB) or header[1:3] == b"\x47\0"]
    assert (key.pins, writes) == ([], [])


def test_the_checklist_signs_with_a_tpm(swtpm, monkeypatch):
    monkeypatch.setenv(*swtpm().popitem())
    key, signature = map(json.loads, run("bash", "-ec", checklist("The TPM")).splitlines())
    assert key["backend"] == "tpm" and signature["signature"].startswith("30")


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", ROOT / "Sources/README.md", *ROOT.glob("protocol/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / (target or page.name)
            assert path.exists() and (not anchor or anchor in anchors(path)), (page.name, target, anchor)


def test_no_table_is_cut_in_two():
    for page in [ROOT / "README.md", ROOT / "Sources/README.md", *ROOT.glob("protocol/*.md")]:
        assert not re.findall(r"\n\n(\|.*)\n(?!\| *:?-)", page.read_text()), page.name
