import Bytes
import LibCrypto
import Posix

/// The user's keyring, as one worker sees it. It only ever adds wrapping keys, and replaces none.
///
/// Asking it may wait for a person to unlock it, so no card's transaction may be open. Each such method calls
/// `checkCancellation` while it waits.
package final class Keyring: Sendable {
    package typealias CancellationCheck = () throws -> Void

    private let exclusion: KeyringError.Absence?
    /// By id. A worker asks for each only once.
    private let knownKeys = Monitor<[String: WrappingKey]>([:])

    /// With an `exclusion` it is never touched.
    package init(unless exclusion: KeyringError.Absence?) { self.exclusion = exclusion }

    /// Why there is none, as far as that can be told without loading libsecret.
    package var evidentAbsence: KeyringError.Absence? { exclusion ?? (SecretService.hasBus ? nil : .noBus) }

    /// A key that the keyring has given before. It never waits.
    package func knownKey(withID id: String) -> WrappingKey? { knownKeys.read { $0[id] } }

    /// The key with which a file was sealed.
    package func key(withID id: String, mayPrompt: Bool = true, checkCancellation: CancellationCheck) throws
        -> WrappingKey
    {
        if let key = knownKey(withID: id) { return key }
        var items = try search(unlocking: false, checkCancellation)
        if mayPrompt, knownKey(withID: id) == nil, items.contains(where: { $0.id == id && $0.secret == nil }) {
            items = try search(unlocking: true, checkCancellation)
        }
        if let key = knownKey(withID: id) { return key }
        if let item = items.first(where: { $0.id == id }) {
            throw item.secret == nil ? KeyringError.locked : .keyChanged
        }
        // Some services hide the items of a locked collection.
        throw try defaultCollection(checkCancellation) == .locked ? KeyringError.locked : .keyMissing
    }

    /// A key to seal with, which is made if need be.
    ///
    /// The keyring is asked each time: a secret that is sealed under a key which it has lost since would be lost too.
    package func keyForSealing(checkCancellation: CancellationCheck) throws -> WrappingKey {
        var items = try search(unlocking: false, checkCancellation)
        if items.contains(where: { $0.secret == nil }), items.allSatisfy({ $0.wrappingKey == nil }) {
            items = try search(unlocking: true, checkCancellation)
            guard items.contains(where: { $0.secret != nil }) else { throw KeyringError.locked }
        }
        if let key = items.compactMap(\.wrappingKey).min(by: { $0.id < $1.id }) { return key }

        let id = try randomBytes(WrappingKey.idSize).hex
        let secret = try randomBytes(WrappingKey.size).hex
        do {
            try ask(mayPrompt: true, checkCancellation) { try $0.store(secret, id: id) }
        } catch KeyringError.failed(let words) {
            switch try defaultCollection(checkCancellation) {
            case .missing: throw KeyringError.absent(.noCollection)
            case .locked: throw KeyringError.locked
            case .unlocked: throw KeyringError.failed(words)
            }
        }
        // Only a key that the keyring gives back is used.
        return try key(withID: id, checkCancellation: checkCancellation)
    }

    /// Throws what `keyForSealing` would, as far as that can be told without prompting or storing.
    package func checkUsable(checkCancellation: CancellationCheck) throws {
        switch try defaultCollection(checkCancellation) {
        case .unlocked: return
        case .locked: throw KeyringError.locked
        case .missing:
            // Making a collection takes a dialog.
            let hasDisplay = ["DISPLAY", "WAYLAND_DISPLAY"].contains { Process.environment($0) != nil }
            guard hasDisplay else { throw KeyringError.absent(.noCollection) }
        }
    }

    private func defaultCollection(_ checkCancellation: CancellationCheck) throws -> SecretService.CollectionState {
        try ask(mayPrompt: false, checkCancellation) { try $0.defaultCollection() }
    }

    private func search(unlocking: Bool, _ checkCancellation: CancellationCheck) throws -> [SecretService.Item] {
        let items = try ask(mayPrompt: unlocking, checkCancellation) { try $0.search(unlocking: unlocking) }
        knownKeys.withLock { known in
            for key in items.compactMap(\.wrappingKey) { known[key.id] = key }
        }
        return items
    }

    private func ask<Value: Sendable>(
        mayPrompt: Bool, _ checkCancellation: CancellationCheck,
        _ question: @escaping @Sendable (SecretService) throws -> Value
    ) throws -> Value {
        if let evidentAbsence { throw KeyringError.absent(evidentAbsence) }
        // A person gets as long as for a PIN.
        return try SecretService.ask(timeoutSeconds: mayPrompt ? 60 : 10, checkCancellation, question)
    }
}

extension SecretService.Item {
    /// Nil if it is locked, or is no key of ours.
    fileprivate var wrappingKey: WrappingKey? {
        guard let bytes = secret.flatMap(Hex.decode), bytes.count == WrappingKey.size else { return nil }
        return WrappingKey(id: id, bytes: bytes)
    }
}
