"""The two promises: what was released keeps working, and what was stored keeps opening.

Tests/Released holds each release's public names, and a file of each format. The rest comes from git.
"""

import copy
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from security_keys import signs
from test_examples import OUTPUTS

from host import BINARY, DOCUMENT, ROOT
from ton import SAMPLE, SERIAL

RELEASED = ROOT / "Tests/Released"
COMMITS = {"0.1.0": "aeab6a9", "0.2.0": "c77c346"}
PROSE = {"description", "x-orBytes"}
# A member is absent only where the release gave an error: `pinTriesLeft`, on an issued card over NFC.
WHERE_IT_FAILED = {"piv.getInfo: required"}


def from_history(*arguments):
    done = subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True)
    if done.returncode:
        pytest.skip("this checkout lacks the history")
    return done.stdout


def members(value):
    return {json.dumps(member) for member in (value if isinstance(value, list) else [value])}


def narrowings(old, new, path, is_param):
    """A param must still take all that it took. A result must keep its members and their types."""
    for key in (old.keys() | new.keys()) - PROSE:
        before, after = old.get(key), new.get(key)
        if key == "properties":
            for name, schema in (before or {}).items():
                yield from (
                    narrowings(schema, after[name], f"{path}.{name}", is_param) if name in after else [f"{path}.{name}"]
                )
        elif isinstance(before, dict) and isinstance(after, dict) and key != "default":
            yield from narrowings(before, after, path, is_param)
        elif before is None or after is None:
            if (before is None) == is_param or key == "default":
                yield f"{path}: {key}"
        elif key == "required":
            if not (members(after) <= members(before) if is_param else members(before) <= members(after)):
                yield f"{path}: {key}"
        elif key == "enum" or (key == "type" and is_param):
            if not members(before) <= members(after):
                yield f"{path}: {key}"
        elif after < before if "max" in key else after > before if "min" in key else after != before:
            yield f"{path}: {key}"


def breaks(old, new):
    def by_name(items, key="name"):
        return {item[key]: item for item in items}

    def positional(method):
        return [param["name"] for param in method["params"] if not param.get("x-named-only")]

    methods, notifications = by_name(new["methods"]), by_name(new["x-notifications"])
    for name, method in by_name(old["methods"]).items():
        if name not in methods:
            yield name
            continue
        before, after = by_name(method["params"]), by_name(methods[name]["params"])
        yield from (
            f"{name}.{key}"
            for key, param in after.items()
            if param["required"] and not before.get(key, {}).get("required")
        )
        if positional(methods[name])[: len(positional(method))] != positional(method):
            yield f"{name}: order"
        if method.get("x-step") and not methods[name].get("x-step"):
            yield f"{name}: as a step"
        for key, param in before.items():
            yield from (
                narrowings(param["schema"], after[key]["schema"], f"{name}.{key}", True)
                if key in after
                else [f"{name}.{key}"]
            )
        yield from narrowings(method["result"]["schema"], methods[name]["result"]["schema"], name, False)
    for name, notification in by_name(old["x-notifications"]).items():
        yield from (
            narrowings(notification["params"], notifications[name]["params"], name, False)
            if name in notifications
            else [name]
        )
    codes = {error["kind"]: error["code"] for error in new["x-errors"]}
    yield from (error["kind"] for error in old["x-errors"] if codes.get(error["kind"]) != error["code"])


@pytest.mark.parametrize("version", COMMITS)
def test_nothing_released_is_dropped_or_narrowed(version):
    released = json.loads(from_history("show", f"{COMMITS[version]}:protocol/openrpc.json"))
    assert released["info"]["version"] == version and set(breaks(released, DOCUMENT)) <= WHERE_IT_FAILED


def test_every_released_flag_and_name_of_the_clients_is_still_there():
    lister = [sys.executable, ROOT / "Tests/Wire/public_names.py", ROOT, BINARY]
    released = {name for path in RELEASED.glob("names-*.txt") for name in path.read_text().splitlines()}
    assert "shell --trace" in released
    assert released - set(subprocess.check_output(lister, text=True).splitlines()) == set()


