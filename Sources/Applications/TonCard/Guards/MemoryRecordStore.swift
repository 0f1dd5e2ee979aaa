import Posix

/// Records that end with the process, for simulated cards.
package final class MemoryRecordStore: CardRecordStore {
    private let records = Monitor<[SerialNumber: CardRecord]>([:])
    private let doubts = Monitor<Set<SerialNumber>>([])

    package init() {}

    package func record(for serial: SerialNumber) -> CardRecord { records.read { $0[serial] } ?? CardRecord() }

    package func update(_ serial: SerialNumber, _ change: (inout CardRecord) throws -> Void) throws {
        try records.withLock { records in
            var record = records[serial] ?? CardRecord()
            try change(&record)
            records[serial] = record == CardRecord() ? nil : record
        }
    }

    package func serialNumbers() -> [SerialNumber] { records.read { $0.keys.sorted { "\($0)" < "\($1)" } } }

    package func checkWritable() {}

    package func hasPINDoubt(_ serial: SerialNumber) -> Bool { doubts.read { $0.contains(serial) } }

    package func setPINDoubt(_ doubt: PINDoubt, for serial: SerialNumber) {
        doubts.withLock { if doubt == .none { $0.remove(serial) } else { $0.insert(serial) } }
    }
}
