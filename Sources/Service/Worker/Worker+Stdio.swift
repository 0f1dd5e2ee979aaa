import JSONRPC
import Posix

extension Worker {
    /// Serves stdin and stdout until the input ends, the output closes or a signal comes.
    package static func serveStdio(_ configuration: Configuration) throws -> Never {
        let shutdown = Monitor<Shutdown?>(nil)
        let outbox = Outbox(.standardOutput) { error in
            if !error.isClosedPipe { Log.write("cannot write to stdout: \(error)") }
            spawnThread {
                shutdown.read { $0 }?.abort()
                Process.exit(error.isClosedPipe ? 0 : 1)
            }
        }
        try Process.onTermination(orHangUpOf: .standardOutput, ignoresSIGINT: configuration.ignoresSIGINT) {
            let start = Instant.now
            spawnThread {
                // Whatever is stuck, the promise of one second holds.
                sleep(for: .milliseconds(900))
                Process.exit(0)
            }
            shutdown.read { $0 }?.abort()
            outbox.finish(by: start + .milliseconds(800))
            Process.exit(0)
        }

        let worker = Worker(configuration, sink: outbox)
        shutdown.withLock { $0 = worker.shutdown }
        let input = Result { try worker.server.serve(.standardInput, answeringIn: outbox) }
        worker.shutdown.drain()
        let failure = outbox.finish()
        if case .failure(let error) = input { Log.write("cannot read stdin: \(error)") }
        Process.exit((try? input.get()) == nil || failure?.isClosedPipe == false ? 1 : 0)
    }
}
