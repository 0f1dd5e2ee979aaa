"""The Python and Node packages: in use, under the type checkers, and installed."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cardpipe
import pytest
from cardpipe import AsyncClient, Client, errors

from host import BINARY, ROOT, eventually

SNIPPETS = dict(re.findall(r"```(python|js)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[:2])
KEYS = [f"key {index}".encode() for index in range(1000)]


@pytest.fixture
def client():
    with Client(simulate="ton", binary=BINARY) as client:
        yield client


def test_values_are_native_and_errors_have_classes(client):
    assert len(client.ton.verify_pin_and_sign(data=b"\xa4\x56", hd_index=65, pin="5555")) == 64
    assert (client.ton.is_recovery_data_set(), client.ton.get_max_pin_tries(), client.ton.verify_pin(pin="5555")) == (
        False,
        10,
        None,
    )
    id = client.ton.add_key_into_key_chain(new_key=bytearray(b"key"))
    assert client.ton.get_key_chain_data_about_all_keys() == [{"hmac": id, "length": 3}]
    assert client.ton.get_key_chain_info() == {"numberOfKeys": 1, "occupiedSize": 3, "freeSize": 32764}
    assert client.call("ton.getHmac", [0])["message"] == id.hex().upper()
    with pytest.raises(errors.WrongPinError) as failure:
        client.ton.verify_pin(pin="1111")
    assert (failure.value.kind, failure.value.code, failure.value.data["triesLeft"]) == ("wrongPin", 3001, 9)
    with pytest.raises(TypeError, match="takes bytes"):
        client.ton.sign(data="cafe", hd_index=0)
    for unsendable in ({"pin": "\ud800"}, {"pin": float("nan")}, {"pin": "1" * (17 << 20)}):
        with pytest.raises(ValueError):
            client.call("ton.verifyPin", unsendable)


def test_callbacks_may_call_the_client_and_an_exception_in_one_cancels(client):
    client.sim.remove()
    with pytest.raises(ZeroDivisionError):
        client.ton.add_key_into_key_chain(new_key=b"never", on_tap=lambda request: 1 / 0)
    progress = []
    client.ton.add_key_into_key_chain(
        new_key=bytes(1000), on_tap=lambda _: client.sim.insert(card="default"), on_progress=progress.append
    )
    assert [step.done for step in progress] == [1, 2, 3, 4, 5, 6] and client.ton.get_number_of_keys() == 1


def test_a_chains_steps_refer_to_each_other_and_keep_their_results_after_a_failure(client):
    chain = client.chain()
    chain.ton.add_key_into_key_chain(new_key=b"key")
    read = chain.ton.get_key_from_key_chain(key_hmac=chain.ton.get_key_chain_data_about_all_keys()[0]["hmac"])
    skipped = chain.ton.get_csn().when(read, b"other")
    count = chain.ton.get_number_of_keys().expect(2)
    with pytest.raises(errors.ExpectationFailedError) as failure:
        chain.run()
    assert (read.result, skipped.has_run, count.result) == (b"key", False, 1) and "results" not in failure.value.data


def test_reader_events(client):
    events = client.events()
    assert [next(events).kind, next(events).atr[:1]] == ["reader.added", b"\x3b"]
    client.sim.remove()
    assert next(events) == cardpipe.Event("card.removed", "cardpipe simulator", None)


def test_a_tapped_tag_is_an_event():
    with Client(simulate="tag", binary=BINARY) as client:
        uid = client.tag.write(records=[{"recordType": "mime", "mediaType": "a/b", "data": b"\xc0"}])["uid"]
        scan = next(event for event in client.events(read="ndef") if event.kind == "tag.scanned")
    assert (scan.uid, scan.records[0]["data"], scan.error) == (uid, b"\xc0", None)


def test_a_thousand_threads_each_get_their_own_answer(client):
    start = threading.Barrier(len(KEYS))

    def store_and_read(key):
        start.wait()
        return client.ton.get_key_from_key_chain(key_hmac=client.ton.add_key_into_key_chain(new_key=key))

    with ThreadPoolExecutor(len(KEYS)) as pool:
        assert list(pool.map(store_and_read, KEYS)) == KEYS


def test_killing_the_worker_fails_every_thread_now_and_later(client):
    client.sim.remove()
    waiting = []
    with ThreadPoolExecutor(len(KEYS)) as pool:
        calls = [pool.submit(client.ton.get_csn, on_tap=waiting.append) for _ in KEYS]
        eventually(lambda: len(waiting) == len(KEYS))
        os.kill(client.pid, signal.SIGKILL)
        assert {call.exception().status for call in calls} == {-signal.SIGKILL}
    with pytest.raises(cardpipe.WorkerExitedError):
        client.server.ping()


def test_asyncio_calls_chains_events_cancelling_and_death():
    async def main():
        async with AsyncClient(simulate="ton", binary=BINARY) as client:
            ids = await asyncio.gather(*(client.ton.add_key_into_key_chain(new_key=key) for key in KEYS))
            assert await asyncio.gather(*(client.ton.get_key_from_key_chain(key_hmac=id) for id in ids)) == KEYS
            assert (await anext(client.events())).kind == "reader.added"

            await client.sim.remove()
            task = asyncio.create_task(
                client.ton.add_key_into_key_chain(new_key=b"never", on_tap=lambda _: task.cancel())
            )
            with pytest.raises(asyncio.CancelledError):
                await task
            await client.sim.insert(card="default")
            chain = client.chain()
            count = chain.ton.get_number_of_keys()
            await chain.run()
            assert count.result == len(KEYS)

            calls = asyncio.gather(*(client.card.wait(for_="next") for _ in KEYS), return_exceptions=True)
            await client.server.ping()
            os.kill(client.pid, signal.SIGKILL)
            assert {error.status for error in await calls} == {-signal.SIGKILL}

    asyncio.run(main())


def test_a_worker_that_cannot_start_says_why(tmp_path):
    with pytest.raises(cardpipe.CardpipeError, match="CARDPIPE_BIN"):
        Client(binary=tmp_path / "nothing")
    broken = tmp_path / "cardpipe"
    shutil.copy(BINARY, broken)
    broken.write_bytes(broken.read_bytes().replace(b"libcrypto.so.3", b"libcrypto.so.0"))
    with (
        pytest.raises(cardpipe.WorkerExitedError, match=r"127.*libcrypto.*apt install libssl3"),
        Client(binary=broken, simulate="scripted") as client,
    ):
        client.card.identify()
    command = [broken, "call", "--simulate", "scripted", "--trace", "card.transmit", "apdu=00000000"]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 127 and b"apdu" not in done.stderr
    # On one CPU, the thread that loads libcrypto runs last.
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), broken, "ssh-agent", "--simulate", "none"]
    for _ in range(20):
        done = subprocess.run([*command, "--detach", "--socket", tmp_path / "agent"], capture_output=True)
        assert done.returncode != 0 and done.stdout == b"" and not (tmp_path / "agent").exists()


def test_the_node_client():
    subprocess.run(
        ["node", "--test", ROOT / "Tests/Node/client.test.mjs"], env={**os.environ, "CARDPIPE_BIN": BINARY}, check=True
    )


BRANCHES = {
    "branch.py": """from cardpipe import Client, errors
