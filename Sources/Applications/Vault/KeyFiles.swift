import Store

/// The keys of a home, by name.
package struct KeyFiles: Sendable {
    package struct Listing: Sendable {
        package var keys: [StoredKey] = []
        /// The keys whose files cannot be used, and why.
        package var damaged: [(name: String, message: String)] = []
    }

    private let store: RecordStore<StoredKey>

    init(in home: Home) { store = RecordStore("vault", in: home) }

    /// What is wrong with its files, and the remedy.
    package var problem: String? { store.problem() }

    package func list() throws -> Listing {
        var listing = Listing()
        for name in try store.names() {
            do {
                if let key = try store.value(named: name) { listing.keys.append(key) }
            } catch let error as StoreError {
                listing.damaged.append((name, error.message))
            }
        }
        return listing
    }

    package func key(named name: String) throws -> StoredKey {
        guard let key = try store.value(named: name) else {
            throw VaultError(.notFound, "There is no key \"\(name)\". vault.listKeys shows those there are.")
        }
        return key
    }

    package func checkUnused(_ name: String) throws { try refuse(replacing: store.value(named: name)) }

    package func removeKey(named name: String, for requester: any Requester) throws {
        _ = try key(named: name)
        try store.update(name, for: requester) { $0 = nil }
    }

    /// Never replaces a key, even one that another worker has only just made.
    func add(_ key: StoredKey, for requester: any Requester) throws {
        try store.update(key.name, for: requester) { stored in
            try refuse(replacing: stored)
            stored = key
        }
    }

    private func refuse(replacing key: StoredKey?) throws(VaultError) {
        guard let key else { return }
        throw VaultError(
            .alreadyExists, "There is a key \"\(key.name)\" already, which was left as it is. Choose another name.")
    }
}
