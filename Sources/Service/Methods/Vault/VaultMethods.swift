import Bytes
import Crypto
import JSONRPC
import Vault

/// `vault.*`.
struct VaultMethods {
    private typealias Params = VaultParams

    private enum SignatureFormat: String, CaseIterable {
        case der
        case raw
    }

    private static let shelfErrors: [ErrorKind] = [.corrupt, .storage]
    private static let keyErrors = shelfErrors + [.notFound]
    private static let unlockingErrors: [ErrorKind] = [.unavailable, .wrongPin, .pinBlocked, .declined, .timeout]

    let keys: DeviceKeys
    let queue: VaultQueue

    var methods: [Method] { keyManagement + [sign, verify, encrypt, decrypt] + backups }

    private var keyManagement: [Method] {
        let key = Shape<StoredKey>.object(
            Field("name", .text(example: "login"), nil, \.name), Field("backend", .anyCase, nil, \.backend),
            Field("publicKey", .text(example: Params.sampleKey), "In PEM.", \.publicKey.pem.text),
            Field("protection", .anyCase, nil, \.protection)
        ).titled("Key")
        let status = Shape<(backend: StoredKey.Backend, reason: String?)>.object(
            Field("backend", .anyCase, "Where new keys go by default.", \.backend),
            .optional(
                "reason", .text(example: "This machine has no TPM 2.0: /dev/tpmrm0 is absent."), "Why not into a TPM.",
                \.reason))
        return [
            method("status", "Tells whether keys can live in a TPM.", returns: status) { _ in { _ in keys.status } },
            method(
                "listKeys", "Lists the keys.", returns: .object(Field("keys", key.list) { $0 }),
                errors: Self.shelfErrors
            ) { _ in
                { _ in try keys.shelf.all() }
            },
            method(
                "createKey",
                "Makes a P-256 key that stays on this machine. A software key's PIN can be guessed offline.",
                infos(Params.name, Params.backend, Params.pin, Params.presence), returns: key,
                errors: Self.shelfErrors + Self.unlockingErrors + [.alreadyExists]
            ) { arguments in
                let name = try Params.name.value(in: arguments)
                let backend = try Params.backend.value(in: arguments)
                let pin = try Params.pin.value(in: arguments)
                let needsPresence = try Params.presence.value(in: arguments)
                guard pin == nil || !needsPresence else {
                    throw RPCError.invalidParam("pin", "A presence key takes its PIN from the user alone.")
                }
                return { try keys.create(name, in: backend, pin: pin, needsPresence: needsPresence, $0) }
            },
            method(
                "getPublicKey", "Tells a key's public half.", infos(Params.name), returns: key, errors: Self.keyErrors
            ) { arguments in
                let name = try Params.name.value(in: arguments)
                return { _ in try keys.shelf.key(named: name) }
            },
            method(
                "deleteKey", "Deletes a key for good.", infos(Params.name), returns: .nothing, errors: Self.keyErrors
            ) { arguments in
                let name = try Params.name.value(in: arguments)
                return { turn in
                    let key = try keys.shelf.key(named: name)
                    try turn.commit()
                    try keys.shelf.remove(key)
                }
            },
        ]
    }

    private var sign: Method {
        let format = Param<SignatureFormat>("format", .anyCase, "raw is r and s side by side, for WebCrypto and JWT.")
            .defaulting(to: "der").namedOnly
        return method(
            "sign", "Signs with ECDSA over SHA-256.",
            infos(Params.name, Params.message, Params.digest, format, Params.pin, Params.prompt),
            returns: .member("signature", example: "3045"), errors: Self.keyErrors + Self.unlockingErrors
        ) { arguments in
            let name = try Params.name.value(in: arguments)
            let digest = try Params.digest(in: arguments)
            let format = try format.value(in: arguments)
            let unlocking = try Params.unlocking(in: arguments)
            return { turn in
                let der = try keys.use(name, to: "sign", unlocking, turn) {
                    try $0.sign(digest: digest, blob: $1, pin: $2)
                }
                return format == .der ? der : try ECDSASignature.raw(fromDER: der, width: 32)
            }
        }
    }

