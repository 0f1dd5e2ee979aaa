"""The Python side of the table in test_client_behaviours.py. It prints what it has seen."""

import asyncio
import functools
import gc
import json
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from cardpipe import AsyncClient, CardpipeError, Client, NotVerifiedError, WorkerExitedError


def kind(call, *positional, **named):
    try:
        call(*positional, **named)
    except CardpipeError as error:
        return error.kind
    except BaseException as error:
        # In the table's words.
        names = {ZeroDivisionError: "RangeError", ValueError: "TypeError", KeyboardInterrupt: "cancelled"}
        return names.get(type(error), type(error).__name__)
    return "ok"


def fail(_):
    return 1 / 0


def refused(data):
    client, waits = Client(simulate="none"), threading.Event()
    bystander = ThreadPoolExecutor().submit(kind, client.card.wait, on_tap=lambda _: waits.set())
    waits.wait()
    result = kind(client.call, "vault.sign", {"name": "key", "data": data})
    client.sim.insert(card=client.call("sim.create", ["blank"])["card"])
    return [result, bystander.result()]


def signing(on_pin):
    client = Client(simulate="none", on_pin=on_pin)
    client.vault.create_key(name="key", pin="1234")
    return [kind(client.vault.sign, name="key", data=b"a")]


too_deep = functools.partial(refused, functools.reduce(lambda inner, _: [inner], range(70), []))
too_many_values = functools.partial(refused, [0] * 2_100_000)
pin_given = functools.partial(signing, lambda _: "1234")
pin_declined = functools.partial(signing, lambda _: None)
pin_too_long = functools.partial(signing, lambda _: "1" * 300)
pin_callback_fails = functools.partial(signing, fail)


def tap_callback_fails():
    client = Client(simulate="ton")
    client.sim.remove()
    kinds = [kind(client.ton.add_recovery_data, recovery_data=b"a", on_tap=fail), kind(client.server.ping)]
    client.sim.insert(card="default")
    return [*kinds, client.ton.is_recovery_data_set()]


def not_a_number():
    return [kind(Client(simulate="ton").ton.get_public_key, hd_index=0, timeout_ms=float("nan"))]


def no_home():
    return [kind(Client(simulate="none", home=None).vault.create_key, name="key")]


def options():
    with Client(simulate="ton", reader="elsewhere", trace=True) as client:
        return [kind(client.ton.get_csn), kind(client.ton.get_csn, reader="simulator")]


def lasting_cards():
    with tempfile.TemporaryDirectory() as cards:
        return [
            kind(Client(simulate="ton", cards=cards).ton.add_recovery_data, recovery_data=bytes([n])) for n in (1, 2)
        ]


def watcher_hears_of_death():
    client = Client(simulate="none")
    events = client.events()
    next(events), os.kill(client.pid, signal.SIGKILL)
    try:
        next(events)
    except WorkerExitedError as error:
        return [pickle.loads(pickle.dumps(error)).kind]


def control_c():
    client = Client(simulate="none")
    interrupted = kind(client.card.wait, on_tap=lambda _: os.killpg(0, signal.SIGINT))
    return [interrupted, kind(client.vault.create_key, name="key", pin="1")]


def coroutine_gives_pin():
    async def on_pin(request):
        return "1234" if "key" in request.message else None

    async def main():
        async with AsyncClient(simulate="none", on_pin=on_pin) as client:
            await client.vault.create_key(name="key", pin="1234")
            return list(await client.vault.sign(name="key", data=b"a"))

    return asyncio.run(main())


def pin_callback_calls_the_client():
    """The PIN of one key lies encrypted under another, and the card's tries are looked up."""

    def on_pin(request):
        seen.extend([request.key, client.piv.get_info()["pinTriesLeft"], kind(client.reader.info)])
        seen.append(kind(client.vault.sign, name="key", data=b"a"))
        return client.vault.decrypt(name="open", **sealed)["data"].decode()

    sealed, seen, client = {}, [], Client(simulate="security-key", on_pin=on_pin)
    client.vault.create_key(name="open"), client.vault.create_key(name="key", pin="123456")
    sealed.update(client.vault.encrypt(name="open", data=b"123456"))
    return [*(kind(client.key.sign, key=key, data=b"a") for key in ("vault:key", "piv:9a")), *seen]


