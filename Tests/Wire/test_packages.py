"""What .ci/release has made. Tests/Release/run also installs it on other systems."""

import itertools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from security_keys import signs
from test_clients import SNIPPETS

from host import BINARY, DOCUMENT, ROOT, Host

DIST = ROOT / ".build/dist"
VERSION = DOCUMENT["info"]["version"]
TOOLS = Path(sys.executable).parent
# Releases are made on Debian 12, with glibc 2.36. A later one has new versions of some functions.
OLDEST_GLIBC = 34 if int(platform.libc_ver()[1].split(".")[1]) < 38 else 38


def made(pattern):
    found = list(DIST.glob(f"cardpipe?{VERSION}{pattern}"))
    assert len(found) == 1, "run .ci/release first"
    return found[0]


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def check_signs(folder, *command):
    clean = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    assert re.search(r"\b[0-9a-fA-F]{128}\b", run(*command, cwd=folder, env=clean))


def check_plugin(folder, programs):
    """Debian's age finds the package's plugin on the PATH, and decrypts through it."""
    clean = {"PATH": f"{programs}:{os.environ['PATH']}", "CARDPIPE_HOME": str(folder / "home")}
    script = """cardpipe call vault.createKey name=k backend=software >/dev/null
        cardpipe age-identity vault:k >identity
        echo hello | age -e -i identity | age -d -j cardpipe"""
    assert run("sh", "-ec", script, cwd=folder, env=clean) == "hello\n"


def test_the_checksums_cover_all_four():
    assert run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).count(f"{VERSION}") == 4


def test_the_wheel_fits_manylinux_and_signs(tmp_path):
    wheel = made(f"-py3-none-manylinux_2_{OLDEST_GLIBC}_*.whl")
    run(TOOLS / "twine", "check", "--strict", wheel)
    report = json.loads(run(TOOLS / "auditwheel", "show", "--json", wheel))
    assert not report["external_libs"]
    assert report["sym_tag"].startswith(f"manylinux_2_{OLDEST_GLIBC}_")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "-q", "install", "--no-index", wheel)
    check_signs(tmp_path, tmp_path / "venv/bin/python", "-c", SNIPPETS["python"])
    assert list(tmp_path.glob("venv/lib/*/site-packages/cardpipe/changelog.md"))
    assert run(tmp_path / "venv/bin/cardpipe", "--version") == f"cardpipe {VERSION}\n"
    check_plugin(tmp_path, tmp_path / "venv/bin")


def install_with_npm(folder):
    npm = ["npm", "--offline", "--no-audit", "--no-update-notifier", "--silent", "--cache", folder / "cache"]
    (folder / "package.json").write_text("{}")
    run(*npm, "install", made(".tgz"), cwd=folder)


def test_the_npm_tarball_names_its_platform_and_signs(tmp_path):
    install_with_npm(tmp_path)
    assert (tmp_path / "node_modules/cardpipe/changelog.md").exists()
    manifest = json.loads((tmp_path / "node_modules/cardpipe/package.json").read_text())
    assert (manifest["cpu"], manifest["libc"]) == ([run("node", "-p", "process.arch").strip()], ["glibc"])
    check_signs(tmp_path, "node", "--input-type=module", "-e", SNIPPETS["js"])
    check_plugin(tmp_path, tmp_path / "node_modules/.bin")


PROGRAM = """new Client({ simulate: "ton" }).ton.verifyPinAndSign({ data: Buffer.from("a"), hdIndex: 0, pin: "5555" })
    .then((signature) => console.log(signature.toString("hex")), (error) => console.log(error.name, error.message));"""


