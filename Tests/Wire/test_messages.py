"""JSON-RPC 2.0, its two framings and its limits."""

import json
import subprocess

import pytest

from host import BINARY, converse, line, request

PING = line(request("server.ping"))
PONG = {"jsonrpc": "2.0", "id": 1, "result": {}}


def kinds(data):
    return [(reply["id"], reply.get("error", {}).get("data", {}).get("kind")) for reply in converse(data)]


def run(data):
    return subprocess.run([BINARY, "--simulate", "ton"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("id", ["0", "-0", "1.0", "1e3", "1.50", "18446744073709551617", '""', '"a\\"b"', "null"])
def test_an_id_is_echoed_as_written(id):
    assert run(b'{"jsonrpc":"2.0","id":%s,"method":"server.ping"}' % id.encode()).decode() == (
        f'{{"jsonrpc":"2.0","id":{id},"result":{{}}}}\n'
    )


def test_output_is_ascii_whatever_the_id():
    id = "é\U0001f4b3\x1b[2J\x7f\u2028"
    assert converse(json.dumps(request("server.ping", id=id), ensure_ascii=False).encode())[0]["id"] == id


@pytest.mark.parametrize(
    "text",
    [
        *(b"{", b"[1,]", b'{"a":1,}', b"{'a':1}", b"{a:1}", b'{"a" 1}', b"nul", b"NaN", b"01", b"1.", b".5", b"+1"),
        *(b"1.2.3", b"1e", b"-", b'"\\x"', b'"\\u12"', b'"\\ud800"', b'"\\udc00\\ud800"', b'"\t"', b'"a', b"{} {}"),
        *(b'"\xff"', b'"\xc0\x80"', b'"\xed\xa0\x80"', b'{"a":1,"a":2}', b"// comment", b"\x00"),
        b"[1 2]",
        json.dumps(dict.fromkeys(range(40), 0)).encode()[:-1] + b',"7":1}',
    ],
)
def test_malformed_json_is_a_parse_error_and_the_worker_goes_on(text):
    assert kinds(text + b"\n" + PING) == [(None, "parseError"), (1, None)]


@pytest.mark.parametrize(
    ("message", "id"),
    [
        (1, None),
        ([], None),
        ({}, None),
        ({"id": 1, "method": "server.ping"}, 1),
        ({"jsonrpc": 2.0, "id": 1, "method": "server.ping"}, 1),
        ({"jsonrpc": "2.0", "id": 1}, 1),
        ({"jsonrpc": "2.0", "method": 1, "params": "bar"}, None),
        ({"jsonrpc": "2.0", "id": True, "method": "server.ping"}, None),
        ({"jsonrpc": "2.0", "id": 1, "method": "server.ping", "params": 3}, 1),
    ],
)
def test_what_is_not_a_request_is_invalid(message, id):
    assert kinds(line(message)) == [(id, "invalidRequest")]


def test_notifications_run_and_get_no_answer_even_when_they_fail():
    def notification(method):
        return {"jsonrpc": "2.0", "method": method}

    data = line(notification("sim.remove")) + line(notification("nope")) + line([notification("server.ping")] * 2)
    (reply,) = converse(data + line(request("reader.list")))
    assert reply["result"]["readers"][0]["cardPresent"] is False


def test_a_batch_is_answered_once_and_in_order():
    batch = [request("ton.getSerialNumber", id="slow"), {"jsonrpc": "2.0", "method": "server.ping"}, 7]
    (replies,) = converse(line([*batch, request("nope", id=2), request("server.ping", id=3)]))
    assert [(reply["id"], "result" in reply) for reply in replies] == [
        ("slow", True),
        (None, False),
        (2, False),
        (3, True),
    ]


def test_an_id_that_is_used_twice_is_answered_twice():
    assert kinds(line(request("ton.getCsn")) * 2) == [(1, None)] * 2


def test_unknown_names_suggest_the_nearest(host):
    assert 'Did you mean "ton.getPublicKey"' in host.fails("methodNotFound", "ton.getPubicKey")["text"]
    assert 'Did you mean "ton.verifyPinAndSign"' in host.fails("methodNotFound", "verifyPinAndSign")["text"]
    error = host.fails("invalidParams", "ton.getPublicKey", hd_index=1)
    assert error["param"] == "hd_index" and 'Did you mean "hdIndex"' in error["text"]


def test_sim_methods_say_why_they_are_missing(spawn):
    assert "--simulate" in spawn().fails("methodNotFound", "sim.remove")["text"]


def test_values_are_read_as_people_write_them(host):
    expected = host.ton("verifyPinAndSign", data="A456", hdIndex=65, pin="5555")
    serial = "5043-9480-2433 9011 2681 3236"
    for data, index in [("a456", "65"), ("0xA456", "065"), ("a4 56", 65.0), ("A4:56", 6.5e1)]:
        assert host.ton("verifyPinAndSign", data, index, "5555") == expected
        assert host.ton("verifyPinAndSign", data=data, hdIndex=index, pin="5555", serialNumber=serial, force=None) == (
            expected
        )


def test_params_that_we_add_have_no_position(host):
    assert "by name" in host.fails("invalidParams", "ton.getPublicKey", 1, "504394802433901126813236")["text"]


@pytest.mark.parametrize(
    "data",
    [b"\xef\xbb\xbf" + PING, PING[:-1] + b"\r\n", b"\n \r\n\t\n" + PING + b"\n\n", PING[:-1], b"  " + PING],
    ids=["bom", "crlf", "blank lines", "no last line feed", "indented"],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert converse(data) == [PONG]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PING.decode().encode("utf-16"), "UTF-16"),
        (PING.decode().encode("utf-16-be"), "UTF-16"),
        (json.dumps(request("server.ping"), indent=2).encode(), "line of its own"),
        (PING.replace(b"\n", b"\r") * 2, "CR alone"),
        (PING.decode().replace('"', "\u201c").encode(), "curly quote"),
        (PING.replace(b"ping", b"p\xe9ng"), "UTF-8"),
        (b"```json", "Markdown"),
        (b"// my requests", "comments"),
        (PING.replace(b"}", b", }"), "comma"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_why(data, cause):
    replies = converse(data)
    assert cause in replies[0]["error"]["message"]
    assert not any("result" in reply for reply in replies)


def framed(message, header=b"Content-Length: %d\r\n\r\n"):
    body = json.dumps(message, indent=1, ensure_ascii=False).encode()
    return header % len(body) + body


def unframe(output):
    messages = []
    while output:
        header, output = output.split(b"\r\n\r\n", 1)
        length = int(header.removeprefix(b"Content-Length: "))
        messages.append(json.loads(output[:length]))
        output = output[length:]
    return messages


def test_a_header_switches_both_directions_to_lsp_framing():
    typed = b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\ncontent-length:%d\r\n\r\n"
    output = run(framed(request("server.ping", id="é"), typed) + framed(request("ton.getMaxPinTries", id=2)))
    assert [message["id"] for message in unframe(output)] == ["é", 2]


@pytest.mark.parametrize(
    "bad", [b"Content-Length: x\r\n\r\n", b"Content-Type: a\r\n\r\n", b"Content-Length: 2\r\n\r\n{ }", PING]
)
def test_lsp_framing_recovers_from_a_bad_frame(bad):
    first, error, last = unframe(run(framed(request("server.ping")) + bad + framed(request("server.ping"))))
    assert (first, error["error"]["code"], last) == (PONG, -32700, PONG)


@pytest.mark.parametrize("length", [-3, 18], ids=["in its body", "in its header"])
def test_an_lsp_frame_that_is_cut_short_is_reported(length):
    assert unframe(run(framed(request("server.ping"))[:length]))[0]["error"]["code"] == -32700


def test_limits_hold_to_the_unit():
    def padded(size):
        return PING[:-1].ljust(size) + b"\n"

    def nested(depth):
        return line(request("server.ping"))[:-2] + b',"x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}\n"

    over = (None, "invalidRequest")
    assert kinds(padded(16 << 20) + padded((16 << 20) + 1) + PING) == [(1, None), over, (1, None)]
    assert kinds(nested(64) + nested(65) + b"[" * 100_000 + b"\n") == [(1, None), over, over]
    assert kinds(line([0] * (3 << 20)) + PING) == [over, (1, None)]
    assert len(converse(line([request("server.ping")] * 1024))[0]) == 1024
    assert kinds(line([request("server.ping")] * 1025)) == [over]
    oversized = b"Content-Length: %d\r\n\r\n" % (17 << 20) + b" " * (17 << 20)
    assert [message["id"] for message in unframe(run(oversized + framed(request("server.ping"))))] == [None, 1]


@pytest.mark.parametrize(("count", "padding"), [(65_536, 0), (8, 8 << 20)])
def test_too_much_pending_work_is_busy(count, padding):
    waiting = line(request("ton.getCsn"))[:-1].ljust(padding) + b"\n"
    replies = converse(waiting * (count + 1) + PING, "--simulate", "none")
    errors = [reply["error"]["data"] for reply in replies if "error" in reply]
    assert [error["kind"] for error in errors] == ["busy"] + ["cancelled"] * count
    assert errors[0]["outcome"] == "notDone" and PONG in replies


def test_a_batch_stops_starting_requests_once_its_answers_are_too_large():
    (replies,) = converse(line([request("rpc.discover")] * 1024))
    assert "result" in replies[0] and replies[-1]["error"]["data"] == {"kind": "busy", "outcome": "notDone"}


@pytest.mark.parametrize(
    ("method", "params", "cause"),
    [
        ("server.ping", {"x": 1}, "It takes none."),
        ("card.wait", {"for": []}, "it is an array"),
        ("card.wait", {"reader": ""}, "it has 0"),
        ("$/cancelRequest", {"id": True}, "it is a boolean"),
        ("chain.run", {"steps": [None]}, "at index 0 it is null"),
        ("chain.run", {"steps": [{"method": "ton.getCsn", "when": True}]}, "it is a boolean"),
        ("ton.verifyPin", {"pin": "x"}, "non-digit"),
        ("passport.verify", {"files": []}, "it is an array"),
        ("passport.verify", {"files": {"SOD": "7"}}, "for SOD it has an odd number"),
        ("sim.create", {"kind": "passport", "files": {"SOD": "7700"}}, "needs a DG1"),
        ("vault.encrypt", {"publicKey": "04" * 65, "data": ""}, "not a point"),
    ],
)
def test_a_wrong_param_says_what_is_wrong_with_it(host, method, params, cause):
    assert cause in host.fails("invalidParams", method, **params)["text"]


def test_a_card_request_that_is_a_notification_prompts_under_a_null_id():
    (prompt,) = converse(line({"jsonrpc": "2.0", "method": "card.wait"}), "--simulate", "none")
    assert (prompt["method"], prompt["params"]["id"]) == ("card.tapRequested", None)


def test_a_misspelt_method_gets_its_suggestion_without_a_simulator_too(spawn):
    assert '"server.ping"' in spawn().fails("methodNotFound", "server.pong")["text"]
