import Desk
import JSON
import JSONRPC
import OATH
import Simulator
import SmartCard

/// `oath.*`: one-time passwords whose secrets stay on the key.
struct OATHApplication: Application {
    static let name = "oath"
    static let sharedKind: String? = SecurityKeyChip.kind
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { connection in
        try SecurityKey.answers { try OATHCard(on: connection).select() }
    }

    private static let sampleName = "cardpipe:demo"
    /// A key stores 64 bytes, each of which may have been shown as U+FFFD.
    private static let accountName = ValueType<String>.text(bytes: 1...192)
    private static let password = Param(
        "password", ValueType.text(bytes: 1...1024).secret, "If the key's accounts have one."
    )
    .optional.namedOnly

    init(_ environment: Environment) {}

    var operations: [Operation] { [list, getCodes, add, delete] }

    private var list: Operation {
        let account = Shape<Credential>.object(
            Field("name", .text(example: Self.sampleName), "What the other methods know it by.", \.name),
            .optional("issuer", .text(example: "cardpipe"), nil, \.issuer),
            Field("account", .text(example: "demo"), nil, \.holder),
            Field("type", .anyCase, nil, \.kind),
            .optional("period", .integer(example: 30), "Of TOTP, in seconds.", \.period)
        ).titled("OathAccount")
        return operation("list", "Lists the accounts.", returns: .object(Field("accounts", account.list) { $0 })) { _ in
            { try $0.credentials() }
        }
    }

    private var getCodes: Operation {
        let names = Param("names", Self.accountName.list(count: 0...256), "Only these, in this order. By default, all.")
            .optional
        let time = Param("time", .integer(0...99_999_999_999), "In Unix seconds. By default, now.", example: 59)
            .optional.namedOnly
        let code = Shape<Code>.object(
            Field("name", .text(example: Self.sampleName), nil, \.credential.name),
            .optional(
                "code", .text(example: "287082"), "An HOTP or a touch account gives one only if it is named.", \.digits),
            .optional("validUntil", .integer(example: 60), "Of a TOTP code, in Unix seconds.", \.validUntil)
        ).titled("OathCode")
        return operation(
            "getCodes", "Computes codes. An HOTP code is never computed twice.", params: infos(names, time),
            returns: .object(Field("codes", code.list) { $0 }), errors: [.notFound]
        ) { CodeRequest(names: try names.value(in: $0), time: try time.value(in: $0)).run }
    }

    private var add: Operation {
        let uri = Param(
            "uri", ValueType.template.secret, "What the service's QR code holds.",
            example: "otpauth://totp/Example:me?secret=JBSWY3DPEHPK3PXP")
        let touch = Param("touch", .boolean, "Whether each code needs a touch.").defaulting(to: false).namedOnly
        return operation(
            "add", "Stores an account. It never replaces one.", params: infos(uri, touch),
            returns: .object(Field("name", .text(example: "Example:me")) { $0 }), errors: [.alreadyExists]
        ) { arguments in
            let template = try uri.value(in: arguments)
            let needsTouch = try touch.value(in: arguments)
            return { card in
                try card.add(template, needsTouch: needsTouch)
                return template.credential.name
            }
        }
    }

    private var delete: Operation {
        let name = Param("name", Self.accountName, "As oath.list has it.", example: .string(Self.sampleName))
        return operation(
            "delete", "Erases an account, whose secret is then gone.", params: infos(name), returns: .nothing,
            errors: [.notFound]
        ) { arguments in
            let name = try name.value(in: arguments)
            return { try $0.delete(name) }
        }
    }

    /// `check` reads the method's own params, and returns what is to be done with the unlocked card.
    private func operation<Result>(
        _ name: String, _ summary: String, params: [ParamInfo] = [], returns result: Shape<Result>,
        errors: [ErrorKind] = [],
        check: @escaping (Arguments) throws -> (OATHCard) throws -> Result
    ) -> Operation {
        let declaration = Declaration(
            "oath.\(name)", summary, params: params + infos(Self.password), returns: result,
            errors: errors + [.wrongSecret] + SecurityKey.errors)
        return Operation(declaration, needs: .card(application: OATHCard.name)) { arguments in
            let password = try Self.password.value(in: arguments)
            let work = try check(arguments)
            return .tap { tap in
                let card = tap.connection.session { OATHCard(on: tap.connection) }
                try card.open(password: password)
                return .done(result.encode(try work(card)))
            }
        }
    }
}

extension ValueType<CredentialTemplate> {
    fileprivate static var template: Self {
        let text = ValueType<String>.text(bytes: 1...8192)
        return Self("an otpauth:// URI of up to 8192 bytes", schema: text.schema) { json throws(InvalidValue) in
            let uri = try text.decode(json)
            do throws(CredentialTemplate.Flaw) { return try CredentialTemplate(uri: uri) } catch {
                throw InvalidValue(error.problem)
            }
        }
    }
}
