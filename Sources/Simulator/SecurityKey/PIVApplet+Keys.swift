import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// The management key, and the keys in the slots.
extension PIVApplet {
    private static let managementKeySizes: [UInt8: Int] = [0x03: 24, 0x08: 16, 0x0A: 24, 0x0C: 32]
    private static let algorithms: [(code: UInt8, algorithm: RawPublicKey.Algorithm, needs: Trait?)] = [
        (0x06, .rsa(bits: 1024), nil), (0x07, .rsa(bits: 2048), nil), (0x11, .p256, nil), (0x14, .p384, .pivP384),
        (0x05, .rsa(bits: 3072), .piv25519), (0x16, .rsa(bits: 4096), .piv25519), (0xE0, .ed25519, .piv25519),
        (0xE1, .x25519, .piv25519),
    ]

    // MARK: The management key

    /// The host decrypts a witness (80), or encrypts a challenge (81, answered in 82).
    func authenticateManager(_ command: APDU) throws -> Reply {
        try require(
            command.p1 == managementKey.algorithm, else: unit.model.maker == .yubico ? .incorrectData : .incorrectP1P2)
        let cipher: BlockCipher =
            managementKey.algorithm == 0x03
            ? .threeKeyTripleDES(key: managementKey.bytes) : .aes(key: managementKey.bytes)
        let parts = try TLV(parsing: command.data).expecting(0x7C).children
        let expected = session.expectedProof.take()
        session.isManaged = false
        if parts == [TLV(0x80, [])] || parts == [TLV(0x81, [])] {
            let plain = try randomBytes(cipher.blockSize)
            let sealed = try cipher.encrypt(plain)
            let isWitness = parts[0].tag == 0x80
            session.expectedProof = isWitness ? TLV(0x80, plain) : TLV(0x82, sealed)
            return .data(TLV(0x7C, containing: [TLV(parts[0].tag, isWitness ? sealed : plain)]).encoded)
        }
        try require(expected.map(parts.contains) == true, else: .securityStatusNotSatisfied)
        return try .data(needsTouch: managementKey.needsTouch, missed: .securityStatusNotSatisfied) { [self] in
            let echo = try parts[tag: 0x81].map { TLV(0x7C, containing: [TLV(0x82, try cipher.encrypt($0))]) }
            session.isManaged = true
            return echo?.encoded ?? []
        }
    }

    func setManagementKey(_ command: APDU) throws {
        try require(session.isManaged, else: .securityStatusNotSatisfied)
        let key = try TLV(parsing: Array(command.data.dropFirst())).expecting(0x9B).value
        let algorithm = command.data[0]
        try require(
            Self.managementKeySizes[algorithm] == key.count && (algorithm == 0x03 || unit.has(.pivAES)),
            else: .incorrectData)
        managementKey = ManagementKey(algorithm: algorithm, bytes: key, needsTouch: command.p2 == 0xFE)
    }

    // MARK: Slots

    func generate(_ command: APDU) throws -> [UInt8] {
        let parts = try TLV(parsing: command.data).expecting(0xAC).children
        let key = try fill(slot: command.p2, algorithm: parts[tag: 0x80]?.first, parts) { try CardKey(generating: $0) }
        return TLV(0x7F49, key.template).encoded
    }

    func importKey(_ command: APDU) throws {
        let parts = try TLV.list(command.data)
        _ = try fill(slot: command.p2, algorithm: command.p1, parts) { algorithm in
            guard case .rsa(let bits) = algorithm else {
                return try CardKey(algorithm, scalar: parts[tag: 0x06] ?? parts[tag: 0x07] ?? parts[tag: 0x08] ?? [])
            }
            return try CardKey(primes: parts[tag: 0x01] ?? [], parts[tag: 0x02] ?? [], bits: bits)
        }
    }

    /// To slot FF, it deletes the key.
    func moveKey(_ command: APDU) throws {
        try require(session.isManaged, else: .securityStatusNotSatisfied)
        try require(command.p1 == 0xFF || Self.isSlot(command.p1), else: .incorrectP1P2)
        guard let held = keys.removeValue(forKey: command.p2) else { throw Failure(.referencedDataNotFound) }
        if command.p1 != 0xFF { keys[command.p1] = held }
    }

