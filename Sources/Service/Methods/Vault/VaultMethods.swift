import Bytes
import Desk
import Encryption
import JSONRPC
import LibCrypto
import OpenSSH
import Vault

/// `vault.*`.
struct VaultMethods {
    private typealias Params = VaultParams

    private enum SignatureFormat: String, CaseIterable {
        case der
        case raw
    }

    /// scrypt, the TPM and the user all take their time, and none of them may hold a card up.
    static let queue = HostQueue("vault")

    private static let storeErrors: [ErrorKind] = [.corrupt, .storage]
    private static let keyErrors = storeErrors + [.notFound]
    private static let unlockingErrors = ErrorKind.ofAsking + [.pinBlocked]

    let keys: DeviceKeys

    var operations: [Operation] {
        [status, listKeys, createKey, getPublicKey, deleteKey, sign, verify, encrypt, decrypt, backup, restore]
    }

    private var status: Operation {
        let result = Shape<DeviceKeys.Status>.object(
            Field("backend", .anyCase, "Where new keys go by default.", \.backend),
            .optional(
                "reason", .text(example: "This machine has no TPM 2.0: /dev/tpmrm0 is absent."),
                "Why not into a better one.", \.reason),
            .optional(
                "needsPin", .boolean(example: true), "True if only a key with a PIN or presence goes there.",
                inExample: false
            ) { $0.needsPIN ? true : nil })
        return operation("status", "Tells where a new key would go.", returns: result) { _ in
            { try keys.status(for: $0) }
        }
    }

    private var listKeys: Operation {
        let damaged = Shape<(name: String, message: String)>.object(
            Field("name", .text(example: ""), nil, \.name), Field("message", .text(example: ""), nil, \.message)
        ).titled("DamagedKey")
        let result = Shape<KeyFiles.Listing>.object(
            Field("keys", Shape.key.list, nil, \.keys),
            .optional("damaged", damaged.list, "The keys whose files cannot be read, if any.", inExample: false) {
                $0.damaged.isEmpty ? nil : $0.damaged
            })
        return operation("listKeys", "Lists the keys.", returns: result, errors: Self.storeErrors) { _ in
            { _ in try keys.store.list() }
        }
    }

    private var createKey: Operation {
        operation(
            "createKey", "Makes a P-256 key that stays on this machine. A software key's PIN can be guessed offline.",
            infos(Params.name, Params.backend, Params.pin.newSecret, Params.presence), returns: .key,
            errors: Self.storeErrors + Self.unlockingErrors + [.alreadyExists]
        ) { arguments in
            let name = try Params.name.value(in: arguments)
            let wanted = try Params.backend.value(in: arguments)
            let given = try Params.pin.value(in: arguments)
            let protection: StoredKey.Protection =
                switch (try Params.presence.value(in: arguments), given) {
                case (false, nil): .none
                case (false, _?): .pin
                case (true, nil): .presence
                case (true, _?): throw RPCError.invalidParam("pin", "A presence key takes its PIN from the user alone.")
                }
            return { request in
                try keys.store.checkUnused(name)
                let destination = try keys.destination(wanted: wanted, protection: protection, for: request)
                let pin = protection == .presence ? try VaultPINs.choose(forKeyNamed: name, request) : given
                return try keys.create(name, in: destination, protection: protection, pin: pin, for: request)
            }
        }
    }

    private var getPublicKey: Operation {
        operation(
            "getPublicKey", "Tells a key's public half.", infos(Params.name), returns: .key, errors: Self.keyErrors
        ) {
            arguments in
            let name = try Params.name.value(in: arguments)
            return { _ in try keys.store.key(named: name) }
        }
    }

    private var deleteKey: Operation {
        operation("deleteKey", "Deletes a key for good.", infos(Params.name), returns: .nothing, errors: Self.keyErrors)
        {
            arguments in
            let name = try Params.name.value(in: arguments)
            return { try keys.store.removeKey(named: name, for: $0) }
        }
    }

    private var sign: Operation {
        let format = Param<SignatureFormat>("format", .anyCase, "raw is r and s side by side, for WebCrypto and JWT.")
            .defaulting(to: "der").namedOnly
        return operation(
            "sign", "Signs with ECDSA over SHA-256.",
            infos(Params.name, Params.message, Params.digest, format, Params.pin, Params.prompt),
            returns: .member("signature", example: "3045"), errors: Self.keyErrors + Self.unlockingErrors
        ) { arguments in
            let name = try Params.name.value(in: arguments)
            let digest = try Params.digest(in: arguments)
            let format = try format.value(in: arguments)
            let pins = try VaultPINs(arguments)
            return { request in
                let signature = try pins.signer(named: name, in: keys, request).sign(.digest(digest))
                return format == .der ? signature.der : signature.raw
            }
        }
    }

