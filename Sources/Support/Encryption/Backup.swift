import Bytes
import LibCrypto

/// Data under a password, as text that opens on any machine.
package enum BackupFormat: String, CaseIterable, Sendable {
    case age
    /// The VivoPay wallet's. Its key is one unsalted hash of the password, so guessing is cheap.
    case vivopay

    private static let nonceSize = 12

    package func seal(_ data: [UInt8], password: String) throws -> String {
        guard self == .vivopay else { return PEM(AgeFile.armorLabel, try Age.encrypt(data, password: password)).text }
        let nonce = try randomBytes(Self.nonceSize)
        return (nonce + (try AEAD.chaCha20Poly1305.seal(data, key: Self.vivoPayKey(password), nonce: nonce))).hex
    }

    package func open(_ backup: String, password: String) throws -> [UInt8] {
        // Mail and editors break lines where they like.
        let bytes = Hex.decode(String(decoding: backup.utf8.filter { $0 > 0x20 }, as: UTF8.self))
        guard self == .vivopay else {
            return try Age.decrypt(Self.ageFile(armored: backup, binary: bytes), password: password)
        }
        guard let bytes, bytes.count >= Self.nonceSize + AEAD.tagSize else {
            throw DecryptionError(
                .corrupt, "A VivoPay backup is at least 28 bytes in hex. This one is cut short, or of another format.")
        }
        let nonce = Array(bytes[..<Self.nonceSize])
        let sealed = Array(bytes[Self.nonceSize...])
        guard let data = try AEAD.chaCha20Poly1305.open(sealed, key: Self.vivoPayKey(password), nonce: nonce) else {
            throw DecryptionError(
                .wrongPassword, "The password is wrong, or the backup has been changed: this format cannot tell which.")
        }
        return data
    }

    private static func ageFile(armored text: String, binary: [UInt8]?) throws(DecryptionError) -> AgeFile {
        if let binary, binary.starts(with: "age-".utf8) { return try AgeFile(binary) }
        guard !text.hasPrefix("{") else {
            throw DecryptionError(
                .corrupt, #"This is JSON, perhaps the whole result of vault.backup. Pass just its "backup"."#)
        }
        let bytes = Array(text.utf8)
        guard PEM.hasArmor(bytes) else {
            throw DecryptionError(
                .corrupt, #"This is not one armored age file. For a VivoPay backup, pass format: "vivopay"."#)
        }
        return try AgeFile(armored: bytes)
    }

    private static func vivoPayKey(_ password: String) throws -> [UInt8] {
        Array(try Hash.sha256.digest(Array(password.utf8)).hex.lowercased().utf8.prefix(32))
    }
}
