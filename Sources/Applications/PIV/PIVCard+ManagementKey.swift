import Bytes
import LibCrypto
import SmartCard

/// What a request brings to prove that it may change the card.
package struct Authority {
    let managementKey: [UInt8]?
    /// For a card that keeps its management key behind its PIN.
    let pin: PINSource

    package init(managementKey: [UInt8]?, pin: PINSource) {
        self.managementKey = managementKey
        self.pin = pin
    }
}

/// Proving the management key. No card counts wrong ones, so trying one is harmless.
extension PIVCard {
    private static let factoryKey = Hex.literal("0102030405060708 0102030405060708 0102030405060708")
    private static let tripleDES: UInt8 = 0x03
    private static let keySizes: [UInt8: Int] = [tripleDES: 24, 0x08: 16, 0x0A: 24, 0x0C: 32]
    /// The object in which ykman and piv-go keep the key. It needs the PIN.
    private static let printedInformation = 0x5F_C109

    func manage(with authority: Authority) throws {
        guard !known.isManaged else { return }
        let metadata = try metadata(of: Command.managementKeySlot).metadata
        let isProved: Bool
        if let key = authority.managementKey {
            isProved = try prove(key, metadata)
        } else if metadata?.isFactorySet != false, try prove(Self.factoryKey, metadata) {
            isProved = true
        } else if let key = try protectedKey(authority.pin) {
            isProved = try prove(key, metadata)
        } else {
            throw CardError(.wrongSecret, "The card's management key is not the factory's. Pass it as managementKey.")
        }
        guard isProved else {
            let touch = metadata?.touchPolicy ?? .never == .never ? "" : ", or the key was not touched in time"
            throw CardError(.wrongSecret, "The management key is wrong\(touch). No try was spent.")
        }
        known.isManaged = true
    }

    private func protectedKey(_ pin: PINSource) throws -> [UInt8]? {
        if !known.isVerified {
            guard try applet.send(Command.read(object: Self.printedInformation)).status != .fileNotFound else {
                return nil
            }
            try verify(pin)
        }
        // The object may hold what its name says, and no key.
        return try object(Self.printedInformation).flatMap { try? TLV(parsing: $0).expecting(0x88).child(0x89).value }
    }

    /// Mutual authentication (SP 800-73-4, part 2, A.2).
    private func prove(_ key: [UInt8], _ metadata: Metadata?) throws -> Bool {
        // Without metadata only the size tells, and 24 bytes have always meant 3DES there.
        let bySize = key.count == 24 ? Self.tripleDES : Self.keySizes.first { $0.value == key.count }?.key
        guard let algorithm = metadata?.algorithmCode ?? bySize else { return false }
        guard let size = Self.keySizes[algorithm] else {
            throw CardError(.unavailable, "The card's management key is neither a 3DES nor an AES key.")
        }
        guard key.count == size else { return false }
        let cipher: BlockCipher = algorithm == Self.tripleDES ? .threeKeyTripleDES(key: key) : .aes(key: key)
        let slot = Command.managementKeySlot
        let opening = Command.authenticate(algorithm: algorithm, key: slot, TLV(0x80, []))
        let sealedWitness = try applet.sendExpectingSuccess(opening)
        let witness = try opening.parsing { try cipher.decrypt(TLV(parsing: sealedWitness).child(0x80).value) }
        let challenge = try randomBytes(cipher.blockSize)
        let proof = Command.authenticate(algorithm: algorithm, key: slot, TLV(0x80, witness), TLV(0x81, challenge))
            .awaiting(Optional(metadata?.touchPolicy ?? .never).touch)
        applet.connection.insertion.logins.note("management key", endedBy: nil)
        let answer = try applet.send(proof)
        // The second is PivApplet's word.
        guard answer.status != .securityStatusNotSatisfied, answer.status != .incorrectData else { return false }
        let echo = try proof.parsing { try TLV(parsing: answer.data(of: proof)).child(0x82).value }
        guard constantTimeEqual(echo, try cipher.encrypt(challenge)) else {
            throw CardError(.badResponse, "The card took the management key, but cannot show that it knows it.")
        }
        return true
    }
}
