import Bytes
import LibCrypto

/// A static key with which a chip can prove itself.
package struct ChipKey {
    package let group: any Group
    package let element: [UInt8]
    package let id: Int?

    package init(group: any Group, element: [UInt8], id: Int? = nil) {
        self.group = group
        self.element = element
        self.id = id
    }
}

/// What CardAccess, CardSecurity or DG14 say about a chip's protocols (Doc 9303-11, 9.2). Unknown entries are skipped.
package struct SecurityInfos {
    package private(set) var paceSuites: [PACESuite] = []
    /// Including those that cannot be run here.
    private(set) var paceCount = 0
    package private(set) var chipKeys: [ChipKey] = []
    private(set) var hasUnusableChipKey = false
    package private(set) var activeAuthenticationHash: Hash?
    private var chipCiphers: [(cipher: Cipher, version: Int, keyID: Int?)] = []

    init() {}

    package init(_ set: TLV) throws(MalformedBytes) {
        let entries = try set.expecting(0x31).children
        guard entries.count <= 64 else { throw MalformedBytes() }
        for entry in entries {
            let fields = try entry.children
            guard fields.count >= 2, let oid = try? fields[0].oid else { continue }
            let option = fields.count > 2 ? try? fields[2].integer : nil
            if oid.arcs(after: PACESuite.base)?.count == 2 {
                paceCount += 1
                if let suite = option.flatMap({ PACESuite(oid: oid, parameterID: $0) }) { paceSuites.append(suite) }
            } else if oid.arcs(after: .bsi + [2, 2, 1])?.count == 1 {
                if let key = try? Self.chipKey(fields[1], id: option) {
                    chipKeys.append(key)
                } else {
                    hasUnusableChipKey = true
                }
            } else if let arcs = oid.arcs(after: ChipAuthentication.base), arcs.count == 2,
                let cipher = Cipher(arc: arcs[1])
            {
                chipCiphers.append((cipher, try fields[1].integer, option))
            } else if oid == .icao + [5], let arc = (try? fields.last?.oid)?.arcs(after: .bsi + [1, 1, 4, 1])?.first {
                activeAuthenticationHash = [1: .sha1, 2: .sha224, 3: .sha256, 4: .sha384, 5: .sha512][arc]
            }
        }
    }

    package init(dg14: [UInt8]) throws(MalformedBytes) {
        try self.init(LDSFile.dataGroup(14).content(of: dg14).child(0x31))
    }

    /// The suite that proves the most, and among equals the one with the quicker group and the stronger cipher.
    var bestPACESuite: PACESuite? {
        func rank(_ suite: PACESuite) -> (Int, Int, Int) {
            (suite.mapping == .chipAuthentication ? 1 : 0, suite.group.isCurve ? 1 : 0, suite.cipher.arc)
        }
        return paceSuites.max { rank($0) < rank($1) }
    }

    package var chipAuthentication: ChipAuthentication? {
        // Some French documents have a key and say nothing of a cipher. They mean 3DES, as JMRTD assumes too.
        let offers = chipCiphers.isEmpty ? [(cipher: Cipher.tripleDES, version: 1, keyID: nil)] : chipCiphers
        return offers.filter { $0.version == 1 }.sorted { $0.cipher.arc > $1.cipher.arc }.lazy.compactMap { choice in
            chipKeys.first { choice.keyID == nil || $0.id == nil || $0.id == choice.keyID }.map {
                ChipAuthentication(key: $0, cipher: choice.cipher, keyID: chipKeys.count > 1 ? $0.id : nil)
            }
        }.first
    }

    private static func chipKey(_ spki: TLV, id: Int?) throws -> ChipKey? {
        let algorithm = try spki.child(0x30)
        guard try algorithm.child(0x06).oid == .bsi + [1, 2] else {
            let (group, element) = try PublicKey(spki: spki.encoded).groupElement()
            return ChipKey(group: group, element: element, id: id)
        }
        // BSI's own form, which names a standard group by its number.
        guard let group = StandardGroup(id: try algorithm.child(0x02).integer) else { return nil }
        let key = Array(try spki.child(0x03).value.dropFirst())
        let element = group.isCurve ? key : try BigNumber(TLV(parsing: key).value).bytes()
        return ChipKey(group: try group.load(), element: element, id: id)
    }
}
