import Bytes
import LibCrypto
import SmartCard
import Testing

/// Bytes that a file or a chip could hold, and that the parsers below the protocols must refuse.
@Suite struct MalformedInputTests {
    @Test(
        arguments: [[], [0x2A, 0x86], Array(repeating: 0xFF, count: 9) + [1], Array(repeating: 1, count: 65)]
            as [[UInt8]])
    func objectIdentifiers(content: [UInt8]) { #expect(throws: MalformedBytes.self) { try OID(content: content) } }

    @Test(arguments: ["QQ", "QQ*=", "QR==", "Q==="])
    func base64(text: String) { #expect(throws: MalformedBytes.self) { try Base64.decode(Array(text.utf8)) } }

    @Test func pemThatEndsAsSomethingElse() {
        #expect(throws: MalformedBytes.self) {
            try PEM.blocks(in: Array("-----BEGIN A-----\nQQ==\n-----END B-----".utf8))
        }
    }

    @Test func indefiniteLengthsNestSixteenDeep() throws {
        func nested(_ depth: Int) -> [UInt8] {
            (0..<depth).flatMap { _ -> [UInt8] in [0x30, 0x80] } + repeatElement(0, count: 2 * depth)
        }
        #expect(try TLV(parsing: nested(2)).encoded.hex == "30023000")
        #expect(throws: Never.self) { try TLV(parsing: nested(16)) }
        #expect(throws: MalformedBytes.self) { try TLV(parsing: nested(17)) }
    }

    @Test(
        arguments: [
            ("3B888001" + "8031C0" + "7394 01E0" + "00" + "00", "9401E0"), ("3B838001" + "8031C0" + "00", nil),
            ("3B828001" + "807F" + "00", ""), ("3B021450", nil),
        ] as [(String, String?)])
    func cardCapabilitiesInAnATR(atr: String, capabilities: String?) throws {
        #expect(ATR(try #require(Hex.decode(atr))).cardCapabilities?.hex == capabilities)
    }

    @Test func thePointAtInfinity() throws {
        let curve = try EllipticCurve(named: "prime256v1")
        #expect(throws: CryptoError.self) { try curve.multiply(curve.generator, by: curve.order) }
    }

    @Test func aGroupMayLeaveItsOrderOutButNotBeHuge() throws {
        func key(prime: [UInt8]) throws -> PublicKey {
            try publicKey([1, 2, 840, 113_549, 1, 3, 1], .sequence(.unsignedInteger(prime), .integer(2)), .integer(4))
        }
        let prime = [UInt8](repeating: 0xFF, count: 128)
        #expect(try key(prime: prime).groupElement().group.order.bytes() == prime.dropLast() + [0xFE])
        let huge = try key(prime: Array(repeating: 0xFF, count: 1025))
        #expect(throws: CryptoError.self) { try huge.groupElement() }
    }

    @Test func anRSAKeyWhoseExponentExceedsItsModulus() throws {
        let numbers = TLV.sequence(.integer(3233), .integer(65_537))
        let key = try publicKey([1, 2, 840, 113_549, 1, 1, 1], TLV(0x05, []), numbers)
        #expect(throws: CryptoError.self) { try key.recover([1]) }
        #expect(!key.verifies([1, 1], ofDigest: [1]))
    }

    @Test func aSealedMessageShorterThanItsTag() throws {
        #expect(try AEAD.aes128GCM.open([1], key: Array(0..<16), nonce: Array(0..<12)) == nil)
    }

    private func publicKey(_ algorithm: OID, _ parameters: TLV, _ key: TLV) throws -> PublicKey {
        try PublicKey(spki: TLV.sequence(.sequence(.oid(algorithm), parameters), TLV(0x03, [0] + key.encoded)).encoded)
    }
}
