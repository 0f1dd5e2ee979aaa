import Posix
import Worker

/// `cardpipe` alone: the worker on stdin and stdout.
struct ServeCommand: Command {
    let configuration: Configuration

    func run() throws -> Int32 {
        if Descriptor.standardInput.isTerminal {
            Log.write("waiting for JSON-RPC requests, one a line. Ctrl-D ends; --help says more.")
        }
        try Worker.serveStdio(configuration)
    }
}
