import Desk
import Methods
import Posix
import Store

/// How a worker is set up.
package struct Configuration: Sendable {
    package typealias PINMode = PINPrompt.Mode

    /// What `--simulate` takes for a reader without a card.
    package static let noCard = "none"

    package var applications = standardApplications
    /// Nil for the machine's own readers.
    package var simulation: Simulation?
    package var homePath: Path?
    /// Where virtual cards outlast the process.
    package var cardsPath: Path?
    /// Ctrl-C at a terminal reaches a host and its worker alike. The worker must stay on that terminal, for pinentry.
    package var ignoresSIGINT = false
    /// Adds the one method that only age needs.
    package var isAgePlugin = false
    package var desk = Desk.Settings()
    private(set) var machine = Machine()

    package init() {}

    package var samples: [SampleCard] { applications.flatMap { $0.samples } + [.scripted] }

    /// Uses a virtual reader that holds the sample card of this name, if there is one.
    package mutating func simulate(_ sample: String) throws {
        simulation = try Simulation(samples.first { $0.name == sample }, in: cardFolder)
    }

    var cardFolder: VirtualCardFolder? { cardsPath.map { VirtualCardFolder(at: $0, for: applications) } }

    /// Lets the applications use the machine. It must come after `simulate`, and before any thread starts.
    package mutating func findMachine() {
        machine = Machine(isSimulated: simulation != nil)
        for application in applications { application.prepareProcess() }
    }

    /// A simulation never touches the user's own keys unless it is told where they are.
    package var home: Home { homePath.map(Home.folder) ?? (simulation == nil ? .fromEnvironment : .memory) }
}
