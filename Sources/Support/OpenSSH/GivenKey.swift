import Bytes
import LibCrypto
import Posix

/// A public key as a person has it: in PEM, in one of SSH's forms, or in hex. Every param for one is read here.
package struct GivenKey: Sendable {
    /// What is wrong with a text, to follow "but".
    package typealias Flaw = SSHKeyLine.Flaw

    package static let maxBytes = 65_536

    package let key: RawPublicKey
    /// Nil for a key that cannot sign.
    package let sshKey: SSHKey?
    /// Those of each place in which the text has the key. One of them must let a signature count.
    private let options: [SignerOptions]

    /// The text may hold the key several times, and no other.
    package init(_ text: String) throws(Flaw) {
        let bytes = Array(text.unmarked.utf8)
        let blocks = (try? PEM.blocks(in: bytes)) ?? []
        guard !blocks.contains(where: { $0.label.hasSuffix("PRIVATE KEY") }), !bytes.starts(with: "PuTTY-User-Key".utf8)
        else { throw Flaw(problem: "it is a private key") }

        let bare = try blocks.map(Self.key).compactMap { $0 } + [Self.key(inHex: bytes)].compactMap { $0 }
        let lines = try SSHKeyLine.all(in: text) + SSHKeyLine.all(inRFC4716: bytes)
        let keys = Set(bare + lines.map(\.key.key))
        guard keys.count <= 1 else { throw Flaw(problem: "it holds \(keys.count) keys") }
        guard let key = keys.first else { throw Self.explainNoKey(in: text) }
        self.key = key
        sshKey = lines.first?.key ?? SSHKey(key)
        options = bare.map { _ in SignerOptions() } + lines.map(\.options)
    }

    /// Whether it is a FIDO key, which makes only SSH's signatures, and decrypts nothing.
    package var isFIDO: Bool { sshKey?.application != nil }

    /// Why a good signature by the key does not count. Nil if it does.
    package func objection(toNamespace namespace: String?) -> String? {
        let objections = options.map { $0.objection(toNamespace: namespace, at: unixTime()) }
        return objections.contains(nil) ? nil : objections.first ?? nil
    }

    /// Nil for a block that is not about a key, such as the parameters that OpenSSL writes before one.
    private static func key(in block: PEM) throws(Flaw) -> RawPublicKey? {
        let spki: [UInt8]?
        switch block.label {
        case "PUBLIC KEY": spki = block.bytes
        case "CERTIFICATE", "X509 CERTIFICATE", "TRUSTED CERTIFICATE": spki = try? Certificate(der: block.bytes).spki
        case "RSA PUBLIC KEY": spki = (try? RawPublicKey(pkcs1: block.bytes))?.pem.bytes ?? block.bytes
        default: return nil
        }
        if let spki, let key = try? RawPublicKey(spki: spki) { return key }
        guard let kind = spki.flatMap(UnsupportedKeyKind.name(ofSPKI:)) else {
            throw Flaw(problem: "it is damaged, or another kind of key")
        }
        throw Flaw(unsupported: kind)
    }

    /// An Ed25519 key, as `ton.getPublicKey` prints it, or an uncompressed point.
    private static func key(inHex text: [UInt8]) throws(Flaw) -> RawPublicKey? {
        guard let bytes = Hex.decode(String(decoding: text.filter { $0 > 0x20 }, as: UTF8.self)), !bytes.isEmpty else {
            return nil
        }
        let algorithms: [Int: RawPublicKey.Algorithm] = [32: .ed25519, 65: .p256, 97: .p384]
        guard let algorithm = algorithms[bytes.count] else {
            if let key = try? RawPublicKey(spki: bytes) { return key }
            throw Flaw(problem: "its hex has \(bytes.count) bytes, and a key has 32, 65 or 97")
        }
        guard let key = try? RawPublicKey(algorithm, point: bytes) else {
            throw Flaw(problem: "it is not a point on the curve \(algorithm)")
        }
        return key
    }

    private static func explainNoKey(in text: String) -> Flaw {
        let words = text.split(whereSeparator: \.isWhitespace)
        let sshKinds = ["ecdsa-sha2-nistp521": "P-521", "ssh-dss": "DSA", "ssh-ed448": "Ed448"]
        if let kind = words.lazy.compactMap({ sshKinds[String($0)] }).first { return Flaw(unsupported: kind) }
        if words.contains(where: { $0.hasSuffix(SSHKey.certificateSuffix) }) {
            return Flaw(problem: "it is an SSH certificate; give the key's own .pub file")
        }
        // A key's text has several words, so a single one is most likely the name of its file.
        return Flaw(
            problem: words.count > 1
                ? "it is damaged, or another kind of key"
                : "it is not a key's text; cardpipe call reads a file as @FILE")
    }
}

extension SSHKeyLine.Flaw {
    fileprivate init(unsupported kind: String) { self.init(problem: "its kind, \(kind), is not supported") }
}
