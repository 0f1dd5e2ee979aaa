"""The Swift library, as a stranger's package gets it: from a tagged git URL, beside its own module Crypto."""

import shutil
import subprocess

from host import ROOT


def test_the_example_package_builds_elsewhere_signs_through_pcscd_and_passes_its_tests(present, host, tmp_path):
    repository, package = tmp_path / "cardpipe", tmp_path / "package"
    for folder in ("Sources", "Tests/Unit", "Tests/Library"):
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "Package.swift", repository)
    git = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false -c tag.gpgsign=false"
    subprocess.run(
        f"{git} init -q && {git} add . && {git} commit -qm release && {git} tag 1.0.0",
        shell=True,
        cwd=repository,
        check=True,
    )

    shutil.copytree(ROOT / "examples/swift", package, ignore=shutil.ignore_patterns(".build"))
    (package / "Sources/Crypto").mkdir()
    (package / "Sources/Crypto/Own.swift").write_text("public let own = 1\n")
    manifest = (package / "Package.swift").read_text()
    target = '.executableTarget(name: "sign", dependencies: '
    for old, new in {
        'name: "cardpipe", path: "../.."': f'url: "{repository.as_uri()}", from: "1.0.0"',
        target: f'.target(name: "Crypto"), {target}["Crypto"] + ',
    }.items():
        assert old in manifest
        manifest = manifest.replace(old, new)
    (package / "Package.swift").write_text(manifest)

    command = ["swift", "test", "--disable-xctest", "-debug-info-format", "none", "--cache-path", tmp_path / "cache"]
    tests = subprocess.run(command, cwd=package, capture_output=True, text=True)
    assert tests.returncode == 0 and "2 tests" in tests.stdout, tests.stdout + tests.stderr

    present("ton")
    shown = subprocess.check_output([package / ".build/debug/sign"], text=True)
    assert shown.split()[-1] == host.ton("verifyPinAndSign", "A456", 65, "5555")
    program = (package / "Sources/sign/main.swift").read_text()
    assert len(program.splitlines()) < 20
