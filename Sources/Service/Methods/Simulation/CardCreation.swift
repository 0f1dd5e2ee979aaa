import Bytes
import JSONRPC
import Passport
import Simulator

/// `sim.create`, whose params depend on the kind of card.
enum CardCreation {
    private enum Kind: String, CaseIterable {
        case ton
        case passport
        case blank
    }

    private struct Made {
        let name: String
        var papers: TonCardPapers?
        var passport: IssuedPassport?
    }

    private static let kind = Param<Kind>("kind", .anyCase, "A blank card has no applications.", example: "ton")

    private static let stage = Param<TonFactory.Stage>("state", .anyCase, "TON: its state.", example: "new").defaulting(
        to: "active")
    private static let seed = Param(
        "seed", .boolean, "TON: whether it has a seed. All but an installed one do by default."
    ).optional

    private static let access = option(
        Param<PassportOptions.Access>("access", .anyCase, "Passport: BAC alone, or PACE too."), "pace")
    private static let mapping = option(
        Param<PACESuite.Mapping>("mapping", .anyCase, "Passport: PACE's mapping."), "generic")
    private static let cipher = Param<Cipher>(
        "cipher", .anyCase, "Passport: for PACE and Chip Authentication. AES-128 by default, or 3DES with BAC alone."
    ).optional.namedOnly
    private static let group = option(
        Param<StandardGroup>("group", .anyCase, "Passport: the curve or DH group of both."), "brainpoolP256r1")
    private static let chipAuthentication = option(
        Param("chipAuthentication", .boolean, "Passport: whether DG14 has a key."), true)
    private static let activeAuthentication = option(
        Param<PassportOptions.ActiveKey>("activeAuthentication", .anyCase, "Passport: the key of DG15."), "ecdsa")
    private static let extendedLength = Param(
        "extendedLength", .integer(512...65_535),
        "Passport: the longest answer that it announces. Short ones only by default."
    ).optional.namedOnly
    private static let portraitSize = option(
        Param("dg2Bytes", .integer(0...DocumentFile.sizeLimit), "Passport: the size to fill DG2 up to."), 0)
    private static let quirks = option(
        Param(
            "quirks", ValueType<PassportOptions.Quirk>.anyCase.list(count: 0...64).map(Set.init),
            "Passport: how it misbehaves."), [])
    private static let files = option(
        Param(
            "files", .files, "Passport: with a SOD, all its files; without, files to sign in place of generated ones."),
        [:])

    private static func option<Value>(_ param: Param<Value>, _ fallback: JSON) -> Param<Value> {
        param.defaulting(to: fallback).namedOnly
    }

    static func method(_ reader: VirtualReader) -> Method {
        let params: [Kind: [ParamInfo]] = [
            .ton: infos(stage, seed),
            .passport: infos(
                access, mapping, cipher, group, chipAuthentication, activeAuthentication, extendedLength, portraitSize,
                quirks, files),
        ]
        let declaration = Declaration(
            "sim.create", "Makes a virtual card, off the reader. The worker learns neither its MAC key nor its CSCA.",
            params: infos(kind) + Kind.allCases.flatMap { params[$0] ?? [] }, returns: result)
        func create(_ arguments: Arguments) throws -> Made {
            let kind = try kind.value(in: arguments)
            _ = try Arguments(arguments.values, for: infos(Self.kind) + (params[kind] ?? []), of: "A \(kind) card")
            switch kind {
            case .blank:
                return Made(name: reader.add(try VirtualCard(BlankChip())))
            case .ton:
                let stage = try stage.value(in: arguments)
                let papers = try TonCardPapers.random()
                let card = try TonFactory.card(
                    stage, papers: papers, hasSeed: seed.value(in: arguments) ?? (stage != .installed))
                return Made(name: reader.add(card), papers: stage == .installed ? nil : papers)
            case .passport:
                let passport = try PassportFactory.issue(passportOptions(in: arguments))
                return Made(name: reader.add(passport.card), passport: passport)
            }
        }
        return Method(declaration, .immediate { result.encode(try create($0)) })
    }

    private static func passportOptions(in arguments: Arguments) throws(RPCError) -> PassportOptions {
        var options = PassportOptions()
        options.access = try access.value(in: arguments)
        options.mapping = try mapping.value(in: arguments)
        options.cipher = try cipher.value(in: arguments)
        options.group = try group.value(in: arguments)
        options.hasChipAuthentication = try chipAuthentication.value(in: arguments)
        options.activeKey = try activeAuthentication.value(in: arguments)
        options.extendedLength = try extendedLength.value(in: arguments)
        options.portraitGroupSize = try portraitSize.value(in: arguments)
        options.quirks = try quirks.value(in: arguments)
        options.files = try files.value(in: arguments)
        guard options.access == .bac || options.suite != nil else {
            throw .invalidParam(
                "mapping",
                "The chipAuthentication mapping needs AES and a curve, and the integrated one cannot use P-224.")
        }
        let dg1 = options.files[.dataGroup(1)]
        guard dg1 == nil && options.files[.sod] == nil || (try? MRZ(dg1: dg1 ?? [])) != nil else {
            throw .invalidParam("files", "The param \"files\" needs a DG1 with an MRZ, which sets the chip's password.")
        }
        return options
    }

    private static var result: Shape<Made> {
        let sample = TonCardPapers.sample
        let ton = "Of a TON card that is personalised."
        func ofPassport(_ name: String, _ get: @escaping @Sendable (IssuedPassport) -> String) -> Field<Made> {
            .optional(name, .text(example: ""), "Of a passport.", inExample: false) { $0.passport.map(get) }
        }
        return .object(
            Field("card", .text(example: "card-2"), "The name for sim.insert.") { $0.name },
            .optional("serialNumber", .text(example: sample.serialNumber), ton) { $0.papers?.serialNumber },
            .optional("authenticationPassword", .hex(bytes: 128, example: sample.password.hex), ton) {
                $0.papers?.password
            },
            .optional("commonSecret", .hex(bytes: 32, example: sample.commonSecret.hex), ton) {
                $0.papers?.commonSecret
            },
            .optional("initialVector", .hex(bytes: 16, example: sample.initialVector.hex), ton) {
                $0.papers?.initialVector
            },
            ofPassport("documentNumber") { String($0.mrz.documentNumber.map { $0 == " " ? "<" : $0 }) },
            ofPassport("dateOfBirth") { $0.mrz.dateOfBirth }, ofPassport("dateOfExpiry") { $0.mrz.dateOfExpiry },
            ofPassport("mrz") { $0.mrz.lines.joined(separator: "\n") }, ofPassport("can") { $0.can },
            ofPassport("csca") { $0.csca.text })
    }
}
