"""Writes a roll of stickers, each with its own UID in its URL.

With a real reader, drop `simulate` and `next_sticker`, and stop it with Ctrl-C.
"""

from cardpipe import CardpipeError, Client


def next_sticker(client: Client) -> None:
    client.sim.insert(card=client.sim.create(kind="tag")["card"])


with Client(simulate="tag", on_tap=lambda request: print(request.message)) as client:
    written = 0
    for event in client.events(read="uid"):
        if event.uid is None:
            continue
        url = f"https://example.com/item/{event.uid.hex()}"
        try:
            # With `uid`, a sticker that comes too early cannot get this one's URL.
            client.tag.write(url=url, uid=event.uid, overwrite=False, timeout_ms=5000)
        except CardpipeError as error:
            print("Skipped:", error)
        else:
            written += 1
            print(written, url)
        if written == 3:
            break
        next_sticker(client)
