import Bytes

/// The credential in a Wi-Fi record, as Wi-Fi Simple Configuration has it.
package struct WiFiNetwork: Equatable, Sendable {
    package enum Authentication: String, CaseIterable, Sendable {
        case wpa2 = "WPA2"
        case wpa = "WPA"
        case wpaOrWPA2 = "WPA/WPA2"
        case open
        case shared
        case wpaEnterprise = "WPA-Enterprise"
        case wpa2Enterprise = "WPA2-Enterprise"

        /// Its own code, and that of the cipher which goes with it.
        fileprivate var codes: (own: Int, encryption: Int) {
            switch self {
            case .open: (0x01, 0x01)
            case .wpa: (0x02, 0x04)
            case .shared: (0x04, 0x02)
            case .wpaEnterprise: (0x08, 0x04)
            case .wpa2Enterprise: (0x10, 0x08)
            case .wpa2: (0x20, 0x08)
            case .wpaOrWPA2: (0x22, 0x0C)
            }
        }
    }

    private enum Attribute: Int {
        case authentication = 0x1003
        case credential = 0x100E
        case encryption = 0x100F
        case macAddress = 0x1020
        case networkIndex = 0x1026
        case key = 0x1027
        case ssid = 0x1045
    }

    package static let mediaType = "application/vnd.wfa.wsc"

    package let ssid: String
    package let password: String
    package let authentication: Authentication

    package init(ssid: String, password: String, authentication: Authentication) {
        self.ssid = ssid
        self.password = password
        self.authentication = authentication
    }

    /// The first network of a record. Nil if it names none in a way that this type can hold.
    package init?(mediaType: String, data: [UInt8]) {
        guard mediaType.lowercased() == Self.mediaType, let credential = try? Self.attributes(in: data)[.credential],
            let members = try? Self.attributes(in: credential),
            let ssid = members[.ssid].flatMap({ String(validating: $0, as: UTF8.self) }),
            let password = String(validating: members[.key] ?? [], as: UTF8.self),
            let kind = Authentication.allCases.first(where: {
                $0.codes.own.bigEndianBytes(2) == members[.authentication]
            })
        else { return nil }
        self.init(ssid: ssid, password: password, authentication: kind)
    }

    /// Why its password does not suit its authentication (IEEE 802.11). Nil if it does.
    package var problem: String? {
        let size = password.utf8.count
        let isHex = password.utf8.allSatisfy { Hex.value(of: $0) != nil }
        guard !(ssid + password).utf8.contains(where: { $0 < 0x20 }) else {
            return "its ssid or password has a line end or a control character"
        }
        switch authentication {
        case .open: return size == 0 ? nil : "an open one has no password"
        case .wpa, .wpa2, .wpaOrWPA2:
            return (8...63).contains(size) || (size == 64 && isHex)
                ? nil : "a WPA password has 8 to 63 characters, or 64 hex digits"
        case .shared:
            return [5, 13].contains(size) || ([10, 26].contains(size) && isHex)
                ? nil : "a WEP key has 5 or 13 characters, or 10 or 26 hex digits"
        case .wpaEnterprise, .wpa2Enterprise: return nil
        }
    }

    package var data: [UInt8] {
        func encode(_ attribute: Attribute, _ value: [UInt8]) -> [UInt8] {
            attribute.rawValue.bigEndianBytes(2) + value.count.bigEndianBytes(2) + value
        }
        let members = [
            encode(.authentication, authentication.codes.own.bigEndianBytes(2)),
            encode(.encryption, authentication.codes.encryption.bigEndianBytes(2)),
            encode(.macAddress, Hex.literal("FFFFFFFFFFFF")),
            encode(.networkIndex, [1]),
            encode(.key, Array(password.utf8)),
            encode(.ssid, Array(ssid.utf8)),
        ]
        return encode(.credential, Array(members.joined()))
    }

    private static func attributes(in bytes: [UInt8]) throws(MalformedBytes) -> [Attribute: [UInt8]] {
        var reader = ByteReader(bytes)
        var found: [Attribute: [UInt8]] = [:]
        while !reader.isAtEnd {
            let attribute = Attribute(rawValue: try reader.integer(bytes: 2))
            let value = try reader.bytes(reader.integer(bytes: 2))
            if let attribute, found[attribute] == nil { found[attribute] = value }
        }
        return found
    }
}
