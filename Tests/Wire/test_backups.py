"""Backups and recovery records, against the real age."""

import base64
import json
import re
import subprocess

import pytest

from host import eventually
from terminal import Terminal
from ton import RECORD, SAMPLE, Card, some_bytes

PASSWORD = "p\u00e4ss word"


def age(folder, data, *flags):
    """Runs age, which takes a passphrase only from a terminal."""
    (folder / "in").write_bytes(data)
    terminal = Terminal()
    process = subprocess.Popen(
        ["age", *flags, "-o", folder / "out", folder / "in"], preexec_fn=terminal.adopt, stdin=terminal.theirs
    )
    for prompt in [b"Enter passphrase", b"Confirm passphrase"][: 1 + ("-p" in flags)]:
        terminal.expect(prompt)
        eventually(lambda: not terminal.echoes)
        terminal.type(PASSWORD.encode() + b"\n")
    assert process.wait() == 0
    # It makes no file for an empty plaintext.
    output = (folder / "out").read_bytes() if (folder / "out").exists() else b""
    (folder / "out").unlink(missing_ok=True)
    return output


def binary(armored):
    return base64.b64decode(re.sub("-----.*-----", "", armored))


@pytest.mark.parametrize("size", [0, 65_536, 200_000])
def test_age_opens_ours_and_we_open_ages(host, tmp_path, size):
    data = some_bytes(size)
    backup = host.call("vault.backup", data, PASSWORD)["backup"]
    assert b" 18\n" in binary(backup)[:80]
    assert age(tmp_path, backup.encode(), "-d") == bytes.fromhex(data)
    assert host.call("vault.restore", age(tmp_path, bytes.fromhex(data), "-p", "-a").decode(), PASSWORD)["data"] == data


def test_a_backup_that_has_been_through_mail_opens(host):
    backup = host.call("vault.backup", "0102", PASSWORD)["backup"]
    mailed = "\ufeff\r\nHere it is:\r\n\r\n" + backup.replace("\n", " \r\n") + "\r\n-- \r\nMe"
    for text in (mailed, binary(backup).hex()):
        assert host.call("vault.restore", text, PASSWORD)["data"] == "0102"


def test_each_kind_of_bad_backup_has_its_own_error(host):
    armored = host.call("vault.backup", some_bytes(70_000), PASSWORD)["backup"]
    good = binary(armored)
    assert PASSWORD + "!" not in str(host.fails("wrongSecret", "vault.restore", armored, PASSWORD + "!"))
    assert (
        host.fails("refused", "vault.restore", good.replace(b" 18\n", b" 21\n").hex(), PASSWORD)["guard"]
        == "workFactor"
    )
    last_chunk = 70_000 - 65_536 + 16
    for backup, cause in [
        (good[:-1] + bytes([good[-1] ^ 1]), "changed or cut short"),
        (good[:-last_chunk], "changed or cut short"),
        (good[:100], "header is damaged"),
        (good.replace(b"scrypt ", b"scrypt A"), "header is damaged"),
        (good[: good.index(b"\n", good.index(b"\n--- ") + 1) + 1], "changed or cut short"),
        (good.replace(b" 18\n", b" 018\n"), "header is damaged"),
        (good.replace(b"scrypt", b"X25519"), "not encrypted to a password"),
        (good.replace(b"/v1", b"/v2"), "not an age v1"),
    ]:
        assert cause in host.fails("corrupt", "vault.restore", backup.hex(), PASSWORD)["text"]
    assert "cut short" in host.fails("corrupt", "vault.restore", armored[:500], PASSWORD)["text"]
    assert "JSON" in host.fails("corrupt", "vault.restore", json.dumps({"backup": armored}), PASSWORD)["text"]
    assert "vivopay" in host.fails("corrupt", "vault.restore", "00" * 40, PASSWORD)["text"]


