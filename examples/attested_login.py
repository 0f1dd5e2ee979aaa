"""A login whose server makes sure that the key is on a real security key, and needs a touch for each use.

With a YubiKey, drop `simulate` from the user's side, and give the server Yubico's certificates to trust.
"""

import secrets
from pathlib import Path

from cardpipe import Client, NotVerifiedError

TRUST = [str(Path(__file__).with_name("virtual-attestation-root.pem"))]


def register(server: Client, certificates: list[str]) -> str:
    """Returns the public key to keep. It comes from the attestation, never from the user's word."""
    attested = server.piv.verify_attestation(certificates=certificates, trust=TRUST)
    if attested["touchPolicy"] != "always":
        raise ValueError("This key can be used without a touch.")
    return attested["publicKey"]


with Client() as server, Client(simulate="security-key", on_tap=lambda request: print(request.message)) as user:
    try:
        register(server, user.piv.attest(slot="9a")["certificates"])
    except (NotVerifiedError, ValueError) as refusal:
        print("Refused:", refusal)

    user.piv.generate_key(slot="82", touch_policy="always")
    public_key = register(server, user.piv.attest(slot="82")["certificates"])

    challenge = b"login to example.com " + secrets.token_bytes(32)
    signature = user.key.sign(key="piv:82", data=challenge, pin="123456")["signature"]
    print("Logged in:", server.key.verify(public_key=public_key, data=challenge, signature=signature)["valid"])
