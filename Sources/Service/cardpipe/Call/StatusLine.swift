import JSON
import JSONRPC
import Posix

/// Shows a call's notifications on stderr: its prompts, and on a terminal a bar for its progress.
struct StatusLine {
    private static let barWidth = 30
    private static let eraseToEnd = "\u{1B}[K"

    private let showsProgress: Bool
    private var hasBar = false

    /// A bar would run into the lines of a trace.
    init(isTracing: Bool) { showsProgress = !isTracing && Descriptor.standardError.isTerminal }

    mutating func show(_ notification: JSON) {
        let params = notification["params"]
        if let prompt = params?["message"]?.string {
            clear()
            for line in prompt.split(separator: "\n") { Log.write(String(line)) }
        } else if showsProgress, let value = params?["value"], let done = value["done"]?.integer,
            let total = value["total"]?.integer, total > 0
        {
            let bar = String((0..<Self.barWidth).map { $0 < Self.barWidth * done / total ? "#" : "." })
            overwrite(with: "[\(bar)] \(value["message"]?.string ?? "")")
        }
    }

    mutating func clear() { if hasBar { overwrite(with: "") } }

    private mutating func overwrite(with text: String) {
        try? Descriptor.standardError.write(Array("\r\(text)\(Self.eraseToEnd)".utf8))
        hasBar = !text.isEmpty
    }
}
