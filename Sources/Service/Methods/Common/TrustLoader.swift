import Bytes
import Desk
import JSON
import JSONRPC
import LibCrypto
import Posix
import Store
import Trust

/// Turns the `trust` param into a store. Each source is parsed once for a worker, however often it is named.
final class TrustLoader: Sendable {
    /// The ICAO PKD's whole download has about 100 MB. Files that are passed over count too, as they must be read.
    private static let byteLimit = 256 << 20
    private static let fileLimit = 65_536

    /// A file in a folder that ends so is meant to count, whatever it holds.
    private static let extensions: Set = [
        "pem", "der", "crt", "cer", "cert", "crl", "ml", "mls", "p7b", "p7c", "p7m", "p7s", "spc", "cms", "ldif", "ldf",
        "zip", "gz", "tgz", "tar", "7z", "bz2", "xz", "zst", "rar",
    ]

    /// Browsers and download tools write under such a name, and rename the file once it is whole.
    private static let unfinishedExtensions: Set = ["part", "partial", "crdownload", "download", "tmp"]

    /// One request's way through its sources.
    private struct Load {
        var store = TrustStore()
        var bytesLeft = TrustLoader.byteLimit
        var filesLeft = TrustLoader.fileLimit

        mutating func skip(_ path: Path, _ why: String) {
            store.skipped.append(.init(path: path.description, why: why))
        }
    }

    /// By the hash of the source, so that a file that has changed is never served stale.
    private let cache = Monitor((files: [[UInt8]: TrustFile](), bytes: 0))
    private let fallback: @Sendable () throws -> [String]

    /// `fallback` stands in for an absent param.
    init(fallback: @escaping @Sendable () throws -> [String]) { self.fallback = fallback }

    func load(_ sources: [String]?, for requester: any Requester) throws -> TrustStore {
        var load = Load()
        for (index, source) in try (sources ?? fallback()).enumerated() {
            try requester.checkCancellation()
            if PEM.hasArmor(Array(source.utf8)) {
                try add(Array(source.utf8), path: "trust[\(index)]", to: &load)
            } else if let names = try? listFolder(Path(source)) {
                load.filesLeft -= names.count
                guard load.filesLeft >= 0 else { throw Self.overLimit("\(Self.fileLimit) files") }
                for name in names {
                    try requester.checkCancellation()
                    try addEntry(name.description, at: Path(source) / name, to: &load)
                }
            } else {
                try add(read(Path(source), in: &load), path: source, to: &load)
            }
        }
        return load.store
    }

    private func addEntry(_ name: String, at path: Path, to load: inout Load) throws {
        let parts = name.lowercased().split(separator: ".")
        let isMeant = parts.count > 1 && Self.extensions.contains(String(parts[parts.count - 1]))
        guard !name.hasPrefix(".") else { return load.skip(path, "It is hidden. Name it in trust to use it.") }
        guard parts.count < 2 || !Self.unfinishedExtensions.contains(String(parts[parts.count - 1])) else {
            return load.skip(path, "Its name is that of an unfinished download.")
        }
        guard (try? listFolder(path)) == nil else {
            return load.skip(path, "It is a folder. Name it in trust to use it.")
        }
        guard isMeant || isRegularFile(path) else { return load.skip(path, "It is not a regular file.") }

        let bytes = try read(path, in: &load)
        guard isMeant || TrustFile.isRecognisable(bytes) else {
            return load.skip(path, "Neither its name nor its content is that of a certificate, a list or a CRL.")
        }
        try add(bytes, path: path.description, to: &load)
    }

    private func add(_ bytes: [UInt8], path: String, to load: inout Load) throws {
        do { load.store.add(try parse(bytes), path: path) } catch let damage as TrustFile.Damage {
            throw RPCError(.corrupt, "In trust, \(JSON.string(path).text) \(damage.cause).", ["param": "trust"])
        }
    }

    private func read(_ path: Path, in load: inout Load) throws(RPCError) -> [UInt8] {
        do {
            let bytes = try readFile(path, limit: load.bytesLeft)
            load.bytesLeft -= bytes.count
            return bytes
        } catch {
            guard !error.isTooLarge else {
                throw Self.overLimit("\(Self.byteLimit >> 20) MiB, with \(JSON.string(path.description).text)")
            }
            let message =
                "Cannot read \(path.description.quoted) in trust: \(error). "
                + "Give PEM text, or the path of a file or a folder."
            throw RPCError(error.isMissingFile ? .notFound : .storage, message, ["param": "trust"])
        }
    }

    private func parse(_ bytes: [UInt8]) throws -> TrustFile {
        let key = try Hash.sha256.digest(bytes)
        if let known = cache.read({ $0.files[key] }) { return known }
        let file = try TrustFile(parsing: bytes)
        cache.withLock { cache in
            if cache.bytes + bytes.count > Self.byteLimit { cache = ([:], 0) }
            cache.files[key] = file
            cache.bytes += bytes.count
        }
        return file
    }

    private static func overLimit(_ limit: String) -> RPCError {
        .invalidParam("trust", "trust holds more than \(limit).")
    }
}
