import Bytes

/// As much of a certificate or a CRL as it takes to file it. A directory has tens of thousands, so it reads little.
package struct X509Fields {
    private static let countryName = TLV.oid([2, 5, 4, 6]).encoded
    private static let keyIdentifier = TLV.oid([2, 5, 29, 14]).encoded
    private static let keyUsage = TLV.oid([2, 5, 29, 15]).encoded

    let isCertificate: Bool
    /// Of a certificate's subject, or of a CRL's issuer.
    let country: String?
    /// A certificate's serial number and key id.
    private(set) var ids: [[UInt8]] = []
    /// False if its key usage rules that out.
    private(set) var maySignCertificates = true
    private let issuer: TLV

    package init(_ object: TLV) throws {
        let all = try object.child(0x30).children
        let fields = Array(all.drop { $0.tag != 0x30 }.dropFirst())
        guard fields.count >= 2 else { throw MalformedBytes() }
        // Where a certificate has its validity, a CRL has a single time.
        isCertificate = fields[1].tag == 0x30
        guard !isCertificate || fields.count >= 3 else { throw MalformedBytes() }
        issuer = fields[0]
        country = try Self.country(in: fields[isCertificate ? 2 : 0])
        guard isCertificate else { return }

        ids = [all[tag: 0x02] ?? []]
        let extensions = (try? all.first { $0.tag == 0xA3 }?.child(0x30).children) ?? []
        func value(of oid: [UInt8]) -> [UInt8]? {
            try? extensions.first { $0.value.starts(with: oid) }?.child(0x04).children.first?.value
        }
        if let keyID = value(of: Self.keyIdentifier) { ids.append(keyID) }
        if let usage = value(of: Self.keyUsage), usage.count > 1 { maySignCertificates = usage[1] & 0x04 != 0 }
    }

    package var issuerCountry: String? { try? Self.country(in: issuer) }

    private static func country(in name: TLV) throws -> String? {
        for part in try name.children {
            guard let attribute = try part.children.first(where: { $0.value.starts(with: countryName) }) else {
                continue
            }
            return try attribute.children.last.map { String(decoding: $0.value, as: UTF8.self).uppercased() }
        }
        return nil
    }
}
