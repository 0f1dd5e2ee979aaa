"""Every example runs, and shows what it says it shows."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytoniq_core import Address, Cell, MessageAny

from host import BINARY, ROOT
from ton import SERIAL, verify

EXAMPLES = ROOT / "examples"
WALLET_V4R2_CODE_HASH = "feb5ff6820e2ff0d9483e7e0d62c817d846789fb4ae580c878866d959dabd5c0"
OUTPUTS = {
    "activate.py": "hashes.*A typo costs nothing.*The card is active",
    "ton_message.py": "verifies: True.*Ready to send: te6",
    "passport_kiosk.py": "did not accept.*100%.*portrait.png.*Welcome, VIRTUAL",
    "login.py": "Verified OK.*WebCrypto verifies: true",
    "attested_login.py": "Refused: .* without a touch.*Touch your security key.*Logged in: True",
    "in_german.py": "TON-Karte mit der Nummer .3236 auf.*geschrieben: 100 %.*schon aktiviert.*Signieren mit ton:0.*: 9",
    "wallet_file.py": "useless here.*opens: abandon ability",
    "lost_machine.py": r"known here: \[\].*Signed 64 bytes",
    "keychain.mjs": "first secret, then second secret, then 0 keys",
    "check_in.mjs": 'Welcome, "Ada".*04A224B2C35E80 has no name.*Here already: "Ada"',
    "sticker_roll.py": "1 https://example.com/item/04a224b2c35e80\n2 .*\n3 https",
    "watch_readers.mjs": "plugged in.*tapped.*lifted.*tapped",
}


def run(*command, **options):
    environment = {
        "CARDPIPE_BIN": BINARY,
        "PYTHONPATH": str(ROOT / "protocol/python"),
        "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}",
    }
    return subprocess.check_output(command, env=os.environ | environment, text=True, **options)


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_example_of_a_client(tmp_path, name):
    command = [sys.executable, EXAMPLES / name]
    if name.endswith(".mjs"):
        (tmp_path / "node_modules").mkdir()
        (tmp_path / "node_modules/cardpipe").symlink_to(ROOT / "protocol/node")
        command = ["node", shutil.copy(EXAMPLES / name, tmp_path)]
    assert re.search(OUTPUTS[name], run(*command, input="000000\n123456\n", cwd=tmp_path), re.DOTALL)


def test_the_example_of_a_hosts_own_tests(tmp_path):
    assert "2 passed" in run(sys.executable, "-m", "pytest", shutil.copy(EXAMPLES / "test_host.py", tmp_path))


def test_the_shell_script(host):
    report, signature = run(EXAMPLES / "card_report.sh", ROOT / "LICENSE").splitlines()
    assert report == f"Card {SERIAL}: 10 PIN tries, 0 keys"
    verify(host.ton("getPublicKey", 0), hashlib.sha256((ROOT / "LICENSE").read_bytes()).hexdigest(), signature)


def test_a_code_for_a_script():
    assert re.fullmatch(r"\d{6}\n", run(EXAMPLES / "totp.sh", "cardpipe:demo", "--simulate", "security-key"))


def test_the_wallets_transfer_verifies_in_a_library_that_did_not_build_it():
    address, transfer = (line.split()[1] for line in run(sys.executable, EXAMPLES / "wallet.py").splitlines())
    message = MessageAny.deserialize(Cell.one_from_boc(transfer).begin_parse())
    assert message.info.dest == Address(address) == Address((0, message.init.serialize().hash))
    assert message.init.code.hash.hex() == WALLET_V4R2_CODE_HASH
    data, body = message.init.data.begin_parse(), message.body.begin_parse()
    seqno, wallet_id, public_key = data.load_uint(32), data.load_uint(32), data.load_bytes(32)

    signature = body.load_bytes(64)
    verify(public_key.hex(), body.to_cell().hash.hex(), signature.hex())
    assert (body.load_uint(32), body.skip_bits(32).load_uint(32)) == (wallet_id, seqno)
    order = MessageAny.deserialize(body.load_ref().begin_parse()).info
    assert (order.dest, order.value.grams) == (Address("0:" + "ab" * 32), 250_000_000)
