"""Leaves a recovery record on the card, loses everything else, and signs again with just the card and a password."""

from cardpipe import Client

PASSWORD = "a long one: anyone who holds the card can guess at it"

with Client(simulate="none", on_tap=print) as client:
    papers = client.sim.create(kind="ton")
    client.sim.insert(card=papers["card"])
    client.ton.store_recovery_record(
        multisig_address=b"\x11" * 32,
        surf_public_key=b"\x22" * 32,
        authentication_password=papers["authenticationPassword"],
        common_secret=papers["commonSecret"],
        password=PASSWORD,
    )

    # A virtual card cannot move to another worker, so this one plays the new machine: it has no key for the card.
    del papers
    print("Cards known here:", client.ton.get_all_serial_numbers())
    record = client.ton.read_recovery_record(password=PASSWORD, restore_key=True)
    signature = client.ton.verify_pin_and_sign(data=record["multisigAddress"], hd_index=0, pin="5555")
    print(f"Signed {len(signature)} bytes for the wallet 0:{record['multisigAddress'].hex()}")
