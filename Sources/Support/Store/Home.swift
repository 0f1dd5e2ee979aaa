import Posix

/// Where keys live. Nothing is made there until something must be stored.
package enum Home: Equatable, Sendable {
    case folder(String)
    /// What is stored ends with the process.
    case memory
    /// Neither a flag nor the environment names a folder.
    case unknown

    package static var fromEnvironment: Home {
        // The XDG Base Directory Specification says to ignore a relative path.
        let dataHome =
            Process.environment("XDG_DATA_HOME").flatMap { $0.hasPrefix("/") ? $0 : nil }
            ?? Process.environment("HOME").map { "\($0)/.local/share" }
        let path = Process.environment("CARDPIPE_HOME") ?? dataHome.map { "\($0)/cardpipe" }
        return path.map(Home.folder) ?? .unknown
    }
}
