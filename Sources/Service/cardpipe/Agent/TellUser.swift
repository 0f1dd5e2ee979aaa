import Posix

/// Writes to stderr and, where `notify-send` exists, to the desktop, since nobody watches an agent's terminal.
func tellUser(_ text: String) {
    Log.write(text)
    // A client that fails in a loop must not start programs without end.
    guard
        openNotices.withLock({ count in
            defer { count = min(count + 1, maxOpenNotices) }
            return count < maxOpenNotices
        })
    else { return }
    // The desktop reads the text as markup, and notify-send itself obeys backslashes.
    let escapes: [Unicode.Scalar: String] = ["&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\"]
    let body = text.printable.unicodeScalars.map { escapes[$0] ?? String($0) }.joined()
    @Sendable func show() {
        defer { openNotices.withLock { $0 -= 1 } }
        let deadline = Instant.now + .seconds(5)
        let program = try? ChildProcess(Path("notify-send"), arguments: ["--", "cardpipe", body])
        _ = try? program?.readLine { if Instant.now > deadline { throw CommandError(description: "no answer") } }
    }
    do { try spawnOptionalThread(show) } catch { openNotices.withLock { $0 -= 1 } }
}

private let maxOpenNotices = 8
private let openNotices = Monitor(0)
