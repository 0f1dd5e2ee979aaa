/// Why the keyring gives no wrapping key. Nothing has been changed, there or in the home.
package enum KeyringError: Error, Equatable {
    /// The machine has no keyring, for this reason. No other case may lead to a weaker store.
    case absent(Absence)
    case locked
    case noAnswer(seconds: Int)
    /// In the service's own words.
    case failed(String)
    /// It answers, and does not hold the wrapping key that a file names.
    case keyMissing
    /// It holds something else under that key's id.
    case keyChanged

    package enum Absence: String, Sendable {
        case turnedOff = "CARDPIPE_KEYRING is off"
        case simulating = "--simulate uses none unless a key's backend names it"
        case noBus = "this session has no D-Bus"
        case noLibrary = "libsecret is not installed (sudo apt install libsecret-1-0)"
        case noService = "no Secret Service runs in this session (sudo apt install gnome-keyring)"
        case noCollection = "the Secret Service has no default collection, and cannot make one"
    }

    /// What happened, and what to do.
    package var message: String {
        switch self {
        case .absent(let reason): "There is no keyring: \(reason.rawValue)."
        case .locked: "The keyring is locked. Unlock it, and call again."
        case .noAnswer(let seconds): "The keyring did not answer in \(seconds) s. Unlock or restart it, and call again."
        case .failed(let words): "The keyring failed: \(words)."
        case .keyMissing:
            "The keyring lacks the wrapping key that this key is sealed with. It is another user's or machine's, "
                + "or has been emptied: restore the keyring from a backup."
        case .keyChanged: "The wrapping key in the keyring has been changed. Restore the keyring from a backup."
        }
    }
}
