import Encryption
import JSON
import JSONRPC
import LibCrypto
import OpenSSH
import Store
import Vault

/// The params of `vault.*`.
enum VaultParams {
    static let maxBytes = KeyParams.maxBytes

    static let sampleKey =
        "-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE...\n-----END PUBLIC KEY-----\n"
    static let sampleBackup =
        "-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3Yx...\n-----END AGE ENCRYPTED FILE-----\n"

    static let name = Param("name", .keyName, "The key's name.", example: "login")
    static let backend = Param<StoredKey.Backend>(
        "backend", .anyCase,
        "By default the TPM, else the keyring, else software if the key has a PIN. A choice never falls back."
    )
    .optional.namedOnly
    static let pin = Param("pin", .pin, "The key's PIN, if it has one. With --ask-pin, a missing one is asked for.")
        .optional.namedOnly
    static let presence = Param(
        "presence", .boolean, "Have the worker ask the user for the key's PIN, at each use."
    )
    .defaulting(to: false).namedOnly
    static let prompt = KeyParams.prompt

    static let message = Param(
        "data", .hex(bytes: 0...maxBytes), "The message, which is hashed with SHA-256.", example: "C0FFEE"
    ).optional
    static let digest = Param("digest", .hex(bytes: 32), "Its SHA-256, in place of data.").optional.namedOnly
    static let ciphertext = Param(
        "ciphertext", .hex(bytes: 0...maxBytes + 81), "From vault.encrypt, or from an Apple device.", example: "04A1")
    static let signature = Param("signature", .hex(bytes: 0...256), "In either format.", example: "3045")
    static let recipientKey = Param("publicKey", .p256Recipient, "A P-256 key, in place of name.").optional.namedOnly
    static let publicKey = Param("publicKey", .p256Key, "A P-256 key.", example: .string(sampleKey))

    static let password = Param(
        "password", ValueType.text(bytes: 1...1024).secret, "Used exactly as given.", example: "correct horse")
    static let backup = Param(
        "backup", ValueType.text(bytes: 0...Limits.messageBytes).orBytes, "Its text, or a binary age file in hex.",
        example: .string(sampleBackup))
    static let backupFormat = Param<BackupFormat>("format", .anyCase, "VivoPay's is weak: use it only for that wallet.")
        .defaulting(to: "age")

    static func digest(in arguments: Arguments) throws -> [UInt8] {
        try arguments.requireOne(of: "data", "digest")
        return try digest.value(in: arguments) ?? Hash.sha256.digest(message.value(in: arguments) ?? [])
    }
}

extension ValueType<String> {
    fileprivate static var keyName: Self {
        let schema: JSONObject = ["type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"]
        return Self(
            "1 to 64 letters, digits, dots, dashes and underscores, the first a letter or digit", schema: schema
        ) {
            json throws(InvalidValue) in
            guard let name = json.string, name.isRecordName else { throw InvalidValue("it is not") }
            return name
        }
    }

    /// The TPM takes 64 bytes, and would stop at a zero.
    fileprivate static var pin: Self { text(bytes: 1...64).secret.withoutZero }
}
