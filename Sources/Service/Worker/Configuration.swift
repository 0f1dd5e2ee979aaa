import Posix
import Simulator
import Vault

/// How a worker is set up.
package struct Configuration: Sendable {
    /// The card that a simulated reader starts with.
    package enum Simulation: String, CaseIterable, Sendable {
        case ton
        case tonNew = "ton-new"
        case passport
        case empty = "none"

        func card() -> VirtualCard? {
            switch self {
            case .ton: VirtualCard { try TonFactory.sampleCard(.active) }
            case .tonNew: VirtualCard { try TonFactory.sampleCard(.new) }
            case .passport: VirtualCard { try PassportFactory.sample().card }
            case .empty: nil
            }
        }
    }

    /// Nil for the machine's own readers.
    package var simulation: Simulation?
    package var homePath: String?
    package var isTracing = false

    var tpmAddress: TPMAddress?

    package init(simulation: Simulation? = nil) { self.simulation = simulation }

    /// Lets the vault use the machine's TPM; in a simulation, only one that the user has named. This changes the
    /// environment, so it must come before any thread starts.
    package mutating func findTPM() {
        let address = TPMAddress.fromEnvironment()
        tpmAddress = simulation == nil || address.isExplicit ? address : nil
    }

    /// Nil if keys stay in memory. A simulation never touches the user's own keys unless it is told where they are.
    var home: Home? { homePath.map(Home.init) ?? (simulation == nil ? .fromEnvironment : nil) }
}
