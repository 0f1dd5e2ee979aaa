import Bytes
import Desk
import JSON
import JSONRPC
import PIV
import SmartCard

/// `piv.*`.
struct PIVMethods {
    private typealias Params = PIVParams

    private static let queue = HostQueue("piv")
    private static let managingErrors = ErrorKind.ofAsking + [.wrongSecret, .pinBlocked, .refused]

    private let trust = TrustLoader { [] }

    var operations: [Operation] {
        [getInfo, setUp, changePIN, unblockPIN, generateKey, getCertificate, putCertificate, attest, verifyAttestation]
    }

    private var getInfo: Operation {
        let slot = Shape<SlotSummary>.object(
            Field("slot", .text(example: "9a"), nil, \.slot.description),
            .optional(
                "algorithm", .text(example: "P-256"), "If the card tells of a key that cardpipe knows.",
                \.key?.publicKey.algorithm.description),
            .optional("pinPolicy", Shape.anyCase.withExample("once"), "If the card tells.", \.key?.pinPolicy),
            .optional("touchPolicy", .anyCase, "If the card tells.", \.key?.touchPolicy),
            Field("hasCertificate", .boolean(example: true), nil, \.hasCertificate)
        ).titled("PivSlot")
        let result = Shape<PIVSummary>.object(
            .optional("version", .version, "Of the firmware, if the card tells.", \.version),
            .optional(
                "serialNumber", .text(example: SecurityKey.sampleSerialNumber), "If the card tells.", \.serialNumber),
            .optional("pinTriesLeft", .integer(example: 3), "Absent only on an issued card over NFC.", \.pinTriesLeft),
            .optional(
                "pukTriesLeft", .integer(example: 3), "If the card tells. At 0, nothing can unblock the PIN.",
                \.pukTriesLeft),
            .optional(
                "factorySecrets", Shape.anyCase.list.withExample(["pin", "puk", "managementKey"]),
                "Those that piv.setUp has yet to replace, if the card tells.", \.factorySecrets),
            Field("slots", slot.list, "Those that are known to hold something.", \.slots))
        return operation("getInfo", "Tells what the card holds. It needs no PIN.", returns: result) { _ in
            { card, _ in try card.summary() }
        }
    }

    private var setUp: Operation {
        let force = Param.force([.lastPinTry])
        let pin = Params.secret("pin", "The present PIN, unless it is the factory's.").optional.namedOnly
        let puk = Params.secret("puk", "The present PUK, unless it is the factory's.").optional.namedOnly
        return operation(
            "setUp", "Replaces the PIN, the PUK and the management key. If it is cut short, the same call finishes it.",
            params: infos(Params.newPIN, Params.newPUK, pin, puk, Params.managementKey, force), returns: .nothing,
            errors: Self.managingErrors
        ) { arguments in
            let setUp = try SetUp(
                pin: .init(from: pin.value(in: arguments), to: Params.newPIN.value(in: arguments)),
                puk: .init(from: puk.value(in: arguments), to: Params.newPUK.value(in: arguments)),
                managementKey: Params.managementKey.value(in: arguments), forcing: force.value(in: arguments))
            return { card, _ in try setUp.run(on: card) }
        }
    }

    private var changePIN: Operation {
        let pin = Params.secret("pin", "The present PIN.", example: "123456")
        return pinChange("changePin", "Changes the PIN.", by: pin) { try $0.changePIN(from: $1, to: $2, forcing: $3) }
    }

    private var unblockPIN: Operation {
        let puk = Params.secret("puk", "The PIN unblocking key.", example: "12345678")
        return pinChange("unblockPin", "Sets a new PIN by the PUK, also a PIN that is blocked.", by: puk) {
            try $0.unblockPIN(puk: $1, newPIN: $2, forcing: $3)
        }
    }

    private func pinChange(
        _ name: String, _ summary: String, by secret: Param<String>,
        _ change: @escaping (PIVCard, _ secret: String, _ newPIN: String, Set<Guard>) throws -> Void
    ) -> Operation {
        let force = Param.force([.lastPinTry])
        return operation(
            name, summary, params: infos(secret, Params.newPIN, force), returns: .nothing,
            errors: [.wrongPin, .pinBlocked, .refused]
        ) { arguments in
            let given = try secret.value(in: arguments)
            let newPIN = try Params.newPIN.value(in: arguments)
            let forced = try force.value(in: arguments)
            return { card, _ in try change(card, given, newPIN, forced) }
        }
    }

    private var generateKey: Operation {
        let slot = Params.slot(example: "9c")
        let force = Param.force([.replaceKey, .lastPinTry])
        return operation(
            "generateKey", "Makes a key and a placeholder certificate, in a slot that is proved to be empty.",
            params: infos(
                slot, Params.algorithm, Params.pinPolicy, Params.touchPolicy, Params.managementKey, Params.pin, force),
            returns: .namedKey(example: "piv:9c", algorithm: "P-256", serialNumber: SecurityKey.sampleSerialNumber),
            errors: Self.managingErrors
        ) { arguments in
            let slot = try slot.value(in: arguments)
            let forced = try force.value(in: arguments)
            let algorithm = try Params.algorithm.value(in: arguments)
            let pinPolicy = try Params.pinPolicy.value(in: arguments)
            let touchPolicy = try Params.touchPolicy.value(in: arguments)
            let order = KeyOrder(
                slot: slot, algorithm: algorithm, pinPolicy: pinPolicy, touchPolicy: touchPolicy, forcing: forced)
            let authority = try Self.authority(in: arguments, forced: forced, to: "make a key", in: slot)
            return { NamedKey(name: "piv:\(slot)", facts: try $0.generate(order, with: authority($1))) }
        }
    }

