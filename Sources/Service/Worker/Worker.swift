import Desk
import JSON
import JSONRPC
import LibCrypto
import Methods
import PCSCLite

/// The applications, the readers and the desk, put together behind one server.
package struct Worker {
    package static let version = "0.3.0"

    let server: Server
    let shutdown: Shutdown
    let applications: [any Application]

    init(_ configuration: Configuration, sink: any MessageSink) {
        preloadLibcrypto()
        let simulation = configuration.simulation
        let readers = Readers(
            system: simulation?.system ?? PCSCReaders(), sink: sink, settings: configuration.desk)
        let environment = Environment(
            home: configuration.home, readers: readers, sample: simulation?.sample?.name, machine: configuration.machine
        )
        applications = configuration.applications.map { $0.init(environment) }

        let router = Router()
        router.add("rpc.") { ServerMethods.discovery { configuration.openRPC } }
        router.add("server.ping") { [ServerMethods.ping] }
        router.add("server.info") { [ServerMethods.info(isSimulated: simulation != nil)] }
        router.add(applications, servedBy: readers, isAgePlugin: configuration.isAgePlugin)
        if let simulation {
            router.add("sim.") { simulation.methods(for: configuration.applications, seenBy: readers) }
        } else {
            router.explainMissing = { $0.hasPrefix("sim.") ? "The sim.* methods exist only with --simulate." : nil }
        }
        server = Server(router: router, sink: sink)
        shutdown = Shutdown(calls: server.control, readers: readers)
    }
}

extension Configuration {
    /// Every method that a worker with these applications can have, simulated or not.
    package var declarations: [Declaration] {
        var simulated = self
        simulated.simulation = .empty
        return LocalHost(simulated).worker.read(\.server.router.declarations)
    }

    package var openRPC: JSON {
        let info: JSON = [
            "title": "cardpipe", "version": .string(Worker.version), "license": ["name": "MIT"],
            "description": "Smart cards over JSON-RPC 2.0 on stdio. The sim.* methods exist only with --simulate.",
        ]
        let errorMembers = applications.reduce(JSONObject([])) { $0.merging($1.errorMembers) }
        return OpenRPC.document(
            info: info, methods: declarations,
            notifications: Notifications.descriptions + [CardIdentity.notification(for: applications).description]
                + applications.flatMap { $0.notifications }
        ) { ErrorData.schema(of: $0, ofApplications: errorMembers) }
    }

    /// The sample card of this name or, with `options`, a new one like it. Nil if there is no such sample.
    package func virtualCard(_ name: String, options: ((Declaration) throws -> JSONObject)?) throws -> PresentedCard? {
        guard let sample = samples.first(where: { $0.name == name }) else { return nil }
        guard let options else { return try PresentedCard(sample, in: cardFolder) }
        return try PresentedCard(like: sample, in: cardFolder, of: applications, options: options)
    }
}
