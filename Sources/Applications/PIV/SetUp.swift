import Bytes
import LibCrypto
import SmartCard

/// Replaces a key's PUK, PIN and management key, in an order in which every state can be read back and finished.
///
/// The PIN and the PUK come first, since whoever knows either could read the stored management key. That key is stored
/// before it is set, so that no removal can lose it.
package struct SetUp {
    /// A secret as it is, unless that is the factory's, and as it is to be.
    package struct Change {
        let old: String?
        let new: String

        package init(from old: String?, to new: String) {
            self.old = old
            self.new = new
        }
    }

    /// The changes that the card has confirmed.
    private final class Progress {
        var hasChangedPUK = false
        var hasChangedPIN = false
    }

    private static let factoryPIN = "123456"
    private static let factoryPUK = "12345678"
    /// ykman's own object, whose flag 02 says that the management key is stored behind the PIN.
    private static let adminData = 0x5F_FF00
    private static let chuid = 0x5F_C102

    private let pin: Change
    private let puk: Change
    private let managementKey: [UInt8]?
    private let forced: Set<Guard>

    package init(pin: Change, puk: Change, managementKey: [UInt8]?, forcing forced: Set<Guard>) throws {
        for (param, new) in [("newPin", pin.new), ("newPuk", puk.new)]
        where [Self.factoryPIN, Self.factoryPUK].contains(new) {
            throw CardError(.badParam(param), "\(param) is a factory's value, which everyone knows. Choose another.")
        }
        _ = try (pin.old.map { try PIVCard.pad($0, param: "pin") }, puk.old.map { try PIVCard.pad($0, param: "puk") })
        self.pin = Change(from: pin.old == Self.factoryPIN ? nil : pin.old, to: pin.new)
        self.puk = Change(from: puk.old == Self.factoryPUK ? nil : puk.old, to: puk.new)
        self.managementKey = managementKey == ManagementKey.factoryBytes ? nil : managementKey
        self.forced = forced
    }

    package func run(on card: PIVCard) throws {
        _ = try card.serialNumber()
        let progress = card.applet.connection.perCard.note(Progress.init)
        let keyMetadata = try card.metadata(of: Command.managementKeySlot).metadata
        let pinMetadata = try card.metadata(of: PIVCard.applicationPIN).metadata
        let pukMetadata = try card.metadata(of: PIVCard.puk).metadata
        card.known.prefetchedPINTries = pinMetadata?.triesLeft
        card.known.prefetchedPUKTries = pukMetadata?.triesLeft
        guard try keyMetadata != nil || card.model() != nil else {
            throw CardError(
                .unavailable, "This card lacks Yubico's extensions, so only its issuer's tools can set it up.")
        }
        _ = try card.padNew(pin.new, param: "newPin")

        let presentPIN = try present(pin, "pin", Self.factoryPIN, pinMetadata, isChanged: progress.hasChangedPIN)
        let presentPUK = try present(puk, "puk", Self.factoryPUK, pukMetadata, isChanged: progress.hasChangedPUK)
        // A set-up changes the PUK first, so it cannot be what has changed this PIN.
        if pin.old == nil, presentPIN == pin.new, pukMetadata?.isFactorySet == true { throw Self.notTheFactorys("pin") }

        // All that can be checked is checked before anything changes.
        let isFactoryKeyWorthTrying = keyMetadata?.isFactorySet != false
        let known = managementKey ?? (isFactoryKeyWorthTrying ? ManagementKey.factoryBytes : nil)
        let hasProvedKnownKey = try known.map { try card.prove($0, keyMetadata) } ?? false
        if keyMetadata == nil, !hasProvedKnownKey, presentPIN == Self.factoryPIN {
            throw CardError(
                .badParam("pin"),
                "The key's management key is not the factory's, and the key cannot tell whether its PIN and PUK are. "
                    + "It may be set up already. Pass pin and puk, or managementKey.")
        }
        try explaining("pin", pin, sent: presentPIN) { try card.verify(source(presentPIN)) }
        let stored = try storedParts(on: card)
        if !hasProvedKnownKey {
            guard let key = stored[tag: 0x89], try card.prove(key, keyMetadata) else {
                throw managementKey == nil ? CardError.unknownManagementKey : .wrongManagementKey(keyMetadata)
            }
        }

        if !progress.hasChangedPUK || pukMetadata?.isFactorySet == true {
            // Where the new PUK is only presumed to hold, changing it to itself proves that.
            try explaining("puk", puk, sent: presentPUK) {
                try card.changePUK(from: presentPUK, to: puk.new, forcing: forced)
            }
            progress.hasChangedPUK = true
        }
        if presentPIN != pin.new {
            try card.changePIN(from: presentPIN, to: pin.new, forcing: forced)
            progress.hasChangedPIN = true
        }
        // The stored key is overwritten only while another is known to open the card.
        if hasProvedKnownKey { try replaceManagementKey(on: card, beside: stored) } else { try flagStoredKey(on: card) }
        try addCHUID(to: card)
    }

    /// The value that the card has now, as far as anything tells.
    private func present(_ change: Change, _ param: String, _ factory: String, _ metadata: Metadata?, isChanged: Bool)
        throws -> String
    {
        switch (metadata?.isFactorySet, change.old) {
        case (true, nil): return factory
        case (true, _?):
            throw CardError(
                .badParam(param), "The key still has the factory's \(param.uppercased()), so leave \(param) out.")
        // An earlier call has changed it, or else the user has another value to give.
        case (false, nil): return change.new
        default: return isChanged ? change.new : change.old ?? factory
        }
    }

    /// Adds to a rejection what else the card may hold.
    private func explaining(_ param: String, _ change: Change, sent: String, _ step: () throws -> Void) throws {
        do { try step() } catch var error as CardError {
            guard error.kind == .wrongPIN else { throw error }
            error.message +=
                change.old == nil && sent == change.new
                ? " It is neither the factory's nor the new one. Pass it as \(param)."
                : " If a set-up was cut short, the key cannot tell whether the new one holds. To try that, pass it as \(param)."
            throw error
        }
    }

    private func source(_ pin: String) -> PINSource { PINSource(forcing: forced) { _ in pin } }

    private static func notTheFactorys(_ param: String) -> CardError {
        CardError(.badParam(param), "The key's \(param.uppercased()) is not the factory's. Pass it as \(param).")
    }

    // MARK: The management key

    /// What ykman's template in the protected object holds. Tag 89 is the key.
    private func storedParts(on card: PIVCard) throws -> [TLV] {
        guard let content = try card.object(PIVCard.protectedData) else { return [] }
        guard let parts = try? TLV(parsing: content).expecting(0x88).children else {
            throw CardError(
                .wrongState(.occupied),
                "The key's Printed Information holds other data, which storing a management key would erase. Nothing was changed."
            )
        }
        return parts
    }

    private func replaceManagementKey(on card: PIVCard, beside stored: [TLV]) throws {
        guard var key = card.known.managementKey else { throw CardError.unknownManagementKey }
        key.bytes = try randomBytes(key.bytes.count)
        let content = TLV(0x88, containing: stored.filter { $0.tag != 0x89 } + [TLV(0x89, key.bytes)]).encoded
        try card.verify(source(pin.new))
        try card.applet.sendExpectingSuccess(Command.write(content, toObject: PIVCard.protectedData))
        guard try card.object(PIVCard.protectedData) == content else {
            throw CardError(
                .badResponse, "The new management key does not read back as it was stored, so the old one stays.")
        }
        try flagStoredKey(on: card)
        try card.applet.sendExpectingSuccess(Command.setManagementKey(key))
        card.known.managementKey = key
    }

    /// ykman looks for a stored key only if this flag is set. Tag 82 is the salt of a key that was derived from the PIN.
    private func flagStoredKey(on card: PIVCard) throws {
        let old = try card.object(Self.adminData).flatMap { try? TLV(parsing: $0).expecting(0x80).children } ?? []
        let flags = TLV(0x81, [(old[tag: 0x81]?.first ?? 0) | 0x02])
        let new = [flags] + old.filter { $0.tag != 0x81 && $0.tag != 0x82 }
        guard new != old else { return }
        try card.applet.sendExpectingSuccess(
            Command.write(TLV(0x80, containing: new).encoded, toObject: Self.adminData))
    }

    /// Windows uses no card without a CHUID (SP 800-73-4, part 1, 3.1.2), and OpenSC takes its serial number from it.
    private func addCHUID(to card: PIVCard) throws {
        guard try card.object(Self.chuid) == nil else { return }
        let nonFederalFASCN = Hex.literal("D4E739DA739CED39CE739D836858210842108421C84210C3EB")
        let parts = [
            TLV(0x30, nonFederalFASCN), TLV(0x34, try randomBytes(16)), TLV(0x35, Array("20991231".utf8)),
            TLV(0x3E, []), TLV(0xFE, []),
        ]
        try card.applet.sendExpectingSuccess(Command.write(parts.flatMap(\.encoded), toObject: Self.chuid))
    }
}
