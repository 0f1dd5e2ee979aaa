import JSON
import JSONRPC
import LibCrypto
import OpenSSH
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

    static let data = Param("data", .hex(bytes: 0...maxBytes), "The message itself.", example: "C0FFEE").optional
    static let plaintext = Param(
        "data", ValueType.hex(bytes: 0...maxBytes).secret, "The bytes to protect.", example: "C0FFEE")
    static let digest = Param(
        "digest", .hex(bytes: 32...64),
        "In place of data: its SHA-256, or SHA-384 on P-384. RSA and sshsig also take SHA-512."
    ).optional.namedOnly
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

    /// What is signed, and with which hash if the key is an RSA key.
    static func signable(in arguments: Arguments) throws(RPCError) -> (Signable, rsaHash: Hash) {
        try arguments.requireOne(of: "data", "digest")
        let rsaHash = try hash.value(in: arguments)
        guard let digest = try digest.value(in: arguments) else {
            return (.message(try data.value(in: arguments) ?? []), rsaHash)
        }
        return (.digest(digest), arguments.values["rsaHash"] == nil && digest.count == 64 ? .sha512 : rsaHash)
    }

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

    static let publicKey = Param(
        "publicKey", .verifyingKey, "The signer's key or certificate. The options of an SSH line are obeyed.",
        example: .string(sampleLine))
    static let subject = Param("subject", .name, "As in RFC 4514.", example: "CN=Ada,O=Example")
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

extension ValueType<GivenKey> {
    /// `kinds` names the algorithms that `isFit`.
    private static func key(of kinds: String, isFit: @escaping @Sendable (RawPublicKey.Algorithm) -> Bool) -> Self {
        Self("one \(kinds) public key, in PEM, as SSH writes it or in hex", schema: ["type": "string"]) {
            json throws(InvalidValue) in
            let text = try ValueType<String>.text(bytes: 1...GivenKey.maxBytes).decode(json)
            let given: GivenKey
            do throws(GivenKey.Flaw) { given = try GivenKey(text) } catch { throw InvalidValue(error.problem) }
            guard isFit(given.key.algorithm) else { throw InvalidValue("its kind is \(given.key.algorithm)") }
            return given
        }
    }

    static var verifyingKey: Self { key(of: "Ed25519, P-256, P-384 or RSA") { $0 != .x25519 } }
    static var p256Key: Self { key(of: "P-256") { $0 == .p256 } }
}

extension ValueType<P256PublicKey> {
    static var p256Recipient: Self {
        ValueType<GivenKey>.p256Key.map { given throws(InvalidValue) in
            guard !given.isFIDO, let key = try? P256PublicKey(point: given.key.value) else {
                throw InvalidValue("it is a FIDO key, which cannot decrypt")
            }
            return key
        }
    }
}

extension ValueType<DistinguishedName> {
    fileprivate static var name: Self {
        let text = ValueType<String>.text(bytes: 1...1024)
        return Self("a name of up to 1024 bytes, such as CN=Ada,O=Example", schema: text.schema) {
            json throws(InvalidValue) in
            let written = try text.decode(json)
            do throws(DistinguishedName.Flaw) { return try DistinguishedName(rfc4514: written) } catch {
                throw InvalidValue(error.problem)
            }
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

extension Signable.UnfitDigest: WireError {
    package var rpcError: RPCError {
        guard let wanted else {
            return .invalidParam("digest", #"An Ed25519 key signs no bare digest. Give data, or the format "sshsig"."#)
        }
        return .invalidParam(
            "digest", "This signature takes a digest by SHA-\(wanted.size * 8), of \(wanted.size) bytes.")
    }
}
