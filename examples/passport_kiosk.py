"""A kiosk: for each line of input, a card access number, it reads a document, shows it, and has a server judge it."""

import asyncio
import base64
import io
import json
import sys
from pathlib import Path
from typing import Any

from cardpipe import AsyncClient, CardpipeError
from PIL import Image

SERVER = Path(__file__).with_name("passport_server.py")


def show(portrait: str) -> None:
    """Many portraits are JPEG 2000, which browsers do not show."""
    Image.open(io.BytesIO(base64.b64decode(portrait))).save("portrait.png")
    print("The portrait is in portrait.png")


async def main() -> None:
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(sys.executable, SERVER, stdin=pipe, stdout=pipe)
    assert server.stdin
    assert server.stdout
    requests, answers = server.stdin, server.stdout

    async def ask(message: dict[str, Any]) -> str:
        requests.write(json.dumps(message, default=bytes.hex).encode() + b"\n")
        return (await answers.readline()).decode().strip()

    # With real documents, drop `simulate`. The kiosk needs no trust: its own verdict counts for nothing.
    async with AsyncClient(simulate="passport", on_tap=print) as client:
        while can := (await asyncio.to_thread(sys.stdin.readline)).strip():
            challenge = bytes.fromhex(await ask({}))
            try:
                result = await client.passport.read(
                    can=can, challenge=challenge, on_progress=lambda p: print(f"{100 * p.done // p.total}%")
                )
            except CardpipeError as error:
                print(error)
                continue
            if "portrait" in result:
                show(result["portrait"]["dataBase64"])
            print(await ask({"files": result["files"], "signature": result.get("signature")}))
    requests.close()
    await server.wait()


asyncio.run(main())
