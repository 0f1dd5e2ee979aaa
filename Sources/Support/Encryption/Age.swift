import Bytes
import LibCrypto

/// Files of age v1 (age-encryption.org/v1) with an scrypt passphrase, which the `age` tool opens.
package enum Age {
    package static let armorLabel = "AGE ENCRYPTED FILE"
    /// age's own default: 256 MiB, and about a second.
    package static let workFactor = 18
    /// One more would take 2 GiB.
    package static let workFactorLimit = 20

    private static let version = "age-encryption.org/v1"
    private static let chunkSize = 1 << 16
    private static let cipher = AEAD.chaCha20Poly1305

    package static func encrypt(_ plaintext: [UInt8], password: String, workFactor: Int = workFactor) throws -> [UInt8]
    {
        let fileKey = try randomBytes(16)
        let salt = try randomBytes(16)
        let nonce = try randomBytes(16)
        let wrapped = try cipher.seal(
            fileKey, key: wrappingKey(password, salt, workFactor), nonce: chunkNonce(0, isLast: false))
        let header = Array("\(version)\n-> scrypt \(encode(salt)) \(workFactor)\n\(encode(wrapped))\n---".utf8)
        var file = header + " \(encode(try mac(of: header, fileKey)))\n".utf8 + nonce

        let key = try KeyDerivation.hkdf(fileKey, salt: nonce, info: "payload")
        let chunks = plaintext.isEmpty ? [[]] : plaintext.pieces(of: chunkSize)
        for (index, chunk) in chunks.enumerated() {
            file += try cipher.seal(chunk, key: key, nonce: chunkNonce(index, isLast: index == chunks.count - 1))
        }
        return file
    }

    /// Returns all of the plaintext or none.
    package static func decrypt(_ file: [UInt8], password: String, workFactorLimit: Int = workFactorLimit) throws
        -> [UInt8]
    {
        let header = try Header(file)
        guard header.workFactor <= workFactorLimit else {
            throw DecryptionError(
                .tooCostly,
                "The scrypt work factor is \(header.workFactor), and above \(workFactorLimit) it would take too much memory. "
                    + "If you trust the file, open it with the age tool.")
        }
        let wrappingKey = try wrappingKey(password, header.salt, header.workFactor)
        guard let fileKey = try cipher.open(header.wrappedKey, key: wrappingKey, nonce: chunkNonce(0, isLast: false))
        else {
            throw DecryptionError(.wrongPassword, "The password is wrong, or the file's header has been changed.")
        }
        let damaged = DecryptionError(
            .corrupt, "The password is right, but the file has been changed or cut short. Use another copy.")
        let body = file.dropFirst(header.size)
        let chunks = Array(body.dropFirst(16)).pieces(of: chunkSize + AEAD.tagSize)
        guard constantTimeEqual(try mac(of: header.covered, fileKey), header.mac), let last = chunks.last,
            chunks.count == 1 || last.count > AEAD.tagSize
        else { throw damaged }

        let key = try KeyDerivation.hkdf(fileKey, salt: Array(body.prefix(16)), info: "payload")
        return try chunks.enumerated().flatMap { index, chunk -> [UInt8] in
            guard
                let plain = try cipher.open(
                    chunk, key: key, nonce: chunkNonce(index, isLast: index == chunks.count - 1))
            else { throw damaged }
            return plain
        }
    }

    /// A header whose one stanza is for scrypt, as the format demands of a passphrase.
    private struct Header {
        let salt: [UInt8]
        let workFactor: Int
        let wrappedKey: [UInt8]
        let mac: [UInt8]
        let covered: [UInt8]
        let size: Int

        init(_ file: [UInt8]) throws(DecryptionError) {
            let lines = file.prefix(512).split(separator: 0x0A, maxSplits: 4, omittingEmptySubsequences: false)
            guard lines[0].elementsEqual(version.utf8) else {
                throw DecryptionError(.corrupt, "This is not an age v1 file.")
            }
            let damaged = DecryptionError(.corrupt, "The age header is damaged or cut short. Use another copy.")
            guard lines.count == 5 else { throw damaged }
            let words = lines[1].split(separator: 0x20, omittingEmptySubsequences: false).map {
                String(decoding: $0, as: UTF8.self)
            }
            guard words.starts(with: ["->", "scrypt"]) else {
                throw DecryptionError(
                    .corrupt,
                    "This age file is not encrypted to a password. Open it with the age tool and its identity.")
            }
            func decode(_ text: some Sequence<UInt8>, size: Int) throws(DecryptionError) -> [UInt8] {
                guard let bytes = try? Base64.decode(Array(text), padded: false), bytes.count == size else {
                    throw damaged
                }
                return bytes
            }
            guard words.count == 4, let factor = Int(words[3]), factor > 0, String(factor) == words[3],
                lines[3].starts(with: "--- ".utf8)
            else { throw damaged }
            salt = try decode(words[2].utf8, size: 16)
            workFactor = factor
            wrappedKey = try decode(lines[2], size: 32)
            mac = try decode(lines[3].dropFirst(4), size: 32)
            covered = Array(file[..<(lines[3].startIndex + 3)])
            size = lines[3].endIndex + 1
        }
    }

    private static func encode(_ bytes: [UInt8]) -> String { Base64.encode(bytes, padded: false) }
    private static func chunkNonce(_ index: Int, isLast: Bool) -> [UInt8] {
        index.bigEndianBytes(11) + [isLast ? 1 : 0]
    }

    private static func wrappingKey(_ password: String, _ salt: [UInt8], _ workFactor: Int) throws -> [UInt8] {
        try KeyDerivation.scrypt(Array(password.utf8), salt: "\(version)/scrypt".utf8 + salt, workFactor: workFactor)
    }

    private static func mac(of header: [UInt8], _ fileKey: [UInt8]) throws -> [UInt8] {
        try Hash.sha256.hmac(header, key: KeyDerivation.hkdf(fileKey, salt: [], info: "header"))
    }
}
