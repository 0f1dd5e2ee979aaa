"""A wallet's whole job: activates a new card, shows its address, and signs a transfer. Needs `pip install tonsdk`.

The wallet is the standard contract v4r2. Nothing here goes online: hand the last line to any node's `sendBoc`.
"""

import base64

from cardpipe import Client
from tonsdk.boc import Cell  # type: ignore[import-untyped]
from tonsdk.contract import Contract  # type: ignore[import-untyped]
from tonsdk.contract.wallet import WalletV4ContractR2  # type: ignore[import-untyped]

PIN = "1234"
RECIPIENT = "0:" + "ab" * 32
NANOTONS = 250_000_000
# How many transfers the wallet has made, as a node tells it. The first one also deploys the contract.
SEQNO = 0

with Client(simulate="none", on_tap=print) as client:
    # With a real card, drop `simulate` and type in what is printed on its papers.
    papers = client.sim.create(kind="ton", state="new")
    client.sim.insert(card=papers["card"])
    client.ton.turn_on_wallet(
        new_pin=PIN,
        authentication_password=papers["authenticationPassword"],
        common_secret=papers["commonSecret"],
        initial_vector=papers["initialVector"],
        serial_number=papers["serialNumber"],
    )

    # tonsdk insists on a private key. It gets an empty one, and makes the message with a blank signature.
    wallet = WalletV4ContractR2(public_key=client.ton.get_public_key(hd_index=0), private_key=b"", wc=0)
    print("Address:", wallet.address.to_string(is_user_friendly=True, is_url_safe=True, is_bounceable=False))
    draft = wallet.create_transfer_message(RECIPIENT, NANOTONS, SEQNO, payload="Thanks", dummy_signature=True)

    order = draft["signing_message"]
    signature = client.key.sign(key="ton:0", data=bytes(order.bytes_hash()), pin=PIN)["signature"]

body = Cell()
body.bits.write_bytes(signature)
body.write_cell(order)
header = Contract.create_external_message_header(wallet.address)
message = Contract.create_common_msg_info(header, draft["state_init"], body)
print("Transfer:", base64.b64encode(message.to_boc(False)).decode())