@pytest.mark.parametrize(("version", "count"), [("0.1.0", 8), ("0.2.0", 11)])
def test_a_releases_clients_and_examples_run_on_this_worker(tmp_path, version, count):
    archive = from_history("archive", COMMITS[version], "protocol", "examples", "Tests/Node")
    subprocess.run(["tar", "-xC", tmp_path], input=archive, check=True)
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/cardpipe").symlink_to(tmp_path / "protocol/node")
    environment = os.environ | {"CARDPIPE_BIN": BINARY, "PYTHONPATH": str(tmp_path / "protocol/python")}
    environment["PATH"] = f"{os.path.dirname(BINARY)}:{os.environ['PATH']}"

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, input="000000\n123456\n", text=True)

    examples = [path for path in (tmp_path / "examples").iterdir() if path.name in OUTPUTS]
    assert len(examples) == count
    for path in examples:
        # The first release's kiosk did not convert the portrait.
        expected = OUTPUTS[path.name].replace("portrait.png.*", "")
        assert re.search(expected, run("node" if path.suffix == ".mjs" else sys.executable, path), re.DOTALL), path
    run(sys.executable, "examples/first_signature.py", BINARY)
    assert "10 PIN tries" in run("examples/card_report.sh", "examples/card_report.sh")
    run("node", "--test", "Tests/Node/client.test.mjs")


@pytest.mark.parametrize(
    "change",
    [
        lambda method: method.update(name="renamed"),
        lambda method: method.pop("x-step"),
        lambda method: method["params"].pop(),
        lambda method: method["params"].insert(0, method["params"].pop(1)),
        lambda method: method["params"][-1].update(required=True),
        lambda method: method["params"][0]["schema"].update({"x-maxBytes": 10}),
        lambda method: method["params"][1]["schema"].update(type="integer"),
        lambda method: method["result"]["schema"]["properties"].pop("message"),
        lambda method: method["result"]["schema"]["required"].clear(),
    ],
)
def test_the_comparison_notices_a_break(change):
    changed = copy.deepcopy(DOCUMENT)
    change(next(method for method in changed["methods"] if method["name"] == "ton.sign"))
    assert list(breaks(DOCUMENT, changed))


def test_a_released_home_opens(spawn, tmp_path):
    host = spawn("--simulate", "ton-new", "--home", shutil.copytree(RELEASED / "home", tmp_path / "home"))
    host.ton("verifyPassword", SAMPLE["authenticationPassword"], SAMPLE["initialVector"])
    assert host.ton("getAllSerialNumbers") == [SERIAL]
    assert host.cost("ton.verifyPinAndSign", "A4", 0, "5555") == 8, "its pin-doubt file is passed over"

    sealed = json.loads((RELEASED / "sealed.json").read_text())
    assert [key["backend"] for key in host.call("vault.listKeys")["keys"]] == ["software", "software", "tpm"]
    for name, pin in [("open", None), ("pinned", "1234")]:
        assert host.call("vault.decrypt", name=name, pin=pin, ciphertext=sealed[name])["data"] == "C0FFEE"
    assert host.call("vault.restore", sealed["backup"], "password")["data"] == "C0FFEE"
    host.ton("addRecoveryData", sealed["recoveryRecord"])
    assert host.ton("readRecoveryRecord", "password")["commonSecret"] == SAMPLE["commonSecret"]


def test_the_released_tags_and_security_key_open(spawn, tmp_path):
    host = spawn("--simulate", "none", "--cards", shutil.copytree(RELEASED / "cards", tmp_path / "cards"))
    for card in ("ntag", "desfire"):
        host.call("sim.insert", card)
        assert host.call("tag.read", password="C0FFEE42")["records"][0]["url"] == "https://example.com"
    host.call("sim.insert", "security-key")
    for key in ("piv:9a", "piv:82", "openpgp:sign"):
        signs(host, key)
    assert host.call("oath.getCodes", names=["counted"], password="password")["codes"][0]["code"] == "287082"


def test_the_released_scripted_card_and_nitrokey_open(spawn, tmp_path):
    host = spawn("--simulate", "none", "--cards", shutil.copytree(RELEASED / "cards", tmp_path / "cards"))
    host.call("sim.insert", "scripted")
    assert [host.call("card.transmit", "80CA0102")["data"] for _ in range(2)] == ["C0FFEE", ""]
    host.call("sim.insert", "nitrokey")
    signs(host, "piv:9a")


def test_a_released_home_under_a_keyring_opens(present, spawn, keyring, tmp_path):
    sample = json.loads((RELEASED / "keyring.json").read_text())
    attributes = ["application", "cardpipe", "purpose", "wrapping-key", "id", sample["id"]]
    assert (
        keyring.run("secret-tool", "store", "--label=sample", *attributes, input=sample["wrappingKey"]).returncode == 0
    )
    present("ton")
    host = spawn("--home", shutil.copytree(RELEASED / "sealed-home", tmp_path / "home"), env=keyring.environment)
    assert host.call("vault.decrypt", "sealed", sample["ciphertext"])["data"] == "C0FFEE"
    assert host.ton("getNumberOfKeys") == 0