    func useKey(_ command: APDU, isJustVerified: Bool) throws -> Reply {
        guard let held = keys[command.p2], code(of: held.key) == command.p1 else { throw Failure(.incorrectData) }
        try require(
            held.pinPolicy == 1 || (held.pinPolicy == 2 ? session.isVerified : isJustVerified),
            else: .securityStatusNotSatisfied)
        let parts = try TLV(parsing: command.data).expecting(0x7C).children
        // A real key's cached touch lapses after 15 s. This one's lasts for the session, so that tests need no clock.
        let needsTouch = held.touchPolicy == 2 || (held.touchPolicy == 3 && !session.hasCachedTouch)
        return try .data(needsTouch: needsTouch, missed: .securityStatusNotSatisfied) { [self] in
            if needsTouch { session.hasCachedTouch = true }
            let key = held.key
            let output: [UInt8]
            if let input = parts[tag: 0x81] {
                try require(key.algorithm == .ed25519 || input.count == key.algorithm.byteCount, else: .incorrectData)
                output = try key.operate(on: input)
            } else {
                output = try key.agree(with: parts[tag: 0x85] ?? [])
            }
            return TLV(0x7C, containing: [TLV(0x82, output)]).encoded
        }
    }

    func metadata(of reference: UInt8) throws -> [TLV] {
        func describe(_ pin: CountedPIN, factory: [UInt8]) -> [TLV] {
            [
                TLV(0x01, [0xFF]), TLV(0x05, [pin.value == factory ? 1 : 0]),
                TLV(0x06, [UInt8(pin.maxTries), UInt8(pin.triesLeft)]),
            ]
        }
        switch reference {
        case 0x80: return describe(pin, factory: Self.factoryPIN)
        case 0x81: return describe(puk, factory: Self.factoryPUK)
        case 0x9B:
            return [
                TLV(0x01, [managementKey.algorithm]), TLV(0x02, [0, managementKey.needsTouch ? 2 : 1]),
                TLV(0x05, [managementKey.bytes == Self.factoryKey ? 1 : 0]),
            ]
        default:
            guard let held = keys[reference] else { throw Failure(.referencedDataNotFound) }
            return [
                TLV(0x01, [code(of: held.key)]), TLV(0x02, [held.pinPolicy, held.touchPolicy]),
                TLV(0x03, [held.key.isImported ? 2 : 1]), TLV(0x04, held.key.template),
            ]
        }
    }

    func attest(slot: UInt8) throws -> [UInt8] {
        guard let held = keys[slot], !held.key.isImported else { throw Failure(.incorrectData) }
        let facts = [
            Issuer.yubicoExtension(3, unit.firmware),
            unit.has(.pivSerialNumber) ? Issuer.yubicoExtension(7, TLV.integer(unit.serialNumber).encoded) : nil,
            Issuer.yubicoExtension(8, [held.pinPolicy, held.touchPolicy]),
        ]
        return try Issuer.device.certify(
            held.key.publicKey, as: "cardpipe virtual PIV attestation \([slot].hex.lowercased())",
            extensions: facts.compactMap { $0 })
    }

    /// As a real key does, it replaces what the slot holds without a word.
    private func fill(
        slot: UInt8, algorithm code: UInt8?, _ parts: [TLV], _ make: (RawPublicKey.Algorithm) throws -> CardKey
    )
        throws -> CardKey
    {
        try require(session.isManaged, else: .securityStatusNotSatisfied)
        try require(Self.isSlot(slot), else: .incorrectP1P2)
        guard
            let known = Self.algorithms.first(where: {
                $0.code == code && $0.needs.map(unit.has) != false
            })
        else { throw Failure(.incorrectData) }

        let policies = [0xAA, 0xAB].map { unit.has(.pivPolicies) ? parts[tag: $0]?.first ?? 0 : 0 }
        try require(policies.allSatisfy { $0 <= 3 }, else: .incorrectData)
        let usualPINPolicy: UInt8 = [0x9C: unit.model.maker == .canokey ? 2 : 3, 0x9E: 1][slot] ?? 2
        let key = try make(known.algorithm)
        keys[slot] = SlotKey(
            key: key, pinPolicy: policies[0] == 0 ? usualPINPolicy : policies[0], touchPolicy: max(policies[1], 1))
        return key
    }

    private func code(of key: CardKey) -> UInt8 { Self.algorithms.first { $0.algorithm == key.algorithm }?.code ?? 0 }

    private static func isSlot(_ slot: UInt8) -> Bool {
        [0x9A, 0x9C, 0x9D, 0x9E].contains(slot) || (0x82...0x95).contains(slot)
    }
}
