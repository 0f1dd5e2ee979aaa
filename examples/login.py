"""Logs in with a device-bound key. The "server" checks the signature with openssl, and again with WebCrypto."""

import secrets
import subprocess
import tempfile
from pathlib import Path

from cardpipe import Client

with tempfile.TemporaryDirectory() as name, Client(simulate="none") as client:
    server = Path(name)
    # Once: the server keeps the public key. Add presence=True to have the user confirm each login.
    key = client.vault.create_key(name="login")
    (server / "key.pem").write_text(key["publicKey"])
    print("Registered a key in", key["backend"])

    challenge = secrets.token_bytes(32)
    (server / "signature").write_bytes(client.vault.sign(name="login", data=challenge, prompt="Log in")["signature"])
    command = ["openssl", "dgst", "-sha256", "-verify", "key.pem", "-signature", "signature"]
    subprocess.run(command, cwd=server, input=challenge, check=True)

    raw = client.vault.sign(name="login", data=challenge, format="raw")["signature"]
    script = str(Path(__file__).with_name("login_server.mjs"))
    subprocess.run(["node", script, "--", key["publicKey"], challenge.hex(), raw.hex()], check=True)