    private var verify: Operation {
        operation(
            "verify", "Checks a signature under any P-256 key.",
            infos(Params.publicKey, Params.message, Params.digest, Params.signature),
            returns: Shape.object(Field("valid", .boolean(example: true)) { $0 }).withVerdict(at: "/valid")
        ) { arguments in
            let given = try Params.publicKey.value(in: arguments)
            let digest = try Params.digest(in: arguments)
            let signature = try Params.signature.value(in: arguments)
            return { _ in
                guard !given.isFIDO, given.objection(toNamespace: nil) == nil else { return false }
                return try given.key.verifies(signature, of: .digest(digest))
            }
        }
    }

    private var encrypt: Operation {
        let iv = Param<ECIES.IV>("iv", .anyCase, "Which of Apple's two algorithms to match.").defaulting(to: "variable")
            .namedOnly
        return operation(
            "encrypt", "Encrypts to a key, with Apple's ECIES. It needs no PIN.",
            infos(Params.name.optional, Params.recipientKey, KeyParams.plaintext, iv),
            returns: .member("ciphertext", example: "04A1"), errors: Self.keyErrors
        ) { arguments in
            try arguments.requireOne(of: "name", "publicKey")
            let data = try KeyParams.plaintext.value(in: arguments)
            let iv = try iv.value(in: arguments)
            if let key = try Params.recipientKey.value(in: arguments) {
                return { _ in try ECIES.encrypt(data, to: key, iv: iv) }
            }
            let name = try Params.name.value(in: arguments)
            return { _ in try ECIES.encrypt(data, to: keys.store.key(named: name).publicKey, iv: iv) }
        }
    }

    private var decrypt: Operation {
        operation(
            "decrypt", "Decrypts what was encrypted to a key, with either IV.",
            infos(Params.name, Params.ciphertext, Params.pin, Params.prompt),
            returns: .member("data", example: "C0FFEE"), errors: Self.keyErrors + Self.unlockingErrors
        ) { arguments in
            let name = try Params.name.value(in: arguments)
            let pins = try VaultPINs(arguments)
            let message = try ECIES(ciphertext: Params.ciphertext.value(in: arguments))
            return {
                try message.open(secret: message.agree(with: pins.signer(named: name, in: keys, $0)))
            }
        }
    }

    private var backup: Operation {
        operation(
            "backup", "Encrypts data under a password, as an armored age file that opens on any machine.",
            infos(KeyParams.plaintext, Params.password.newSecret, Params.backupFormat),
            returns: .object(Field("backup", .text(example: Params.sampleBackup)) { $0 })
        ) { arguments in
            let data = try KeyParams.plaintext.value(in: arguments)
            let password = try Params.password.value(in: arguments)
            let format = try Params.backupFormat.value(in: arguments)
            return { _ in try format.seal(data, password: password) }
        }
    }

    private var restore: Operation {
        operation(
            "restore", "Opens a backup.", infos(Params.backup, Params.password, Params.backupFormat),
            returns: .member("data", example: "C0FFEE"), errors: [.wrongSecret, .corrupt, .refused]
        ) { arguments in
            let backup = try Params.backup.value(in: arguments)
            let password = try Params.password.value(in: arguments)
            let format = try Params.backupFormat.value(in: arguments)
            return { _ in try format.open(backup, password: password) }
        }
    }

    /// `check` reads the params, and returns the work. All of it waits for its turn, since in a chain an earlier step
    /// may make or delete the key.
    private func operation<Result>(
        _ name: String, _ summary: String, _ params: [ParamInfo] = [], returns result: Shape<Result>,
        errors: [ErrorKind] = [], check: @escaping (Arguments) throws -> (RequestContext) throws -> Result
    ) -> Operation {
        let declaration = Declaration("vault.\(name)", summary, params: params, returns: result, errors: errors)
        return Operation(declaration, needs: .host(Self.queue)) { arguments in
            let work = try check(arguments)
            return .finish(on: Self.queue) { .done(result.encode(try work($0))) }
        }
    }
}

extension Shape<StoredKey> {
    fileprivate static var key: Self {
        .object(
            Field("name", .text(example: "login"), nil, \.name), Field("backend", .anyCase, nil, \.backend),
            Field("publicKey", .text(example: VaultParams.sampleKey), "In PEM.", \.publicKey.pem.text),
            Field("protection", .anyCase, nil, \.protection)
        ).titled("Key")
    }
}

extension Shape<[UInt8]> {
    fileprivate static func member(_ name: String, example: String) -> Self {
        .object(Field(name, .hex(example: example)) { $0 })
    }
}
