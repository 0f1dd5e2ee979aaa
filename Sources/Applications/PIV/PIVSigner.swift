import Bytes
import LibCrypto
import Posix
import SmartCard

/// The key in one slot.
package struct PIVSigner: Signer {
    private let card: PIVCard
    private let slot: Slot
    private let key: SlotKey
    private let pin: PINSource

    /// Throws for an empty slot.
    package init(_ card: PIVCard, slot: Slot, pin: PINSource) throws {
        guard let key = try card.key(in: slot) else {
            let problem =
                card.known.hasMetadata == true
                ? "has no key" : "has no certificate, through which this card tells its key"
            throw CardError.noKey("Slot \(slot) \(problem).")
        }
        self.card = card
        self.slot = slot
        self.key = key
        self.pin = pin
    }

    package func describe() throws -> KeyFacts { try card.describe(key, in: slot) }

    package func sign(_ signable: Signable, rsaHash: Hash) throws -> Signature {
        let publicKey = key.publicKey
        let algorithm = publicKey.algorithm
        guard algorithm != .x25519 else { throw CardError(.badParam("key"), "An X25519 key cannot sign.") }
        let input = try publicKey.signingInput(for: signable, rsaHash: rsaHash)
        try CardError.checkSigningInput(input)
        let answer = try use(TLV(0x81, algorithm.isRSA ? publicKey.padded(input) : input))
        guard let signature = try? Signature(algorithm, der: answer),
            try publicKey.verifies(signature.der, of: signable, rsaHash: rsaHash)
        else {
            let hint = key.pinPolicy == nil ? " The slot's certificate may be that of an earlier key." : ""
            throw CardError(.badResponse, "The card's signature does not fit its public key." + hint)
        }
        return signature
    }

    package func agreementKey() throws -> RawPublicKey {
        let algorithm = key.publicKey.algorithm
        guard [.p256, .x25519].contains(algorithm) else { throw CardError.cannotDecrypt(with: "\(algorithm)") }
        return key.publicKey
    }

    package func agree(with peer: RawPublicKey) throws -> [UInt8] {
        let secret = try use(TLV(0x85, peer.value))
        guard secret.count == 32 else { throw CardError(.badResponse, "The card's shared secret has the wrong size.") }
        return secret
    }

    private func use(_ input: TLV) throws -> [UInt8] {
        // Every card with metadata is recent, and RSA then takes one exchange in place of three.
        let algorithm = key.publicKey.algorithm
        let length: Applet.Length = algorithm.isRSA && card.known.hasMetadata == true ? .preferablyExtended : .chained
        let command = Command.authenticate(
            algorithm: try algorithm.pivCode, key: slot.number, le: max(algorithm.byteCount + 16, APDU.maxShortLe),
            TLV(0x82, []), input
        ).awaiting(key.touchPolicy.touch)
        let verifiesFirst =
            switch key.pinPolicy ?? slot.usualPINPolicy {
            case .never: false
            case .once, .matchOnce: !card.known.isVerified
            case .always, .matchAlways: true
            }
        if verifiesFirst { try card.verify(pin) }
        let start = Instant.now
        var answer = try card.applet.send(command, length: length)
        // Where the policy is a guess, the PIN may be missing. The card says that at once, and the same of a missed touch.
        if answer.status == .securityStatusNotSatisfied, key.pinPolicy == nil, !verifiesFirst,
            .now < start + .seconds(2)
        {
            try card.verify(pin)
            answer = try card.applet.send(command, length: length)
        }
        return try command.parsing { try TLV(parsing: answer.data(of: command)).child(0x82).value }
    }
}

extension PIVCard {
    package func describe(_ key: SlotKey, in slot: Slot) throws -> KeyFacts {
        KeyFacts(
            key.publicKey, serialNumber: try serialNumber(), needsPIN: key.pinPolicy ?? slot.usualPINPolicy != .never,
            needsTouch: key.touchPolicy.map { $0 != .never })
    }
}
