"""One table of what a client does when things go wrong, run against both."""

import json
import os
import subprocess
import sys

import pytest

from host import BINARY, PATIENCE, ROOT

BOTH = {
    "too_deep": ["invalidRequest", "ok"],
    "too_many_values": ["invalidRequest", "ok"],
    "pin_given": ["ok"],
    "pin_declined": ["cancelled"],
    "pin_too_long": ["invalidParams"],
    "pin_callback_fails": ["RangeError"],
    "tap_callback_fails": ["RangeError", "ok", False],
    "not_a_number": ["TypeError"],
    "pin_callback_calls_the_client": [
        "ok",
        "ok",
        "vault:key",
        3,
        "ok",
        "invalidParams",
        "piv:9a",
        3,
        "ok",
        "invalidParams",
    ],
    "pin_callback_waits_for_another_thread": ["ok"],
    "async_callbacks": ["ton", "writingKey"],
    "bytes_in_events": [True, True],
    "identity_and_hold": [True, "idle"],
    "no_home": ["ok"],
    "forgery": [True, False, "notVerified", False, "expectationFailed", False, "ok", True, "ok", True],
    "options": ["noReader", "ok"],
    "lasting_cards": ["ok", "alreadyExists"],
    "watcher_hears_of_death": ["workerExited"],
    "control_c": ["cancelled", "ok"],
}
PYTHON_ONLY = {
    "coroutine_gives_pin": ["signature"],
    "async_pin_callback_calls_the_client": [["signature"], ["signature"], "vault:key", 3, 1, "piv:9a", 3, 1],
    "fork": ["RuntimeError", "ok", True],
    "collected": [True],
    "interrupted_write": ["cancelled", "ok"],
    "second_watcher": ["reader.added", "card.inserted"] * 2 + ["card.removed"] * 2,
}
PROGRAMS = {
    "python": [os.environ.get("CARDPIPE_TEST_PYTHON", sys.executable), ROOT / "Tests/Wire/behaviours.py"],
    "node": ["node", ROOT / "Tests/Node/behaviours.mjs"],
}


@pytest.mark.parametrize(
    ("language", "name"), [*(("node", name) for name in BOTH), *(("python", name) for name in BOTH | PYTHON_ONLY)]
)
def test_a_behaviour(tmp_path, language, name):
    environment = os.environ | {"CARDPIPE_BIN": BINARY, "PYTHONPATH": str(ROOT / "protocol/python")}
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, "start_new_session": True}
    done = subprocess.run([*PROGRAMS[language], name], cwd=tmp_path, env=environment, **options)
    assert done.returncode == 0 and json.loads(done.stdout) == (BOTH | PYTHON_ONLY)[name], done.stderr
    assert ("apdu" in done.stderr) == (name == "options") and list(tmp_path.iterdir()) == []
