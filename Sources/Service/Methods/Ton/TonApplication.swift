import Desk
import JSON
import JSONRPC
import Keyring
import Posix
import Simulator
import SmartCard
import Store
import TonCard

/// The TON Labs NFC security card.
struct TonApplication: Application {
    static let name = "ton"
    static var errorMembers: JSONObject { RPCError.tonMembers }
    static let probe: (@Sendable (CardConnection) throws -> Bool)? = { try TonCard.isPresent(on: $0) }

    static var samples: [SampleCard] {
        [
            SampleCard("ton", like: ["kind": "ton"]) { try TonFactory.sampleCard(.active) },
            SampleCard("ton-new", like: ["kind": "ton", "state": "new"]) { try TonFactory.sampleCard(.new) },
        ]
    }

    static var virtualKind: VirtualKind? { .ton }

    private let methods: TonMethods

    init(_ environment: Environment) {
        let machine = environment.machine
        let keys = MACKeys(
            in: environment.home, keyring: machine.isSimulated ? Keyring(unless: .simulating) : machine.keyring)
        methods = TonMethods(
            keys: keys, readers: environment.readers,
            sampleKey: environment.sample == "ton" ? SampleKey(for: keys.files, in: environment.home) : nil)
    }

    var operations: [Operation] { methods.operations }
    var keyHolder: (any KeyHolder)? { TonKeys(macKeys: methods.keys, sampleKey: methods.sampleKey) }
    var homeProblem: String? { methods.keys.files.problem }

    var findings: [Finding] {
        let cards = methods.keys.files.readableCards
        let remedy = "ton.createKeyForHmac stores it again, sealed if there is a keyring."
        let inClear = cards.filter { $0.card.clearKey != nil }.map {
            Finding(.note, "TON card \($0.serial)", "Its MAC key lies in clear. \(remedy)")
        }
        let sealed = cards.compactMap { serial, card in card.sealedKey.map { ("TON card \(serial)", $0.wrappingKeyID) }
        }
        return inClear + Finding.ofLostWrappingKeys(sealed, in: methods.keys.keyring, remedy: remedy)
    }
}

/// The MAC key of the sample card, which `--simulate ton` promises to know. The first `ton.*` operation stores it.
final class SampleKey: Sendable {
    private let files: MACKeyFiles
    private let needsDisk: Bool
    private let isPending = Monitor(true)

    init(for files: MACKeyFiles, in home: Home) {
        self.files = files
        needsDisk = home != .memory
    }

    /// `phase`, with storing the key in front of it while that is still to do.
    func storing(before phase: Phase, on queue: HostQueue) -> Phase {
        if !needsDisk { store() }
        guard isPending.read({ $0 }) else { return phase }
        return .prepare(on: queue) { _ in
            self.store()
            return phase
        }
    }

    /// A home that cannot take the key stops nothing here: the requests that need it will say what is wrong.
    private func store() {
        let activationData = ActivationData.sample
        guard isPending.read({ $0 }), let serial = SerialNumber(activationData.serialNumber) else { return }
        do {
            let key = try MACKey(password: activationData.password, commonSecret: activationData.commonSecret)
            if try !files.hasKey(for: serial) {
                try files.update(serial, for: nil) { card in
                    guard card.secret == nil else { return }
                    card.record.key = CardRecord.Key(id: try key.id, trust: .accepted)
                    card.secret = .clear(key)
                }
            }
        } catch {
            Log.write(RPCError(mapping: error).message)
        }
        isPending.withLock { $0 = false }
    }
}
