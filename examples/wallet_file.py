"""Seals a wallet file to one machine, backs it up under a password, and restores it on another."""

import tempfile

from cardpipe import Client, errors

WALLET, PASSWORD = b"abandon ability able about", "correct horse battery staple"

with tempfile.TemporaryDirectory() as home, Client(simulate="none", home=home) as client:
    client.vault.create_key(name="wallet", pin="1234")
    sealed = client.vault.encrypt(name="wallet", data=WALLET)["ciphertext"]
    opened = client.vault.decrypt(name="wallet", ciphertext=sealed, pin="1234")["data"]
    backup = client.vault.backup(data=opened, password=PASSWORD)["backup"]

with tempfile.TemporaryDirectory() as home, Client(simulate="none", home=home) as client:
    client.vault.create_key(name="wallet")
    try:
        client.vault.decrypt(name="wallet", ciphertext=sealed)
    except errors.CorruptError as error:
        print("The sealed file is useless here:", error)
    print("The backup opens:", client.vault.restore(backup=backup, password=PASSWORD)["data"].decode())
