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
        let names = Param(
            "names", Self.accountName.list(count: 0...256),
            "Only these, in this order. A part of a name will do, if one account fits."
        )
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
            "uri", ValueType.text(bytes: 1...16_384).secret,
            "What a QR code holds: a service's, or one of Google Authenticator's export.",
            example: "otpauth://totp/Example:me?secret=JBSWY3DPEHPK3PXP"
        ).optional
        let name = Param("name", Self.accountName, "ISSUER:ACCOUNT, for a secret, or in place of the URI's.").optional
            .namedOnly
        let secret = Param(
            "secret", ValueType.text(bytes: 1...1024).secret, "In place of uri: base32, as a site shows it."
        ).optional.namedOnly
        let touch = Param("touch", .boolean, "Whether each code needs a touch.").defaulting(to: false).namedOnly
        let added = Shape<String>.text(example: "Example:me")
        let result = Shape<[String]>.object(
            Field("name", added, "The first of names.") { $0.first ?? "" },
            Field("names", added.list, "All that were added.") { $0 })
        return operation(
            "add", "Stores an account, or all of an export. It never replaces one.",
            params: infos(uri, name, secret, touch),
            returns: result, errors: [.alreadyExists]
        ) { arguments in
            let templates = try Self.templates(
                uri: uri.value(in: arguments), name: name.value(in: arguments), secret: secret.value(in: arguments))
            let needsTouch = try touch.value(in: arguments)
            return { try $0.add(templates, needsTouch: needsTouch) }
        }
    }

    private static func templates(uri: String?, name: String?, secret: String?) throws(RPCError) -> [CredentialTemplate]
    {
        func reading<Value>(_ param: String, _ read: () throws -> Value) throws(RPCError) -> Value {
            do { return try read() } catch {
                let problem = (error as? CredentialTemplate.Flaw)?.problem ?? ""
                throw .invalidParam(param, "The param \(param.quoted) must describe an account, but \(problem).")
            }
        }
        switch (uri, name, secret) {
        case (let uri?, _, nil):
            return try reading("uri") { try CredentialTemplate.all(inURI: uri, name: name) }
        case (nil, let name?, let secret?):
            let bytes = try reading("secret") { try CredentialTemplate.secret(fromBase32: secret) }
            return [try reading("name") { try CredentialTemplate(name: name, secret: bytes) }]
        default:
            let missing = name != nil ? "secret" : secret != nil && uri == nil ? "name" : "uri"
            throw .invalidParam(missing, "Give either uri, or name and secret.")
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
