import LibCrypto

/// Apple's `eciesEncryptionCofactor[VariableIV]X963SHA256AESGCM`: an ephemeral point, then AES-128-GCM.
package struct ECIES: Sendable {
    package enum IV: String, CaseIterable, Sendable {
        case variable
        case zero
    }

    private let ephemeralKey: P256PublicKey
    private let sealed: [UInt8]

    package static func encrypt(_ data: [UInt8], to recipient: P256PublicKey, iv: IV) throws -> [UInt8] {
        let ephemeral = try PrivateKey.p256()
        let publicKey = try P256PublicKey(ephemeral.publicKey)
        let (key, nonce) = try derive(from: ephemeral.agree(with: recipient), publicKey, iv)
        return publicKey.point + (try AEAD.aes128GCM.seal(data, key: key, nonce: nonce))
    }

    /// Checks what can be checked before a PIN is spent on it.
    package init(ciphertext: [UInt8]) throws(DecryptionError) {
        guard ciphertext.count >= 65 + AEAD.tagSize else {
            throw DecryptionError(.corrupt, "The ciphertext is cut short: it has at least 81 bytes.")
        }
        guard let point = try? P256PublicKey(point: Array(ciphertext[..<65])) else {
            throw DecryptionError(
                .corrupt, "The ciphertext does not start with a point on P-256, so it is damaged or of another kind.")
        }
        ephemeralKey = point
        sealed = Array(ciphertext[65...])
    }

    /// What the recipient's key agrees with the ephemeral one.
    package func agree(with signer: any Signer) throws -> [UInt8] {
        guard try signer.agreementKey().algorithm == .p256 else {
            throw DecryptionError(.unfitKey, "This ciphertext is for a P-256 key. An X25519 key opens only age files.")
        }
        return try signer.agree(with: RawPublicKey(.p256, point: ephemeralKey.point))
    }

    /// `secret` is what `agree` gave. Nothing says which IV was used, so both are tried.
    package func open(secret: [UInt8]) throws -> [UInt8] {
        for iv in IV.allCases {
            let (key, nonce) = try Self.derive(from: secret, ephemeralKey, iv)
            if let data = try AEAD.aes128GCM.open(sealed, key: key, nonce: nonce) { return data }
        }
        throw DecryptionError(.corrupt, "The ciphertext has been changed, or was made for another key.")
    }

    /// The KDF of X9.63 needs only its first block here.
    private static func derive(from secret: [UInt8], _ ephemeral: P256PublicKey, _ iv: IV) throws -> (
        key: [UInt8], nonce: [UInt8]
    ) {
        let block = try Hash.sha256.digest(secret + [0, 0, 0, 1] + ephemeral.point)
        return (Array(block[..<16]), iv == .variable ? Array(block[16...]) : Array(repeating: 0, count: 16))
    }
}