    private var verify: Method {
        method(
            "verify", "Checks a signature under any P-256 key.",
            infos(Params.publicKey, Params.message, Params.digest, Params.signature),
            returns: .object(Field("valid", .boolean(example: true)) { $0 })
        ) { arguments in
            let key = try Params.publicKey.value(in: arguments)
            let digest = try Params.digest(in: arguments)
            let signature = try Params.signature.value(in: arguments)
            return { _ in try key.key.verifies(signature, ofDigest: digest) }
        }
    }

    private var encrypt: Method {
        let iv = Param<ECIES.IV>("iv", .anyCase, "Which of Apple's two algorithms to match.").defaulting(to: "variable")
            .namedOnly
        return method(
            "encrypt", "Encrypts to a key, with Apple's ECIES. It needs no PIN.",
            infos(Params.name.optional, Params.recipientKey, Params.plaintext, iv),
            returns: .member("ciphertext", example: "04A1"), errors: Self.keyErrors
        ) { arguments in
            try Params.requireOne(of: "name", "publicKey", in: arguments)
            let data = try Params.plaintext.value(in: arguments)
            let iv = try iv.value(in: arguments)
            if let key = try Params.recipientKey.value(in: arguments) {
                return { _ in try ECIES.encrypt(data, to: key, iv: iv) }
            }
            let name = try Params.name.value(in: arguments)
            return { _ in try ECIES.encrypt(data, to: keys.shelf.key(named: name).publicKey, iv: iv) }
        }
    }

    private var decrypt: Method {
        method(
            "decrypt", "Decrypts what was encrypted to a key, with either IV.",
            infos(Params.name, Params.ciphertext, Params.pin, Params.prompt),
            returns: .member("data", example: "C0FFEE"), errors: Self.keyErrors + Self.unlockingErrors
        ) { arguments in
            let name = try Params.name.value(in: arguments)
            let unlocking = try Params.unlocking(in: arguments)
            let message = try ECIES(ciphertext: Params.ciphertext.value(in: arguments))
            return { turn in
                try message.open(
                    secret: keys.use(name, to: "decrypt", unlocking, turn) {
                        try $0.agree(with: message.ephemeralKey, blob: $1, pin: $2)
                    })
            }
        }
    }

    private var backups: [Method] {
        [
            method(
                "backup", "Encrypts data under a password, as an armored age file that opens on any machine.",
                infos(Params.plaintext, Params.password.newSecret, Params.backupFormat),
                returns: .object(Field("backup", .text(example: Params.sampleBackup)) { $0 })
            ) { arguments in
                let data = try Params.plaintext.value(in: arguments)
                let password = try Params.password.value(in: arguments)
                let format = try Params.backupFormat.value(in: arguments)
                return { _ in try format.seal(data, password: password) }
            },
            method(
                "restore", "Opens a backup.", infos(Params.backup, Params.password, Params.backupFormat),
                returns: .member("data", example: "C0FFEE"), errors: [.wrongSecret, .corrupt, .refused]
            ) { arguments in
                let backup = try Params.backup.value(in: arguments)
                let password = try Params.password.value(in: arguments)
                let format = try Params.backupFormat.value(in: arguments)
                return { _ in try format.open(backup, password: password) }
            },
        ]
    }

    private func method<Result>(
        _ name: String, _ summary: String, _ params: [ParamInfo] = [], returns result: Shape<Result>,
        errors: [ErrorKind] = [],
        _ prepare: @escaping (Arguments) throws -> (VaultQueue.Turn) throws -> Result
    ) -> Method {
        queue.method(Declaration("vault.\(name)", summary, params: params, returns: result, errors: errors)) {
            arguments in
            let work = try prepare(arguments)
            return { result.encode(try work($0)) }
        }
    }
}

extension Shape<[UInt8]> {
    fileprivate static func member(_ name: String, example: String) -> Self {
        .object(Field(name, .hex(example: example)) { $0 })
    }
}
