"""The floors of Sources, as Sources/README.md draws them."""

import re

from host import ROOT

SOURCES = ROOT / "Sources"
APPLICATIONS = {path.name for path in (SOURCES / "Applications").iterdir()}
SUPPORT = {
    "Bytes",
    "JSON",
    "Posix",
    "LibCrypto",
    "Store",
    "Pinentry",
    "OpenSSH",
    "Keyring",
    "Encryption",
    "Trust",
    "Zlib",
}
# What each folder may import besides Support.
IMPORTS = {
    "Service/cardpipe": {"Worker", "JSONRPC", "CLinux"},
    "Service/Worker": {"Methods", "Desk", "PCSCLite", "JSONRPC"},
    "Service/Methods": {"Desk", "Simulator", "JSONRPC", "SmartCard", "KeyModels", *APPLICATIONS},
    "Service/Desk": {"SmartCard", "JSONRPC"},
    "Service/JSONRPC": set(),
    "Simulator": {"SmartCard", "KeyModels", "Passport"},
    "Applications/Vault/TPM": {"Glibc"},
    "Applications": {"SmartCard", "KeyModels"},
    "Cards/KeyModels": set(),
    "Cards/SmartCard": set(),
    "Cards/PCSCLite": {"SmartCard", "CPCSC"},
    "Cards/PCSC": {"SmartCard", "PCSCLite"},
    "Support/Posix": {"Glibc", "CLinux"},
    "Support/Keyring": {"CSecret"},
    "Support/Zlib": {"CZlib"},
    "Support/LibCrypto": {"COpenSSL"},
    "Support": set(),
}
FILES = {str(path.relative_to(SOURCES)): path.read_text() for path in SOURCES.rglob("*.swift")}


def test_each_target_imports_only_what_its_floor_allows():
    for name, text in FILES.items():
        allowed = next(targets for folder, targets in IMPORTS.items() if name.startswith(folder))
        assert set(re.findall(r"^[@\w ]*\bimport (\w+)", text, re.MULTILINE)) <= allowed | SUPPORT, name


def test_the_compiler_is_overruled_about_threads_in_one_place():
    overruled = [name for name, text in FILES.items() if re.search(r"@unchecked|nonisolated\(unsafe\)", text)]
    assert overruled == ["Support/Posix/Monitor.swift"]
