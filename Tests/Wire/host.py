"""A host for the tests. Everything the worker says passes through here, and is held against its OpenRPC document."""

import functools
import itertools
import json
import os
import queue
import subprocess
import threading
import time
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
BINARY = os.environ.get("CARDPIPE_BIN", str(ROOT / ".build/release/cardpipe"))
PATIENCE = int(os.environ.get("CARDPIPE_TEST_PATIENCE", "60"))

DOCUMENT = json.loads(subprocess.check_output([BINARY, "schema"]))
METHODS = {method["name"]: method for method in DOCUMENT["methods"]}
NOTIFICATIONS = {notification["name"]: notification for notification in DOCUMENT["x-notifications"]}
ERROR_CODES = {error["kind"]: error["code"] for error in DOCUMENT["x-errors"]}


ERROR_DATA = {
    error["kind"]: jsonschema.Draft7Validator({**error["data"], "additionalProperties": False})
    for error in DOCUMENT["x-errors"]
}


@functools.cache
def validator(name):
    schema = METHODS[name]["result"]["schema"] if name in METHODS else NOTIFICATIONS[name]["params"]
    return jsonschema.Draft7Validator({**schema, "additionalProperties": "properties" not in schema})


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, **({} if params is None else {"params": params})}


def line(message):
    return json.dumps(message).encode() + b"\n"


def converse(data, *flags, **options):
    """Feeds a worker all of its input at once, and returns all that it says."""
    done = subprocess.run([BINARY, *(flags or ["--simulate", "ton"])], input=data, capture_output=True, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.isascii()
    return [json.loads(text) for text in done.stdout.splitlines()]


def only(**variables):
    """An environment of just these variables, and the one that coverage needs."""
    return {name: value for name, value in os.environ.items() if name == "LLVM_PROFILE_FILE"} | variables


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


class Failure(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.data = {"text": error["message"], **error["data"]}


class Host:
    def __init__(self, *flags, **options):
        self.process = subprocess.Popen(
            [BINARY, *map(str, flags)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
        self.ids = itertools.count(1)
        self.asked = {}
        self.answers = {}
        self.notifications = []
        self.lines = queue.SimpleQueue()
        # A simulator behind pcscd is called by the reader's thread too, whenever pcscd powers its card up or down.
        self.turn = threading.RLock()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self):
        with self.process.stdout:
            for text in self.process.stdout:
                self.lines.put(text)
        self.lines.put(None)

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, /, *positional, **named):
        assert not (positional and named), "params go by position or by name"
        id = next(self.ids)
        self.asked[id] = method
        self.write(line(request(method, list(positional) or named, id)))
        return id

    def cancel(self, id):
        self.write(line({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": id}}))

    def receive(self):
        text = self.lines.get(timeout=PATIENCE)
        if text is None:
            raise EOFError("the worker closed its output")
        assert text.isascii()
        message = json.loads(text)
        if "method" in message:
            validator(message["method"]).validate(message["params"])
            self.notifications.append({"method": message["method"], **message["params"]})
            return
        method = self.asked.pop(message["id"])  # A second answer to one id fails here.
        if "result" in message:
            validator(method).validate(message["result"])
        else:
            kind = message["error"]["data"]["kind"]
            assert message["error"]["code"] == ERROR_CODES[kind]
            ERROR_DATA[kind].validate(message["error"]["data"])
            is_universal = kind in ("methodNotFound", "cancelled")
            assert is_universal or kind in [error["message"] for error in METHODS[method]["errors"]]
        self.answers[message["id"]] = message

    def result(self, id):
        while id not in self.answers:
            self.receive()
        message = self.answers.pop(id)
        if "error" in message:
            raise Failure(message["error"])
        return message["result"]

    def error(self, id):
        """The error's data, with its message as `text`."""
        try:
            result = self.result(id)
        except Failure as failure:
            return failure.data
        raise AssertionError(f"expected an error, got {result}")

    def call(self, method, /, *positional, **named):
        with self.turn:
            return self.result(self.send(method, *positional, **named))

    def fails(self, kind, method, /, *positional, **named):
        error = self.error(self.send(method, *positional, **named))
        assert error["kind"] == kind, error
        return error

    def ton(self, name, /, *positional, **named):
        """A ton.* method's typed value, or else its message."""
        result = self.call(f"ton.{name}", *positional, **named)
        return result.get("value", result.get("message", result))

    def take(self, method, **fields):
        """Removes and returns the first such notification that has arrived."""
        wanted = {"method": method, **fields}.items()
        found = next((seen for seen in self.notifications if wanted <= seen.items()), None)
        if found:
            self.notifications.remove(found)
        return found

    def notification(self, method, **fields):
        while not (found := self.take(method, **fields)):
            self.receive()
        return found

    def prompt(self, id):
        """The reason of the request's next tap prompt, or None once it is answered."""
        while not (found := self.take("card.tapRequested", id=id)) and id not in self.answers:
            self.receive()
        return found and found["reason"]

    def is_pending(self, id):
        self.call("server.ping")
        return id not in self.answers

    @property
    def readers(self):
        return self.call("reader.list")["readers"]

    @property
    def apdus(self):
        return self.call("sim.stats")["apdus"]

    def cost(self, method, /, *positional, **named):
        before = self.apdus
        self.call(method, *positional, **named)
        return self.apdus - before

    def status(self, field):
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(next(row for row in text.splitlines() if row.startswith(field + ":")).split()[1])

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)
