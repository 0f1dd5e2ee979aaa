import Desk
import JSONRPC
import Passport
import SmartCard

/// `passport.*`.
struct PassportMethods {
    private typealias Params = PassportParams

    private static let chipErrors: [ErrorKind] = [.wrongCard, .wrongSecret, .cardError, .badResponse]
    private static let trustErrors: [ErrorKind] = [.corrupt, .notFound, .storage]

    private static let queue = HostQueue("passport")

    let trust: TrustLoader

    var operations: [Operation] { [read, verify, checkTrust, parseMRZ, transmit] }

    private var read: Operation {
        typealias Reading = (
            reader: String, document: Document, access: Access, includesFiles: Bool, signature: [UInt8]?
        )
        let result = Shape<Reading>.object(
            [Field("reader", .readerName) { $0.reader }] + Field.ofDocument { $0.document } + [
                Field("access", .access) { $0.access },
                .files {
                    $0.includesFiles ? $0.document.files : nil
                },
                .optional("signature", .hex(example: ""), "Of the challenge, if the chip signed.", inExample: false) {
                    $0.signature
                },
            ])
        let declaration = Declaration(
            "passport.read", "Reads a passport or ID card, and tells whether its data and its chip are authentic.",
            params: Params.access + infos(Params.dataGroups, Params.trust, Params.includesFiles, Params.challenge),
            returns: result,
            errors: Self.chipErrors + Self.trustErrors)
        return Operation(declaration, needs: .card(application: Passport.name)) { arguments in
            let password = try Params.password(in: arguments)
            let groups = try Params.dataGroups.value(in: arguments)
            let includesFiles = try Params.includesFiles.value(in: arguments)
            let challenge = try Params.challenge.value(in: arguments)
            let sources = try Params.trust.value(in: arguments)
            return .prepare(on: Self.queue) { request in
                let trust = CSCAStore(try trust.load(sources, for: request))
                return .tap { tap in
                    let reader = tap.reader
                    let inspection = try tap.usePassport(arguments) {
                        try $0.read(password: password, groups: groups, withCOM: includesFiles, challenge: challenge)
                    }
                    return .finish(on: Self.queue) { _ in
                        let document = try inspection.conclusion(trust: trust)
                        let signature = challenge == nil ? nil : inspection.signature
                        return .done(
                            result.encode(
                                (reader, document, inspection.access, includesFiles || challenge != nil, signature)))
                    }
                }
            }
        }
    }

    private var verify: Operation {
        let files = Param(
            "files", .files, "At least SOD and DG1, as passport.read gives them.",
            example: ["SOD": "7700", "DG1": "6100"])
        let result = Shape<(document: Document, includesFiles: Bool)>.object(
            Field.ofDocument { $0.document } + [
                .files {
                    $0.includesFiles ? $0.document.files : nil
                }
            ]
        ).withVerdict(at: "/verification/authentic")
        let declaration = Declaration(
            "passport.verify", "Decodes and verifies a document's files, and its chip's signature of a challenge.",
            params: infos(files, Params.trust, Params.includesFiles, Params.challenge, Params.signature),
            returns: result, errors: Self.trustErrors)
        return Operation(declaration, needs: .host(Self.queue)) { arguments in
            let files = try files.value(in: arguments)
            let includesFiles = try Params.includesFiles.value(in: arguments)
            for file in [.sod, .dataGroup(1)] as [LDSFile] where files[file] == nil {
                throw RPCError.invalidParam("files", "The param \"files\" needs \(file.name).")
            }
            let signature = try Params.signature.value(in: arguments)
            let proof = try Params.challenge.value(in: arguments).map {
                Document.Proof(challenge: $0, signature: signature)
            }
            guard proof != nil || signature == nil else {
                throw RPCError.invalidParam(
                    "challenge", "A signature proves nothing without the challenge that you chose for it.")
            }
            let sources = try Params.trust.value(in: arguments)
            return .prepare(on: Self.queue) { request in
                let trust = CSCAStore(try trust.load(sources, for: request))
                return .finish(on: Self.queue) { _ in
                    .done(result.encode((try Document(files: files, trust: trust, proof: proof), includesFiles)))
                }
            }
        }
    }

    private var checkTrust: Operation {
        let declaration = Declaration(
            "passport.checkTrust", "Loads trust, checks every CRL in it, and tells what counts and what does not.",
            params: infos(Params.trustAlone), returns: .trustSummary, errors: Self.trustErrors)
        return Operation(declaration, needs: .host(Self.queue)) { arguments in
            let sources = try Params.trustAlone.value(in: arguments)
            return .finish(on: Self.queue) {
                .done(Shape.trustSummary.encode(try CSCAStore(trust.load(sources, for: $0)).summary()))
            }
        }
    }

    private var parseMRZ: Operation {
        let result = Shape<MRZ>.object(Field("document", .document) { $0 })
        let declaration = Declaration(
            "passport.parseMrz", "Checks and decodes an MRZ.", params: infos(Params.mrz), returns: result)
        return Operation(declaration, needs: .host(.quick)) { .done(result.encode(try Params.mrz.value(in: $0))) }
    }

    private var transmit: Operation {
        let responses = Shape.response.titled("Response").list.withExample([["data": "615B5F1F", "sw": "9000"]])
        let result = Shape<[ResponseAPDU]>.object(Field("responses", responses) { $0 })
        let declaration = Declaration(
            "passport.transmit",
            "Opens the chip, selects its application, and sends APDUs under secure messaging. Later steps of a chain go on in that session.",
            params: Params.access + infos(Params.apdus), returns: result, errors: Self.chipErrors)
        return Operation(declaration, needs: .card(application: Passport.name)) { arguments in
            let password = try Params.password(in: arguments)
            let apdus = try Params.apdus.value(in: arguments)
            return .tap { tap in
                .done(result.encode(try tap.usePassport(arguments) { try $0.transmit(apdus, password: password) }))
            }
        }
    }
}

extension Tap {
    /// A rejected password is blamed on the params that it came in.
    fileprivate func usePassport<Value>(_ arguments: Arguments, _ work: (Passport) throws -> Value) throws -> Value {
        do { return try work(connection.session { Passport(on: connection) }) } catch var error as CardError {
            if error.isWrongSecret, arguments.values["documentNumber"] != nil {
                error.kind = .wrongSecret(param: "documentNumber")
            }
            throw error
        }
    }
}
