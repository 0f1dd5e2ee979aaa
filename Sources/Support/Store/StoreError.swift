import Posix

/// A file of the home that cannot be used. It has been left as it was.
package enum StoreError: Error {
    /// The system refused, or there is no home.
    case inaccessible(String)
    /// It is damaged, or of a newer version.
    case unreadable(String)

    package init(to action: String, _ path: Path, _ cause: SystemError) {
        self = .inaccessible(
            "Cannot \(action) \(path): \(cause). Free some space, mend the permissions, or choose another folder.")
    }

    /// What happened, and what to do.
    package var message: String {
        switch self {
        case .inaccessible(let message), .unreadable(let message): message
        }
    }
}
