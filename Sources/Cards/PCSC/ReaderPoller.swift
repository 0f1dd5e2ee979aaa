import CPCSC
import SmartCard

/// Follows the readers of one run of pcscd.
struct ReaderPoller {
    private struct Entry {
        let name: [CChar]
        /// pcscd's flags, with its count of card events in the upper half.
        var state = DWORD(SCARD_STATE_UNAWARE)
        var card: Reader.Card?
    }

    /// The pseudo-reader whose state changes when a reader is plugged in or out.
    private static let hotPlug = Array(#"\\?PnP?\Notification"#.utf8CString)

    /// A reader plugged in between the listing and the wait goes unreported, so no wait is endless.
    private static let longestWaitMilliseconds: DWORD = 3000

    private let context: Context
    private var entries: [Entry] = []
    private var hasReported = false

    init() throws(ReaderError) { context = try Context() }

    /// The readers as they are, at first; later, once they may have changed.
    mutating func next(numbering insertions: inout Int) throws(ReaderError) -> [Reader] {
        if hasReported { _ = try query(entries + [Entry(name: Self.hotPlug)], wait: Self.longestWaitMilliseconds) }
        hasReported = true

        var states: [SCARD_READERSTATE]?
        while states == nil {
            entries = try context.readerNames().map { name in entries.first { $0.name == name } ?? Entry(name: name) }
            states = entries.isEmpty ? [] : try query(entries.map { Entry(name: $0.name) }, wait: 0)
        }
        for (index, state) in (states ?? []).enumerated() {
            let isSameCard = entries[index].card != nil && entries[index].state >> 16 == state.dwEventState >> 16
            if state.dwEventState & DWORD(SCARD_STATE_PRESENT) == 0 {
                entries[index].card = nil
            } else if !isSameCard {
                insertions += 1
                let atr = withUnsafeBytes(of: state.rgbAtr) { Array($0.prefix(Int(state.cbAtr))) }
                entries[index].card = Reader.Card(atr: ATR(atr), insertion: insertions)
            }
            entries[index].state = state.dwEventState & ~DWORD(SCARD_STATE_CHANGED)
        }
        return entries.map { entry in
            Reader(
                name: String(decoding: entry.name.dropLast().map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self),
                card: entry.card)
        }
    }

    /// Waits for a reader to differ from its entry. Nil if one of them no longer exists.
    private func query(_ entries: [Entry], wait: DWORD) throws(ReaderError) -> [SCARD_READERSTATE]? {
        let names = entries.map { entry in
            let name = UnsafeMutableBufferPointer<CChar>.allocate(capacity: entry.name.count)
            _ = name.initialize(from: entry.name)
            return name
        }
        defer { for name in names { name.deallocate() } }
        var states = zip(entries, names).map { entry, name in
            var state = SCARD_READERSTATE()
            state.szReader = UnsafePointer(name.baseAddress)
            state.dwCurrentState = entry.state
            return state
        }
        let code = SCardGetStatusChange(context.handle, wait, &states, DWORD(states.count))
        if code == SCARD_E_UNKNOWN_READER { return nil }
        if code != SCARD_E_TIMEOUT { try check(code) }
        return states
    }
}
