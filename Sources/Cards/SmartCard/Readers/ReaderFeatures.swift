import Bytes

/// What a reader's driver says that it can do (PC/SC part 10).
package struct ReaderFeatures: Sendable {
    package enum Feature: String, CaseIterable, Sendable {
        case verifyPin, modifyPin, display, properties, escape, pace

        fileprivate var tag: UInt8 {
            switch self {
            case .verifyPin: 0x06
            case .modifyPin: 0x07
            case .display: 0x0F
            case .properties: 0x12
            case .escape: 0x13
            case .pace: 0x20
            }
        }
    }

    /// `CM_IOCTL_GET_FEATURE_REQUEST`.
    package static let requestCode = 0x4200_0D48
    /// `dwMaxAPDUDataSize`, which is zero for a reader that takes only short APDUs.
    private static let maxDataProperty: UInt8 = 0x0A

    private var codes: [UInt8: Int] = [:]
    /// Nil if the driver does not tell.
    package private(set) var maxAPDULength: Int?

    /// A driver that knows no such request has no features, and a list that is cut short counts as far as it goes.
    package init(of reader: any ReaderConnection) {
        for (tag, value) in Self.entries(try? reader.control(Self.requestCode, [])) where value.count == 4 {
            codes[tag] = value.reduce(0) { $0 << 8 | Int($1) }
        }
        let properties = Self.entries(code(of: .properties).flatMap { try? reader.control($0, []) })
        guard let littleEndian = properties[Self.maxDataProperty], littleEndian.count <= 4 else { return }
        let size = littleEndian.reversed().reduce(0) { $0 << 8 | Int($1) }
        maxAPDULength = max(size, APDU.maxShortLength)
    }

    package var all: [Feature] { Feature.allCases.filter { code(of: $0) != nil } }

    /// The control code that asks for it.
    package func code(of feature: Feature) -> Int? { codes[feature.tag] }

    private static func entries(_ bytes: [UInt8]?) -> [UInt8: [UInt8]] {
        var reader = ByteReader(bytes ?? [])
        var entries: [UInt8: [UInt8]] = [:]
        while let tag = try? reader.byte(), let value = try? reader.bytes(Int(reader.byte())) { entries[tag] = value }
        return entries
    }
}
