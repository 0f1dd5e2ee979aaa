import Bytes
import LibCrypto
import SmartCard
import Zlib

/// The content of a certificate's data object (SP 800-73-4, part 1, appendix A).
package struct StoredCertificate: Sendable {
    /// Twenty times what a card can hold packed.
    private static let maxUnpackedBytes = 65_536

    /// A failure says why a compressed one cannot be unpacked.
    package let der: Result<[UInt8], CardError>
    /// As it is stored, if that is in gzip.
    package let gzip: [UInt8]?

    package init(parsing object: [UInt8]) throws {
        guard let bytes = try TLV.list(object)[tag: 0x70] else { throw MalformedBytes() }
        // Cards differ in how they flag compression (OpenSC pull 323), and the bytes themselves leave no doubt.
        gzip = bytes.starts(with: [0x1F, 0x8B]) ? bytes : nil
        if let gzip {
            der = Self.unpack(gzip)
        } else if bytes.starts(with: [0x01, 0x00]) {
            // Some issuers' own form: two more bytes of length, and a zlib stream.
            der = Self.unpack(Array(bytes.dropFirst(4)))
        } else {
            guard bytes.first == 0x30 else { throw MalformedBytes() }
            der = .success(bytes)
        }
    }

    static func object(holding der: [UInt8]) -> [UInt8] {
        [TLV(0x70, der), TLV(0x71, [0]), TLV(0xFE, [])].flatMap(\.encoded)
    }

    /// OpenSC, and cardpipe on a card without metadata, know a key only by its certificate. A throwaway key signs this
    /// one, so it costs no PIN and no touch.
    static func placeholder(for key: RawPublicKey, in slot: Slot) throws -> [UInt8] {
        let issuer = try PrivateKey.p256()
        return try X509Writing.certificate(
            of: key, subject: DistinguishedName(commonName: "PIV key \(slot)"),
            issuer: DistinguishedName(commonName: "cardpipe placeholder")
        ) { try issuer.sign(digest: $0) }
    }

    private static func unpack(_ bytes: [UInt8]) -> Result<[UInt8], CardError> {
        do { return .success(try inflate(bytes, limit: maxUnpackedBytes)) } catch {
            switch error {
            case .noLibrary:
                return .failure(
                    CardError(.unavailable, "The certificate is compressed, and zlib is not installed. Install zlib1g.")
                )
            case .damaged: return .failure(CardError(.corrupt, "The certificate is compressed, and damaged."))
            case .overLimit:
                return .failure(
                    CardError(.corrupt, "The certificate unpacks to more than \(maxUnpackedBytes >> 10) KiB."))
            }
        }
    }
}
