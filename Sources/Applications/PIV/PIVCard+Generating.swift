import Bytes
import LibCrypto
import SmartCard

/// A key that is to be generated.
package struct KeyOrder {
    let slot: Slot
    let algorithm: RawPublicKey.Algorithm
    let pinPolicy: PINPolicy?
    let touchPolicy: TouchPolicy?
    fileprivate let forced: Set<Guard>

    package init(
        slot: Slot, algorithm: RawPublicKey.Algorithm, pinPolicy: PINPolicy?, touchPolicy: TouchPolicy?,
        forcing forced: Set<Guard>
    ) {
        self.slot = slot
        self.algorithm = algorithm
        self.pinPolicy = pinPolicy
        self.touchPolicy = touchPolicy
        self.forced = forced
    }

    fileprivate func isMet(by key: SlotKey) -> Bool {
        key.publicKey.algorithm == algorithm && key.pinPolicy == pinPolicy ?? key.pinPolicy
            && key.touchPolicy == touchPolicy ?? key.touchPolicy
    }
}

/// How far a generation has come. It outlasts the card's removal, so that one order never makes two keys.
private final class Generation {
    /// Set once the command may have reached the card, to what the slot held until then.
    var before: PIVCard.Occupancy?
    /// The key, once a card without metadata has answered with it.
    var untoldKey: SlotKey?
}

extension PIVCard {
    /// What a YubiKey has room for.
    package static let maxCertificateBytes = 3052

    package func generate(_ order: KeyOrder, with authority: Authority) throws -> KeyFacts {
        _ = try serialNumber()
        let generation = applet.connection.perCard.note(Generation.init)
        if let key = generation.untoldKey { return try deliver(untold: key, for: order, with: authority) }
        let present = try occupancyEvenIfUnreadable(of: order.slot)
        switch (generation.before, present) {
        case (nil, _), (.empty, .empty): break
        case (.key(let old), .key(let key)) where key == old: break
        case (.empty, .key(let key)), (.key, .key(let key)): return try deliver(key, for: order)
        default: throw FinalInterruption(.removal, reason: Self.noSecondKey)
        }
        try Self.requireEmpty(present, for: order)
        try checkCanMake(order)
        try manage(with: authority)

        let command = try Command.generate(order)
        generation.before = present
        known.keys[order.slot] = nil
        if ownKey?.slot == order.slot { ownKey = nil }
        let answer: ResponseAPDU
        if case .untold = present {
            answer = try withoutResuming(because: Self.noSecondKey) { try applet.send(command) }
        } else {
            answer = try applet.send(command)
        }
        guard answer.status != .incorrectData else {
            throw CardError(.unavailable, "This card cannot make a key of \(order.algorithm) with these policies.")
        }
        let publicKey = try command.parsing {
            try RawPublicKey(order.algorithm, template: TLV(parsing: answer.data(of: command)).expecting(0x7F49).value)
        }
        if case .key(let key) = try occupancy(of: order.slot) { return try deliver(key, for: order) }
        let key = SlotKey(publicKey: publicKey, pinPolicy: order.pinPolicy, touchPolicy: order.touchPolicy)
        generation.untoldKey = key
        return try deliver(untold: key, for: order, with: authority)
    }

    package func put(certificate: [UInt8], in slot: Slot, with authority: Authority) throws {
        _ = try serialNumber()
        try manage(with: authority)
        // Without metadata, the certificate is what the slot's key is known by.
        known.keys[slot] = nil
        if ownKey?.slot == slot, known.hasMetadata != true { ownKey = nil }
        try applet.sendExpectingSuccess(Command.write(certificate: certificate, to: slot))
    }

    private static let noSecondKey = "The card cannot tell whether it has made the key, so none is made again unasked."

    private func occupancyEvenIfUnreadable(of slot: Slot) throws -> Occupancy {
        do { return try occupancy(of: slot) } catch is CardError { return .untold }
    }

    private static func requireEmpty(_ occupancy: Occupancy, for order: KeyOrder) throws(CardError) {
        let slot = order.slot
        let problem: String
        switch occupancy {
        case .empty: return
        case .key: problem = "Slot \(slot) has a key (key.getPublicKey shows it)"
        case .untold: problem = "The card cannot prove that slot \(slot) is empty. It may have a key"
        }
        try Guard.replaceKey.refuse(unlessIn: order.forced, because: "\(problem), which a new one would destroy.")
    }

    private func checkCanMake(_ order: KeyOrder) throws {
        let hasPolicy = order.pinPolicy != nil || order.touchPolicy ?? .never != .never
        guard known.hasMetadata != true, hasPolicy || order.algorithm.isRSA else { return }
        let version = try version() ?? []
        // A NEO ignores a policy in silence (yubikey-piv-manager issue 23).
        if hasPolicy, version.lexicographicallyPrecedes([4]) {
            throw CardError(.unavailable, "This card is not known to keep PIN and touch policies. Leave them out.")
        }
        if order.algorithm.isRSA, !version.lexicographicallyPrecedes([4, 2]),
            version.lexicographicallyPrecedes([4, 3, 5])
        {
            throw CardError(.unavailable, "This firmware makes RSA keys that can be broken (ROCA). Choose P-256.")
        }
    }

    /// Such a card is believed to have the key of its certificate, so the old one goes. Whatever were encrypted to that
    /// key would be lost.
    private func deliver(untold key: SlotKey, for order: KeyOrder, with authority: Authority) throws -> KeyFacts {
        if try object(order.slot.certificateObject) != nil {
            try manage(with: authority)
            try applet.sendExpectingSuccess(Command.write(certificate: nil, to: order.slot))
        }
        untoldKeys[order.slot] = key
        return try describe(key, in: order.slot)
    }

    private func deliver(_ key: SlotKey, for order: KeyOrder) throws -> KeyFacts {
        guard order.isMet(by: key) else {
            throw CardError(
                .badResponse,
                "Slot \(order.slot) has a new key, but not with the algorithm and the policies that were asked for.")
        }
        note(key, in: order.slot)
        return try describe(key, in: order.slot)
    }
}
