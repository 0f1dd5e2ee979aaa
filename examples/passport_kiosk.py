"""A kiosk: for each line of input, a card access number, it reads a document and greets or turns away its holder."""

import asyncio
import sys

from cardpipe import AsyncClient, CardpipeError


async def main() -> None:
    # With real documents, drop `simulate` and pass trust=["masterlist.ml"] to read.
    async with AsyncClient(simulate="passport", on_tap=print) as client:
        while can := (await asyncio.to_thread(sys.stdin.readline)).strip():
            try:
                result = await client.passport.read(can=can, on_progress=lambda p: print(f"{100 * p.done // p.total}%"))
            except CardpipeError as error:
                print(error)
                continue
            verification = result["verification"]
            # A kiosk should also insist on a document in date, so any reason at all needs a person's eye.
            if verification["chip"] == "genuine" and not verification["reasons"]:
                print("Welcome,", result["document"]["givenNames"])
            else:
                print("Please see the desk:", *(reason["code"] for reason in verification["reasons"]))


asyncio.run(main())
