"""Activates a virtual TON card and signs with it, printing the whole conversation.

Usage: python3 first_signature.py [PATH_TO_CARDPIPE]
"""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

worker = subprocess.Popen(
    [sys.argv[1] if len(sys.argv) > 1 else "cardpipe", "--simulate", "none"],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    text=True,
)
ids = itertools.count(1)


def send(method: str, **params: Any) -> int:
    assert worker.stdin
    request_id = next(ids)
    line = json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
    print(">", line)
    print(line, file=worker.stdin, flush=True)
    return request_id


def receive() -> Any:
    assert worker.stdout
    line = worker.stdout.readline()
    print("<", line, end="")
    return json.loads(line)


def answer(request_id: int) -> Any:
    while (message := receive()).get("id") != request_id:
        pass
    if "error" in message:
        sys.exit(message["error"]["message"])
    return message["result"]


def openssl_verifies(public_key: str, message: bytes, signature: str) -> bool:
    ed25519_key_header = "302A300506032B6570032100"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "key").write_bytes(bytes.fromhex(ed25519_key_header + public_key))
        Path(folder, "message").write_bytes(message)
        Path(folder, "signature").write_bytes(bytes.fromhex(signature))
        command = "openssl pkeyutl -verify -pubin -keyform DER -inkey key -rawin -in message -sigfile signature"
        return subprocess.run(command.split(), cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode == 0


print("\n# A new card arrives with its papers.")
papers = answer(send("sim.create", kind="ton", state="new"))
card = papers.pop("card")

print("\n# Ask to activate it. The reader is empty, so the worker asks for a tap.")
activation = send("ton.turnOnWallet", newPin="1234", **papers)
receive()

print("\n# Tap the card, and the request goes on.")
send("sim.insert", card=card)
answer(activation)

print("\n# Sign, and have OpenSSL check the signature.")
message = b"Hello, TON"
public_key = answer(send("ton.getPublicKey", hdIndex=0))["message"]
signature = answer(send("ton.verifyPinAndSign", data=message.hex(), hdIndex=0, pin="1234"))["message"]
worker.communicate()
if not openssl_verifies(public_key, message, signature):
    sys.exit("The signature does not verify.")
print("\nThe signature verifies under the card's public key.")
