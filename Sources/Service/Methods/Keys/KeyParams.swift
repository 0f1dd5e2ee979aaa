import Bytes
import JSON
import JSONRPC
import LibCrypto
import OpenSSH
import Posix
import SmartCard

/// The params of `key.*`.
enum KeyParams {
    enum Format: String, CaseIterable {
        case der, raw, sshsig
    }

    /// Its hex still fits a message on the way back.
    static let maxBytes = 7 << 20
    static let sampleLine = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI... ton:0"
    static let sampleArmor = "-----BEGIN SSH SIGNATURE-----\nU1NIU0lHAAAAAQ...\n-----END SSH SIGNATURE-----\n"

    static func key(example: JSON) -> Param<String> {
        Param(
            "key", .text(bytes: 1...128), "vault:NAME, ton:INDEX, piv:SLOT, or openpgp:sign, decrypt or authenticate.",
            example: example)
    }

    static let data = Param(
        "data", .hex(bytes: 0...maxBytes), "The message itself, not its digest.", example: "C0FFEE")
    static let format = Param<Format>(
        "format", .anyCase, "raw is ECDSA's r and s side by side. sshsig is what ssh-keygen -Y and git use.",
        example: "sshsig"
    ).defaulting(to: "der").namedOnly
    static let namespace = Param(
        "namespace", ValueType.text(bytes: 1...256).withoutZero, "What an sshsig is for, such as file or git.",
        example: "file"
    ).optional.namedOnly
    static let hash = Param<Hash>(
        "rsaHash", .choice([("SHA-256", .sha256), ("SHA-512", .sha512)]), "For an RSA key, outside sshsig."
    ).defaulting(to: "SHA-256").namedOnly

    static func pin(example: JSON? = nil) -> Param<String?> {
        Param(
            "pin", ValueType.text(bytes: 1...127).secret.withoutZero,
            "The PIN, if one is needed. With --ask-pin, a missing one is asked for.", example: example
        ).optional.namedOnly
    }

    static let serialNumber = Param("serialNumber", .text(bytes: 1...64), "Fail on any card but this one.")
        .optional.namedOnly
    static let prompt = Param(
        "prompt", .text(bytes: 0...512), "Shown as plain text when the user is asked for the PIN."
    ).optional.namedOnly
    static let ciphertext = Param(
        "ciphertext", .hex(bytes: 0...maxBytes + 81), "From vault.encrypt, or from an Apple device.", example: "04A1")

    static let publicKey = Param(
        "publicKey", .anyPublicKey, "The signer's key, in PEM or as an OpenSSH line, whose options are obeyed.",
        example: .string(sampleLine))
    static let signature = Param("signature", .hex(bytes: 0...8192), "In any format of key.sign.").optional
    static let armored = Param(
        "armored", .sshsig, "An sshsig as text, in place of signature.", example: .string(sampleArmor)
    )
    .optional.namedOnly
}

extension ValueType<String> {
    /// For text that goes on to code which would stop at a zero.
    var withoutZero: Self {
        map { text throws(InvalidValue) in
            guard !text.utf8.contains(0) else { throw InvalidValue("it has a zero byte") }
            return text
        }
    }
}

/// A public key as a host has given it.
struct GivenKey {
    let key: RawPublicKey
    /// Those of each place in which the text has the key. One of them must let a signature count.
    let options: [SignerOptions]

    /// Nil if a signature by the key counts.
    func objection(toNamespace namespace: String?) -> String? {
        let objections = options.map { $0.objection(toNamespace: namespace, at: unixTime()) }
        return objections.contains(nil) ? nil : objections.first ?? nil
    }
}

extension ValueType<GivenKey> {
    fileprivate static var anyPublicKey: Self {
        Self("one Ed25519, P-256, P-384 or RSA public key, in PEM or as an OpenSSH line", schema: ["type": "string"]) {
            json throws(InvalidValue) in
            let text = try ValueType<String>.text(bytes: 1...16_384).decode(json)
            let blocks = (try? PEM.blocks(in: Array(text.utf8))) ?? []
            guard !blocks.contains(where: { $0.label.hasSuffix("PRIVATE KEY") }) else {
                throw InvalidValue("it is a private key")
            }
            let lines: [SSHKeyLine]
            do throws(SSHKeyLine.Flaw) { lines = try SSHKeyLine.all(in: text) } catch {
                throw InvalidValue(error.problem)
            }
            let bare = blocks.compactMap { try? RawPublicKey(spki: $0.bytes) }
            let keys = Set(bare + lines.map(\.key.key))
            guard keys.count <= 1 else { throw InvalidValue("it holds \(keys.count) keys") }
            guard let key = keys.first, key.algorithm != .x25519 else {
                throw InvalidValue(unreadableKey: text)
            }
            return GivenKey(key: key, options: bare.map { _ in SignerOptions() } + lines.map(\.options))
        }
    }
}

extension ValueType<SSHSIG> {
    fileprivate static var sshsig: Self {
        Self("one block that begins with -----BEGIN SSH SIGNATURE-----", schema: ["type": "string"]) {
            json throws(InvalidValue) in
            let text = try ValueType<String>.text(bytes: 1...65_536).decode(json)
            guard let signature = try? SSHSIG(armored: text) else {
                throw InvalidValue("it has none or several, or is damaged")
            }
            return signature
        }
    }
}

extension InvalidValue {
    /// A key's text has several words, so a single one is most likely the name of its file.
    init(unreadableKey text: String) {
        self.init(
            text.contains(where: \.isWhitespace)
                ? "it is damaged, or another kind of key"
                : "it is not a key's text; cardpipe call reads a file as @FILE")
    }
}
