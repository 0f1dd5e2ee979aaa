import LibCrypto

/// The keys and the counter of one secure messaging session.
package struct SecureMessaging: CustomStringConvertible {
    package let cipher: Cipher
    package let encryption: BlockCipher
    private let macKey: [UInt8]
    private(set) var counter: [UInt8]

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

    package var description: String { "SessionKeys(redacted)" }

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
