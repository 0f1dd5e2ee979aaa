import Bytes
import LibCrypto

/// One way of running PACE (Doc 9303-11, 4.4), with the steps that reader and chip take alike.
package struct PACESuite: Equatable, Sendable {
    package enum Mapping: String, CaseIterable, Sendable {
        case generic
        case integrated
        case chipAuthentication
    }

    static let base = OID.bsi + [2, 2, 4]

    package let mapping: Mapping
    package let cipher: Cipher
    package let group: StandardGroup

    /// Nil for a combination that the standard rules out.
    package init?(_ mapping: Mapping, _ cipher: Cipher, _ group: StandardGroup) {
        if mapping == .chipAuthentication, cipher == .tripleDES || !group.isCurve { return nil }
        if mapping == .integrated, group == .p224 { return nil }
        self.mapping = mapping
        self.cipher = cipher
        self.group = group
    }

    package init?(oid: OID, parameterID: Int) {
        guard let group = StandardGroup(id: parameterID), let cipher = oid.arcs.last.flatMap(Cipher.init(arc:)),
            let suite = Mapping.allCases.compactMap({ PACESuite($0, cipher, group) }).first(where: { $0.oid == oid })
        else { return nil }
        self = suite
    }

    package var oid: OID {
        let arc =
            switch (mapping, group.isCurve) {
            case (.generic, false): 1
            case (.generic, true): 2
            case (.integrated, false): 3
            case (.integrated, true): 4
            case (.chipAuthentication, _): 6
            }
        return Self.base + [arc, cipher.arc]
    }

    /// The new generator of the generic mapping, from the nonce and the element agreed for it.
    package func mapGenerically(_ nonce: [UInt8], agreed: [UInt8], in group: any Group) throws -> [UInt8] {
        try group.add(group.multiply(group.generator, by: BigNumber(nonce) % group.order), agreed)
    }

    /// The new generator of the integrated mapping, from both sides' nonces.
    package func mapIntegrally(chipNonce: [UInt8], readerNonce: [UInt8], in group: any Group) throws -> [UInt8] {
        let p = group.prime
        let u = try BigNumber(pseudoRandom(chipNonce, readerNonce, bits: p.bitCount + 64)) % p
        guard let curve = group as? EllipticCurve else {
            return try u.power((p - BigNumber([1])) / group.order, mod: p).bytes()
        }

        // The point encoding of Doc 9303-11, appendix B.2.
        let one = try BigNumber([1])
        let w = try p - u * u % p
        let x = try (p - curve.b) * curve.a.inverse(mod: p) * (one + ((w + w * w) % p).inverse(mod: p)) % p
        let h = try (x * x * x + curve.a * x + curve.b) % p
        let root = try h.power(p - one - (p + one) / BigNumber([4]), mod: p)
        let point = try root * root * h % p == one ? [x, root * h] : [w * x, root * u * u * u * h]
        return try [4] + point.flatMap { try ($0 % p).bytes(width: p.byteCount) }
    }

    /// Proves to the owner of `publicKey` that the session keys are known.
    package func token(for publicKey: [UInt8], keys: SecureMessaging) throws -> [UInt8] {
        let key = group.isCurve ? TLV(0x86, publicKey) : TLV(0x84, Array(publicKey.drop { $0 == 0 }))
        let message = TLV(0x7F49, containing: [.oid(oid), key]).encoded
        return try keys.mac(cipher == .tripleDES ? cipher.pad(message) : message)
    }

    /// The IV under which the chip authentication mapping sends its proof.
    package func proofIV(keys: SecureMessaging) throws -> [UInt8] {
        try keys.encryption.encrypt(Array(repeating: 0xFF, count: 16))
    }

    /// The function R of the integrated mapping (Doc 9303-11, 4.4), whose constants are c0 and c1.
    private func pseudoRandom(_ chipNonce: [UInt8], _ readerNonce: [UInt8], bits: Int) throws -> [UInt8] {
        var keyConstant = Hex.literal("A668892A7C41E3CA739F40B057D85904")
        var outputConstant = Hex.literal("A4E136AC725F738B01C1F60217C188AD")
        if cipher.keySize > 16 {
            keyConstant = Hex.literal("D463D65234124EF7897054986DCA0A174E28DF758CBAA03F240616414D5A1676")
            outputConstant = Hex.literal("54BD7255F0AAF831BEC3423FCF39D69B6CBF066677D0FAAE5AADD99DF8E53517")
        }
        var key = try cipher.keyed(readerNonce).encrypt(chipNonce)
        var output: [UInt8] = []
        while output.count * 8 < bits {
            let round = cipher.keyed(Array(key.prefix(cipher.keySize)))
            output += try round.encrypt(outputConstant)
            key = try round.encrypt(keyConstant)
        }
        return output
    }
}
