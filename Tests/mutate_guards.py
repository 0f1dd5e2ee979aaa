"""Takes each guard out of a copy of the tree, and checks that its test then fails.

Usage: Tests/isolated .build/venv/bin/python Tests/mutate_guards.py, after Tests/run. It is too slow for CI, which
only runs it with --check, to see that each snippet still matches the source.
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
    ("TonCard+Activation", "try match(password, commonSecret: commonSecret)", "", "wrong_activation_data"),
    ("TonCard+Activation", "guard try fits(password) else", "guard try fits(password) || true else", "fits_only_the_secrets_hash"),
    ("TonCard+Activation", "eraseSeed(effect: .firstOfPair)", "eraseSeed(effect: .persistent)", "between_reset_and_generate"),
    ("OfferedKey", "case .certificate, .pam: !holdsMoney", "case .certificate, .pam: true", "and_a_ton_key_is_not"),
    ("AgeRecipient", ", Self.canAgree(with: share) else", " else", "bad_point_costs_no_pin"),
    ("Passport", "if isRelaying { hasLostRelaying = true }", "", "share_a_secure_session"),
    ("PINGuard", "rejections.insert(entry(pin, of: cardID))", "", "thirty_pipelined"),
    ("PINGuard", "guard tries > 1 || mayUseLastTry", "guard tries > 0 || mayUseLastTry", "last_pin_try_is_not_spent"),
    ("PINGuard", "knownTries ?? readTries()", "knownTries ?? max(2, readTries())", "another_host_has_spent"),
    ("PINGuard", 'because: "A PIN whose answer was lost is never sent again unasked.", exchange)', 'because: "") { Result(catching: exchange) }.get()', "removal_at_every_apdu and signing"),
    ("TonCard", "pinGuard.forgetTries()", "", "raw_steps_spend"),
    ("TonCard+MAC", "guard try known.id == key.id else", "guard try known.id == known.id + key.id.prefix(0) else", "not_the_cards"),
    ("TonMethods+RecoveryRecord", "try card.checkActivationData(giving: key)", "_ = key", "not_the_cards"),
    ("TonCard+Deleting", "guard !progress.hasCommitted, let place = try find(id) else { return nil }", "guard let place = try find(id) else { return nil }; if place.length > 0 { return place }", "added_back"),
    ("TonCard+Deleting", "guard try send(Wallet.keyCount) == 0 else", "guard try send(Wallet.keyCount) >= 0 else", "added_after_a_reset"),
    ("TonCard+Recovery", "guard try hash == Hash.sha256.digest(zeros) else", "guard try true || hash == Hash.sha256.digest(zeros) else", "recovery_data_that_was_added"),
    ("MACKeyGuard", "if record.unprovenMACs >= Self.maxUnprovenMACs {", "if record.unprovenMACs < 0 {", "stopped_at_five"),
    ("MACKeyGuard", "? .zeroed : .rejected", "? .zeroed : .untested", "rejected_key_is_suspended"),
    ("MACKeyGuard", "if old.id != new.id {", "if old.id.isEmpty {", "is_not_replaced"),
    ("TonCard+MAC", "try Guard.zeroKey.refuse(unlessIn: forcedGuards, because: Self.zeroKeyReason)", "break", "torn_activation_is_named"),
    ("Guard+Ton", "guard named == nil else { return }", "guard named == nil, forced.count > 99 else { return }", "unnamed_card"),
    ("TonCard+Keychain", "try finishInterruptedDelete()", "knownState = .active", "delete_is_finished_first"),
    ("TonCard+Keychain", "guard constantTimeEqual(try macKey", "guard try true || constantTimeEqual(macKey", "checked_against_its_id"),
    ("TagSession", "guard found == wanted ?? found else", "guard found == found else", "a_request_names_its_tag"),
    ("TagSession", "guard try !canRecogniseCard || connection.readUID() == uid else", "guard try true || connection.readUID() == uid else", "a_tag_that_is_lifted_at_any_command"),
    ("Type2Tag", "mayBePermanent: mayBePermanent) { page in", "mayBePermanent: true) { page in", "need_force_and_stop_the_whole_write"),
    ("Type2Tag", "Type2Configuration.limitsAttempts(", "false, Type2Configuration.limitsAttempts(", "what_kills_a_tag"),
    ("Type2Tag+Protection", "_ = try Record.decode(message: message)", "_ = message", "damaged_message_is_not_locked"),
    ("Type2Tag+Protection", "guard !configuration.isFrozen else", "guard true || !configuration.isFrozen else", "frozen_configuration"),
    ("PIVCard+Generating", "try Self.requireEmpty(present, hasCertificate: certificate != nil, for: order)", "", "replaced_only_by_force"),
    ("PIVCard+Generating", "generation.before = present", "", "never_happens_twice"),
    ("PIVCard+Generating", "try checkCanMake(order)", "", "firmware_cannot_do_well"),
    ("PIVCard+PIN", "if status == .success {", "if status == .success { if true { return 3 }", "nor_taken_for_full_tries"),
    ("OpenPGPCard", "return try kdf?.apply(to: pin) ?? pin", "return pin", "hashed_pins_gets_the_hash"),
    ("CodeRequest", "counted.byName[credential.rawName] = code", "", "named_twice_counts_once"),
    ("CodeRequest", 'withoutResuming(because: "An HOTP code is never computed twice: its counter may have moved.")', "{ (body: () throws -> String) in try body() }", "hotp_code_twice"),
]  # fmt: skip


def passes(test: str) -> bool:
    subprocess.run(["swift", "build", "--product", "cardpipe"], cwd=COPY, check=True, capture_output=True)
    environment = {**os.environ, "CARDPIPE_BIN": str(COPY / ".build/debug/cardpipe")}
    command = [sys.executable, "-m", "pytest", "-x", "-k", test, str(ROOT / "Tests/Wire")]
    status = subprocess.run(command, env=environment, capture_output=True).returncode
    if status > 1:
        sys.exit(f"pytest could not run {test}")
    return status == 0


def source_of(file: str, tree: Path) -> Path:
    (path,) = (tree / "Sources").rglob(f"{file}.swift")
    return path


def main() -> None:
    stale = [
        f"{file} no longer holds: {code}"
        for file, code, *_ in MUTATIONS
        if code not in source_of(file, ROOT).read_text()
    ]
    if stale:
        sys.exit("\n".join(stale))
    if sys.argv[1:] == ["--check"]:
        return
    if not os.environ.get("CARDPIPE_TEST_ISOLATED"):
        sys.exit("Some of the tests need pcscd, so run this under Tests/isolated.")
    for name in ("Sources", "Tests/Unit", "Tests/Library"):
        shutil.rmtree(COPY / name, ignore_errors=True)
        shutil.copytree(ROOT / name, COPY / name)
    shutil.copy(ROOT / "Package.swift", COPY)
    if not passes(" or ".join(f"({test})" for *_, test in MUTATIONS)):
        sys.exit("The tests fail with every guard in place.")

    survivors = 0
    for file, code, replacement, test in MUTATIONS:
        path = source_of(file, COPY)
        original = path.read_text()
        path.write_text(original.replace(code, replacement))
        survived = passes(test)
        path.write_text(original)
        survivors += survived
        print("UNNOTICED" if survived else "noticed  ", f"{file}: {code}", flush=True)
    sys.exit(survivors)


if __name__ == "__main__":
    main()
