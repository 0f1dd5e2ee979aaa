import Desk
import JSON
import JSONRPC
import LibCrypto
import OpenSSH
import SmartCard

/// `key.*`: one way to use a key, wherever it lives.
struct KeyMethods {
    private typealias Params = KeyParams

    /// What reaching a key can end with, and using it.
    static let reachingErrors: [ErrorKind] = [
        .notFound, .corrupt, .storage, .unavailable, .cardError, .wrongCard, .wrongState, .badResponse, .pinBlocked,
    ]
    static let usingErrors = reachingErrors + ErrorKind.ofAsking + [.refused, .missingKey]

    let readers: Readers
    let applications: [any Application]

    /// Those that a chain can use.
    var steps: [Operation] { builders.map { $0.build() } }

    /// Each is declared only when it is called. Declaring them all would take a tenth of a call from the shell.
    func add(to router: Router) {
        router.add("key.list") { [KeyListing(readers: readers, holders: holders).method] }
        for (name, build) in builders {
            router.add(name) {
                warmUpLibcrypto()
                return [build().method(at: readers.desk)]
            }
        }
    }

    private var builders: [(name: String, build: () -> Operation)] {
        [
            ("key.getPublicKey", { getPublicKey }), ("key.sign", { sign }), ("key.verify", { verify }),
            ("key.encrypt", { encrypt }), ("key.decrypt", { decrypt }),
            ("key.createCertificateRequest", { createCertificateRequest }),
        ]
    }

    private var holders: [(name: String, holder: any KeyHolder)] {
        applications.compactMap { application in application.keyHolder.map { (type(of: application).name, $0) } }
    }

    var force: Param<Set<Guard>> {
        .force(holders.flatMap(\.holder.guards).reduce(into: []) { if !$0.contains($1) { $0.append($1) } })
    }

    private var getPublicKey: Operation {
        let result = Shape<NamedKey>.namedKey
        let declaration = Declaration(
            "key.getPublicKey", "Tells a key's public half, and what using it takes. It needs no PIN.",
            params: infos(Params.key(example: "ton:0"), Params.serialNumber), returns: result,
            errors: Self.reachingErrors)
        return operation(declaration) { _, name in
            (.describe, { .done(result.encode(NamedKey(name: name, facts: try $0.describe()))) })
        }
    }

    private var sign: Operation {
        let result = Shape<(signature: [UInt8], armored: String?)>.object(
            Field("signature", .hex(example: "535348534947"), nil, \.signature),
            .optional("armored", .text(example: Params.sampleArmor), "An sshsig, as its file has it.", \.armored))
        let declaration = Declaration(
            "key.sign", "Signs: Ed25519; ECDSA with SHA-256, or SHA-384 on P-384; RSA with PKCS #1 v1.5.",
            params: infos(
                Params.key(example: "ton:0"), Params.data, Params.format, Params.namespace, Params.hash,
                Params.digest, Params.pin(example: "5555"), Params.prompt, Params.serialNumber, force),
            returns: result, errors: Self.usingErrors)
        return operation(declaration) { arguments, _ in
            let (data, hash) = try Params.signable(in: arguments)
            switch (try Params.format.value(in: arguments), try Params.namespace.value(in: arguments)) {
            case (.sshsig, let namespace?):
                let isShortDigest = if case .digest(let digest) = data { digest.count == 32 } else { false }
                let statement = try SSHSIG.Statement(
                    of: data, namespace: namespace, hash: isShortDigest ? .sha256 : .sha512)
                func work(_ signer: any Signer) throws -> Phase {
                    let sshsig = try signer.sign(statement)
                    return .done(result.encode((sshsig.blob, sshsig.armored)))
                }
                return (.sign(.message(statement.encoded)), work)
            case (let format, nil) where format != .sshsig:
                func work(_ signer: any Signer) throws -> Phase {
                    let signature = try signer.sign(data, rsaHash: hash)
                    return .done(result.encode((format == .der ? signature.der : signature.raw, nil)))
                }
                return (.sign(data), work)
            default:
                throw RPCError.invalidParam(
                    "namespace", #"The format "sshsig" needs a namespace, such as "file", and no other format has one."#
                )
            }
        }
    }

