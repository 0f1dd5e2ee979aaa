import Bytes
import LibCrypto
import SmartCard

/// Chip Authentication, version 1 (Doc 9303-11, 6.2): new session keys that only the owner of a static key can know.
package struct ChipAuthentication {
    static let base = OID.bsi + [2, 2, 3]

    let key: ChipKey
    let cipher: Cipher
    /// Sent only if the chip has several keys.
    let keyID: Int?

    package init(key: ChipKey, cipher: Cipher, keyID: Int?) {
        self.key = key
        self.cipher = cipher
        self.keyID = keyID
    }

    package static func oid(isCurve: Bool, _ cipher: Cipher) -> OID { base + [isCurve ? 2 : 1, cipher.arc] }

    /// MSE:Set KAT for 3DES, or MSE:Set AT and GENERAL AUTHENTICATE for AES (6.2.4).
    ///
    /// Switches the channel to the new keys. Only the next answer with a good MAC shows that the chip has them.
    package func run(on channel: SecureChannel, random: RandomSource, sender: KeyAgreementSender = KeyAgreementSender())
        throws
    {
        let secret = try random.scalar(for: key.group)
        let ownKey = try key.group.multiply(key.group.generator, by: secret)
        let keys = try SecureMessaging(
            cipher, secret: key.group.secret(of: key.group.multiply(key.element, by: secret)))
        let reference = keyID.map { TLV(0x84, $0.shortestBytes).encoded } ?? []
        if cipher == .tripleDES {
            let command = APDU(cla: 0, ins: 0x22, p1: 0x41, p2: 0xA6, data: TLV(0x91, ownKey).encoded + reference)
            try sender.sendExpectingSuccess("MSE_SET_KAT", command, on: channel)
        } else {
            let algorithm = TLV(0x80, Self.oid(isCurve: key.group is EllipticCurve, cipher).content).encoded
            try sender.sendExpectingSuccess(
                "MSE_SET_AT", APDU(cla: 0, ins: 0x22, p1: 0x41, p2: 0xA4, data: algorithm + reference), on: channel)
            _ = try sender.authenticate(TLV(0x80, ownKey), .last, on: channel)
        }
        channel.keys = keys
    }
}
