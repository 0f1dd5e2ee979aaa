import Bytes
import LibCrypto

/// Some words and a body: an entry of an age header, and a message between age and a plugin.
package struct Stanza: Equatable, Sendable {
    package static let maxBodyBytes = 1 << 16
    /// A wrapped file key.
    static let wrappedSize = AgeFile.fileKeySize + AEAD.tagSize

    private static let bytesPerLine = 48

    package let type: String
    package let arguments: [String]
    package let body: [UInt8]

    package init(_ type: String, _ arguments: [String] = [], body: [UInt8] = []) {
        self.type = type
        self.arguments = arguments
        self.body = body
    }

    /// `next` gives a line without its end, or nil if there is no more.
    package init(readingLines next: () throws -> ArraySlice<UInt8>?) throws {
        let words = try next()?.split(separator: 0x20, omittingEmptySubsequences: false) ?? []
        guard words.count > 1, words[0].elementsEqual("->".utf8),
            words.allSatisfy({ !$0.isEmpty && $0.allSatisfy(\.isVisibleASCII) })
        else { throw MalformedBytes() }
        let texts = words.dropFirst().map { String(decoding: $0, as: UTF8.self) }

        var body: [UInt8] = []
        while true {
            guard let line = try next(), line.count <= 64, body.count < Self.maxBodyBytes else {
                throw MalformedBytes()
            }
            body += try Base64.decode(Array(line), padded: false)
            if line.count < 64 { break }
        }
        self.init(texts[0], Array(texts.dropFirst()), body: body)
    }

    /// The body ends with a short line, which may be empty.
    package var encoded: [UInt8] {
        let lines = body.pieces(of: Self.bytesPerLine) + (body.count.isMultiple(of: Self.bytesPerLine) ? [[]] : [])
        let head = (["->", type] + arguments).joined(separator: " ")
        return Array(([head] + lines.map(Self.word)).map { $0 + "\n" }.joined().utf8)
    }

    static func word(for bytes: [UInt8]) -> String { Base64.encode(bytes, padded: false) }

    /// The argument at `index` as bytes, if the stanza has `count` arguments and a wrapped file key.
    func bytes(at index: Int, of count: Int, size: Int) throws(DecryptionError) -> [UInt8] {
        guard arguments.count == count, body.count == Self.wrappedSize,
            let bytes = try? Base64.decode(Array(arguments[index].utf8), padded: false), bytes.count == size
        else { throw .damagedHeader }
        return bytes
    }
}

/// How scrypt and X25519 stanzas wrap the file key. Each wrapping key is used once, so the nonce is zero.
enum KeyWrap {
    private static let nonce = [UInt8](repeating: 0, count: 12)

    static func wrap(_ fileKey: [UInt8], under key: [UInt8]) throws -> [UInt8] {
        try AEAD.chaCha20Poly1305.seal(fileKey, key: key, nonce: nonce)
    }

    static func unwrap(_ body: [UInt8], under key: [UInt8]) throws -> [UInt8]? {
        try AEAD.chaCha20Poly1305.open(body, key: key, nonce: nonce)
    }
}
