import JSONRPC
import PCSC
import Simulator

/// The method tables, the readers and the keys, put together behind one server.
package struct Worker {
    package static let version = "0.1.0"

    let server: Server
    let shutdown: Shutdown

    /// A simulation runs on `virtualReader`, whose cards can thus outlive the worker.
    init(_ configuration: Configuration, sink: any MessageSink, virtualReader: VirtualReader = VirtualReader()) {
        let simulator = configuration.simulation == nil ? nil : virtualReader
        if let card = configuration.simulation?.card() {
            virtualReader.insert(virtualReader.add(card, named: "default"))
        }
        let readers = Readers(system: simulator ?? PCSCReaders(), sink: sink, isTracing: configuration.isTracing)
        let vault = VaultQueue(sink: sink)

        let router = Router()
        router.add("rpc.") { ServerMethods.discovery { Self.openRPC } }
        router.add("server.") { ServerMethods.methods(isSimulated: simulator != nil) }
        router.add([.ton(configuration, readers: readers), .passport(configuration)], servedBy: readers)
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
    package static var declarations: [Declaration] { LocalHost(Configuration(simulation: .empty)).declarations }

    package static var openRPC: JSON {
        let info: JSON = [
            "title": "cardpipe", "version": .string(version), "license": ["name": "MIT"],
            "description": "Smart cards over JSON-RPC 2.0 on stdio. The sim.* methods exist only with --simulate.",
        ]
        return OpenRPC.document(
            info: info, methods: declarations, notifications: Notifications.descriptions, errors: ErrorKind.all)
    }
}
