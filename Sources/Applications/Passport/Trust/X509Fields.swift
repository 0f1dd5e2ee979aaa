import Bytes

/// As much of a certificate or a CRL as it takes to file it.
struct X509Fields {
    let isCertificate: Bool
    /// Of a certificate's subject, or of a CRL's issuer.
    let country: String?
    let issuerCountry: String?
    /// A certificate's serial number and key id.
    private(set) var ids: [[UInt8]] = []
    /// False if its key usage rules that out.
    private(set) var maySignCertificates = true

    init(_ object: TLV) throws {
        let all = try object.child(0x30).children
        let fields = Array(all.drop { $0.tag != 0x30 }.dropFirst())
        guard fields.count >= 2 else { throw MalformedBytes() }
        // Where a certificate has its validity, a CRL has a single time.
        isCertificate = fields[1].tag == 0x30
        guard !isCertificate || fields.count >= 3 else { throw MalformedBytes() }
        issuerCountry = try Self.country(in: fields[0])
        country = isCertificate ? try Self.country(in: fields[2]) : issuerCountry
        guard isCertificate else { return }

        ids = [all[tag: 0x02] ?? []]
        for item in (try? all.first { $0.tag == 0xA3 }?.child(0x30).children) ?? [] {
            guard let parts = try? item.children, let value = try? TLV(parsing: parts.last?.value ?? []).value else {
                continue
            }
            if parts.first == .oid([2, 5, 29, 14]) { ids.append(value) }
            if parts.first == .oid([2, 5, 29, 15]), value.count > 1 { maySignCertificates = value[1] & 0x04 != 0 }
        }
    }

    private static func country(in name: TLV) throws -> String? {
        let attributes = try name.children.flatMap { try $0.children }.map { try $0.children }
        return attributes.first { $0.first == .oid([2, 5, 4, 6]) }?.last.map {
            String(decoding: $0.value, as: UTF8.self).uppercased()
        }
    }
}
