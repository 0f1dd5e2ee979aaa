import LibCrypto
import SmartCard

/// One session of secure messaging (Doc 9303-11, 9.8): its keys KSenc and KSmac, and its send sequence counter (SSC).
///
/// Each message moves the counter on, so protect and unprotect them in the order in which they travel.
public struct SecureMessaging: CustomStringConvertible {
    package let cipher: Cipher
    package let encryption: BlockCipher
    private let macKey: [UInt8]
    private(set) var counter: [UInt8]

    /// Continues a session whose keys were agreed elsewhere. It throws for a key or a counter of the wrong size.
    public init(cipher: Cipher, ksEnc: [UInt8], ksMAC: [UInt8], ssc: [UInt8]) throws {
        guard ksEnc.count == cipher.keySize, ksMAC.count == cipher.keySize, ssc.count == cipher.blockSize else {
            throw CardError(
                .badParam("cipher"),
                "\(cipher.rawValue) takes keys of \(cipher.keySize) bytes, and a counter of \(cipher.blockSize).")
        }
        self.init(cipher, encryptionKey: ksEnc, macKey: ksMAC, counter: ssc)
    }

    package init(_ cipher: Cipher, encryptionKey: [UInt8], macKey: [UInt8], counter: [UInt8]? = nil) {
        self.cipher = cipher
        encryption = cipher.keyed(encryptionKey)
        self.macKey = macKey
        self.counter = counter ?? Array(repeating: 0, count: cipher.blockSize)
    }

    package init(_ cipher: Cipher, secret: [UInt8], counter: [UInt8]? = nil) throws {
        self.init(
            cipher, encryptionKey: try cipher.deriveKey(1, from: secret), macKey: try cipher.deriveKey(2, from: secret),
            counter: counter)
    }

    /// It never shows the keys.
    public var description: String { "SessionKeys(redacted)" }

    mutating func advance() {
        for index in counter.indices.reversed() {
            counter[index] &+= 1
            if counter[index] != 0 { return }
        }
    }

    /// With 3DES the message must be padded.
    package func mac(_ message: [UInt8]) throws -> [UInt8] {
        guard cipher == .tripleDES else { return Array(try cipher.keyed(macKey).cmac(message).prefix(8)) }
        // The retail MAC is single DES in CBC mode, with the last block through both keys.
        let half = Array(macKey.prefix(8))
        let chained = try cipher.keyed(half + half).encrypt(message.dropLast(8))
        return try cipher.keyed(macKey).encrypt(message.suffix(8), iv: chained.isEmpty ? nil : chained.suffix(8))
    }
}
