import LibCrypto
import SmartCard

/// One of the card's three keys.
package struct OpenPGPSigner: Signer {
    private let card: OpenPGPCard
    private let role: KeyRole
    private let key: RawPublicKey
    private let pin: PINSource

    /// Throws for an empty slot.
    package init(_ card: OpenPGPCard, role: KeyRole, pin: PINSource) throws {
        guard let key = try card.publicKey(role) else {
            throw CardError.noKey("The card has no OpenPGP key to \(role). gpg --card-edit makes one.")
        }
        self.card = card
        self.role = role
        self.key = key
        self.pin = pin
    }

    package func describe() throws -> KeyFacts { try card.describe(key, role) }

    package func sign(_ signable: Signable, rsaHash: Hash) throws -> Signature {
        try role.check(isSigning: true)
        let input = try key.signingInput(for: signable, rsaHash: rsaHash)
        try CardError.checkSigningInput(input, maxBytes: card.maxMessageBytes())
        let answer = try card.privateKeyOperation(role, on: input, pin: pin)
        // By way of DER, since SmartPGP gives r and s a byte more than they need.
        let der = key.algorithm.isECDSA ? ECDSASignature.der(fromRaw: answer) : answer
        guard try key.verifies(der, of: signable, rsaHash: rsaHash) else {
            throw CardError(.badResponse, "The card's signature does not fit its public key.")
        }
        return try Signature(key.algorithm, der: der)
    }

    package func agreementKey() throws -> RawPublicKey {
        try role.check(isSigning: false)
        guard [.p256, .x25519].contains(key.algorithm) else { throw CardError.cannotDecrypt(with: "\(key.algorithm)") }
        return key
    }

    package func agree(with peer: RawPublicKey) throws -> [UInt8] {
        let answer = try card.privateKeyOperation(role, on: peer.value, pin: pin)
        // Gnuk gives the whole point.
        if answer.count == 65, answer[0] == 4 { return Array(answer[1...32]) }
        guard answer.count == 32 else { throw CardError(.badResponse, "The card's shared secret has the wrong size.") }
        return answer
    }
}

extension KeyRole {
    /// Throws unless the card lets this key do that.
    package func check(isSigning: Bool) throws(CardError) {
        guard isSigning == (self == .decrypt) else { return }
        let able = isSigning ? "openpgp:sign and openpgp:authenticate sign" : "openpgp:decrypt decrypts"
        throw CardError(.badParam("key"), "On an OpenPGP card only \(able).")
    }
}
