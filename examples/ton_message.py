"""Signs an external TON message with the card. Needs `pip install nekoton`."""

import json

import nekoton
from cardpipe import Client

SEND = {"name": "send", "inputs": [{"name": "value", "type": "uint128"}], "outputs": []}
ABI = {"ABI version": 2, "version": "2.2", "header": ["pubkey", "time", "expire"], "functions": [SEND], "events": []}
send = nekoton.ContractAbi(json.dumps(ABI)).get_function("send")
assert send

with Client(simulate="ton", on_tap=print) as client:
    public_key = nekoton.PublicKey.from_bytes(client.ton.get_public_key(hd_index=0))
    unsigned = send.encode_external_message(nekoton.Address("0:" + "11" * 32), {"value": 5}, public_key)
    # On a network with a signature id, put its four bytes in front of the hash.
    signature = nekoton.Signature.from_bytes(client.ton.verify_pin_and_sign(data=unsigned.hash, hd_index=0, pin="5555"))

print("The signature verifies:", public_key.check_signature(unsigned.hash, signature, None))
print("Ready to send:", unsigned.with_signature(signature).build_cell().encode("base64"))
