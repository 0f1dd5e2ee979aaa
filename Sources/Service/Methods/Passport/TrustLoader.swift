import Bytes
import Crypto
import Desk
import JSON
import JSONRPC
import Passport
import Posix

/// Turns the `trust` param into a store. Each source is parsed once for a worker, however often it is named.
final class TrustLoader: Sendable {
    /// The largest master list has about a megabyte.
    private static let fileLimit = 16 << 20
    private static let cacheLimit = 64 << 20

    /// By the hash of the source, so that a file that has changed is never served stale.
    private let cache = Monitor((stores: [[UInt8]: TrustStore](), bytes: 0))
    private let fallback: @Sendable () throws -> [String]

    /// `fallback` stands in for an absent param.
    init(fallback: @escaping @Sendable () throws -> [String]) { self.fallback = fallback }

    func load(_ sources: [String]?) throws -> TrustStore {
        var store = TrustStore()
        var total = 0
        func add(_ bytes: [UInt8], named name: String) throws {
            total += bytes.count
            guard total <= Self.cacheLimit else {
                throw RPCError.invalidParam("trust", "trust holds more than 64 MiB.")
            }
            store.merge(try parse(bytes, named: name))
        }
        for (index, source) in try (sources ?? fallback()).enumerated() {
            let text = Array(source.utf8)
            guard !Self.hasPEM(text) else {
                try add(text, named: "The text at trust[\(index)]")
                continue
            }
            let inFolder = try? listFolder(source).map { "\(source)/\($0)" }.filter { (try? listFolder($0)) == nil }
            for path in inFolder ?? [source] {
                let bytes = try read(path)
                // A folder may also hold a README or a download's checksum.
                if inFolder == nil || TrustStore.looksLikeDER(bytes) || Self.hasPEM(bytes) {
                    try add(bytes, named: JSON.string(path).text)
                }
            }
        }
        return store
    }

    private func read(_ path: String) throws(RPCError) -> [UInt8] {
        do {
            return try readFile(path, limit: Self.fileLimit)
        } catch {
            let message =
                "Cannot read \(path.quoted) in trust: \(error). Give PEM text, or the path of a file or a folder."
            throw RPCError(error.isMissingFile ? .notFound : .storage, message, ["param": "trust"])
        }
    }

    private func parse(_ bytes: [UInt8], named name: String) throws -> TrustStore {
        let key = try Hash.sha256.digest(bytes)
        if let known = cache.read({ $0.stores[key] }) { return known }
        let store = try TrustStore(parsing: bytes, source: name)
        cache.withLock { cache in
            if cache.bytes > Self.cacheLimit { cache = ([:], 0) }
            cache.stores[key] = store
            cache.bytes += bytes.count
        }
        return store
    }

    private static func hasPEM(_ bytes: [UInt8]) -> Bool {
        bytes.indices.contains { bytes[$0] == UInt8(ascii: "-") && bytes[$0...].starts(with: "-----BEGIN ".utf8) }
    }
}
