import Desk
import JSONRPC
import Keyring
import TonCard

/// Seals and opens MAC keys for one request. It keeps what the keyring has answered, so that the request asks once.
final class MACKeySealer {
    private let keyring: Keyring
    private unowned let request: RequestContext
    private var sealingKey: Result<WrappingKey, KeyringError>?
    /// By the id of the wrapping key.
    private var failures: [String: KeyringError] = [:]

    init(_ keyring: Keyring, for request: RequestContext) {
        self.keyring = keyring
        self.request = request
    }

    /// Nil on a machine without a keyring.
    func keyForSealing() throws -> WrappingKey? {
        if let absence = keyring.evidentAbsence { sealingKey = .failure(.absent(absence)) }
        if sealingKey == nil {
            try request.withoutCard { [self] in
                sealingKey = try outcome { try keyring.keyForSealing(checkCancellation: request.checkCancellation) }
            }
        }
        if case .failure(.absent) = sealingKey { return nil }
        return try sealingKey?.get()
    }

    func seal(_ key: MACKey, of card: SerialNumber, inPlaceOf old: StoredCard.Secret?) throws -> StoredCard.Secret {
        if let wrappingKey = try keyForSealing() {
            return .sealed(try wrappingKey.seal(key.bytes, context: Self.context(card)))
        }
        // A keyring that is only out of reach, as it is over SSH, must not turn a sealed key into a plain one.
        if case .sealed = old, case .failure(let error) = sealingKey, error != .absent(.turnedOff) {
            throw RPCError(
                .unavailable,
                "The MAC key for card \(card) is sealed, and was left so. \(error.message) "
                    + "To keep it in a plain file from now on, call ton.deleteKeyForHmac first.")
        }
        return .clear(key)
    }

    func open(_ secret: StoredCard.Secret, of card: SerialNumber) throws -> MACKey {
        switch secret {
        case .clear(let key):
            return key
        case .sealed(let sealed):
            try fetch([sealed.wrappingKeyID])
            do {
                guard let wrappingKey = keyring.knownKey(withID: sealed.wrappingKeyID) else {
                    throw failures[sealed.wrappingKeyID] ?? .keyMissing
                }
                return MACKey(bytes: try wrappingKey.open(sealed, context: Self.context(card)))
            } catch let error as KeyringError {
                let isLost = error == .keyMissing || error == .keyChanged
                let remedy = isLost ? " Or call ton.createKeyForHmac with the card's password and common secret." : ""
                throw RPCError(.unavailable, "The MAC key for card \(card) is sealed. \(error.message)\(remedy)")
            }
        }
    }

    /// Returns whether the worker now has all of these wrapping keys.
    @discardableResult
    func fetch(_ ids: Set<String>) throws -> Bool {
        for id in ids where keyring.knownKey(withID: id) == nil && failures[id] == nil {
            // What has stopped one key stops them all, unless that key alone is gone. Nobody is prompted twice.
            let common = failures.values.first { $0 != .keyMissing && $0 != .keyChanged }
            if let failure = keyring.evidentAbsence.map(KeyringError.absent) ?? common {
                failures[id] = failure
                continue
            }
            try request.withoutCard { [self] in
                let answer = try outcome { try keyring.key(withID: id, checkCancellation: request.checkCancellation) }
                if case .failure(let error) = answer { failures[id] = error }
            }
        }
        return ids.allSatisfy { keyring.knownKey(withID: $0) != nil }
    }

    /// A cancel is thrown, and the keyring's own failure returned.
    private func outcome(of question: () throws -> WrappingKey) throws -> Result<WrappingKey, KeyringError> {
        do { return .success(try question()) } catch let error as KeyringError { return .failure(error) }
    }

    private static func context(_ card: SerialNumber) -> String { "cardpipe-ton-card \(card)" }
}
