"""The declarations: the OpenRPC document, the files made from it, and the truth of its examples."""

import copy
import json
import re
import subprocess
import sys

import jsonschema
import pytest
from generator import model
from referencing import Registry
from referencing.jsonschema import DRAFT7

from host import BINARY, DOCUMENT, ERROR_CODES, METHODS, ROOT
from ton import Card

NEEDS_NEW_CARD = re.compile("turnOnWallet|verifyPassword|Hashes|HashOf")
SAMPLE_CARDS = {"passport": "passport", "tag": "tag"} | dict.fromkeys(["piv", "openpgp", "oath"], "security-key")
# Their results hold random values, or are cut short.
UNREPEATABLE = re.compile(
    r"getSault|sim.(create|stats)|identify|discover|passport.(read|verify)|vault.(?!verify|de|restore)|key.(list|get|sign|create|encrypt)"
    r"|piv.(generate|getCert|attest|verify)|openpgp"
)


def example(name):
    (example,) = METHODS[name]["examples"]
    return {param["name"]: param["value"] for param in example["params"]}, example["result"]["value"]


def test_discovery_gives_the_document_and_the_generated_files_are_fresh(host):
    assert host.call("rpc.discover") == DOCUMENT
    subprocess.run([sys.executable, ROOT / "protocol/generate.py", "--check", BINARY], check=True)


def test_the_document_fits_the_openrpc_meta_schema(shared):
    meta, tools = (json.loads((shared / f"openrpc/{n}.json").read_text()) for n in ("openrpc-1.3", "json-schema-tools"))
    del meta["$schema"], tools["$schema"]
    base = tools["$id"].rstrip("/")
    registry = Registry().with_resources((uri, DRAFT7.create_resource(tools)) for uri in (base, base + "/"))
    validator = jsonschema.Draft7Validator(meta, registry=registry)
    validator.validate(DOCUMENT)
    assert not validator.is_valid({**DOCUMENT, "methods": [{"name": "no params"}]})


def test_the_manual_lists_every_error_kind():
    rows = re.findall(r"^\| `(\w+)` \| (-?\d+) \|", (ROOT / "protocol/methods.md").read_text(), re.MULTILINE)
    assert {kind: int(code) for kind, code in rows} == ERROR_CODES


def members_of(schema):
    """Every name in a schema, with the schema that it has."""
    for name, member in schema.get("properties", {}).items():
        yield name, member
        yield from members_of(member)
    if "items" in schema:
        yield from members_of(schema["items"])


@pytest.mark.parametrize("name", METHODS)
def test_names_follow_the_conventions(name):
    camel_case = "[a-z]+[0-9]*([A-Z][a-z]+[0-9]*)*"
    method = METHODS[name]
    params = {param["name"]: param for param in method["params"]}
    assert re.fullmatch(rf"([a-z]+\.|\$/){camel_case}", name)
    assert name.startswith("sim.") or ("reader" in params) == ("timeoutMs" in params)
    assert not any(param["required"] and param.get("x-named-only") for param in params.values())
    assert all(text[-1] == "." for text in [method["summary"], *(param["summary"] for param in params.values())])

    declared = {"properties": {name: param["schema"] for name, param in params.items()}}
    for member, schema in [*members_of(declared), *members_of(method["result"]["schema"])]:
        assert re.fullmatch(camel_case, member)
        assert member.endswith("Base64") == (schema.get("contentEncoding") == "base64")
        assert not member.endswith("Ms") or "integer" in schema["type"]
    for name, param in params.items():
        assert param["schema"].get("writeOnly") or not re.search("pin$|password|secret", name, re.IGNORECASE)


def test_ton_methods_have_the_card_apis_names_and_order(shared):
    functions = json.loads((shared / "ton-card/api.json").read_text())["functions"]
    expected = {}
    for function in functions:
        if "onlyIn" not in function and function["name"] != "setCurrentSerialNumber":
            params = [param.get("documentedAs", param["name"]) for param in function["params"]]
            expected.setdefault("ton." + function["name"], params)
    assert len(expected) == 64
    assert {
        name: [param["name"] for param in METHODS[name]["params"] if not param.get("x-named-only")] for name in expected
    } == expected


