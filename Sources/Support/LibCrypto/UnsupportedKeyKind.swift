import Bytes

/// The kinds of key that cardpipe cannot use, so that it can refuse them by name.
package enum UnsupportedKeyKind {
    private static let names: [(oid: OID, name: String)] = [
        ([1, 3, 132, 0, 35], "P-521"), ([1, 3, 132, 0, 33], "P-224"), ([1, 2, 840, 10045, 3, 1, 1], "P-192"),
        ([1, 3, 132, 0, 10], "secp256k1"), ([1, 3, 36, 3, 3, 2, 8, 1, 1], "Brainpool"),
        ([1, 2, 156, 10197, 1, 301], "SM2"), ([1, 3, 101, 111], "X448"), ([1, 3, 101, 113], "Ed448"),
        ([1, 2, 840, 10040, 4, 1], "DSA"), ([1, 2, 840, 113_549, 1, 1, 10], "RSA-PSS"),
    ]

    /// By the content of its curve's or its algorithm's OID. Other bytes may follow that.
    package static func name(ofOID content: some Sequence<UInt8>) -> String? {
        names.first { content.starts(with: $0.oid.content) }?.name
    }

    /// By a DER SubjectPublicKeyInfo.
    package static func name(ofSPKI spki: [UInt8]) -> String? {
        let identifiers = (try? TLV(parsing: spki).child(0x30).children) ?? []
        return identifiers.lazy.filter { $0.tag == 0x06 }.compactMap { name(ofOID: $0.value) }.first
    }
}
