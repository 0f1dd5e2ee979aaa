import Bytes
import Crypto
import JSONRPC
import Vault

/// The keys in `vault/NAME.json` of a home, or in memory where there is none. Only the vault's thread uses it.
final class KeyShelf {
    static let folderName = "vault"

    private static let format = StoredDocument(format: "cardpipe-vault-key", version: 1)
    private static let suffix = ".json"

    private let home: Home?
    private var inMemory: [String: StoredKey] = [:]

    init(home: Home?) { self.home = home }

    private var folder: PrivateFolder? { get throws { try home?.folder(Self.folderName) } }

    func all() throws -> [StoredKey] {
        let files = try folder?.names().filter { $0.hasSuffix(Self.suffix) }.map {
            String($0.dropLast(Self.suffix.count))
        }
        return try (files ?? Array(inMemory.keys)).filter(StoredKey.isName).sorted().compactMap(find)
    }

    func key(named name: String) throws -> StoredKey {
        guard let key = try find(name) else {
            throw RPCError(.notFound, "There is no key \(name.quoted). vault.listKeys shows those there are.")
        }
        return key
    }

    func checkUnused(_ name: String) throws {
        guard try find(name) == nil else {
            throw RPCError(
                .alreadyExists, "There is a key \(name.quoted) already, which was left as it is. Choose another name.")
        }
    }

    /// Never replaces a key, even one that another worker has only just made.
    func add(_ key: StoredKey) throws {
        guard let folder = try folder else {
            try checkUnused(key.name)
            inMemory[key.name] = key
            return
        }
        let content: JSONObject = [
            "name": .string(key.name), "backend": .string(key.backend.rawValue),
            "protection": .string(key.protection.rawValue),
            "publicKey": .string(key.publicKey.point.hex), "blob": .string(key.blob.hex),
        ]
        try folder.withLock { locked in
            try checkUnused(key.name)
            try locked.write(key.name + Self.suffix, Self.format.encode(content), surviving: .powerLoss)
        }
    }

    func remove(_ key: StoredKey) throws {
        inMemory[key.name] = nil
        try folder?.withLock { try $0.remove(key.name + Self.suffix, surviving: .powerLoss) }
    }

    private func find(_ name: String) throws -> StoredKey? {
        guard let folder = try folder else { return inMemory[name] }
        guard let bytes = try folder.read(name + Self.suffix) else { return nil }
        return try Self.format.decode(bytes, at: folder.path(of: name + Self.suffix)) { content in
            guard content["name"]?.string == name,
                let backend = content["backend"]?.string.flatMap(StoredKey.Backend.init),
                let protection = content["protection"]?.string.flatMap(StoredKey.Protection.init),
                let publicKey = try? P256PublicKey(point: content["publicKey"]?.string.flatMap(Hex.decode) ?? []),
                let blob = content["blob"]?.string.flatMap(Hex.decode)
            else { return nil }
            return StoredKey(name: name, backend: backend, protection: protection, publicKey: publicKey, blob: blob)
        }
    }
}
