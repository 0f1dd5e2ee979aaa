import os
import subprocess

import pytest
from secret_service import SecretService
from security_keys import MeddledKey
from ssh import Agent

from host import BINARY, ROOT, SHARED, Host, eventually
from passports import KEYLESS, Chip, Party
from readers import Reader
from rig import PORT, Daemon
from ton import SAMPLE, SERIAL


def pytest_addoption(parser):
    parser.addoption("--share", default="1/1", help="K/N runs every Nth test, from the Kth on")


def pytest_collection_modifyitems(config, items):
    """A namespace has room for one pcscd, so tests run side by side as shares, each in a namespace of its own."""
    first, step = map(int, config.getoption("share").split("/"))
    items[:] = items[first - 1 :: step]


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test may touch the keys of whoever runs it."""
    monkeypatch.setenv("CARDPIPE_HOME", str(tmp_path / "default-home"))
    monkeypatch.setenv("CARDPIPE_KEYRING", "off")
    for name in ("TPM2OPENSSL_TCTI", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def spawn():
    hosts = []

    def spawn(*flags, **options):
        hosts.append(Host(*flags, **options))
        return hosts[-1]

    yield spawn
    for host in hosts:
        if host.process.poll() is None:
            host.process.terminate()
            assert host.process.wait() == 0


@pytest.fixture
def host(spawn):
    host = spawn("--simulate", "ton")
    # Until it has started, a signal would kill it, even in a test that is skipped.
    host.call("server.ping")
    return host


@pytest.fixture
def agent(tmp_path_factory):
    """Starts an SSH agent, in a folder whose path is short enough for a socket."""
    agents = []

    def start(*flags, **options):
        agents.append(Agent(tmp_path_factory.mktemp("ssh"), *map(str, flags), **options))
        return agents[-1]

    yield start
    for agent in agents:
        if agent.process.poll() is None:
            agent.stop()


@pytest.fixture
def state(host, tmp_path):
    """A CSCA, its signer, and the files of a document without keys as that signer issues them."""
    csca = Party("CSCA")
    signer = Party("DS", csca)
    return csca, signer, signer.issue(Chip(host, **KEYLESS).files(), tmp_path)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the independent test data in ../shared is not there")
    return SHARED


@pytest.fixture
def isolated():
    if not os.environ.get("CARDPIPE_TEST_ISOLATED"):
        (pytest.fail if os.environ.get("CARDPIPE_TEST_NO_SKIP") else pytest.skip)("needs Tests/isolated's namespace")


@pytest.fixture
def daemon(isolated, tmp_path):
    """A pcscd that has not been started."""
    daemon = Daemon(tmp_path / "reader.conf.d")
    yield daemon
    daemon.stop()


@pytest.fixture
def pcscd(daemon):
    daemon.start()
    return daemon


@pytest.fixture
def present(pcscd, spawn):
    """Presents a virtual card to pcscd, and returns a worker that sees it."""
    processes = []

    def present(*words):
        command = [BINARY, "virtual-card", *words, "--port", str(PORT)]
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        host = spawn()
        eventually(lambda: any(reader["cardPresent"] for reader in host.readers))
        return host

    yield present
    for process in processes:
        process.terminate()
        process.wait()


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "scripted.so"
    source = ROOT / "Tests/Wire/scripted_driver.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-Werror", "-I/usr/include/PCSC", source, "-o", library], check=True)
    return library


@pytest.fixture
def desk(daemon, driver, spawn):
    """Starts pcscd with these scripted readers, and returns a worker that has seen them and the sample card's key."""

    def desk(*readers, flags=(), **options):
        daemon.start(scripted=readers, driver=driver)
        host = spawn(*flags, **options)
        host.ton("createKeyForHmac", SAMPLE["authenticationPassword"], SAMPLE["commonSecret"], SERIAL)
        cards = sum(len(reader.cards) for reader in readers)
        eventually(lambda: sum(slot["cardPresent"] or "mute" in slot for slot in host.readers) == cards)
        return host

    return desk


@pytest.fixture
def meddled(desk, spawn):
    """Returns a worker, and the security key that it sees through pcscd."""

    def meddled(*meddle, flags=(), **params):
        reader = Reader()
        card = reader.insert(MeddledKey(spawn, *meddle, **params))
        card.reader = reader
        return desk(reader, flags=flags), card

    return meddled


@pytest.fixture
def keyrings(isolated, tmp_path_factory):
    """Makes a session bus for a keyring, which has not been started."""
    made = []
    yield lambda: made.append(SecretService(tmp_path_factory.mktemp("bus"))) or made[-1]
    for service in made:
        service.close()


@pytest.fixture
def keyring(keyrings):
    return keyrings().start()


@pytest.fixture
def swtpm(tmp_path_factory):
    """Starts a TPM, and returns the environment that names it."""
    started = []

    def start():
        folder = tmp_path_factory.mktemp("tpm")
        command = f"swtpm socket --tpm2 --tpmstate dir={folder} --server type=unixio,path={folder}/s"
        command += f" --ctrl type=unixio,path={folder}/s.ctrl --flags not-need-init,startup-clear"
        started.append(subprocess.Popen(command.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        eventually(lambda: (folder / "s").exists() and (folder / "s.ctrl").exists())
        return {"TPM2OPENSSL_TCTI": f"swtpm:path={folder}/s"}

    start.processes = started
    yield start
    for process in started:
        process.terminate()
        process.wait()
