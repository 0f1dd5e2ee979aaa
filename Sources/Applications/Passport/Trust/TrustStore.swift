import Bytes
import Crypto

/// The CSCA certificates that a user trusts, and their revocation lists.
///
/// They are kept as bytes, by country: OpenSSL takes most of a millisecond over each, and a document needs only a few.
package struct TrustStore: Sendable {
    /// What is known of the certificate that signed something.
    struct Standing {
        var issuers: [Certificate] = []
        var country: String?
        var isRevoked = false
        var hasOverdueList = false
    }

    private(set) var certificates: [String?: [[UInt8]]] = [:]
    private var revocationLists: [String?: [[UInt8]]] = [:]

    package init() {}

    /// Reads certificates, master lists and CRLs: one in DER, or any number in PEM. `source` names them in an error.
    package init(parsing bytes: [UInt8], source: String) throws(PassportError) {
        do {
            let objects = Self.looksLikeDER(bytes) ? [bytes] : try PEM.blocks(in: bytes).map(\.bytes)
            guard !objects.isEmpty else { throw MalformedBytes() }
            for der in objects { try add(der, source: source) }
        } catch {
            throw error as? PassportError
                ?? PassportError(
                    kind: .corrupt, message: "\(source) is not a certificate, a master list or a CRL, in PEM or DER.")
        }
    }

    /// Whether it starts as a sequence of some length does, which no text can.
    package static func looksLikeDER(_ bytes: [UInt8]) -> Bool {
        bytes.count > 1 && bytes[0] == 0x30 && (0x80...0x84).contains(bytes[1])
    }

    package mutating func merge(_ other: TrustStore) {
        certificates.merge(other.certificates, uniquingKeysWith: +)
        revocationLists.merge(other.revocationLists, uniquingKeysWith: +)
    }

    /// Names repeat across a country's keys, so every certificate of that country is tried.
    func standing(of signer: Certificate) throws -> Standing {
        let country = try Self.country(in: Self.names(of: TLV(parsing: signer.der))[0])
        let authorities = (certificates[country] ?? []).compactMap { try? Certificate(der: $0) }
        var standing = Standing(
            issuers: authorities.filter { signer.maySignData && $0.maySignCertificates && signer.isIssued(by: $0) },
            country: country)

        for list in try (revocationLists[country] ?? []).map(RevocationList.init(der:)) {
            let named = authorities.filter(list.names)
            guard !named.isEmpty else { continue }
            guard named.contains(where: list.isSigned) else {
                throw PassportError(
                    kind: .corrupt,
                    message:
                        "A CRL in trust is not signed by the CSCA that it names. Fetch both again: the CSCA may have a new key."
                )
            }
            // A CSCA that has changed its name, as a link certificate shows, still answers for its old signers.
            guard list.covers(signer) || named.contains(where: { standing.issuers.contains(where: $0.isIssued) }) else {
                continue
            }
            if list.lists(signer) { standing.isRevoked = true }
            if list.isOverdue { standing.hasOverdueList = true }
        }
        return standing
    }

    private mutating func add(_ der: [UInt8], source: String) throws {
        let object = try TLV(parsing: der)
        guard try object.children.first?.tag != 0x06 else { return try addMasterList(der, source: source) }
        let names = try Self.names(of: object)
        if names.count == 1 {
            _ = try RevocationList(der: der)
            revocationLists[try Self.country(in: names[0]), default: []].append(der)
        } else {
            _ = try Certificate(der: der)
            try addCertificate(object, der: der)
        }
    }

    /// The signature shows that the list is whole. Whether to believe it is the choice of whoever supplies it.
    private mutating func addMasterList(_ der: [UInt8], source: String) throws {
        let list = try SignedData(der: der)
        guard list.contentType == .icao + [2] else { throw MalformedBytes() }
        guard list.isIntact else {
            throw PassportError(
                kind: .corrupt, message: "The master list \(source) has a bad signature. Fetch it again.")
        }
        for certificate in try TLV(parsing: list.content).child(0x31).children {
            try addCertificate(certificate, der: certificate.encoded)
        }
    }

    private mutating func addCertificate(_ certificate: TLV, der: [UInt8]) throws {
        guard let subject = try Self.names(of: certificate).dropFirst().first else { throw MalformedBytes() }
        certificates[try Self.country(in: subject), default: []].append(der)
    }

    /// The issuer of a certificate or a CRL, and then the subject of a certificate.
    private static func names(of object: TLV) throws -> [TLV] {
        let fields = try object.child(0x30).children.drop { $0.tag != 0x30 }.dropFirst()
        guard let issuer = fields.first else { throw MalformedBytes() }
        // Where a certificate has its validity, a CRL has a single time.
        let isCertificate = fields.dropFirst().first?.tag == 0x30
        return [issuer] + (isCertificate ? fields.dropFirst(2).prefix(1) : [])
    }

    private static func country(in name: TLV) throws -> String? {
        let attributes = try name.children.flatMap { try $0.children }.map { try $0.children }
        return attributes.first { $0.first == .oid([2, 5, 4, 6]) }?.last.map {
            String(decoding: $0.value, as: UTF8.self).uppercased()
        }
    }
}
