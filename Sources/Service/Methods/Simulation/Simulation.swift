import JSONRPC
import Simulator
import SmartCard

/// What `--simulate` puts in place of the machine's readers.
package struct Simulation: Sendable {
    package let sample: SampleCard?
    private let reader: VirtualReader

    /// A `reader` of the caller's own lets its cards outlive the worker.
    package init(_ sample: SampleCard?, on reader: VirtualReader = VirtualReader()) {
        self.sample = sample
        self.reader = reader
    }

    /// Puts the sample card on the reader.
    package func start() -> any ReaderSystem {
        if let sample { reader.insert(reader.add(VirtualCard(deferring: sample.make), named: "default")) }
        return reader
    }

    /// `sim.*`.
    package func methods(for applications: [any Application.Type]) -> [Method] {
        [CardCreation(for: applications).method(adding: reader)] + SimulatorMethods.methods(reader)
    }
}
