import Desk
import JSON
import JSONRPC
import Keyring
import Posix
import SmartCard
import Store

/// All that one application adds to the worker. Its methods, its steps in chains, its kind in `card.identify`, its
/// virtual cards and its lines in `doctor` follow from this.
///
/// Its error kinds are those that its operations declare. Any error but a `CardError` must be a `WireError`.
package protocol Application: Sendable {
    /// The prefix of its methods' names, and its name among the `applications` of `card.identify`.
    static var name: String { get }
    /// Further prefixes of its methods' names.
    static var otherNamespaces: [String] { get }
    /// The `kind` of the card that it shares with other applications. Nil if it has its card to itself.
    static var sharedKind: String? { get }

    /// The cards that `--simulate` and `virtual-card` know by name.
    static var samples: [SampleCard] { get }

    /// How `sim.create` makes its cards.
    static var virtualKind: VirtualKind? { get }

    /// Entries for the OpenRPC document.
    static var notifications: [JSON] { get }

    /// The schemas of what it adds to the `data` of its errors.
    static var errorMembers: JSONObject { get }

    /// Recognises its card, by harmless commands. Nil if it has no card.
    static var probe: (@Sendable (CardConnection) throws -> Bool)? { get }

    /// Whether a card that has only memory, and so answers no probe, is of its kind.
    static var ownsStorageTags: Bool { get }
    /// The ways in which `reader.subscribe` can have it read each card that comes.
    static var scanners: [(name: String, value: any CardScanner)] { get }

    /// What `doctor` calls a card of its kind, on which these applications answer.
    static func describeCard(with applications: [String]) -> String

    /// What `doctor` notes about a card that has this application. `call` returns a method's result for that card.
    static func adviceForCard(calling call: (_ method: String) -> JSON?) -> [String]

    /// Called once before any thread starts, which is the only time at which the environment may be changed.
    static func prepareProcess()

    /// Every worker makes every application as it starts, so this must be quick and touch nothing.
    init(_ environment: Environment)

    /// Built once, for the first request that needs them.
    var operations: [Operation] { get }

    /// Its keys, as `key.*` reaches them. Nil if it has none.
    var keyHolder: (any KeyHolder)? { get }

    /// For `doctor`. Finding them must change nothing, and spend no try.
    var findings: [Finding] { get }

    /// For `doctor`: what is wrong with its part of the home, and the remedy.
    var homeProblem: String? { get }
}

extension Application {
    package static var otherNamespaces: [String] { [] }
    package static var sharedKind: String? { nil }
    package static var samples: [SampleCard] { [] }
    package static var virtualKind: VirtualKind? { nil }
    package static var notifications: [JSON] { [] }
    package static var probe: (@Sendable (CardConnection) throws -> Bool)? { nil }
    package static var errorMembers: JSONObject { [:] }
    package static var ownsStorageTags: Bool { false }
    package static var scanners: [(name: String, value: any CardScanner)] { [] }
    package static func describeCard(with applications: [String]) -> String { "\(name) card" }
    package static func adviceForCard(calling call: (String) -> JSON?) -> [String] { [] }
    package static func prepareProcess() {}
    package var keyHolder: (any KeyHolder)? { nil }
    package var findings: [Finding] { [] }
    package var homeProblem: String? { nil }
}

/// What a worker gives to each application.
package struct Environment: Sendable {
    package let home: Home
    package let readers: Readers
    /// The name of the sample card that `--simulate` has put on the reader.
    package let sample: String?
    package let machine: Machine

    package init(home: Home, readers: Readers, sample: String?, machine: Machine) {
        self.home = home
        self.readers = readers
        self.sample = sample
        self.machine = machine
    }
}

/// What applications may use of the machine, besides its readers. By default that is nothing.
package struct Machine: Sendable {
    enum Access { case none, simulated, full }

    /// In a simulation, an application uses only what the user has named.
    let access: Access
    let keyring: Keyring

    package init() {
        access = .none
        keyring = Keyring(unless: .turnedOff)
    }

    package init(isSimulated: Bool) {
        access = isSimulated ? .simulated : .full
        keyring = Keyring(unless: Process.environment("CARDPIPE_KEYRING")?.lowercased() == "off" ? .turnedOff : nil)
    }

    var isSimulated: Bool { access != .full }
}

/// One line of `doctor`.
package struct Finding: Sendable {
    package enum Level: String, Sendable {
        case ok
        /// Only some features need it.
        case note
        case fail
    }

    package let level: Level
    package let subject: String
    /// For anything but `ok`, it says what to do.
    package let text: String

    package init(_ level: Level, _ subject: String, _ text: String) {
        self.level = level
        self.subject = subject
        self.text = text
    }
}
