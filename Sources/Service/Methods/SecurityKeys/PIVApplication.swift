import Desk
import JSON
import LibCrypto
import PIV
import Simulator
import SmartCard

/// PIV, on a security key or a government's card. It also brings the virtual key that has all three applications.
struct PIVApplication: Application {
    static let name = "piv"
    static let sharedKind: String? = SecurityKeyChip.kind
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { connection in
        try SecurityKey.answers { try PIVCard(on: connection).open() }
    }

    static func describeCard(with applications: [String]) -> String {
        "security key with \(applications.joined(separator: ", "))"
    }
    static func adviceForCard(calling call: (_ method: String) -> JSON?) -> [String] {
        let names = ["pin": "PIN", "puk": "PUK", "managementKey": "management key"]
        let secrets = (call("piv.getInfo")?["factorySecrets"]?.array ?? []).compactMap { names[$0.string ?? ""] }
        guard !secrets.isEmpty else { return [] }
        return [
            "PIV still has the factory's \(secrets.joined(separator: ", ")). cardpipe call piv.setUp replaces them."
        ]
    }

    static var samples: [SampleCard] { [SecurityKey.sample] }
    static var virtualKind: VirtualKind? { SecurityKey.virtualKind }

    init(_ environment: Environment) {}

    var operations: [Operation] { PIVMethods().operations }
    var keyHolder: (any KeyHolder)? { PIVKeys() }
}

/// `piv:SLOT`.
private struct PIVKeys: KeyHolder {
    var needs: Operation.Needs { .card(application: PIVCard.name) }
    var naming: String { "piv:9a, 9c, 9d, 9e, or 82 to 95" }

    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase? {
        Slot(id).map { slot in
            .tap { tap in
                let pin = use.pinSource(of: PIVApplication.name, tap.request)
                return try work(PIVSigner(tap.openPIV(serialNumber: use.serialNumber), slot: slot, pin: pin))
            }
        }
    }

    func keys(on tap: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard let card = try tap?.openPIV() else { return [] }
        return try Self.survey(Slot.all) { slot in try card.key(in: slot).map { try card.describe($0, in: slot) } }
    }
}

extension Tap {
    func openPIV(serialNumber: String? = nil) throws -> PIVCard {
        let card = connection.session { PIVCard(on: connection) }
        try card.open(serialNumber: serialNumber)
        return card
    }
}
