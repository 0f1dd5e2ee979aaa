import Bytes
import LibCrypto

/// The certificates and CRLs of one file or text, which is understood whole or not at all.
///
/// They are kept as bytes, by country: OpenSSL takes most of a millisecond over each, and a document needs only a few.
package struct TrustFile: Sendable {
    /// Why a file is not understood, as words that follow its name.
    package struct Damage: Error {
        package let cause: String

        init(_ cause: String) { self.cause = cause }
    }

    package struct Entry: Sendable {
        package let der: [UInt8]
        /// What a SOD can name it by: its serial number and its key id.
        package let ids: [[UInt8]]
        package let mayBeAuthority: Bool
    }

    /// id-icao-cscaMasterList (Doc 9303-12, 9.2).
    private static let masterListType: OID = [2, 23, 136, 1, 1, 2]
    private static let unknown = Damage("is not a certificate, a master list or a CRL, in PEM, DER or LDIF")
    private static let archiveSignatures = ["504B0304", "1F8B", "377ABCAF", "FD377A58", "425A68", "28B52FFD"].compactMap
    { Hex.decode($0) }

    private static let markup = ["<html", "<!doctype", "<?xml", "<head", "<body", "<title", "<h1"]

    /// By the country of their subject, and of their issuer.
    package private(set) var certificates: [String?: [Entry]] = [:]
    package private(set) var revocationLists: [String?: [[UInt8]]] = [:]

    package init(parsing bytes: [UInt8]) throws(Damage) {
        do {
            if Self.looksLikeDER(bytes) {
                try addDER(bytes)
            } else if LDIF.isLDIF(bytes), !PEM.hasArmor(bytes) {
                try LDIF.objects(in: bytes) { try add($0.der, as: $0.isSigner ? .signer : .listed) }
            } else {
                try addPEM(bytes)
            }
        } catch {
            throw error as? Damage ?? Self.unknown
        }
        if certificates.isEmpty, revocationLists.isEmpty { throw Damage("holds no certificate and no CRL") }
    }

    /// Whether it starts as a sequence of some length does, which no text can.
    private static func looksLikeDER(_ bytes: [UInt8]) -> Bool {
        bytes.count > 1 && bytes[0] == 0x30 && (0x80...0x84).contains(bytes[1])
    }

    /// Whether it is in one of the three forms, be it whole or not.
    package static func isRecognisable(_ bytes: [UInt8]) -> Bool {
        looksLikeDER(bytes) || LDIF.isLDIF(bytes) || PEM.hasArmor(bytes)
    }

    // MARK: Wrappings

    private mutating func addDER(_ bytes: [UInt8]) throws {
        var reader = ByteReader(bytes)
        while !reader.isAtEnd {
            let start = bytes.count - reader.remaining
            guard (try? TLV(from: &reader))?.tag == 0x30 else {
                throw Damage("is DER that is cut short, or has something else joined to it")
            }
            try add(Array(bytes[start..<bytes.count - reader.remaining]), as: .loose)
        }
    }

    private mutating func addPEM(_ bytes: [UInt8]) throws {
        guard !bytes.isEmpty else { throw Damage("is empty") }
        if Self.archiveSignatures.contains(where: bytes.starts) { throw Damage("is an archive: unpack it") }
        var hidesSomething = false
        guard let blocks = try? PEM.blocks(in: bytes, around: { if !Self.isComment($0) { hidesSomething = true } })
        else {
            throw Damage("has a PEM block that is cut short or damaged")
        }
        guard !blocks.isEmpty else { throw Self.unknown }
        if hidesSomething { throw Damage("has something other than comments beside its PEM blocks") }
        for block in blocks { try add(block.bytes, as: .loose) }
    }

    /// Tools put descriptions around PEM blocks. What a failed download or another encoding leaves is none.
    private static func isComment(_ text: ArraySlice<UInt8>) -> Bool {
        text.indices.allSatisfy { index in
            switch text[index] {
            // Windows ends joined files with 1A.
            case 0x09...0x0D, 0x1A: true
            case ..<0x20: false
            case UInt8(ascii: "<"): !markup.contains { text[index...].lazy.map { $0 | 0x20 }.starts(with: $0.utf8) }
            case UInt8(ascii: "-"): !text[index...].starts(with: "-----END".utf8)
            // In base64 every DER sequence of some length begins with MI.
            case UInt8(ascii: "M"):
                !text[index...].starts(with: "MI".utf8)
                    || (try? Base64.decode(Array(text[index...].prefix(40))))?.count != 30
            default: true
            }
        }
    }

    // MARK: Objects

    private enum Origin {
        /// It stands alone, so it is worth OpenSSL's time to see that it is whole.
        case loose
        case listed
        case signer
    }

    private mutating func add(_ der: [UInt8], as origin: Origin) throws(Damage) {
        do {
            let object = try TLV(parsing: der)
            guard try object.children.first?.tag != 0x06 else { return try addSignedData(object, der: der) }
            try add(der, X509Fields(object), as: origin)
        } catch {
            throw error as? Damage ?? Self.unknown
        }
    }

    private mutating func add(_ der: [UInt8], _ fields: X509Fields, as origin: Origin) throws {
        guard fields.isCertificate else {
            _ = try RevocationList(der: der)
            return revocationLists[fields.country, default: []].append(der)
        }
        if origin == .loose { _ = try Certificate(der: der) }
        let entry = Entry(der: der, ids: fields.ids, mayBeAuthority: origin != .signer && fields.maySignCertificates)
        certificates[fields.country, default: []].append(entry)
    }

    /// A master list, or a PKCS #7 bundle, which has no signer.
    private mutating func addSignedData(_ object: TLV, der: [UInt8]) throws {
        let parts = try object.child(0xA0, 0x30).children
        var certificates = try TLV.list(parts[tag: 0xA0] ?? [])
        if parts.last?.value.isEmpty == false { certificates = try Self.masterList(der) }
        for (objects, areCertificates) in [(certificates, true), (try TLV.list(parts[tag: 0xA1] ?? []), false)] {
            for object in objects {
                let fields = try X509Fields(object)
                guard fields.isCertificate == areCertificates else { throw Self.unknown }
                try add(object.encoded, fields, as: .listed)
            }
        }
    }

    /// The signature shows that the list is whole. Whether to believe it is the choice of whoever supplies it.
    private static func masterList(_ der: [UInt8]) throws -> [TLV] {
        let list = try SignedData(der: der)
        guard list.contentType == masterListType else { throw unknown }
        switch list.signer().map(list.signature) ?? .bad {
        case .good: return try TLV(parsing: list.content).child(0x31).children
        case .bad: throw Damage("is a master list with a bad signature")
        case .refused:
            throw Damage(
                "is a master list whose signature cannot be checked, as this machine's OpenSSL refuses its algorithm")
        }
    }
}
