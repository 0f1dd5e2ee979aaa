"""Small requests that could ask for any amount of memory or time, in a worker that has little of either."""

import itertools
import json
import resource
import subprocess

import limits
import pytest
from test_command_line import call
from test_process import start

from host import BINARY, PATIENCE, converse, line, request
from passports import Chip
from ton import some_bytes, step

MARKS = "\u0316\u0301" * 100_000


def confine():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)


@pytest.fixture
def host(spawn):
    return spawn("--simulate", "ton", preexec_fn=confine)


@pytest.mark.parametrize("limit", limits.LIMITS, ids=lambda limit: limit.name)
def test_a_limit_is_where_the_manual_puts_it(limit):
    assert [limits.cost(BINARY, limit, limit.size + more).is_refused for more in (0, 1)] == [False, True]


def test_references_cannot_multiply_a_result(host):
    host.call("vault.createKey", "key")
    many = {"trust": [{"$ref": "/large/ciphertext"}] * 4000}
    steps = [step("vault.encrypt", "large", ["key", "00" * 1_000_000]), step("passport.checkTrust", params=many)]
    error = host.fails("invalidParams", "chain.run", steps)
    assert "references stand for over 32 MiB" in error["text"] and error["completed"] == ["large"]


def test_a_chains_results_are_bounded(host):
    chip = Chip(host, dg2Bytes=500_000, extendedLength=65_535)
    again = step("passport.verify", params={"files": {"$ref": "/read/files"}, "includeFiles": True})
    steps = [step("passport.read", "read", {**chip.params, "includeFiles": True}), *[again] * 255]
    error = host.fails("invalidParams", "chain.run", steps)
    assert "over 32 MiB" in error["text"] and 15 < len(error["completed"]) < 25


def test_a_batch_starts_no_queued_request_once_its_answers_are_too_large(host):
    chip = Chip(host, dg2Bytes=500_000, extendedLength=65_535)
    reading = request("passport.read", {**chip.params, "includeFiles": True})
    host.write(line([reading] * 1000))
    while not (answers := host.lines.get(timeout=PATIENCE)).startswith(b"["):
        pass
    errors = [reply["error"]["data"] for reply in json.loads(answers) if "error" in reply]
    assert len(answers) < 20 << 20 and errors == [{"kind": "busy", "outcome": "notDone"}] * len(errors)


def test_cancelled_requests_keep_no_memory(spawn):
    host = spawn("--simulate", "none", "--ask-pin", "host", preexec_fn=confine)
    host.call("vault.createKey", name="key", pin="1")
    host.notification("pin.requested", id=host.send("vault.sign", "key", "00"))
    for _ in range(20):
        id = host.send("vault.encrypt", "key", "00" * 4_000_000)
        host.cancel(id)
        assert host.error(id)["kind"] == "cancelled"
    assert host.status("VmRSS") < 64_000


def test_progress_under_a_long_id_is_not_queued_without_end():
    with start("--simulate", "ton", "--trace", stderr=subprocess.PIPE, bufsize=0, preexec_fn=confine) as worker:
        worker.stdin.write(line(request("ton.addKeyIntoKeyChain", [some_bytes(8192)], "x" * 5_000_000)))
        # Output queues only while it is unread, so the trace says when most of the key's 95 APDUs are past.
        apdus = (text for text in worker.stderr if b"apdu" in text)
        assert len(list(itertools.islice(apdus, 80))) == 80
        *progress, answer = worker.communicate(timeout=PATIENCE)[0].splitlines()
    assert "result" in json.loads(answer) and len(progress) < 20


@pytest.mark.parametrize(
    "message",
    [
        request("a" + MARKS),
        request("server.ping", {"a" + MARKS: 1, "a" + MARKS[::-1]: 2}),
        request("card.wait", {"for": MARKS}),
        {"a" + MARKS: 1, **request("server.ping")},
    ],
    ids=["a method", "keys", "a value", "beside the id"],
)
def test_a_long_run_of_combining_marks_is_refused_under_its_id(message):
    (reply,) = converse(line(message), preexec_fn=confine)
    assert reply["id"] == 1 and "combining marks" in reply["error"]["message"]


def test_a_file_of_params_with_very_many_members():
    status, _, errors = call("server.ping", "@-", input=json.dumps(dict.fromkeys(range(500_000))).encode())
    assert status == 2 and "256 members" in errors
