import Bytes
import LibCrypto

/// What a certificate lets its key sign (Doc 9303-12, 7.1.1).
extension Certificate {
    private static var documentTypeList: OID { .icao + [6, 2] }
    private static var extendedKeyUsage: OID { [2, 5, 29, 37] }

    /// Why it is no document signer's, as words that follow "The signer's certificate". Nil if it is one.
    var objectionToSigningDocuments: String? {
        guard maySignData else { return "is not for signing data" }
        guard saysItIsAuthority != true || !maySignCertificates else { return "is an authority's" }
        // Those of the standard's profile, and Netscape's certificate type, which old issuers add.
        let known: [OID?] =
            [14, 15, 16, 17, 18, 19, 31, 32, 35, 37].map { [2, 5, 29, $0] as OID } + [
                Self.documentTypeList, [2, 16, 840, 1, 113_730, 1, 1],
            ]
        let extensions = extensions
        if extensions.contains(where: { $0.isCritical && !known.contains($0.oid) }) {
            return "has a critical extension that is unknown here"
        }
        // A document signer has no extended key usage. One that names documents, or any use, does no harm.
        let harmless = [TLV.oid(SecurityObject.contentType), .oid(Self.extendedKeyUsage + [0])]
        let isForOtherUse = extensions.contains {
            $0.oid == Self.extendedKeyUsage
                && (try? TLV(parsing: $0.value).children.allSatisfy(harmless.contains)) != true
        }
        return isForOtherUse ? "is for another use, such as signing master lists or TLS" : nil
    }

    /// `type` is an MRZ's. A listed type of one letter stands for all that begin with it.
    ///
    /// Real lists are malformed in many ways, so any short words in capitals count, and a list without any limits nothing.
    func maySign(documentType type: String) -> Bool {
        guard let list = extensions.first(where: { $0.oid == Self.documentTypeList }) else { return true }
        func texts(in bytes: [UInt8], depth: Int) -> [[UInt8]] {
            guard depth > 0, let objects = try? TLV.list(bytes) else { return [bytes] }
            return objects.filter { $0.tag != 0x02 }.flatMap {
                $0.tag & 0x20 == 0 ? [$0.value] : texts(in: $0.value, depth: depth - 1)
            }
        }
        let types = texts(in: list.value, depth: 4).flatMap {
            $0.split { !(0x41...0x5A).contains($0) && !$0.isASCIIDigit }
        }
        .filter { $0.count <= 2 && $0.first?.isASCIIDigit == false }
        return types.isEmpty || types.contains { type.utf8.starts(with: $0) }
    }
}
