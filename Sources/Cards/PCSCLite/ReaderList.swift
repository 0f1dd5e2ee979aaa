import CPCSC
import SmartCard

/// What pcscd has said of its readers, from one look to the next.
struct ReaderList {
    struct Entry: Sendable {
        /// As pcscd spells it. It comes from the reader's USB descriptor, and need not be UTF-8.
        let rawName: [CChar]
        var name = ""
        /// pcscd's flags, with its count of card events in the upper half.
        var state = DWORD(SCARD_STATE_UNAWARE)
        var occupant: Reader.Card?
    }

    private(set) var entries: [Entry] = []
    private var insertions = 0

    /// Must follow the end of a pcscd, since the next one counts its events from zero.
    mutating func forget() { entries = [] }

    mutating func look(through context: Context) throws(ReaderError) -> [Reader] {
        var names: [[CChar]] = []
        var states: [SCARD_READERSTATE]?
        while states == nil {
            names = try context.readerNames()
            states = names.isEmpty ? [] : try context.states(of: names.map { Entry(rawName: $0) }, waiting: 0)
        }
        let known = entries
        entries = []
        for rawName in names {
            entries.append(known.first { $0.rawName == rawName } ?? newEntry(rawName, beside: known))
        }

        // Requests prefer the card that came last. Among cards found together, that is the likeliest to have been tapped.
        let sightings = zip(entries.indices, (states ?? []).map(Sighting.init))
        for (index, sighting) in sightings.sorted(by: { $0.1.signsOfAHand < $1.1.signsOfAHand }) {
            entries[index].occupant = occupant(by: sighting, after: entries[index])
            entries[index].state = sighting.state
        }
        return entries.map { Reader(name: $0.name, occupant: $0.occupant) }
    }

    private func newEntry(_ rawName: [CChar], beside known: [Entry]) -> Entry {
        var name = String(decoding: rawName.dropLast().map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
        // Names that differ only in bytes that are not UTF-8 would be alike.
        while (known + entries).contains(where: { $0.name == name }) { name += "'" }
        return Entry(rawName: rawName, name: name)
    }

    private mutating func occupant(by sighting: Sighting, after entry: Entry) -> Reader.Card? {
        guard let atr = sighting.atr else { return nil }
        let hasStayed = entry.state >> 16 == sighting.events
        if hasStayed, let same = entry.occupant, same.isMute == atr.bytes.isEmpty { return same }
        insertions += 1
        let cameWithReader = entry.state == SCARD_STATE_UNAWARE || (hasStayed && entry.occupant?.mayBeFixed == true)
        return Reader.Card(atr: atr, insertion: insertions, mayBeFixed: cameWithReader && !atr.isContactless)
    }
}

/// One reader's state.
private struct Sighting {
    let state: DWORD
    /// Nil without a card, and empty for a mute one.
    let atr: ATR?

    init(_ raw: SCARD_READERSTATE) {
        state = raw.dwEventState & ~DWORD(SCARD_STATE_CHANGED)
        let size = state & DWORD(SCARD_STATE_MUTE) == 0 ? Int(raw.cbAtr) : 0
        let bytes = withUnsafeBytes(of: raw.rgbAtr) { Array($0.prefix(size)) }
        atr = state & DWORD(SCARD_STATE_PRESENT) == 0 ? nil : ATR(bytes)
    }

    /// How often pcscd has seen a card come or go.
    var events: DWORD { state >> 16 }

    var signsOfAHand: (Int, Int) { (atr?.isContactless == true ? 1 : 0, events > 0 ? 1 : 0) }
}

extension Context {
    /// The pseudo-reader whose state changes when a reader is plugged in or out.
    private static let hotPlug = ReaderList.Entry(rawName: Array(#"\\?PnP?\Notification"#.utf8CString))
    /// A reader plugged in between the listing and the wait goes unreported, so no wait is endless.
    private static let maxWaitMilliseconds: DWORD = 3000
    /// Before 2.5, pcsc-lite serves this many readers, and refuses a wait for more names.
    private static let maxNamesInAWait = 16

    /// Returns once the readers may differ from their entries.
    func waitForChange(from entries: [ReaderList.Entry]) throws(ReaderError) {
        let watched = entries.count < Self.maxNamesInAWait ? entries + [Self.hotPlug] : entries
        _ = try states(of: watched, waiting: Self.maxWaitMilliseconds)
    }

    /// Nil if one of the readers no longer exists.
    fileprivate func states(of entries: [ReaderList.Entry], waiting: DWORD) throws(ReaderError) -> [SCARD_READERSTATE]?
    {
        let names = entries.map { entry in
            let name = UnsafeMutableBufferPointer<CChar>.allocate(capacity: entry.rawName.count)
            _ = name.initialize(from: entry.rawName)
            return name
        }
        defer { for name in names { name.deallocate() } }
        var states = zip(entries, names).map { entry, name in
            var state = SCARD_READERSTATE()
            state.szReader = UnsafePointer(name.baseAddress)
            state.dwCurrentState = entry.state
            return state
        }
        let code = library.getStatusChange(handle, waiting, &states, DWORD(states.count))
        if code == SCARD_E_UNKNOWN_READER { return nil }
        if code != SCARD_E_TIMEOUT { try library.check(code) }
        return states
    }
}
