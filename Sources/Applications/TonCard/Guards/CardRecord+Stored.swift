import Bytes
import JSONRPC
import TonCard
import Vault

/// Card records in a home: `ton/SERIAL.json`, and `ton/SERIAL.pin-doubt` while the card's PIN tries are in doubt.
///
/// The doubt is a file of its own because it comes and goes with every PIN, and the key should not be rewritten for it.
struct TonRecordFiles: CardRecordStore {
    static let folderName = "ton"

    private static let recordFormat = StoredDocument(format: "cardpipe-ton-card", version: 1)
    private static let doubtFormat = StoredDocument(format: "cardpipe-ton-pin-doubt", version: 1)
    private static let recordSuffix = ".json"

    /// The card API's codes for a key store that fails.
    private enum Failure: String {
        case list = "60002"
        case query = "60003"
        case save = "60004"
    }

    let home: Home

    func record(for serial: SerialNumber) throws -> CardRecord {
        try access(.query) { try read(serial, in: $0) }
    }

    func update(_ serial: SerialNumber, _ change: (inout CardRecord) throws -> Void) throws {
        try access(.save) { folder in
            try folder.withLock { locked in
                let old = try read(serial, in: folder)
                var record = old
                try change(&record)
                guard record != old else { return }
                guard record != CardRecord() else {
                    return try locked.remove(recordName(serial), surviving: .powerLoss)
                }
                let content: JSONObject = [
                    "serialNumber": "\(serial)",
                    "macKey": record.key.map { .string($0.secret.bytes.hex) },
                    "trust": record.key.map { .string($0.trust.rawValue) },
                    "unprovenMacs": JSON(record.unprovenMACs),
                    "mayBeTorn": .bool(record.mayBeTorn),
                ]
                try locked.write(recordName(serial), Self.recordFormat.encode(content), surviving: .powerLoss)
            }
        }
    }

    func serialNumbers() throws -> [SerialNumber] {
        try access(.list) { try $0.names() }.compactMap { name in
            name.hasSuffix(Self.recordSuffix) ? SerialNumber(String(name.dropLast(Self.recordSuffix.count))) : nil
        }
    }

    func checkWritable() throws {
        try access(.save) { try $0.withLock { try $0.checkWritable() } }
    }

    /// The file's being there is the mark, so no damage to it can hide a doubt.
    func hasPINDoubt(_ serial: SerialNumber) throws -> Bool {
        try access(.query) { try $0.read(doubtName(serial)) != nil }
    }

    func setPINDoubt(_ doubt: PINDoubt, for serial: SerialNumber) throws {
        try access(.save) { folder in
            try folder.withLock { locked in
                // A removal that is lost costs three APDUs at the next PIN, and nothing else.
                guard doubt != .none else { return try locked.remove(doubtName(serial), surviving: .crash) }
                let mark = try Self.doubtFormat.encode([:])
                try locked.write(doubtName(serial), mark, surviving: doubt == .lasting ? .powerLoss : .crash)
            }
        }
    }

    private func recordName(_ serial: SerialNumber) -> String { "\(serial)\(Self.recordSuffix)" }
    private func doubtName(_ serial: SerialNumber) -> String { "\(serial).pin-doubt" }

    private func read(_ serial: SerialNumber, in folder: PrivateFolder) throws -> CardRecord {
        let name = recordName(serial)
        guard let bytes = try folder.read(name) else { return CardRecord() }
        return try Self.recordFormat.decode(bytes, at: folder.path(of: name)) { content in
            guard content["serialNumber"]?.string == serial.description, let count = content["unprovenMacs"]?.integer,
                (0...Int(Int32.max)).contains(count), let mayBeTorn = content["mayBeTorn"]?.bool
            else { return nil }
            guard let key = content["macKey"] else { return CardRecord(unprovenMACs: count, mayBeTorn: mayBeTorn) }
            guard let secret = key.string.flatMap(Hex.decode), secret.count == 32,
                let trust = content["trust"]?.string.flatMap(CardRecord.Trust.init)
            else { return nil }
            return CardRecord(
                key: .init(MACKey(bytes: secret), trust: trust), unprovenMACs: count, mayBeTorn: mayBeTorn)
        }
    }

    private func access<Value>(_ failure: Failure, _ body: (PrivateFolder) throws -> Value) throws -> Value {
        do {
            return try body(home.folder(Self.folderName))
        } catch let error as StorageError {
            var error = RPCError(mapping: error)
            error.data["code"] = .string(failure.rawValue)
            throw error
        }
    }
}