    private var verify: Operation {
        let result = Shape<(isValid: Bool, why: String?)>.object(
            Field("valid", .boolean(example: true), nil, \.isValid),
            .optional(
                "why", .text(example: ""), "If the options of the key's line refuse a good signature.",
                inExample: false, \.why)
        ).withVerdict(at: "/valid")
        let declaration = Declaration(
            "key.verify", "Checks a signature under any key. It needs no card.",
            params: infos(
                Params.publicKey, Params.data, Params.signature, Params.armored, Params.namespace, Params.hash,
                Params.digest),
            returns: result)
        return Operation(declaration, needs: .host(.quick)) { arguments in
            try arguments.requireOne(of: "signature", "armored")
            let given = try Params.publicKey.value(in: arguments)
            let (data, hash) = try Params.signable(in: arguments)
            let signature = try Params.signature.value(in: arguments) ?? []
            let sshsig = try Params.armored.value(in: arguments) ?? (try? SSHSIG(blob: signature))
            let namespace = try Params.namespace.value(in: arguments)
            guard sshsig == nil || namespace != nil else {
                throw RPCError.invalidParam(
                    "namespace", #"An sshsig counts only for one purpose. Give its namespace, such as "file"."#)
            }
            func isGood() throws -> Bool {
                guard let namespace else {
                    return try !given.isFIDO && given.key.verifies(signature, of: data, rsaHash: hash)
                }
                guard let sshsig, let signer = given.sshKey else { return false }
                return try sshsig.isValid(for: data, namespace: namespace, key: signer)
            }
            return .finish(on: .quick) { _ in
                guard try isGood() else { return .done(result.encode((false, nil))) }
                let objection = given.objection(toNamespace: namespace)
                return .done(result.encode((objection == nil, objection)))
            }
        }
    }

    private var createCertificateRequest: Operation {
        let sample = "-----BEGIN CERTIFICATE REQUEST-----\nMIHS...\n-----END CERTIFICATE REQUEST-----\n"
        let result = Shape<String>.object(Field("request", .text(example: sample), "PKCS #10, in PEM.") { $0 })
        let declaration = Declaration(
            "key.createCertificateRequest", "Makes a request for a certificate of a vault, PIV or OpenPGP key.",
            params: infos(
                Params.key(example: "vault:login"), Params.subject, Params.pin(), Params.prompt, Params.serialNumber,
                force),
            returns: result, errors: Self.usingErrors)
        return operation(declaration) { arguments, _ in
            let subject = try Params.subject.value(in: arguments)
            return (.requestCertificate, { .done(result.encode(try X509Writing.request(for: subject, by: $0).text)) })
        }
    }

    /// `check` reads the method's own params, and returns what is to be done with the key.
    func operation(
        _ declaration: Declaration,
        check: @escaping (Arguments, _ keyName: String) throws -> (KeyUse.Purpose, (any Signer) throws -> Phase)
    ) -> Operation {
        let holders = holders
        let key = Params.key(example: "")
        let pin = Params.pin()
        let force = force
        @Sendable func find(_ name: String) -> (holder: any KeyHolder, id: String)? {
            let found = holders.first { name.hasPrefix($0.name + ":") }
            return found.map { ($0.holder, String(name.dropFirst($0.name.count + 1))) }
        }
        let needs = Operation.Needs.varying {
            $0.values["key"]?.string.flatMap(find)?.holder.needs ?? .card(application: nil)
        }
        return Operation(declaration, needs: needs) { arguments in
            let name = try key.value(in: arguments)
            let (purpose, work) = try check(arguments, name)
            let use = KeyUse(
                keyName: name, purpose: purpose, pin: try pin.value(in: arguments),
                prompt: try Params.prompt.value(in: arguments),
                serialNumber: try Params.serialNumber.value(in: arguments),
                forced: try force.value(in: arguments))
            guard let (holder, id) = find(name), let phase = try holder.open(id, for: use, work) else {
                let namings = holders.map(\.holder.naming).joined(separator: "; ")
                throw RPCError.invalidParam("key", "\(name.quoted) is no key's name. Those are: \(namings).")
            }
            return phase
        }
    }
}

extension Signer {
    fileprivate func sign(_ statement: SSHSIG.Statement) throws -> SSHSIG {
        // Signing comes first: a card's PIN guard may have a question for it before anything else is selected.
        let signature = try sign(.message(statement.encoded), rsaHash: SSHSIG.rsaHash)
        guard let key = SSHKey(try describe().publicKey) else {
            throw RPCError.invalidParam("key", "SSH does not know this kind of key.")
        }
        return SSHSIG(signature, of: statement, by: key)
    }
}
