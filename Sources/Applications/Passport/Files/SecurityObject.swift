import Bytes
import LibCrypto
import SmartCard

/// The SOD: the issuer's signed list of the data groups' hashes (Doc 9303-10, 4.6.2).
package struct SecurityObject {
    package static let contentType = OID.icao + [1]

    /// Older documents of Belgium and France, the Netherlands, and China use the last three.
    private static let contentTypes: [OID] = [
        contentType, [1, 3, 27, 1, 1, 1], [1, 2, 528, 1, 1006, 1, 20, 1], [1, 2, 840, 113_549, 1, 7, 1],
    ]

    let signedData: SignedData
    private let hash: Hash
    private var hashes: [Int: [UInt8]] = [:]

    package init(_ file: [UInt8]) throws(CardError) {
        do {
            signedData = try SignedData(der: LDSFile.sod.content(of: file).value)
            let fields = try TLV(parsing: signedData.content).children
            guard Self.contentTypes.contains(signedData.contentType), fields.count >= 3,
                let hash = Hash(oid: try fields[1].child(0x06).oid)
            else { throw MalformedBytes() }
            self.hash = hash
            for entry in try fields[2].children {
                let earlier = hashes.updateValue(try entry.child(0x04).value, forKey: try entry.child(0x02).integer)
                guard earlier == nil else { throw MalformedBytes() }
            }
        } catch {
            throw .damaged("The SOD")
        }
    }

    package func lists(_ group: Int) -> Bool { hashes[group] != nil }

    func vouches(for group: Int, _ bytes: [UInt8]?) throws -> Bool {
        try bytes.map { try hash.digest($0) == hashes[group] } ?? false
    }
}
