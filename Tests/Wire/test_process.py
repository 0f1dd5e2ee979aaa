"""The worker as a process: its command line, its pipes, its end, and what it costs to keep."""

import contextlib
import ctypes
import fcntl
import json
import os
import pty
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from host import BINARY, converse, eventually, line, request
from ton import SAMPLE, Card, some_bytes

PING = line(request("server.ping"))
SIGN = line(request("ton.verifyPinAndSign", ["A456", 1, "5555"]))


def start(*flags, **pipes):
    return subprocess.Popen([BINARY, *flags], **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **pipes})


def test_help_and_version():
    assert subprocess.check_output([BINARY, "--help"]).count(b"--simulate") >= 2
    version = converse(line(request("server.info")))[0]["result"]["version"]
    assert subprocess.check_output([BINARY, "--port", "1", "--version"], text=True) == f"cardpipe {version}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--simulat", "ton"], 'Did you mean "--simulate"'),
        (["--simulate"], "needs a value"),
        (["--home", "--trace"], "needs a value"),
        (["--simulate=visa"], "ton, ton-new"),
        (["--ask-pin=me"], "pinentry, host"),
        (["--trace=yes"], "takes no value"),
        (["shema"], 'Did you mean "schema"'),
        (["schema", "x"], "no arguments"),
        (["--port", "1"], "virtual-card"),
        (["--field", "x"], "belongs to call"),
        (["virtual-card"], "one kind"),
        (["virtual-card", "none"], "ton, ton-new"),
        (["virtual-card", "passport", "cipher=DES"], "3DES"),
        (["virtual-card", "ton", "--port", "70000"], "1 to 65535"),
        (["\x1b[2J"], "\\u001B[2J"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, cause):
    done = subprocess.run([BINARY, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_a_terminal_gets_a_hint():
    ours, theirs = pty.openpty()
    os.write(ours, b"\x04")
    done = subprocess.run([BINARY], stdin=theirs, capture_output=True, check=True)
    assert b"JSON-RPC" in done.stderr and done.stdout == b""


def test_the_trace_names_each_apdu_and_shows_no_data():
    done = subprocess.run([BINARY, "--simulate", "ton", "--trace"], input=SIGN, capture_output=True)
    rows = [row.split()[2:-1] for row in done.stderr.decode().splitlines()]
    assert len(rows) == 8
    assert rows[5] == ["VERIFY_PIN", "B0A20000", "out=73", "->", "9000", "in=0"]
    assert rows[7] == ["SIGN_SHORT_MESSAGE", "B0A30000", "out=76", "->", "9000", "in=64"]


def test_the_end_of_input_finishes_work_and_cancels_waits():
    assert all("result" in reply for reply in converse(SIGN * 50))
    replies = converse(SIGN + line(request("card.wait", id=2)), "--simulate", "none")
    errors = [reply["error"] for reply in replies if "id" in reply]
    assert [(error["data"]["kind"], error["data"]["outcome"]) for error in errors] == [("cancelled", "notDone")] * 2
    assert all("cardpipe call" in error["message"] for error in errors)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_cancels_everything_even_inside_a_stuck_command(host, number):
    host.call("sim.configure", latencyMs=3_600_000)
    stuck, queued = host.send("ton.getCsn"), host.send("ton.getCsn")
    assert host.is_pending(stuck)
    host.process.send_signal(number)
    assert [host.error(id)["kind"] for id in (stuck, queued)] == ["cancelled"] * 2
    assert host.process.wait() == 0


def test_a_closed_stdout_ends_an_idle_worker():
    worker = start("--simulate", "none")
    worker.stdout.close()
    assert worker.wait() == 0


def test_a_stdout_that_cannot_be_written_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([BINARY, "--simulate", "ton"], input=PING, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_a_host_that_dies_leaves_no_orphan():
    script = f"""
import subprocess, sys, time
worker = subprocess.Popen([{BINARY!r}, "--simulate", "none"], stdin=-1, stdout=-1)
worker.stdin.write({SIGN!r}); worker.stdin.flush(); worker.stdout.readline()
print(worker.pid, flush=True); time.sleep(600)"""
    parent = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    stat = Path(f"/proc/{int(parent.stdout.readline())}/stat")
    assert stat.exists()
    parent.kill()
    parent.wait()

    def has_ended():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return stat.read_text().split()[2] == "Z"
        return True

    eventually(has_ended)


def test_input_may_come_byte_by_byte_on_non_blocking_descriptors():
    (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
    for descriptor in (their_input, their_output):
        os.set_blocking(descriptor, False)
    worker = start("--simulate", "ton", stdin=their_input, stdout=their_output)
    os.close(their_input), os.close(their_output)
    for byte in b"\xef\xbb\xbf" + line(request("rpc.discover", id="é"))[:-1] + b"\r\n":
        os.write(our_input, bytes([byte]))
        time.sleep(0.001)
    os.close(our_input)
    with open(our_output, "rb") as output:
        assert json.load(output)["result"]["openrpc"] == "1.3.2"
    assert worker.wait() == 0


def test_a_host_may_write_everything_before_it_reads_and_ignore_stderr():
    worker = start("--simulate", "ton", "--trace", stderr=subprocess.PIPE)
    fcntl.fcntl(worker.stdout, fcntl.F_SETPIPE_SZ, 4096)
    keys = [some_bytes(8192, seed) for seed in range(3)]
    adds = [line(request("ton.addKeyIntoKeyChain", [key], id=f"add{n}")) for n, key in enumerate(keys)]
    worker.stdin.write(b"".join(adds) + SIGN * 500 + PING * 50_000)
    worker.stdin.close()
    chunks = []
    while chunk := os.read(worker.stdout.fileno(), 509):
        chunks.append(chunk)
    messages = [json.loads(text) for text in b"".join(chunks).splitlines()]
    assert sum("result" in message for message in messages) == 50_503
    assert sum(message.get("method") == "$/progress" for message in messages) == 3 * 44
    assert worker.wait() == 0


def test_a_line_of_a_gibibyte_is_refused_in_bounded_memory():
    worker = start("--simulate", "ton", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2))
    for _ in range(1024):
        worker.stdin.write(b"x" * (1 << 20))
    refusal, _, signature = map(json.loads, worker.communicate(b"\n" + line([0] * (5 << 20)) + SIGN)[0].splitlines())
    assert refusal["error"]["data"]["kind"] == "invalidRequest" and "result" in signature


def test_a_million_requests_leave_memory_descriptors_and_threads_flat(tmp_path):
    worker = start("--simulate", "ton", "--home", tmp_path)
    mix = PING * 880 + b"oops\n" * 20 + line(request("ton.getCsn")) * 60 + line(request("card.wait")) * 10
    mix += line(request("ton.getKeyFromKeyChain", ["00" * 32])) * 10 + line(request("ton.sign", [])) * 18 + SIGN * 2

    def usage_after(thousands):
        for _ in range(thousands):
            writer = threading.Thread(target=lambda: (worker.stdin.write(mix), worker.stdin.flush()))
            writer.start()
            assert all(worker.stdout.readline() for _ in range(1000))
            writer.join()
        status = dict(row.split(":") for row in Path(f"/proc/{worker.pid}/status").read_text().splitlines())
        return int(status["VmRSS"].split()[0]), int(status["Threads"]), int(status["FDSize"])

    (memory, threads, descriptors), later = usage_after(100), usage_after(900)
    assert later[0] - memory < 1024 and later[1:] == (threads, descriptors)
    worker.communicate()


def test_core_dumps_are_off(host):
    host.call("server.ping")
    limits = Path(f"/proc/{host.process.pid}/limits").read_text().splitlines()
    assert next(row for row in limits if "core" in row).split()[4:6] == ["0", "0"]


def writable_memory(pid):
    try:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            regions = [row.split() for row in Path(f"/proc/{pid}/maps").read_text().splitlines()]
            spans = [[int(end, 16) for end in region[0].split("-")] for region in regions if region[1][:2] == "rw"]
            return b"".join(os.pread(memory.fileno(), end - begin, begin) for begin, end in spans)
    except PermissionError:
        pytest.skip("the worker forbids reading its memory to all but root")


def test_secrets_do_not_linger_in_memory(host):
    key, password = some_bytes(64), some_bytes(128)
    host.call("sim.remove")
    pending = host.send("ton.addKeyIntoKeyChain", key)
    host.prompt(pending)
    assert bytes.fromhex(key)[16:48] in writable_memory(host.process.pid), "the search must be able to find a secret"
    host.cancel(pending)
    host.error(pending)
    Card(host, state="new")
    host.fails("wrongSecret", "ton.turnOnWallet", **{**SAMPLE, "authenticationPassword": password})

    forms = [form for secret in (key, password) for form in (secret[32:96].encode(), bytes.fromhex(secret)[16:48])]
    eventually(lambda: host.call("server.ping") == {} and not any(map(writable_memory(host.process.pid).count, forms)))


def test_nothing_starts_after_a_signal(host):
    card = Card(host, state="new")
    host.call("sim.configure", latencyMs=300)
    host.send("ton.turnOnWallet", **card.papers)
    waiting = host.send("card.wait", "absent")
    eventually(lambda: host.apdus >= 7)  # The reset is under way, which keeps the worker alive for a while.
    host.process.terminate()
    host.error(waiting)
    with contextlib.suppress(EOFError, BrokenPipeError):
        assert host.fails("cancelled", "ton.deleteKeyForHmac", card.serial)["outcome"] == "notDone"
    assert host.process.wait() == 0


def test_a_host_that_pauses_its_reading_is_not_told_that_the_card_is_busy():
    worker = start("--simulate", "ton")
    requests = line(request("sim.configure", [1])) + line(request("ton.getCsn", {"timeoutMs": 0})) * 200
    writer = threading.Thread(target=worker.communicate, args=[requests + line(request("rpc.discover")) * 60])
    output, worker.stdout = worker.stdout, None
    writer.start()
    time.sleep(2)
    assert all("result" in json.loads(text) for text in output)
    writer.join()


def test_standard_streams_that_fail_are_named(tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    done = subprocess.run([BINARY], stdin=folder, capture_output=True, text=True)
    os.close(folder)
    assert done.returncode == 1 and "cannot read stdin" in done.stderr
    with open("/dev/full", "w") as full:
        done = subprocess.run([BINARY, "schema"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "cannot write to stdout" in done.stderr


def test_a_reader_that_leaves_early_is_no_error():
    process = start("schema", stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_worker_that_cannot_start_a_thread_says_so(spawn):
    host = spawn(stderr=subprocess.PIPE)
    # Checking a point takes libcrypto, which has then been loaded, and no thread.
    host.fails("invalidParams", "vault.encrypt", publicKey="04" + "00" * 64, data="00")
    # There is room for the request, and none for a stack of 1 MiB.
    resource.prlimit(host.process.pid, resource.RLIMIT_DATA, ((host.status("VmData") + 512) * 1024,) * 2)
    host.send("vault.status")
    assert host.process.wait() == 1 and b"cannot start a thread" in host.process.stderr.read()


def test_only_the_main_thread_can_be_ended_by_a_signal():
    """A helper starts before the handler does, and a signal that it took would skip the logout."""
    # After key.sign's warm-up the helper would end, perhaps before it has been seen.
    command = [BINARY, "call", "--simulate", "none", "vault.sign", "name=key", "data@=-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        tasks = Path(f"/proc/{process.pid}/task")
        eventually(lambda: len(list(tasks.iterdir())) > 1)
        for task in set(tasks.iterdir()) - {tasks / str(process.pid)}:
            blocked = int((task / "status").read_text().split("SigBlk:")[1].split()[0], 16)
            assert all(blocked >> number - 1 & 1 for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP))


def test_a_service_that_systemd_hardens_still_signs():
    """`SystemCallFilter=~@resources @privileged` kills a process that makes one of those calls."""
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter", "@resources", "@privileged"], text=True)
    seccomp = ctypes.CDLL("libseccomp.so.2")
    allow, kill_process = 0x7FFF0000, 0x80000000
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
    for name in (entry.strip() for entry in listing.splitlines()):
        if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:
            assert seccomp.seccomp_rule_add(rules, kill_process, number, 0) == 0

    def hardened(*command):
        return subprocess.run(command, input=SIGN, capture_output=True, preexec_fn=lambda: seccomp.seccomp_load(rules))

    assert hardened("nice", "true").returncode == -signal.SIGSYS
    done = hardened(BINARY, "--simulate", "ton")
    assert done.returncode == 0 and "result" in json.loads(done.stdout)


def test_a_detached_agent_does_no_work_on_its_forked_thread(tmp_path):
    """Swift's runtime has the parent's id for that thread, and hangs if another waits for a lock that it holds."""
    path = tmp_path / "agent"
    agent = int(subprocess.check_output([BINARY, "ssh-agent", "--simulate", "none", "--socket", path, "--detach"]))

    def sleeps():
        status = Path(f"/proc/{agent}/task/{agent}/status").read_text()
        return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

    try:
        before = sleeps()
        for _ in range(50):
            subprocess.run(["ssh-add", "-l"], env={**os.environ, "SSH_AUTH_SOCK": str(path)}, capture_output=True)
        assert sleeps() - before < 10
    finally:
        os.kill(agent, signal.SIGTERM)
    eventually(lambda: not path.exists())


def test_a_libcrypto_without_algorithms_gives_errors_and_no_crash(tmp_path):
    (tmp_path / "openssl.cnf").write_text("openssl_conf=a\n[a]\nproviders=b\n[b]\nnull=c\n[c]\nactivate=1\n")
    calls = [
        ("ton.createKeyForHmac", [SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], "1" * 24]),
        ("sim.create", ["ton"]),
        ("vault.createKey", ["key"]),
        ("vault.backup", ["00", "password"]),
        ("vault.restore", ["00" * 28, "password", "vivopay"]),
    ]
    environment = {**os.environ, "OPENSSL_CONF": str(tmp_path / "openssl.cnf")}
    replies = converse(b"".join(line(request(*call)) for call in calls), "--simulate", "none", env=environment)
    assert [(r["error"]["data"]["kind"], r["error"]["message"][:17]) for r in replies] == [
        ("internal", "OpenSSL could not")
    ] * 5

    command = [BINARY, "call", "--simulate", "ton-new"]
    assert subprocess.run([*command, "sim.create", "kind=ton"], env=environment, capture_output=True).returncode == 1
    done = subprocess.run([*command, "card.transmit", "apdu=00000000"], env=environment, capture_output=True)
    assert b"6F00" in done.stdout and b"cannot make the virtual card" in done.stderr


@pytest.mark.parametrize("kind", ["ton", "passport"])
def test_starting_makes_no_card_and_no_key(tmp_path, kind):
    """libcrypto reads its configuration on first use, and a pipe that nobody writes would stop it there."""
    os.mkfifo(tmp_path / "openssl.cnf")
    environment = {**os.environ, "OPENSSL_CONF": str(tmp_path / "openssl.cnf")}
    calls = PING + line(request("reader.list")) + line(request("card.wait"))
    replies = converse(calls, "--simulate", kind, "--home", tmp_path / "home", env=environment, timeout=60)
    assert ["result" in reply for reply in replies] == [True] * 3 and not (tmp_path / "home").exists()


def test_the_trace_shows_a_command_that_got_no_answer():
    calls = line(request("sim.fault", [0])) + line(request("card.transmit", ["00000000"]))
    done = subprocess.run([BINARY, "--simulate", "ton", "--trace"], input=calls, capture_output=True)
    assert b"TRANSMIT 00000000 out=4 -> no answer" in done.stderr


def test_an_output_that_only_a_write_shows_to_be_closed_ends_the_worker_quietly():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.shutdown(socket.SHUT_RD)
        process = start("--simulate", "none", stdout=theirs, stderr=subprocess.PIPE)
        process.stdin.write(line(request("ton.getCsn"))), process.stdin.flush()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
