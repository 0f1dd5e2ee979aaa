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

/// The key of reference 9B.
struct ManagementKey {
    static let factoryBytes = Hex.literal("0102030405060708 0102030405060708 0102030405060708")
    static let tripleDES: UInt8 = 0x03
    /// By algorithm identifier (SP 800-78-4, table 6-2).
    static let sizes: [UInt8: Int] = [tripleDES: 24, 0x08: 16, 0x0A: 24, 0x0C: 32]

    let algorithm: UInt8
    var bytes: [UInt8]
    let needsTouch: Bool
}

/// Proving the management key.
extension PIVCard {
    /// Printed Information, the object in which ykman and piv-go keep the key. Reading it needs the PIN.
    static let protectedData = 0x5F_C109

    func manage(with authority: Authority) throws {
        guard known.managementKey == nil else { return }
        let metadata = try metadata(of: Command.managementKeySlot).metadata
        if let key = authority.managementKey {
            guard try prove(key, metadata) else { throw CardError.wrongManagementKey(metadata) }
            return
        }
        // A PIVKey counts wrong keys, and blocks for good. No card with Yubico's extensions is known to count them.
        guard try metadata?.isFactorySet != nil || model() != nil else {
            throw CardError(
                .wrongSecret(param: "managementKey"),
                "This card may count wrong management keys, so the factory's was not tried. Pass its key as managementKey."
            )
        }
        if metadata?.isFactorySet != false, try prove(ManagementKey.factoryBytes, metadata) { return }
        guard let key = try protectedKey(authority.pin) else { throw CardError.unknownManagementKey }
        guard try prove(key, metadata) else { throw CardError.wrongManagementKey(metadata) }
    }

    private func protectedKey(_ pin: PINSource) throws -> [UInt8]? {
        if !known.isVerified {
            guard try applet.send(Command.read(object: Self.protectedData)).status != .fileNotFound else { return nil }
            try verify(pin)
        }
        // The object may hold what its name says, and no key.
        return try object(Self.protectedData).flatMap { try? TLV(parsing: $0).expecting(0x88).child(0x89).value }
    }

    /// Mutual authentication (SP 800-73-4, part 2, A.2).
    func prove(_ key: [UInt8], _ metadata: Metadata?) throws -> Bool {
        // Without metadata only the size tells, and 24 bytes have always meant 3DES there.
        let bySize =
            key.count == 24 ? ManagementKey.tripleDES : ManagementKey.sizes.first { $0.value == key.count }?.key
        guard let algorithm = metadata?.algorithmCode ?? bySize else { return false }
        guard let size = ManagementKey.sizes[algorithm] else {
            throw CardError(.unavailable, "The card's management key is neither a 3DES nor an AES key.")
        }
        guard key.count == size else { return false }
        let cipher: BlockCipher = algorithm == ManagementKey.tripleDES ? .threeKeyTripleDES(key: key) : .aes(key: key)
        let slot = Command.managementKeySlot

        let opening = Command.authenticate(algorithm: algorithm, key: slot, TLV(0x80, []))
        let sealedWitness = try applet.send(opening)
        // A Nitrokey 3 and a CanoKey answer so if the key has another algorithm.
        guard sealedWitness.status != .incorrectP1P2 else { return false }
        let witness = try opening.parsing {
            try cipher.decrypt(TLV(parsing: sealedWitness.data(of: opening)).child(0x80).value)
        }

        let challenge = try randomBytes(cipher.blockSize)
        let touchPolicy = metadata?.touchPolicy ?? .never
        let proof = Command.authenticate(algorithm: algorithm, key: slot, TLV(0x80, witness), TLV(0x81, challenge))
            .awaiting(Optional(touchPolicy).touch)
        applet.connection.insertion.logins.note("management key", endedBy: nil)
        let answer = try applet.send(proof)
        // PivApplet answers 6A80 to a wrong key.
        guard answer.status != .securityStatusNotSatisfied, answer.status != .incorrectData else { return false }
        let echo = try proof.parsing { try TLV(parsing: answer.data(of: proof)).child(0x82).value }
        guard constantTimeEqual(echo, try cipher.encrypt(challenge)) else {
            throw CardError(.badResponse, "The card took the management key, but cannot show that it knows it.")
        }
        known.managementKey = ManagementKey(algorithm: algorithm, bytes: key, needsTouch: touchPolicy != .never)
        return true
    }
}

extension CardError {
    static let unknownManagementKey = CardError(
        .wrongSecret(param: "managementKey"),
        "The card's management key is not the factory's. Pass it as managementKey.")

    static func wrongManagementKey(_ metadata: Metadata?) -> CardError {
        let touch = metadata?.touchPolicy ?? .never == .never ? "" : ", or the key was not touched in time"
        return CardError(
            .wrongSecret(param: "managementKey"), "The management key is wrong\(touch). No PIN try was spent on it.")
    }
}