# Here pin.provide has no request to answer, and reader.signal no reader that beeps. Each has tests of its own.
@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("pin.provide", "reader.signal")])
def test_each_example_is_true(spawn, name):
    params, result = example(name)
    for param in METHODS[name]["params"]:
        if param["name"] in params:
            jsonschema.validate(params[param["name"]], param["schema"])
    jsonschema.validate(result, METHODS[name]["result"]["schema"])

    is_new = NEEDS_NEW_CARD.search(name)
    namespace = name.split(".")[0]
    host = spawn("--simulate", SAMPLE_CARDS.get(namespace, "ton-new" if is_new else "ton"))
    if name == "passport.verify":
        params["files"] = host.call("passport.read", can="123456", includeFiles=True)["files"]
    if name == "sim.removeReader":
        host.call("sim.addReader", **params)
    if name.startswith("ton.") and not is_new:
        prepare_card(host, name)
    if name.startswith("vault.") and name != "vault.createKey":
        params |= {key: value for key, value in vault_values(host, name).items() if key in params}
    if name == "key.createCertificateRequest":
        host.call("vault.createKey", "login")
    if name == "key.decrypt":
        host.call("vault.createKey", "login")
        params |= host.call("key.encrypt", [host.call("key.getPublicKey", "vault:login")["age"]], "C0FFEE")
    if name == "key.verify":
        params["publicKey"] = host.call("key.getPublicKey", "ton:0")["openssh"]
        params["armored"] = host.call("key.sign", **example("key.sign")[0])["armored"]
    if name == "piv.putCertificate":
        params |= host.call("piv.getCertificate", "9a")
    if name == "piv.verifyAttestation":
        params = host.call("piv.attest", "9a") | {"trust": [str(ROOT / "examples/virtual-attestation-root.pem")]}
    actual = host.call(name, **params)
    assert actual.keys() >= result.keys() if UNREPEATABLE.search(name) else actual == result


def vault_values(host, name):
    """Whole values for those that the examples cut short."""
    values = host.call("vault.createKey", "login")
    for method in ("vault.sign", "vault.encrypt", *["vault.backup"] * (name == "vault.restore")):
        values |= host.call(method, **example(method)[0])
    return values


def prepare_card(host, name):
    """Puts the sample card into the state that the examples speak of."""
    recovery = "ton.storeRecoveryRecord" if "RecoveryRecord" in name else "ton.addRecoveryData"
    for earlier in ("ton.addKeyIntoKeyChain", recovery, "ton.setDeviceLabel", "ton.verifyPin"):
        if earlier != name:
            host.call(earlier, **example(earlier)[0])
    if "NumOfPackets" in name or "finishDelete" in name:
        Card(host).begin_delete()
    if name == "ton.generateSeed":
        host.ton("resetWallet", force=["unnamedCard"])


@pytest.mark.parametrize("name", [name for name in METHODS if name.startswith("ton.")])
def test_each_ton_method_fails_cleanly(host, name):
    params = example(name)[0]
    declared = {param["name"]: param for param in METHODS[name]["params"]}
    for param in declared:
        assert host.fails("invalidParams", name, **{**params, param: {}})["param"] == param
        if declared[param]["required"]:
            assert host.fails("invalidParams", name, **{**params, param: None})["param"] == param
    assert host.apdus == 0

    if "timeoutMs" in declared:
        error = host.fails("wrongCard", name, **{**params, "serialNumber": "1" * 24})
        assert (error["code"], error["errorTypeId"], host.apdus) == ("70000", "7", 4 if "erifyPin" in name else 2)
        host.call("sim.remove")
        error = host.fails("timeout", name, **params, timeoutMs=0)
        assert (error["code"], error["outcome"]) == ("20000", "notDone")


def test_the_generator_knows_an_envelope_by_its_mark_and_not_by_a_members_name():
    method = copy.deepcopy(METHODS["ton.getCsn"])
    assert model.Method.parse(method).unwrapping == ["message", True, True, None]
    del method["result"]["schema"]["x-envelope"]
    parsed = model.Method.parse(method)
    assert parsed.unwrapping == [None, {"message": True}, False, None] and "status" in parsed.result["properties"]


def test_two_shapes_with_one_title_are_an_error():
    document = copy.deepcopy(DOCUMENT)
    model.check_titles(document)
    next(m for m in document["methods"] if m["name"] == "vault.createKey")["result"]["schema"]["required"].pop()
    with pytest.raises(ValueError, match="title Key"):
        model.check_titles(document)
