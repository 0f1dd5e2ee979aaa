import Desk
import JSONRPC
import Posix
import Simulator
import SmartCard
import Store
import TonCard

/// The TON Labs NFC security card.
struct TonApplication: Application {
    static let name = "ton"
    static let probe: (@Sendable (any CardLine) throws -> Bool)? = { try TonCard.isPresent(on: $0) }

    static var samples: [SampleCard] {
        [
            SampleCard("ton", like: ["kind": "ton"]) { try TonFactory.sampleCard(.active) },
            SampleCard("ton-new", like: ["kind": "ton", "state": "new"]) { try TonFactory.sampleCard(.new) },
        ]
    }

    static var virtualKind: VirtualKind? { .ton }

    private let methods: TonMethods

    init(_ environment: Environment) {
        let keyring = Keyring(in: environment.home)
        methods = TonMethods(
            keyring: keyring, readers: environment.readers,
            sampleKey: environment.sample == "ton" ? SampleKey(for: keyring, in: environment.home) : nil)
    }

    var operations: [Operation] { methods.operations }
    var keyHolder: (any KeyHolder)? { TonKeys(keyring: methods.keyring, sampleKey: methods.sampleKey) }
    var homeProblem: String? { methods.keyring.problem }
}

/// The MAC key of the sample card, which `--simulate ton` promises to know. The first `ton.*` operation stores it.
final class SampleKey: Sendable {
    private let keyring: Keyring
    private let needsDisk: Bool
    private let isPending = Monitor(true)

    init(for keyring: Keyring, in home: Home) {
        self.keyring = keyring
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
        let papers = TonCardPapers.sample
        guard isPending.read({ $0 }), let serial = SerialNumber(papers.serialNumber) else { return }
        do {
            try keyring.adopt(MACKey(password: papers.password, commonSecret: papers.commonSecret), for: serial)
        } catch {
            Log.write(RPCError(mapping: error).message)
        }
        isPending.withLock { $0 = false }
    }
}
