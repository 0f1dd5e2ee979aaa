"""The home: where it is, what is in it, and what happens when it fails."""

import contextlib
import fcntl
import hashlib
import json
import os
import random
import stat
import subprocess
import threading

import pytest

from host import BINARY, Failure, converse, line, only, request
from ton import SAMPLE, SAMPLE_MAC_KEY, SERIAL, Card

SAMPLE_KEY = {name: SAMPLE[name] for name in ("authenticationPassword", "commonSecret")} | {"serialNumber": SERIAL}
CREATE = line(request("ton.createKeyForHmac", SAMPLE_KEY))


def test_a_key_is_stored_privately_and_found_by_the_next_worker(spawn, tmp_path):
    home = tmp_path / "a home" / "$(deep)"
    converse(CREATE, "--simulate", "none", "--home", home, preexec_fn=lambda: os.umask(0))
    (path,) = (home / "ton").iterdir()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent, home)] == [0o600, 0o700, 0o700]
    record = json.loads(path.read_text())
    assert (record["version"], record["macKey"], record["trust"]) == (1, SAMPLE_MAC_KEY, "untested")
    host = spawn("--simulate", "ton-new", "--home", home)
    host.ton("verifyPassword", SAMPLE["authenticationPassword"], SAMPLE["initialVector"])
    assert host.ton("getNumberOfKeys") == 0
    host.ton("deleteKeyForHmac", SERIAL)
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "variables", "folder"),
    [
        (["--trace"], ["CARDPIPE_HOME", "XDG_DATA_HOME", "HOME"], "CARDPIPE_HOME"),
        (["--trace"], ["XDG_DATA_HOME", "HOME"], "XDG_DATA_HOME/cardpipe"),
        (["--trace"], ["HOME"], "HOME/.local/share/cardpipe"),
        (["--home", "flag"], ["CARDPIPE_HOME"], "flag"),
        (["--simulate", "ton"], ["CARDPIPE_HOME", "XDG_DATA_HOME", "HOME"], None),
    ],
)
def test_where_the_home_is(tmp_path, flags, variables, folder):
    (reply,) = converse(CREATE, *flags, env=only(**{name: str(tmp_path / name) for name in variables}), cwd=tmp_path)
    assert "result" in reply
    assert list(tmp_path.rglob("*.json")) == ([tmp_path / folder / f"ton/{SERIAL}.json"] if folder else [])


def test_without_any_home_the_error_says_how_to_give_one():
    assert "--home" in converse(CREATE, "--trace", env=only())[0]["error"]["message"]


