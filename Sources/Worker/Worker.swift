import JSONRPC
import PCSC
import Posix
import Simulator
import SmartCard
import TonCard

/// The method tables, the readers and the keys, put together behind one server.
package final class Worker {
    package static let version = "0.1.0"

    /// Ends a worker's work. Any thread may use it.
    package struct Shutdown: Sendable {
        fileprivate let calls: Server.Control
        fileprivate let readers: Readers
        fileprivate let vault: VaultQueue

        /// Finishes what can be finished without a person, cancels the rest, and lets go of the cards.
        package func drain() {
            readers.desk.stopPrompting()
            vault.stopPrompting()
            readers.waits.cancelAll(with: .unattended)
            calls.waitUntilIdle()
            close(by: .now + .milliseconds(500))
        }

        /// Cancels everything, and lets go of the cards as far as the time allows.
        package func abort(by deadline: Instant) {
            calls.stop(because: "The worker was told to stop.", by: deadline)
            close(by: deadline)
        }

        private func close(by deadline: Instant) {
            readers.desk.close(by: deadline)
            vault.waitUntilIdle(by: deadline)
        }
    }

    package let server: Server
    package let shutdown: Shutdown

    /// A simulation runs on `virtualReader`, whose cards can thus outlive the worker.
    package init(_ configuration: Configuration, sink: any MessageSink, virtualReader: VirtualReader = VirtualReader())
        throws
    {
        let simulator = configuration.simulation == nil ? nil : virtualReader
        let readers = Readers(system: simulator ?? PCSCReaders(), sink: sink, isTracing: configuration.isTracing)
        let keyring = Keyring(store: configuration.home.map(TonRecordFiles.init) ?? MemoryRecordStore())
        if let simulator, let card = try configuration.simulation?.card() {
            simulator.insert(simulator.add(card, named: "default"))
        }
        if configuration.simulation == .ton { Self.adoptSampleKey(in: keyring) }

        let router = Router()
        router.add("rpc.") { ServerMethods.discovery(Self.openRPC) }
        router.add("server.") { ServerMethods.methods(isSimulated: simulator != nil) }
        router.add("reader.") { ReaderMethods.methods(readers) }
        router.add("card.") { CardMethods.methods(readers) }

        let ton = TonMethods(keyring: keyring) {
            readers.system.refresh()
            return (try? readers.events.snapshot.get().isEmpty) == false
        }
        let passport = PassportMethods(
            trust: TrustLoader(
                fallback: configuration.simulation == .passport ? try PassportFactory.sample().csca.text : nil))
        router.add("chain.") {
            [
                ChainRun.method(
                    at: readers.desk, operations: CardMethods.operations + ton.operations + passport.operations)
            ]
        }
        router.add("ton.") { ton.operations.map { $0.method(at: readers.desk) } }
        router.add("passport.") { passport.operations.map { $0.method(at: readers.desk) } }

        let vault = VaultQueue(sink: sink)
        router.add("vault.") {
            VaultMethods(keys: DeviceKeys(home: configuration.home, tpmAddress: configuration.tpmAddress), queue: vault)
                .methods
        }

        if let simulator {
            router.add("sim.") { SimulatorMethods.methods(simulator) }
        } else {
            router.explainMissing = { $0.hasPrefix("sim.") ? "The sim.* methods exist only with --simulate." : nil }
        }
        server = Server(router: router, sink: sink)
        shutdown = Shutdown(calls: server.control, readers: readers, vault: vault)
    }

    /// Every method that any worker can have.
    package static func declarations() throws -> [Declaration] {
        var configuration = Configuration()
        configuration.simulation = .empty
        return try LocalHost(configuration).worker.server.router.declarations
    }

    package static func openRPC() throws -> JSON {
        let info: JSON = [
            "title": "cardpipe", "version": .string(version), "license": ["name": "MIT"],
            "description": "Smart cards over JSON-RPC 2.0 on stdio. The sim.* methods exist only with --simulate.",
        ]
        return OpenRPC.document(
            info: info, methods: try declarations(), notifications: Notifications.descriptions, errors: ErrorKind.all)
    }

    /// A home that cannot take the key is no reason not to start: the requests that need it will say what is wrong.
    private static func adoptSampleKey(in keyring: Keyring) {
        let papers = TonCardPapers.sample
        guard let serial = SerialNumber(papers.serialNumber) else { return }
        do {
            try keyring.adopt(MACKey(password: papers.password, commonSecret: papers.commonSecret), for: serial)
        } catch {
            Log.write(RPCError(mapping: error).message)
        }
    }
}
