"""Takes each guard out of a copy of the tree, and checks that its test then fails.

Usage: python Tests/mutate_guards.py, with the Python of Tests/run's environment. It is too slow for CI.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / ".build/mutant"

# The file, the start of the code to take out, what to put in its place, and the test that must notice.
MUTATIONS = [
    ("TonCard+Activation", "if try hasActivated() { return try", "try replaceSeed(); if try hasActivated() { return try", "leaves_its_seed"),
    ("TonCard+Activation", "guard constantTimeEqual(try send", "guard try true || constantTimeEqual(send", "wrong_activation_data"),
    ("TonCard+Activation", "try match(Wallet.passwordHash", "try? match(Wallet.passwordHash", "fits_only_the_secrets_hash"),
    ("TonCard+Activation", "eraseSeed(effect: .firstOfPair)", "eraseSeed(effect: .lasting)", "between_reset_and_generate"),
    ("TonCard+PIN", "rejectedPINs.insert(pin)", "", "thirty_pipelined"),
    ("TonCard+PIN", "if tries == 1", "if tries == -1", "last_pin_try_is_not_spent"),
    ("TonCard+PIN", "if wasInDoubt || command", "if false && wasInDoubt || command", "answers_are_lost"),
    ("TonCard+PIN", "try setPINDoubt(.inFlight)", "", "marked_before_it_is_sent"),
    ("Keyring", "try Guard.macFailures.refuse(unlessIn: forced)", "", "stopped_at_five"),
    ("Keyring", "? .zeroed : .rejected", "? .zeroed : .untested", "rejected_key_is_suspended"),
    ("Keyring", "try Guard.replaceKey.refuse(unlessIn: forced)", "", "is_not_replaced"),
    ("TonCard+MAC", "try Guard.zeroKey.refuse(unlessIn: operation.forced)", "break", "torn_activation_is_named"),
    ("TonMethods", "try Guard.unnamedCard.refuse(unlessIn: forced)", "", "unnamed_card"),
    ("TonCard+Keychain", "try finishInterruptedDelete()", "knownState = .active", "delete_is_finished_first"),
    ("TonCard+Keychain", "guard constantTimeEqual(try macKey", "guard try true || constantTimeEqual(macKey", "checked_against_its_id"),
]  # fmt: skip


def passes(test: str) -> bool:
    subprocess.run(["swift", "build", "--product", "cardpipe"], cwd=COPY, check=True, capture_output=True)
    environment = {**os.environ, "CARDPIPE_BIN": str(COPY / ".build/debug/cardpipe")}
    command = [sys.executable, "-m", "pytest", "-x", "-k", test, str(ROOT / "Tests/Wire")]
    status = subprocess.run(command, env=environment, capture_output=True).returncode
    if status > 1:
        sys.exit(f"pytest could not run {test}")
    return status == 0


def main() -> None:
    for name in ("Sources", "Tests/Unit"):
        shutil.rmtree(COPY / name, ignore_errors=True)
        shutil.copytree(ROOT / name, COPY / name)
    shutil.copy(ROOT / "Package.swift", COPY)
    if not passes(" or ".join(test for *_, test in MUTATIONS)):
        sys.exit("The tests fail with every guard in place.")

    survivors = 0
    for file, code, replacement, test in MUTATIONS:
        (path,) = (COPY / "Sources").rglob(f"{file}.swift")
        original = path.read_text()
        if code not in original:
            sys.exit(f"{file} no longer holds: {code}")
        path.write_text(original.replace(code, replacement))
        survived = passes(test)
        path.write_text(original)
        survivors += survived
        print("UNNOTICED" if survived else "noticed  ", f"{file}: {code}", flush=True)
    sys.exit(survivors)


if __name__ == "__main__":
    main()