    private var getCertificate: Operation {
        let slot = Params.slot()
        let result = Shape<StoredCertificate>.object(
            .optional("certificate", .text(example: Params.samplePEM), "In PEM.") {
                (try? $0.der.get()).map { PEM("CERTIFICATE", $0).text }
            },
            .optional(
                "gzip", .hex(example: ""), "As it is stored, if the card keeps it compressed.", inExample: false, \.gzip
            ))
        return operation(
            "getCertificate", "Reads a slot's certificate.", params: infos(slot), returns: result,
            errors: [.notFound, .corrupt]
        ) { arguments in
            let slot = try slot.value(in: arguments)
            return { card, _ in
                guard let certificate = try card.certificate(in: slot) else {
                    throw CardError(.notFound, "Slot \(slot) has no certificate.")
                }
                if certificate.gzip == nil { _ = try certificate.der.get() }
                return certificate
            }
        }
    }

    private var putCertificate: Operation {
        let slot = Params.slot()
        let force = Param.force([.lastPinTry, .replaceKey])
        return operation(
            "putCertificate", "Stores a certificate of the slot's key, in place of its last one.",
            params: infos(slot, Params.certificate, Params.managementKey, Params.pin, force), returns: .nothing,
            errors: Self.managingErrors
        ) { arguments in
            let slot = try slot.value(in: arguments)
            let certificate = try Params.certificate.value(in: arguments)
            let forced = try force.value(in: arguments)
            let authority = try Self.authority(in: arguments, forced: forced, to: "store a certificate", in: slot)
            return { try $0.put(certificate: certificate, in: slot, with: authority($1), forcing: forced) }
        }
    }

    private var attest: Operation {
        let slot = Params.slot()
        let pem = Shape<String>.text(example: Params.samplePEM).from { PEM("CERTIFICATE", $0).text }
        let result = Shape<[[UInt8]]>.object(
            Field("certificates", pem.list.withExample([pem.example, pem.example]), "The key's, then the device's.") {
                $0
            })
        return operation(
            "attest", "Has a YubiKey certify that it generated a slot's key, and with which policies.",
            params: infos(slot),
            returns: result, errors: [.notFound]
        ) { arguments in
            let slot = try slot.value(in: arguments)
            return { card, _ in try card.attest(slot) }
        }
    }

    private var verifyAttestation: Operation {
        let result = Shape<(attested: Attestation?, why: String?)>.object(
            Field("valid", .boolean(example: true), "The other members are there only if it is.") {
                $0.attested != nil
            },
            .optional("why", .text(example: ""), "If it is not valid.", inExample: false, \.why),
            .optional("publicKey", .text(example: NamedKey.samplePEM), "In PEM.", \.attested?.publicKey.pem.text),
            .optional("firmware", .version, nil, \.attested?.firmware),
            .optional(
                "serialNumber", .text(example: SecurityKey.sampleSerialNumber), "From firmware 5 on.",
                \.attested?.serialNumber),
            .optional("pinPolicy", Shape.anyCase.withExample("once"), nil, \.attested?.pinPolicy),
            .optional("touchPolicy", .anyCase, nil, \.attested?.touchPolicy)
        ).withVerdict(at: "/valid")
        let declaration = Declaration(
            "piv.verifyAttestation", "Checks an attestation. It needs no card.",
            params: infos(Params.chain, Params.trust),
            returns: result, errors: [.notFound, .corrupt, .storage])
        return Operation(declaration, needs: .host(Self.queue)) { [trust] arguments in
            let chain = try Params.chain.value(in: arguments)
            let sources = try Params.trust.value(in: arguments)
            return .finish(on: Self.queue) { request in
                let store = try trust.load(sources, for: request)
                do throws(Attestation.Flaw) {
                    let attested = try Attestation(
                        verifying: chain, trusting: store.allCertificates, revocationLists: store.allRevocationLists)
                    return .done(result.encode((attested, nil)))
                } catch {
                    return .done(result.encode((nil, error.why)))
                }
            }
        }
    }

    private static func authority(in arguments: Arguments, forced: Set<Guard>, to purpose: String, in slot: Slot) throws
        -> (RequestContext) -> Authority
    {
        let key = try Params.managementKey.value(in: arguments)
        let pin = try Params.pin.value(in: arguments)
        return { request in
            let source = PINSource(forcing: forced) { tries in
                do {
                    let question = PINQuestion(
                        to: .manage, key: "piv:\(slot)", ["Enter the card's PIN to \(purpose) in slot \(slot)."],
                        triesLeft: tries)
                    return try request.cardPIN(of: PIVApplication.name, given: pin, question)
                } catch let error as RPCError where error.kind == .invalidParams {
                    throw RPCError.invalidParam(
                        "pin",
                        "The card's management key is not the factory's. Pass managementKey, or pin if the card keeps that key behind its PIN.",
                        error.data)
                }
            }
            return Authority(managementKey: key, pin: source)
        }
    }

    /// `check` reads the method's own params, and returns what is to be done with the card.
    private func operation<Result>(
        _ name: String, _ summary: String, params: [ParamInfo] = [], returns result: Shape<Result>,
        errors: [ErrorKind] = [],
        check: @escaping (Arguments) throws -> (PIVCard, RequestContext) throws -> Result
    ) -> Operation {
        let declaration = Declaration(
            "piv.\(name)", summary, params: params + infos(KeyParams.serialNumber), returns: result,
            errors: errors + SecurityKey.errors)
        return Operation(declaration, needs: .card(application: PIVCard.name)) { arguments in
            let serialNumber = try KeyParams.serialNumber.value(in: arguments)
            let work = try check(arguments)
            return .tap { .done(result.encode(try work($0.openPIV(serialNumber: serialNumber), $0.request))) }
        }
    }
}
