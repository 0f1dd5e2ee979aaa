import LibCrypto

/// The standardised domain parameters (Doc 9303-11, 9.5.1).
package enum StandardGroup: String, CaseIterable, Sendable {
    case brainpoolP256r1, brainpoolP192r1, brainpoolP224r1, brainpoolP320r1, brainpoolP384r1, brainpoolP512r1
    case p192 = "P-192"
    case p224 = "P-224"
    case p256 = "P-256"
    case p384 = "P-384"
    case p521 = "P-521"
    case modp1024With160 = "dh_1024_160"
    case modp2048With224 = "dh_2048_224"
    case modp2048With256 = "dh_2048_256"

    private static let byID: [Int: StandardGroup] = [
        0: .modp1024With160, 1: .modp2048With224, 2: .modp2048With256, 8: .p192, 9: .brainpoolP192r1, 10: .p224,
        11: .brainpoolP224r1, 12: .p256, 13: .brainpoolP256r1, 14: .brainpoolP320r1, 15: .p384, 16: .brainpoolP384r1,
        17: .brainpoolP512r1, 18: .p521,
    ]

    package init?(id: Int) {
        guard let group = Self.byID[id] else { return nil }
        self = group
    }

    package var id: Int { Self.byID.first { $0.value == self }?.key ?? 0 }
    package var isCurve: Bool { id >= 8 }

    package var opensslName: String {
        [.p192: "prime192v1", .p224: "secp224r1", .p256: "prime256v1", .p384: "secp384r1", .p521: "secp521r1"][self]
            ?? rawValue
    }

    package func load() throws -> any Group {
        isCurve ? try EllipticCurve(named: opensslName) : try PrimeGroup(named: opensslName)
    }
}