DAMAGE = {
    "empty": lambda text: "",
    "cut short": lambda text: text[:80],
    "one digit of the key": lambda text: text.replace(SAMPLE_MAC_KEY[:8], "803BB791"),
    "newer version": lambda text: text.replace('"version":1', '"version":3'),
    "huge": lambda text: "[" * 10**6,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_and_left_alone_before_the_card_is_changed(spawn, tmp_path, damage):
    converse(CREATE, "--home", tmp_path)
    path = tmp_path / f"ton/{SERIAL}.json"
    path.write_text(damaged := DAMAGE[damage](path.read_text()))
    host = spawn("--simulate", "ton-new", "--home", tmp_path)
    host.ton("changePin", "5555", "7777")
    text = host.fails("corrupt", "ton.turnOnWallet", **SAMPLE)["text"]
    assert str(path) in text and ("newer" in text) == (damage == "newer version")
    host.fails("corrupt", "ton.createKeyForHmac", **Card(host).key_params())
    host.fails("corrupt", "ton.deleteKeyForHmac", SERIAL)
    host.ton("changePin", "7777", "5555")
    assert path.read_text() == damaged and host.ton("getTonAppletState") == "new"


@pytest.fixture(params=["full", "read-only"])
def failing_disk(request, isolated, tmp_path):
    """A small disk, and a function that makes it fail."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", tmp_path], check=True)

    def fail():
        if request.param == "read-only":
            subprocess.run(["mount", "-o", "remount,ro,bind", tmp_path], check=True)
        with pytest.raises(OSError):
            (tmp_path / "ballast").write_bytes(bytes(1 << 20))

    yield fail
    subprocess.run(["umount", "-l", tmp_path], check=True)


def test_a_failing_disk_is_found_before_the_card_is_changed(spawn, tmp_path, failing_disk):
    host = spawn("--simulate", "ton", "--home", tmp_path)
    untested = Card.known(host)
    failing_disk()
    assert host.fails("storage", "ton.getNumberOfKeys")["code"] == "60004"

    Card(host)
    host.ton("verifyPinAndSign", "A4", 0, "5555")
    assert host.ton("getNumberOfKeys") == 0

    for has_seed in (True, False):
        card = Card(host, state="new", seed=has_seed)
        before = host.apdus
        host.fails("storage", "ton.turnOnWallet", **card.papers)
        assert host.apdus - before == (5 if has_seed else 1)
    assert host.ton("getAllSerialNumbers") == sorted([SERIAL, untested.serial])


def test_a_home_that_is_a_file_is_a_storage_error(spawn, tmp_path):
    (tmp_path / "file").touch()
    host = spawn("--simulate", "none", "--home", tmp_path / "file")
    assert "Not a directory" in host.fails("storage", "ton.getAllSerialNumbers")["text"]
    host.fails("storage", "ton.isKeyForHmacExist", SERIAL)


def test_workers_killed_at_random_lose_no_key_and_no_count(spawn, tmp_path):
    acknowledged, rejections = [], []

    def live_and_die(seed):
        chance = random.Random(seed)
        for life in range(12):
            host = spawn("--simulate", "ton-new", "--home", tmp_path)
            host.ton("verifyPassword", SAMPLE["authenticationPassword"], SAMPLE["initialVector"])
            card = Card(host)
            threading.Timer(chance.uniform(0, 0.05), host.process.kill).start()
            with contextlib.suppress(EOFError, BrokenPipeError):
                for turn in range(15):
                    card.give_key(serialNumber=(serial := f"{seed}{life:03}{turn:020}"))
                    acknowledged.append(serial)
                    card.give_key(commonSecret="00" * 32)
                    with pytest.raises(Failure) as failure:
                        host.ton("getNumberOfKeys", force=["macFailures"])
                    rejections.append(failure.value.data.get("sw") == "8F03")
            host.process.wait()

    threads = [threading.Thread(target=live_and_die, args=[seed]) for seed in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(spawn("--home", tmp_path).ton("getAllSerialNumbers")) >= set(acknowledged) > set()
    count = json.loads((tmp_path / f"ton/{SERIAL}.json").read_text())["unprovenMacs"]
    assert 0 < sum(rejections) <= count <= sum(rejections) + 4 * 12


def rewrite(path, /, **changes):
    content = json.loads(path.read_text()) | changes
    del content["checksum"]
    checksum = hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest().upper()
    path.write_text(json.dumps({**content, "checksum": checksum}, indent=2))


def test_a_relative_data_home_is_ignored(tmp_path):
    converse(CREATE, "--trace", env=only(XDG_DATA_HOME="relative", HOME=str(tmp_path)), cwd=tmp_path)
    assert list(tmp_path.rglob("*.json")) == [tmp_path / f".local/share/cardpipe/ton/{SERIAL}.json"]


@pytest.mark.parametrize(
    ("name", "member", "value"),
    [
        (f"ton/{SERIAL}.json", "serialNumber", "1" * 24),
        (f"ton/{SERIAL}.json", "unprovenMacs", -1),
        (f"ton/{SERIAL}.json", "version", "1"),
        (f"ton/{SERIAL}.json", "macKey", "00"),
        (f"ton/{SERIAL}.json", "trust", "blind"),
        ("vault/key.json", "name", "other"),
        ("vault/key.json", "publicKey", "04"),
        ("vault/key.json", "blob", "00"),
    ],
)
def test_a_right_checksum_does_not_excuse_a_wrong_content(spawn, tmp_path, name, member, value):
    host = spawn("--simulate", "ton", "--home", tmp_path)
    host.ton("getNumberOfKeys"), host.call("vault.createKey", "key")
    use = ["ton.isKeyForHmacExist", SERIAL] if name.startswith("ton") else ["vault.sign", "key", "00"]
    rewrite(tmp_path / name)
    host.call(*use)
    rewrite(tmp_path / name, **{member: value})
    assert "left as it is" in host.fails("corrupt", *use)["text"]


@pytest.mark.parametrize("failing_disk", ["read-only"], indirect=True)
def test_nothing_can_be_made_or_removed_on_a_read_only_disk(spawn, tmp_path, failing_disk):
    host = spawn("--simulate", "none", "--home", tmp_path)
    host.call("vault.createKey", "key")
    failing_disk()
    assert "Cannot remove" in host.fails("storage", "vault.deleteKey", "key")["text"]
    assert "Cannot create" in host.fails("storage", "ton.createKeyForHmac", **SAMPLE_KEY)["text"]
    assert [key["name"] for key in host.call("vault.listKeys")["keys"]] == ["key"]
    doctor = subprocess.run([BINARY, "doctor", "--simulate=none", "--home", tmp_path], capture_output=True, text=True)
    assert doctor.returncode == 1 and "cannot be written" in doctor.stdout


def test_a_sample_key_that_cannot_be_stored_is_reported_and_stops_only_what_needs_it(spawn, tmp_path):
    (tmp_path / "file").touch()
    host = spawn("--simulate", "ton", "--home", tmp_path / "file", stderr=subprocess.PIPE)
    assert host.ton("getSerialNumber") == SERIAL and b"Not a directory" in host.process.stderr.readline()
    assert "Not a directory" in host.fails("storage", "ton.createKeyForHmac", **SAMPLE_KEY)["text"]


def test_a_lock_that_is_never_released_ends_in_an_error(spawn, tmp_path):
    (tmp_path / "ton").mkdir()
    lock = os.open(tmp_path / "ton", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    host = spawn("--home", tmp_path)
    assert "Cannot lock" in host.fails("storage", "ton.createKeyForHmac", **SAMPLE_KEY)["text"]
    os.close(lock)
    host.ton("createKeyForHmac", **SAMPLE_KEY)


def test_a_damaged_key_under_a_pin_is_not_blamed_on_the_pin(spawn, tmp_path):
    host = spawn("--simulate", "none", "--home", tmp_path)
    host.call("vault.createKey", name="key", pin="1234")
    rewrite(tmp_path / "vault/key.json", blob="00")
    host.fails("corrupt", "vault.sign", name="key", data="", pin="1234")
