import Bytes
import KeyModels
import LibCrypto

/// Makes virtual security keys.
package enum SecurityKeyFactory {
    package static let sampleSerialNumber = 12_345_678
    private static let yubiKey5 = KeyModel(.yubico, firmware: [5, 4, 3])

    /// With the versions that their PIV applications give.
    package static let models: [(name: String, value: KeyModel)] = [
        ("yubikey-5", yubiKey5), ("yubikey-5.7", KeyModel(.yubico, firmware: [5, 7, 4])),
        ("yubikey-4", KeyModel(.yubico, firmware: [4, 3, 7])), ("yubikey-neo", KeyModel(.yubico, firmware: [3, 4, 9])),
        ("nitrokey-3", KeyModel(.nitrokey, firmware: [6, 6, 6])), ("canokey", KeyModel(.canokey, firmware: [5, 0, 0])),
    ]

    /// What the attestations of all virtual keys lead to.
    package static var attestationRoot: PEM {
        get throws {
            let root = try Issuer.root
            return PEM(
                "CERTIFICATE",
                try root.certify(root.key.publicKey, as: root.name, extensions: [Issuer.authority(pathLength: 1)]))
        }
    }

    package static func sample() throws -> VirtualCard {
        try card(KeyUnit(model: yubiKey5, serialNumber: sampleSerialNumber, touch: .given), isEmpty: false)
    }

    package static func make(_ model: KeyModel, touch: KeyUnit.Touch, isEmpty: Bool) throws -> (
        card: VirtualCard, serialNumber: Int
    ) {
        var random = ByteReader(try randomBytes(4))
        let serialNumber = 20_000_000 + (try random.integer(bytes: 4)) % 80_000_000
        return (
            try card(KeyUnit(model: model, serialNumber: serialNumber, touch: touch), isEmpty: isEmpty),
            serialNumber
        )
    }

    /// The keys that it starts with follow from its serial number.
    private static func card(_ unit: KeyUnit, isEmpty: Bool) throws -> VirtualCard {
        let chip = try SecurityKeyChip(unit)
        func key(_ algorithm: RawPublicKey.Algorithm, _ name: String) throws -> CardKey {
            try CardKey(algorithm, derivedFrom: "\(unit.serialNumber) \(name)")
        }
        if !isEmpty {
            let login = Issuer(name: "cardpipe virtual key", key: try key(.p256, "9a"))
            chip.piv.install(login.key, certificate: try login.certify(login.key.publicKey, as: login.name))
            try chip.openPGP.install([key(.ed25519, "sign"), key(.p256, "decrypt"), key(.ed25519, "authenticate")])
            // RFC 6238's secret.
            chip.oath.install(name: "cardpipe:demo", secret: Array("12345678901234567890".utf8))
        }
        return VirtualCard(chip, uid: [0x27, 0, 0] + unit.serialNumber.bigEndianBytes(4))
    }
}
