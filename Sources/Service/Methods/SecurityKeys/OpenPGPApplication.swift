import Desk
import JSON
import JSONRPC
import LibCrypto
import OpenPGP
import Simulator
import SmartCard

/// The OpenPGP card, whose keys gpg makes.
struct OpenPGPApplication: Application {
    static let name = "openpgp"
    static let sharedKind: String? = SecurityKeyChip.kind
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { connection in
        try SecurityKey.answers { try OpenPGPCard(on: connection).select() }
    }

    init(_ environment: Environment) {}

    var operations: [Operation] { [getInfo] }
    var keyHolder: (any KeyHolder)? { OpenPGPKeys() }

    private var getInfo: Operation {
        typealias Key = (role: KeyRole, slot: ApplicationData.KeySlot)
        let key = Shape<Key>.object(
            Field("key", .text(example: "openpgp:sign"), "Its name in key.*.") { "openpgp:\($0.role)" },
            Field("algorithm", .text(example: "Ed25519"), nil, \.slot.algorithmName),
            Field(
                "fingerprint", .hex(bytes: 20, example: String(repeating: "0", count: 40)), "As gpg has stored it.",
                \.slot.fingerprint)
        ).titled("OpenpgpKey")
        let result = Shape<(data: ApplicationData, tries: Int, keys: [Key])>.object(
            Field("serialNumber", .text(example: SecurityKey.sampleSerialNumber), nil, \.data.serialNumber),
            Field("version", .text(example: "3.4"), "Of the specification.", \.data.version),
            Field("pinTriesLeft", .integer(example: 3), nil, \.tries),
            Field("keys", key.list, "Those that the card has.", \.keys))
        let declaration = Declaration(
            "openpgp.getInfo", "Tells what the card holds. It needs no PIN.", params: infos(KeyParams.serialNumber),
            returns: result, errors: SecurityKey.errors)
        return Operation(declaration, needs: .card(application: OpenPGPCard.name)) { arguments in
            let serialNumber = try KeyParams.serialNumber.value(in: arguments)
            return .tap { tap in
                let card = tap.openPGPCard
                let data = try card.open(serialNumber: serialNumber)
                let keys = try KeyRole.allCases.filter(card.hasKey).map { (role: $0, slot: data[$0]) }
                return .done(result.encode((data, try card.pinTriesLeft(), keys)))
            }
        }
    }
}

/// `openpgp:sign`, `decrypt` and `authenticate`.
private struct OpenPGPKeys: KeyHolder {
    var needs: Operation.Needs { .card(application: OpenPGPCard.name) }
    var naming: String { "openpgp:sign, decrypt or authenticate" }

    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase? {
        guard let role = KeyRole(rawValue: id) else { return nil }
        switch use.purpose {
        case .describe: break
        case .sign, .requestCertificate: try role.check(isSigning: true)
        case .decrypt: try role.check(isSigning: false)
        }
        return .tap { tap in
            let card = tap.openPGPCard
            try card.open(serialNumber: use.serialNumber)
            let pin = use.pinSource(of: OpenPGPApplication.name, tap.request)
            return try work(OpenPGPSigner(card, role: role, pin: pin))
        }
    }

    func keys(on tap: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard let card = tap?.openPGPCard else { return [] }
        try card.open()
        return try Self.survey(KeyRole.allCases) { role in try card.publicKey(role).map { try card.describe($0, role) }
        }
    }
}

extension Tap {
    fileprivate var openPGPCard: OpenPGPCard { connection.session { OpenPGPCard(on: connection) } }
}
