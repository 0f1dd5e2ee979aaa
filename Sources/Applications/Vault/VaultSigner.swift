import LibCrypto
import Store

/// One key of the vault.
package struct VaultSigner: Signer {
    private let keys: DeviceKeys
    private let key: StoredKey
    private let requester: any Requester
    private let pin: (_ purpose: String) throws -> String?

    /// `pin` gives nil for a key that has none.
    package init(
        _ keys: DeviceKeys, key: StoredKey, for requester: any Requester,
        pin: @escaping (_ purpose: String) throws -> String?
    ) {
        self.keys = keys
        self.key = key
        self.requester = requester
        self.pin = pin
    }

    package func describe() throws -> KeyFacts { try key.facts }

    package func sign(_ message: [UInt8], rsaHash: Hash) throws -> Signature {
        try sign(digest: Hash.sha256.digest(message))
    }

    package func sign(digest: [UInt8]) throws -> Signature {
        try Signature(.p256, der: keys.sign(digest: digest, with: key, pin: pin("sign"), for: requester))
    }

    package func agree(with peer: P256PublicKey) throws -> [UInt8] {
        try keys.agree(key, with: peer, pin: pin("decrypt"), for: requester)
    }
}

extension StoredKey {
    package var facts: KeyFacts {
        get throws { KeyFacts(try RawPublicKey(.p256, point: publicKey.point), needsPIN: protection != .none) }
    }
}