def test_the_node_package_is_required_and_survives_bundling(tmp_path):
    project, shipped = tmp_path / "project", tmp_path / "shipped"
    project.mkdir(), shipped.mkdir()
    install_with_npm(project)
    (project / "main.cjs").write_text('const { Client } = require("cardpipe");\n' + PROGRAM)
    (project / "main.mjs").write_text(
        'import { Client, WrongPinError } from "cardpipe";\nWrongPinError.name;' + PROGRAM
    )
    check_signs(project, "node", "main.cjs")
    same = 'import("cardpipe").then((esm) => console.log(esm.WrongPinError === require("cardpipe").WrongPinError))'
    assert run("node", "-e", same, cwd=project) == "true\n"
    bundles = []
    for source, (form, suffix) in itertools.product(("cjs", "mjs"), {"cjs": "cjs", "esm": "mjs"}.items()):
        bundle = project / f"dist/from-{source}.{suffix}"
        flags = ["--bundle", "--minify", "--platform=node", f"--format={form}", f"--outfile={bundle}"]
        said = run("esbuild", f"main.{source}", *flags, "--log-level=warning", cwd=project, stderr=subprocess.STDOUT)
        assert said == ""
        check_signs(project, "node", bundle)
        bundles.append(shutil.copy(bundle, shipped))
        said = run(shutil.which("node"), bundles[-1], env={"PATH": str(shipped)})
        assert said.startswith("WorkerExitedError") and f"{shipped}/bin/cardpipe" in said
    (shipped / "bin").mkdir()
    shutil.copy(run("node", "-p", 'require("cardpipe").binaryPath', cwd=project).strip(), shipped / "bin")
    shutil.rmtree(project)
    for bundle in bundles:
        check_signs(shipped, "node", bundle)


def test_a_frozen_python_program_has_its_worker(tmp_path):
    site = tmp_path / "site"
    run(TOOLS / "pip", "-q", "install", "--no-index", "--target", site, made("-py3-*.whl"))
    (tmp_path / "app.py").write_text(SNIPPETS["python"])
    environment = os.environ | {"PYTHONPATH": str(site), "PYINSTALLER_CONFIG_DIR": str(tmp_path)}
    run(TOOLS / "pyinstaller", "--onefile", "--log-level=ERROR", "app.py", cwd=tmp_path, env=environment)
    shutil.rmtree(site)
    check_signs(tmp_path, tmp_path / "dist/app")


def test_the_archive_and_the_deb_hold_one_tree_with_a_man_page_and_completions(tmp_path):
    run("dpkg-deb", "--extract", made("_*.deb"), tmp_path / "deb")
    with tarfile.open(made("-linux-*.tar.gz")) as archive:
        archive.extractall(tmp_path / "archive", filter="data")
    (tree,) = (tmp_path / "archive").iterdir()
    run("diff", "-r", tree, tmp_path / "deb/usr")
    assert (tree / "share/doc/cardpipe/protocol/changelog.md").exists()
    check_signs(
        tmp_path,
        tree / "bin/cardpipe",
        "call",
        "--simulate=ton",
        "ton.verifyPinAndSign",
        "data=A4",
        "hdIndex=0",
        "pin=5555",
    )
    check_plugin(tmp_path, tree / "bin")
    assert len(list(tree.glob("lib/systemd/user/cardpipe-agent.*"))) == 2
    page = subprocess.run(
        ["man", "--warnings", "-l", tree / "share/man/man1/cardpipe.1.gz"], capture_output=True, text=True
    )
    assert page.stderr == "" and "CARDPIPE SSH-AGENT" in page.stdout and "--remember-pin" in page.stdout
    assert len([path for path in tree.glob("share/*/*completions*/*") if "oath.getCodes" in path.read_text()]) == 3


def test_without_libpcsclite_the_worker_simulates_and_tells_how_to_install_it(tmp_path, monkeypatch):
    lacking = Path(shutil.copy(BINARY, tmp_path))
    lacking.write_bytes(lacking.read_bytes().replace(b"libpcsclite.so.1", b"libpcsclite.so.0"))
    monkeypatch.setattr("host.BINARY", lacking)
    simulated, real = Host("--simulate", "security-key"), Host()
    signs(simulated, "piv:9a")
    for method in ("reader.list", "ton.getCsn", "oath.list"):
        assert "sudo apt install pcscd" in real.fails("noService", method)["text"]
    real.call("reader.subscribe")
    assert real.call("key.list") == {"keys": []} and (simulated.close(), real.close()) == (0, 0)


@pytest.mark.parametrize(
    ("said", "found"), [("echo Swift version 5.10.1 '(swift-5.10.1-RELEASE)'", "5.10.1"), ("exit 127", "none")]
)
def test_an_older_swift_gets_one_sentence(tmp_path, said, found):
    (tmp_path / "swift").write_text(f"#!/bin/sh\n{said}\n")
    (tmp_path / "swift").chmod(0o700)
    done = subprocess.run(
        [ROOT / ".ci/build"], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, capture_output=True, text=True
    )
    needed = re.fullmatch(rf"cardpipe needs (Swift [\d.]+) or newer .* has {found}\.\n", done.stderr)[1]
    assert done.returncode == 1 and needed in (ROOT / "README.md").read_text()
