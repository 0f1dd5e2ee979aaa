import SmartCard

/// All that a card tells of itself without a PIN.
package struct PIVSummary: Sendable {
    package let version: [UInt8]?
    package let serialNumber: String?
    package let pinTriesLeft: Int
    package let pukTriesLeft: Int?
    package let slots: [SlotSummary]
}

package struct SlotSummary: Sendable {
    package let slot: Slot
    /// Nil also for one that cannot be read or used. Using it tells why.
    package let key: SlotKey?
    package let hasCertificate: Bool
}

extension PIVCard {
    private static let puk: UInt8 = 0x81

    package func summary() throws -> PIVSummary {
        let serialNumber = try serialNumber()
        let slots = try Slot.all.compactMap(summary)
        return PIVSummary(
            version: try version(), serialNumber: serialNumber, pinTriesLeft: try pinTriesLeft(),
            pukTriesLeft: try metadata(of: Self.puk).metadata?.triesLeft, slots: slots)
    }

    private func summary(of slot: Slot) throws -> SlotSummary? {
        let object = try object(slot.certificateObject)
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
