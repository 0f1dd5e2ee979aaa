"""Writes openrpc.json, the method reference and the clients' methods from the declarations in a cardpipe binary.

Usage: python3 protocol/generate.py [--check] BINARY
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from generator import model, node, python, reference

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--check", action="store_true", help="fail if a file is stale, and write nothing")
parser.add_argument("binary")
arguments = parser.parse_args()

schema = subprocess.run([arguments.binary, "schema"], check=True, capture_output=True, text=True).stdout
document = json.loads(schema)
model.check_titles(document)
manifest = (Path(__file__).parent / "node/package.json").read_text()
files = {
    "node/package.json": re.sub(r'"version": ".*"', f'"version": "{document["info"]["version"]}"', manifest),
    "openrpc.json": schema,
    "methods.md": reference.reference(document),
    **python.files(document),
    **node.files(document),
}
for name, content in files.items():
    path = Path(__file__).parent / name
    if not arguments.check:
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
    elif not path.exists() or path.read_text() != content:
        sys.exit(f"protocol/{name} is stale. Run: python3 protocol/generate.py {arguments.binary}")
