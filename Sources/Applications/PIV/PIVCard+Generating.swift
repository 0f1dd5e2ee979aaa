import Bytes
import KeyModels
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
        func fits<Policy: Equatable>(_ wanted: Policy?, _ told: Policy?) -> Bool {
            wanted == nil || told == nil || wanted == told
        }
        return key.publicKey.algorithm == algorithm && fits(pinPolicy, key.pinPolicy)
            && fits(touchPolicy, key.touchPolicy)
    }
}

/// How far a generation has come. It outlasts the card's removal, so that one order never makes two keys.
private final class Generation {
    /// What the slot held when the guard let the order pass.
    var before: PIVCard.Occupancy?
    /// The slot's old certificate object, once that may have been removed.
    var oldCertificate: [UInt8]?
    /// Whether GENERATE may have reached the card.
    var mayBeMade = false
    /// What GENERATE has answered.
    var publicKey: RawPublicKey?
}

extension PIVCard {
    /// The old certificate goes first and the placeholder comes last, so the slot never offers a key that it has lost.
    package func generate(_ order: KeyOrder, with authority: Authority) throws -> KeyFacts {
        _ = try serialNumber()
        let slot = order.slot
        let generation = applet.connection.perCard.note(Generation.init)
        let present = try occupancyEvenIfUnreadable(of: slot)
        let certificate = try object(slot.certificateObject)

        let publicKey: RawPublicKey
        if let made = try keyMadeBeforeRemoval(generation, in: slot, present: present, certificate: certificate) {
            publicKey = made
        } else {
            try Self.requireEmpty(present, hasCertificate: certificate != nil, for: order)
            try checkCanMake(order)
            try manage(with: authority)
            generation.before = present
            generation.oldCertificate = certificate ?? generation.oldCertificate
            if certificate != nil { try store([], in: slot) }
            publicKey = try sendGenerate(order, generation)
        }

        let key = try confirm(publicKey, in: slot)
        try manage(with: authority)
        do {
            try store(
                StoredCertificate.object(holding: StoredCertificate.placeholder(for: publicKey, in: slot)), in: slot)
        } catch var error as CardError {
            // A card without metadata will never tell it again.
            error.message += " The key was made, and the error's data has its publicKey."
            error.details.append(("publicKey", publicKey.pem.text))
            throw error
        }
        guard order.isMet(by: key) else {
            throw CardError(
                .badResponse,
                "Slot \(slot) has a new key, but not with the algorithm and the policies that were asked for.")
        }
        note(key, in: slot)
        return try describe(key, in: slot)
    }

    private static let noSecondKey = "The card cannot tell whether it has made the key, so none is made again unasked."
    private static let changedMeanwhile = FinalInterruption(
        .removal, reason: "Another program has changed the slot since, so nothing more was done. piv.getInfo shows it.")

    /// Nil if the key is still to be made. It throws if the slot is not as this generation can have left it.
    private func keyMadeBeforeRemoval(
        _ generation: Generation, in slot: Slot, present: Occupancy, certificate: [UInt8]?
    ) throws -> RawPublicKey? {
        guard let before = generation.before else { return nil }
        if let made = generation.publicKey {
            let certified = certificate.map { (try? SlotKey(StoredCertificate(parsing: $0), in: slot))?.publicKey }
            guard certified ?? made == made else { throw Self.changedMeanwhile }
            return made
        }
        guard certificate == nil || certificate == generation.oldCertificate else { throw Self.changedMeanwhile }
        if present == before { return nil }
        guard generation.mayBeMade, case .key(let key) = present,
            try metadata(of: slot.number).metadata?.isImported != true
        else { throw Self.changedMeanwhile }
        generation.publicKey = key.publicKey
        return key.publicKey
    }

    private func sendGenerate(_ order: KeyOrder, _ generation: Generation) throws -> RawPublicKey {
        let command = try Command.generate(order)
        generation.mayBeMade = true
        known.keys[order.slot] = nil
        if ownKey?.slot == order.slot { ownKey = nil }
        let answer =
            try generation.before == .untold
            ? withoutResuming(because: Self.noSecondKey) { try applet.send(command) } : applet.send(command)
        // The old key is still there, so it gets its certificate back.
        if answer.status != .success, let old = generation.oldCertificate { try store(old, in: order.slot) }
        guard answer.status != .incorrectData else {
            throw CardError(.unavailable, "This card cannot make a key of \(order.algorithm) with these policies.")
        }
        let publicKey = try command.parsing {
            try RawPublicKey(order.algorithm, template: TLV(parsing: answer.data(of: command)).expecting(0x7F49).value)
        }
        generation.publicKey = publicKey
        return publicKey
    }

    /// The new key, with the policies that metadata or an attestation confirms, and no others.
    private func confirm(_ publicKey: RawPublicKey, in slot: Slot) throws -> SlotKey {
        guard let told = try toldKey(in: slot) else {
            return SlotKey(publicKey: publicKey, pinPolicy: nil, touchPolicy: nil)
        }
        guard told.publicKey == publicKey else { throw Self.changedMeanwhile }
        return told
    }

    /// The slot's key by metadata or by an attestation, which unlike a certificate cannot be out of date.
    func toldKey(in slot: Slot) throws -> SlotKey? {
        switch try occupancyEvenIfUnreadable(of: slot) {
        case .key(let key): key
        case .empty: nil
        case .untold: known.hasMetadata == true ? nil : try attestedKey(in: slot)
        }
    }

    private func occupancyEvenIfUnreadable(of slot: Slot) throws -> Occupancy {
        do { return try occupancy(of: slot) } catch is CardError { return .untold }
    }

    private static func requireEmpty(_ occupancy: Occupancy, hasCertificate: Bool, for order: KeyOrder)
        throws(CardError)
    {
        let slot = order.slot
        let problem: String
        switch occupancy {
        case .empty where !hasCertificate: return
        case .empty: problem = "Slot \(slot) has a certificate (piv.getCertificate shows it)"
        case .key: problem = "Slot \(slot) has a key (key.getPublicKey shows it)"
        case .untold: problem = "The card cannot prove that slot \(slot) is empty. It may have a key"
        }
        try Guard.replaceKey.refuse(unlessIn: order.forced, because: "\(problem), which a new key would destroy.")
    }

    private func checkCanMake(_ order: KeyOrder) throws {
        let hasPolicy = order.pinPolicy != nil || order.touchPolicy ?? .never != .never
        guard known.hasMetadata != true, hasPolicy || order.algorithm.isRSA else { return }
        let model = try model()
        if hasPolicy, try !keepsPolicies(model, order.slot) {
            throw CardError(.unavailable, "This card is not known to keep PIN and touch policies. Leave them out.")
        }
        if order.algorithm.isRSA, model?.has(.pivWeakRSA) == true {
            throw CardError(.unavailable, "This firmware makes RSA keys that can be broken (ROCA). Choose P-256.")
        }
    }

    /// A CanoKey 1.6 gives a YubiKey's version, and ignores policies. A YubiKey of that version would attest.
    private func keepsPolicies(_ model: KeyModel?, _ slot: Slot) throws -> Bool {
        guard let model, model.has(.pivPolicies) else { return false }
        return try !model.has(.pivAttestation) || attests(slot)
    }
}
