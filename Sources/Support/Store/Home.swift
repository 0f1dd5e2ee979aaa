import JSONRPC
import Posix
import Vault

/// The folder in which keys live. Nothing is made there until something must be stored.
struct Home: Sendable {
    /// Nil if neither a flag nor the environment names one.
    let path: String?

    static var fromEnvironment: Home {
        // The XDG specification says to ignore a relative path.
        let dataHome =
            Process.environment("XDG_DATA_HOME").flatMap { $0.hasPrefix("/") ? $0 : nil }
            ?? Process.environment("HOME").map { "\($0)/.local/share" }
        return Home(path: Process.environment("CARDPIPE_HOME") ?? dataHome.map { "\($0)/cardpipe" })
    }

    func folder(_ name: String) throws(RPCError) -> PrivateFolder {
        guard let path else {
            throw RPCError(.storage, "There is no home for keys, as HOME is not set. Pass --home or set CARDPIPE_HOME.")
        }
        return PrivateFolder(path: "\(path)/\(name)")
    }
}
