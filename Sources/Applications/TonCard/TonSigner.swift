import LibCrypto
import SmartCard

/// The key at one index of the seed.
package struct TonSigner: Signer {
    package static let cannotDecrypt = CardError(
        .badParam("key"), "A TON card's keys are Ed25519 keys, which only sign.")

    private let card: TonCard
    private let index: Int
    private let pin: PINSource

    package init(_ card: TonCard, index: Int, pin: PINSource) {
        self.card = card
        self.index = index
        self.pin = pin
    }

    /// Throws for text that would only cost a try.
    package static func parse(pin text: String) throws(CardError) -> PIN {
        guard let pin = PIN(text) else {
            throw CardError(.wrongPIN, "A TON card's PIN has four digits. No try was spent.")
        }
        return pin
    }

    package func describe() throws -> KeyFacts {
        let key = try RawPublicKey(.ed25519, point: card.publicKey(index: index))
        return KeyFacts(key, serialNumber: card.serialNumber?.description, needsPIN: true)
    }

    package func sign(_ signable: Signable, rsaHash: Hash) throws -> Signature {
        let message = try signable.input(for: .ed25519, rsaHash: rsaHash)
        return Signature(.ed25519, raw: try card.sign(message, index: index, pin: Self.parse(pin: pin.ask(nil))))
    }

    package func agreementKey() throws -> RawPublicKey { throw Self.cannotDecrypt }
    package func agree(with peer: RawPublicKey) throws -> [UInt8] { throw Self.cannotDecrypt }
}
