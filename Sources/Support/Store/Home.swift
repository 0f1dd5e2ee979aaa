import Posix

/// Where keys live. Nothing is made there until something must be stored.
package enum Home: Equatable, Sendable {
    case folder(Path)
    /// What is stored ends with the process.
    case memory
    /// Neither a flag nor the environment names a folder.
    case unknown

    package static var fromEnvironment: Home {
        // The XDG Base Directory Specification says to ignore a relative path.
        let dataHome =
            Process.path(in: "XDG_DATA_HOME").flatMap { $0.isAbsolute ? $0 : nil }
            ?? Process.path(in: "HOME").map { $0 / ".local/share" }
        let path = Process.path(in: "CARDPIPE_HOME") ?? dataHome.map { $0 / "cardpipe" }
        return path.map(Home.folder) ?? .unknown
    }
}
