import JSON
import JSONRPC

/// What a user is asked when a request needs a PIN that it was not given.
package struct PINQuestion: Sendable {
    package enum Purpose: String, CaseIterable, Sendable {
        case sign, decrypt, manage, create, confirm
    }

    package var purpose: Purpose
    package let key: String?
    package var serialNumber: String?
    /// Shown as plain text. The first line must be the worker's own, so that a host's cannot hide what the PIN is for.
    package let lines: [String]
    package var triesLeft: Int?
    /// For a PIN that is being chosen: the line with which it is asked for a second time.
    package var confirmation: String?
    /// Whether no request may carry this PIN, so that it is asked for even without `--ask-pin`.
    package var isForUserOnly = false
    /// Sent with the request's id before pinentry opens, since the host cannot see that happen.
    package var announcement: NotificationType<JSON>?

    package init(to purpose: Purpose, key: String?, _ lines: [String], triesLeft: Int? = nil) {
        self.purpose = purpose
        self.key = key
        self.lines = lines
        self.triesLeft = triesLeft
    }
}
