import Bytes
import LibCrypto

/// The container of age v1 (age-encryption.org/v1): stanzas that each wrap one file key, and the payload under that key.
package struct AgeFile: Sendable {
    package static let armorLabel = "AGE ENCRYPTED FILE"
    /// Each may cost an operation on a card.
    package static let maxStanzas = 256
    package static let fileKeySize = 16
    static let version = "age-encryption.org/v1"

    private static let maxHeaderBytes = 1 << 20
    private static let nonceSize = 16
    private static let chunkSize = 1 << 16
    private static let cipher = AEAD.chaCha20Poly1305

    package let stanzas: [Stanza]
    private let macInput: [UInt8]
    private let mac: [UInt8]
    private let payload: ArraySlice<UInt8>

    /// Whether these bytes are meant to be such a file, in binary or in armor.
    package static func isOne(_ bytes: [UInt8]) -> Bool {
        bytes.starts(with: "age-".utf8) || PEM.hasArmor(Array(bytes.prefix(4096)))
    }

    static func seal(_ plaintext: [UInt8], wrapping wrap: (_ fileKey: [UInt8]) throws -> [Stanza]) throws -> [UInt8] {
        let fileKey = try randomBytes(fileKeySize)
        let nonce = try randomBytes(nonceSize)
        var file = Array("\(version)\n".utf8)
        for stanza in try wrap(fileKey) { file += stanza.encoded }
        file += "---".utf8
        file += " \(Base64.encode(try mac(of: file, fileKey), padded: false))\n".utf8
        file += nonce

        let key = try KeyDerivation.hkdf(fileKey, salt: nonce, info: "payload")
        let chunks = plaintext.isEmpty ? [[]] : plaintext.pieces(of: chunkSize)
        for (index, chunk) in chunks.enumerated() {
            file += try cipher.seal(chunk, key: key, nonce: chunkNonce(index, isLast: index == chunks.count - 1))
        }
        return file
    }

    /// Reads the header of a binary file.
    package init(_ file: [UInt8]) throws(DecryptionError) {
        var rest = file.prefix(Self.maxHeaderBytes)
        guard rest.takeLine()?.elementsEqual(Self.version.utf8) == true else {
            throw DecryptionError(.corrupt, "This is not an age v1 file.")
        }
        var stanzas: [Stanza] = []
        while !rest.starts(with: "--- ".utf8) {
            guard stanzas.count < Self.maxStanzas else {
                throw DecryptionError(.corrupt, "The age file has over \(Self.maxStanzas) stanzas, which is the limit.")
            }
            guard let stanza = try? Stanza(readingLines: { rest.takeLine() }) else { throw .damagedHeader }
            stanzas.append(stanza)
        }
        macInput = Array(file[..<(rest.startIndex + 3)])
        guard let line = rest.takeLine(), let mac = try? Base64.decode(Array(line.dropFirst(4)), padded: false),
            mac.count == 32, !stanzas.isEmpty
        else { throw .damagedHeader }
        self.stanzas = stanzas
        self.mac = mac
        payload = file[rest.startIndex...]
    }

    /// Line ends, indentation and text around the armor do not matter.
    package init(armored text: [UInt8]) throws(DecryptionError) {
        guard let blocks = try? PEM.blocks(in: text) else {
            throw DecryptionError(
                .corrupt, "The age file is cut short or garbled between its BEGIN and END lines. Use another copy.")
        }
        guard blocks.count == 1, blocks[0].label == Self.armorLabel else {
            throw DecryptionError(.corrupt, "This is not one armored age file.")
        }
        try self.init(blocks[0].bytes)
    }

    /// Returns all of the plaintext or none.
    package func open(fileKey: [UInt8]) throws -> [UInt8] {
        let damaged = DecryptionError(
            .corrupt, "The key or password is right, but the file has been changed or cut short. Use another copy.")
        let sealedSize = Self.chunkSize + AEAD.tagSize
        var rest = payload.dropFirst(Self.nonceSize)
        guard constantTimeEqual(try Self.mac(of: macInput, fileKey), mac), !rest.isEmpty else { throw damaged }

        let key = try KeyDerivation.hkdf(fileKey, salt: Array(payload.prefix(Self.nonceSize)), info: "payload")
        var plaintext: [UInt8] = []
        plaintext.reserveCapacity(rest.count)
        for index in 0..<(rest.count + sealedSize - 1) / sealedSize {
            let sealed = Array(rest.prefix(sealedSize))
            rest = rest.dropFirst(sealedSize)
            let nonce = Self.chunkNonce(index, isLast: rest.isEmpty)
            // Only an empty file has an empty chunk.
            guard let chunk = try Self.cipher.open(sealed, key: key, nonce: nonce), index == 0 || !chunk.isEmpty else {
                throw damaged
            }
            plaintext += chunk
        }
        return plaintext
    }

    private static func chunkNonce(_ index: Int, isLast: Bool) -> [UInt8] {
        index.bigEndianBytes(11) + [isLast ? 1 : 0]
    }

    private static func mac(of header: [UInt8], _ fileKey: [UInt8]) throws -> [UInt8] {
        try Hash.sha256.hmac(header, key: KeyDerivation.hkdf(fileKey, salt: [], info: "header"))
    }
}

extension DecryptionError {
    static let damagedHeader = DecryptionError(.corrupt, "The age header is damaged or cut short. Use another copy.")
}

extension ArraySlice<UInt8> {
    /// Nil unless a line feed ends it.
    fileprivate mutating func takeLine() -> Self? {
        guard let end = firstIndex(of: 0x0A) else { return nil }
        defer { self = self[(end + 1)...] }
        return self[..<end]
    }
}