def async_pin_callback_calls_the_client():
    async def on_pin(request):
        seen.extend(
            [request.key, (await client.piv.get_info())["pinTriesLeft"], len((await client.vault.list_keys())["keys"])]
        )
        return "123456"

    async def main():
        await client.vault.create_key(name="key", pin="123456")
        return [list(await client.key.sign(key=key, data=b"a")) for key in ("vault:key", "piv:9a")]

    seen, client = [], AsyncClient(simulate="security-key", on_pin=on_pin)
    return [*asyncio.run(main()), *seen]


def pin_callback_waits_for_another_thread():
    def look_up():
        with client.overtaking():
            return "123456" if client.piv.get_info() else None

    client = Client(simulate="security-key", on_pin=lambda _: ThreadPoolExecutor().submit(look_up).result())
    return [kind(client.key.sign, key="piv:9a", data=b"a")]


def async_callbacks():
    async def on_tap(request):
        seen.append(request.application)
        await client.sim.insert(card="default")

    async def on_progress(progress):
        await asyncio.sleep(0)
        seen.append(progress.stage)

    async def main():
        await client.sim.remove()
        await client.ton.add_key_into_key_chain(new_key=bytes(1000), on_tap=on_tap, on_progress=on_progress)

    seen, client = [], AsyncClient(simulate="ton")
    asyncio.run(main())
    assert kind(Client(simulate="none").card.wait, on_tap=on_tap) == "TypeError"
    return seen[:2]


def bytes_in_events():
    client = Client(simulate="tag")
    written = client.tag.write(records=[{"recordType": "mime", "mediaType": "a/b", "data": b"a"}])
    scan = next(event for event in client.events(read="ndef") if event.kind == "tag.scanned")
    return [scan.uid == written["uid"], scan.records == client.tag.read()["records"]]


def identity_and_hold():
    client = Client(simulate="ton")
    events = client.events(read="identify")
    identity = next(event.identity for event in events if event.kind == "card.identified")
    client.card.hold(hold_ms=1)
    return [identity == client.card.identify(), next(events).reason]


def forgery():
    client = Client(simulate="ton")
    claim = {"public_key": client.key.get_public_key(key="ton:0")["publicKey"], "data": b"a"}
    claim["signature"] = client.key.sign(key="ton:0", data=b"a", pin="5555")["signature"]
    forged = claim | {"data": b"b"}

    async def asynchronously():
        async with AsyncClient(simulate="none") as other:
            await other.key.verify(**forged)

    assert kind(asyncio.run, asynchronously()) == "notVerified"
    seen = [client.key.verify(**claim)["valid"]]
    try:
        client.key.verify(**forged)
    except NotVerifiedError as error:
        seen.append(pickle.loads(pickle.dumps(error)).result["valid"])
    for params, expectation in [(forged, None), (forged, {"valid": True}), (forged, {"valid": False}), (claim, None)]:
        chain = client.chain()
        step, later = chain.key.verify(**params), chain.ton.get_csn()
        if expectation:
            step.expect(expectation)
        seen += [kind(chain.run), later.has_run]
    return seen


def fork():
    client = Client(simulate="ton")
    client.server.ping()
    ours, theirs = os.pipe()
    if not (child := os.fork()):
        os.write(theirs, kind(client.ton.get_public_key, hd_index=1).encode())
        client.close(), signal.pause()
    seen = [os.read(ours, 99).decode(), kind(client.ton.get_public_key, hd_index=2)]
    worker = client.pid
    del client
    seen.append(has_ended(worker))
    os.kill(child, signal.SIGKILL)
    return seen


def has_ended(pid):
    gc.collect()
    while os.path.exists(f"/proc/{pid}"):
        time.sleep(0.01)
    return True


def collected():
    return [has_ended(Client(simulate="none").pid)]


def interrupted_write():
    client = Client(simulate="none")
    os.kill(client.pid, signal.SIGSTOP)
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    interrupted = kind(client.vault.sign, name="key", data=bytes(1 << 20))
    os.kill(client.pid, signal.SIGCONT)
    return [interrupted, kind(client.server.ping)]


def second_watcher():
    client = Client(simulate="ton")
    first, second = client.events(), client.events()
    seen = [next(events).kind for events in (first, first, second, second)]
    client.sim.remove()
    return [*seen, next(first).kind, next(second).kind]


# A background job starts with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
print(json.dumps(globals()[sys.argv[1]]()))
