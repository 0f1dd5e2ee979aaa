import JSON
import JSONRPC
import SmartCard

extension ReaderSnapshot {
    /// The full name that `wanted` stands for; nil for any reader. Throws if no reader can serve.
    func resolve(_ wanted: String?) throws(RPCError) -> String? {
        let names = try mapError(\.rpcError).get().map(\.name)
        guard !names.isEmpty else { throw RPCError(.noReader, "No card reader is connected. Plug one in.") }
        guard let wanted, !names.contains(wanted) else { return wanted }

        let part = Array(wanted.lowercased().utf8)
        let matches = names.filter { name in
            let name = Array(name.lowercased().utf8)
            return name.indices.contains { name[$0...].starts(with: part) }
        }
        guard let match = matches.first else {
            throw RPCError(.noReader, "No reader's name contains \(wanted.quoted). Connected: \(list(names)).")
        }
        guard matches.count == 1 else {
            throw .invalidParam("reader", "\(wanted.quoted) fits several readers: \(list(matches)). Name one of them.")
        }
        return match
    }

    /// For a request that is about one reader, and names none.
    func onlyReader() throws(RPCError) -> String {
        let names = try mapError(\.rpcError).get().map(\.name)
        guard names.count == 1 else { throw .invalidParam("reader", "Name one of the readers: \(list(names)).") }
        return names[0]
    }

    private func list(_ names: [String]) -> String { names.map { JSON.string($0).text }.joined(separator: ", ") }
}