def test_a_ping_and_a_cancel_overtake_scrypt(host):
    ids = [host.send("vault.backup", "01", PASSWORD) for _ in range(20)]
    assert host.is_pending(ids[-1])
    for id in reversed(ids):
        host.cancel(id)
    assert host.error(ids[-1])["kind"] == "cancelled"


def test_vivopays_format(host, shared):
    for vector in json.loads((shared / "vault/vectors.json").read_text())["vivoPayBackup"]["vectors"]:
        assert (
            host.call("vault.restore", vector["combined"], vector["password"], "vivopay")["data"]
            == vector["plaintext"].upper()
        )


def test_vivopay_round_trip_and_errors(host):
    backup = host.call("vault.backup", "0102", PASSWORD, "vivopay")["backup"]
    assert host.call("vault.restore", f"\r\n{backup[:20]}\r\n{backup[20:]}\n", PASSWORD, "vivopay")["data"] == "0102"
    host.fails("wrongSecret", "vault.restore", backup, "other", "vivopay")
    host.fails("corrupt", "vault.restore", backup[:54], PASSWORD, "vivopay")


def test_a_recovery_record_is_an_age_file_and_restores_the_mac_key(host, tmp_path):
    card = Card(host, state="active")
    record = {**RECORD, **card.key_params()}
    del record["serialNumber"]
    host.fails("notFound", "ton.readRecoveryRecord", PASSWORD)
    host.call("sim.fault", removeAfter=8, loseResponse=True)
    id = host.send("ton.storeRecoveryRecord", **record, password=PASSWORD)
    assert host.prompt(id) == "removed"
    card.insert()
    host.result(id)

    stored = json.loads(age(tmp_path, bytes.fromhex(host.ton("getRecoveryData")), "-d"))
    assert stored == {**RECORD, "p1": record["authenticationPassword"], "cs": record["commonSecret"]}
    host.fails("wrongSecret", "ton.readRecoveryRecord", "other")
    assert host.ton("readRecoveryRecord", PASSWORD) == {**record, "status": "ok"}
    host.fails("missingKey", "ton.getNumberOfKeys")
    host.ton("readRecoveryRecord", password=PASSWORD, restoreKey=True)
    assert host.ton("getNumberOfKeys") == 0


def test_recovery_data_that_is_no_record(host):
    card = Card(host)
    for data in ("0102", binary(host.call("vault.backup", b'{"p1":1}'.hex(), PASSWORD)["backup"]).hex()):
        host.ton("resetRecoveryData", serialNumber=card.serial)
        host.ton("addRecoveryData", data)
        assert "not a recovery record" in host.fails("corrupt", "ton.readRecoveryRecord", PASSWORD)["text"]
    host.fails("alreadyExists", "ton.storeRecoveryRecord", *RECORD.values(), *list(SAMPLE.values())[:2], PASSWORD)


@pytest.mark.parametrize("part", ["authenticationPassword", "commonSecret"])
@pytest.mark.parametrize("stored", ["no key", "an untested key", "an accepted key"])
def test_papers_that_are_not_the_cards_are_not_stored(host, stored, part):
    card = Card(host, state="active") if stored == "no key" else Card.known(host)
    if stored == "an accepted key":
        host.ton("getNumberOfKeys")
    host.fails("wrongSecret", "ton.storeRecoveryRecord", **card.record(**{part: SAMPLE[part]}))
    assert host.ton("isRecoveryDataSet") is False
    assert host.ton("isKeyForHmacExist", card.serial) is (stored != "no key")
    assert card.mac_tries_left() == (20 if stored == "an accepted key" else 19)


def test_checking_papers_is_under_the_guard_on_macs(host):
    card = Card(host, state="active")
    for attempt in range(5):
        card.give_key(commonSecret=some_bytes(32, attempt))
        host.fails("missingKey", "ton.getNumberOfKeys")
    assert host.fails("refused", "ton.storeRecoveryRecord", **card.record())["guard"] == "macFailures"
    assert card.mac_tries_left() == 15