try:
    Client().ton.verify_pin(pin="1111")
except errors.WrongPinError as wrong:
    tries: int = wrong.data["triesLeft"]
except errors.WrongStateError as error:
    print(error.data["MEMBER"].upper())
""",
    "branch.mts": """import { Client, isCardpipeError } from "cardpipe";
new Client().once("exit", (end) => end.status).off("exit", () => {}).ton.getCsn().catch((error: unknown) => {
  if (isCardpipeError(error) && error.kind === "wrongState") error.data.MEMBER.toUpperCase();
});
""",
    "branch.cts": """import cardpipe = require("cardpipe");
new cardpipe.Client({ binary: cardpipe.binaryPath }).ton.getCsn().catch((error: unknown) => {
  if (error instanceof cardpipe.WrongStateError) error.data.MEMBER.toUpperCase();
});
""",
}


def type_check(folder, name):
    if not (folder / "node_modules").exists():
        (folder / "node_modules").mkdir()
        (folder / "node_modules/cardpipe").symlink_to(ROOT / "protocol/node")
    tsc = ["tsc", "--strict", "--noEmit", "--target", "es2022", "--module", "node16", ROOT / "Tests/Node/node.d.ts"]
    command = [sys.executable, "-m", "mypy", "--strict"] if name.endswith(".py") else tsc
    environment = os.environ | {"MYPYPATH": str(ROOT / "protocol/python")}
    return subprocess.run([*command, name], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("name", BRANCHES)
def test_the_type_checkers_know_an_errors_data_by_its_kind(tmp_path, name):
    for member, fits in [("state", True), ("guard", False)]:
        (tmp_path / name).write_text(BRANCHES[name].replace("MEMBER", member))
        done = type_check(tmp_path, name)
        assert (done.returncode == 0, "guard" not in done.stdout) == (fits, fits), done.stdout


@pytest.mark.parametrize("is_misspelt", [False, True])
def test_the_type_checkers_notice_a_misspelt_param(tmp_path, is_misspelt):
    (tmp_path / "snippet.py").write_text(
        SNIPPETS["python"].replace("hd_index", "hdindex" if is_misspelt else "hd_index")
    )
    (tmp_path / "snippet.mts").write_text(SNIPPETS["js"].replace("hdIndex", "hdindex" if is_misspelt else "hdIndex"))
    for name in ("snippet.py", "snippet.mts"):
        done = type_check(tmp_path, name)
        assert (done.returncode != 0, "hdindex" in done.stdout) == (is_misspelt, is_misspelt), done.stdout
