import LibCrypto
import Store

/// One key of the vault.
package struct VaultSigner: Signer {
    package enum Purpose { case sign, decrypt }

    private let keys: DeviceKeys
    private let key: StoredKey
    private let requester: any Requester
    private let pin: (Purpose) throws -> String?

    /// `pin` gives nil for a key that has none.
    package init(
        _ keys: DeviceKeys, key: StoredKey, for requester: any Requester,
        pin: @escaping (Purpose) throws -> String?
    ) {
        self.keys = keys
        self.key = key
        self.requester = requester
        self.pin = pin
    }

    package func describe() throws -> KeyFacts { try key.facts }

    package func sign(_ signable: Signable, rsaHash: Hash = .sha256) throws -> Signature {
        let digest = try signable.digest(by: .sha256)
        return try Signature(.p256, der: keys.sign(digest: digest, with: key, pin: pin(.sign), for: requester))
    }

    package func agreementKey() throws -> RawPublicKey { try key.facts.publicKey }

    package func agree(with peer: RawPublicKey) throws -> [UInt8] {
        try keys.agree(key, with: P256PublicKey(point: peer.value), pin: pin(.decrypt), for: requester)
    }
}

extension StoredKey {
    package var facts: KeyFacts {
        get throws { KeyFacts(try RawPublicKey(.p256, point: publicKey.point), needsPIN: protection != .none) }
    }
}
