"""Reads a passport, prints its holder and the verdict, and saves the portrait in the current folder.

Without a document:  python3 read_passport.py --can 123456 -- cardpipe --simulate passport
With one:            python3 read_passport.py --trust masterlist.ml
"""

import argparse
import base64
import json
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--can", help="the card access number; without it, the MRZ is asked for")
parser.add_argument("--trust", action="append", help="a master list, a CSCA certificate, a CRL, or a folder of them")
parser.add_argument("worker", nargs="*", default=["cardpipe"], help="the command that starts cardpipe")
arguments = parser.parse_args()

access = {"can": arguments.can} if arguments.can else {"mrz": input("The MRZ, with its lines joined: ")}
request = {"jsonrpc": "2.0", "id": 1, "method": "passport.read", "params": {**access, "trust": arguments.trust}}

with subprocess.Popen(arguments.worker, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
    assert worker.stdin and worker.stdout
    print(json.dumps(request), file=worker.stdin, flush=True)
    while "method" in (message := json.loads(worker.stdout.readline())):
        if message["method"] == "card.tapRequested":
            print(message["params"]["message"])
if "error" in message:
    sys.exit(message["error"]["message"])

document, verification = message["result"]["document"], message["result"]["verification"]
print(f"{document['surname']}, {document['givenNames']} ({document['nationality']})")
print("The data is authentic." if verification["authentic"] else "NOT PROVEN.", f"The chip is {verification['chip']}.")
for reason in verification["reasons"]:
    print("-", reason["message"])
if portrait := message["result"].get("portrait"):
    path = Path("portrait." + portrait["mimeType"].removeprefix("image/").replace("jpeg", "jpg"))
    with path.open("xb") as file:
        file.write(base64.b64decode(portrait["dataBase64"]))
    print("Saved", path)
