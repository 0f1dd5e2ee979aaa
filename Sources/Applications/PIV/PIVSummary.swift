import SmartCard

/// All that a card tells of itself without a PIN.
package struct PIVSummary: Sendable {
    package enum Secret: String, CaseIterable, Sendable {
        case pin, puk, managementKey
    }

    package let version: [UInt8]?
    package let serialNumber: String?
    /// Nil if the card keeps that to itself, as an issued card does over NFC.
    package let pinTriesLeft: Int?
    package let pukTriesLeft: Int?
    /// Nil if the card cannot tell.
    package let factorySecrets: [Secret]?
    package let slots: [SlotSummary]
}

package struct SlotSummary: Sendable {
    package let slot: Slot
    /// Nil also for one that cannot be read or used. Using it tells why.
    package let key: SlotKey?
    package let hasCertificate: Bool
}

extension PIVCard {
    package func summary() throws -> PIVSummary {
        let serialNumber = try serialNumber()
        let slots = try Slot.all.compactMap(summary)
        let references: [(PIVSummary.Secret, UInt8)] = [
            (.pin, Self.applicationPIN), (.puk, Self.puk), (.managementKey, Command.managementKeySlot),
        ]
        let secrets = try references.map { (secret: $0, metadata: try metadata(of: $1).metadata) }
        let canTell = secrets.contains { $0.metadata?.isFactorySet != nil }
        return PIVSummary(
            version: try version(), serialNumber: serialNumber, pinTriesLeft: try unlessClosed(pinTriesLeft),
            pukTriesLeft: secrets[1].metadata?.triesLeft,
            factorySecrets: canTell ? secrets.filter { $0.metadata?.isFactorySet == true }.map(\.secret) : nil,
            slots: slots)
    }

    /// Nil for what the card does not show on this interface.
    private func unlessClosed<Value>(_ read: () throws -> Value?) throws -> Value? {
        do { return try read() } catch let error as CardError {
            guard [.securityStatusNotSatisfied, .conditionsOfUseNotSatisfied, 0x6A81].contains(error.status) else {
                throw error
            }
            return nil
        }
    }

    private func summary(of slot: Slot) throws -> SlotSummary? {
        let object = try unlessClosed { try self.object(slot.certificateObject) }
        let key: SlotKey?
        do {
            switch try occupancy(of: slot) {
            case .empty: key = nil
            case .key(let told): key = told
            case .untold: key = object.flatMap { try? SlotKey(StoredCertificate(parsing: $0), in: slot) }
            }
        } catch is CardError {
            return SlotSummary(slot: slot, key: nil, hasCertificate: object != nil)
        }
        return key == nil && object == nil ? nil : SlotSummary(slot: slot, key: key, hasCertificate: object != nil)
    }
}
