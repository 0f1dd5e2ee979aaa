"""The worker against data and programs that were not written here."""

import asyncio
import re
import socket
import subprocess
import sys

import aiorpcx
import nekoton
import pytest
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCRequest

from host import BINARY, ROOT, only
from ton import SERIAL, verify


def test_the_virtual_card_answers_as_the_original_applet_did(shared):
    command = [sys.executable, "-B", shared / "ton-card/replay.py", BINARY, shared / "ton-card/transcripts"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and re.search(r"^[1-9]\d* passed, 0 failed", done.stdout, re.MULTILINE), done.stdout


@pytest.mark.parametrize("signature_id", [None, 42])
def test_a_ton_message_signed_by_the_card_verifies_in_nekoton(host, signature_id):
    abi = nekoton.ContractAbi(
        """{"ABI version": 2, "version": "2.2", "header": ["pubkey", "time", "expire"], "events": [],
            "functions": [{"name": "send", "inputs": [{"name": "value", "type": "uint128"}], "outputs": []}]}"""
    )
    key = nekoton.PublicKey(host.ton("getPublicKey", 65))
    unsigned = abi.get_function("send").encode_external_message(nekoton.Address("0:" + "11" * 32), {"value": 5}, key)
    data = (signature_id.to_bytes(4) if signature_id else b"") + unsigned.hash
    signature = nekoton.Signature(host.ton("verifyPinAndSign", data.hex(), 65, "5555"))

    assert key.check_signature(unsigned.hash, signature, signature_id)
    assert not key.check_signature(unsigned.hash, signature, 7)
    body = unsigned.with_signature(signature).body.as_slice()
    assert body.load_bit() and body.load_bytes(64) == signature.to_bytes()


def test_aiorpcx_drives_the_worker_over_a_socket_pair():
    async def drive(ours):
        def connect():
            return aiorpcx.rawsocket.RSTransport(aiorpcx.RPCSession, None, aiorpcx.SessionKind.CLIENT)

        _, transport = await asyncio.get_running_loop().create_connection(connect, sock=ours)
        session = transport.session
        async with session.send_batch() as batch:
            batch.add_request("ton.getPublicKey", [65])
            batch.add_request("ton.verifyPinAndSign", {"data": "A456", "hdIndex": 65, "pin": "5555"})
        with pytest.raises(aiorpcx.RPCError) as error:
            await session.send_request("ton.verifyPin", ["1111"])
        await session.close()
        return batch.results, error.value.code

    ours, theirs = socket.socketpair()
    with theirs:
        worker = subprocess.Popen([BINARY, "--simulate", "ton"], stdin=theirs, stdout=theirs)
    (key, signature), code = asyncio.run(drive(ours))
    verify(key["message"], "A456", signature["message"])
    assert (code, worker.wait()) == (3001, 0)


def test_the_stdio_client_of_mcp_drives_the_worker():
    async def drive():
        server = StdioServerParameters(command=BINARY, args=["--simulate", "ton"], env=only())
        async with stdio_client(server) as (read, write):
            await write.send(SessionMessage(JSONRPCRequest(jsonrpc="2.0", id=1, method="ton.getSerialNumber")))
            return (await read.receive()).message.result

    assert asyncio.run(drive())["message"] == SERIAL


def test_the_quickstarts_conversation_ends_in_a_verified_signature():
    output = subprocess.check_output([sys.executable, ROOT / "examples/first_signature.py", BINARY], text=True)
    assert re.search("card.tapRequested.*card.tapped.*personalized.*signature verifies", output, re.DOTALL)


def test_the_manuals_host_without_a_package_prints_a_signature():
    *_, script = re.findall(r"```python\n(.*?)```", (ROOT / "protocol/hosts.md").read_text(), re.DOTALL)
    script = script.replace('"cardpipe"', repr(BINARY))
    assert re.fullmatch(r"[0-9A-F]{128}\n", subprocess.check_output([sys.executable, "-c", script], text=True))
