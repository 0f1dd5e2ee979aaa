import JSON
import JSONRPC
import Passport
import Simulator

/// `sim.create` for passports.
enum PassportCreation {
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
        Param("dg2Bytes", .integer(0...LDSFile.sizeLimit), "Passport: the size to fill DG2 up to."), 0)
    private static let portrait = option(
        Param<PassportOptions.Portrait>("portrait", .anyCase, "Passport: its encoding."), "jpeg")
    private static let expired = option(Param("expired", .boolean, "Passport: whether it ran out in 2020."), false)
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

    static var kind: VirtualKind {
        func member(_ name: String, _ get: @escaping @Sendable (IssuedPassport) -> String) -> Field<IssuedPassport> {
            .optional(name, .text(example: ""), "Of a passport.", inExample: false, get)
        }
        let params = infos(
            access, mapping, cipher, group, chipAuthentication, activeAuthentication, extendedLength, portraitSize,
            portrait, expired, quirks, files)
        let issued = [
            member("documentNumber") { String($0.mrz.documentNumber.map { $0 == " " ? "<" : $0 }) },
            member("dateOfBirth") { $0.mrz.dateOfBirth },
            member("dateOfExpiry") { $0.mrz.dateOfExpiry },
            member("mrz") { $0.mrz.lines.joined(separator: "\n") },
            member("can") { $0.can },
            member("csca") { $0.csca.text },
        ]
        return VirtualKind(PassportChip.self, params: params, issued: issued) { arguments in
            let passport = try PassportFactory.issue(options(in: arguments))
            return (passport.card, passport)
        }
    }

    private static func options(in arguments: Arguments) throws(RPCError) -> PassportOptions {
        var options = PassportOptions()
        options.access = try access.value(in: arguments)
        options.mapping = try mapping.value(in: arguments)
        options.cipher = try cipher.value(in: arguments)
        options.group = try group.value(in: arguments)
        options.hasChipAuthentication = try chipAuthentication.value(in: arguments)
        options.activeKey = try activeAuthentication.value(in: arguments)
        options.extendedLength = try extendedLength.value(in: arguments)
        options.portraitGroupSize = try portraitSize.value(in: arguments)
        options.portrait = try portrait.value(in: arguments)
        options.hasExpired = try expired.value(in: arguments)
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
}
