"""The kiosk's server, on lines of JSON. It gives {} a challenge, and judges what the kiosk has read under it."""

import json
import secrets
import sys
from pathlib import Path

from cardpipe import CardpipeError, Client

# With real documents: a master list, and CRLs.
TRUST = [str(Path(__file__).with_name("virtual-csca.pem"))]


def judge(client: Client, reading: dict[str, object], challenge: bytes) -> str:
    try:
        result = client.call("passport.verify", {**reading, "challenge": challenge.hex(), "trust": TRUST})
    except CardpipeError as error:
        return f"Please see the desk: {error.kind}"
    verification = result["verification"]
    # A kiosk should also insist on a document in date, so any reason at all needs a person's eye.
    if verification["chip"] == "genuine" and not verification["reasons"]:
        return f"Welcome, {result['document']['givenNames']}"
    return "Please see the desk: " + " ".join(reason["code"] for reason in verification["reasons"])


with Client() as client:
    challenge = secrets.token_bytes(8)
    for line in sys.stdin:
        if reading := json.loads(line):
            print(judge(client, reading, challenge), flush=True)
        # Each is good for one reading, or a recorded signature would do again.
        challenge = secrets.token_bytes(8)
        if not reading:
            print(challenge.hex(), flush=True)
