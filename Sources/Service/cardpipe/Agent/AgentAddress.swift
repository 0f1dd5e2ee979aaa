import Posix

/// Where the agent listens.
enum AgentAddress: CustomStringConvertible {
    case path(Path)
    case systemd(PrivateSocket)

    /// Another of cardpipe's agents listens there.
    struct Taken: Error, CustomStringConvertible {
        let path: Path
        let processID: Int

        var description: String {
            "\(path) is already in use by the agent with process id \(processID). End that, or choose another --socket."
        }
    }

    init(named path: Path?) throws {
        let inherited: PrivateSocket?
        do { inherited = try path == nil ? .inherited() : nil } catch {
            throw CommandError(
                description: "systemd must hand over one listening Unix socket, with Accept=no: \(error)")
        }
        if let path {
            self = .path(path)
        } else if let inherited {
            self = .systemd(inherited)
        } else if let runtime = Process.path(in: "XDG_RUNTIME_DIR"), runtime.isAbsolute {
            _ = try Folder(creating: runtime / "cardpipe")
            self = .path(runtime / "cardpipe/agent.sock")
        } else {
            throw UsageError("XDG_RUNTIME_DIR is not set, so ssh-agent needs --socket PATH.")
        }
    }

    var description: String { if case .path(let path) = self { path.description } else { "systemd's socket" } }

    func `is`(_ other: Path?) -> Bool {
        if case .path(let path) = self, let other { isSameFile(path, other) } else { false }
    }

    func listen() throws -> PrivateSocket {
        switch self {
        case .systemd(let socket):
            return socket
        case .path(let path):
            do { return try PrivateSocket(listeningAt: path) } catch {
                if error.isAddressInUse, let id = OtherAgent(at: path).processID {
                    throw Taken(path: path, processID: id)
                }
                let cause = error.isAddressInUse ? " Another agent runs there, or it is not a socket." : ""
                throw CommandError(description: "cannot listen on \(path): \(error).\(cause) Choose another --socket.")
            }
        }
    }
}
