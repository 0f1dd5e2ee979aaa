import Bytes
import JSON
import Keyring
import Store
import TonCard

/// A card's record and its MAC key, as `ton/SERIAL.json` holds them.
struct StoredCard: Equatable, Sendable {
    enum Secret: Equatable, Sendable {
        case clear(MACKey)
        case sealed(SealedSecret)
    }

    var record = CardRecord()
    /// There exactly if the record has a key.
    var secret: Secret?

    var clearKey: MACKey? { if case .clear(let key) = secret { key } else { nil } }
    var sealedKey: SealedSecret? { if case .sealed(let sealed) = secret { sealed } else { nil } }
}

extension StoredCard: Storable {
    static let format = StoredFormat("cardpipe-ton-card", version: 2)

    var formatVersion: Int { sealedKey == nil ? 1 : 2 }

    init?(content: JSON, name serialNumber: String) {
        func bytes(_ name: String) -> [UInt8]? { content[name]?.string.flatMap(Hex.decode) }
        guard content["serialNumber"]?.string == serialNumber, let count = content["unprovenMacs"]?.integer,
            (0...Int(Int32.max)).contains(count), let mayBeTorn = content["mayBeTorn"]?.bool
        else { return nil }
        record = CardRecord(unprovenMACs: count, mayBeTorn: mayBeTorn)
        guard content["macKey"] != nil || content["sealedMacKey"] != nil else { return }

        guard let trust = content["trust"]?.string.flatMap(CardRecord.Trust.init) else { return nil }
        if let sealed = bytes("sealedMacKey"), let id = bytes("macKeyId"),
            let wrapping = content["wrappingKeyId"]?.string
        {
            record.key = CardRecord.Key(id: id, trust: trust)
            secret = .sealed(SealedSecret(wrappingKeyID: wrapping, bytes: sealed))
        } else if let clear = bytes("macKey"), clear.count == 32, let id = try? MACKey(bytes: clear).id {
            record.key = CardRecord.Key(id: id, trust: trust)
            secret = .clear(MACKey(bytes: clear))
        } else {
            return nil
        }
    }

    func content(name serialNumber: String) -> JSONObject {
        [
            "serialNumber": .string(serialNumber),
            "macKey": clearKey.map { .string($0.bytes.hex) },
            "macKeyId": sealedKey == nil ? nil : record.key.map { .string($0.id.hex) },
            "wrappingKeyId": sealedKey.map { .string($0.wrappingKeyID) },
            "sealedMacKey": sealedKey.map { .string($0.bytes.hex) },
            "trust": record.key.map { .string($0.trust.rawValue) },
            "unprovenMacs": JSON(record.unprovenMACs),
            "mayBeTorn": .bool(record.mayBeTorn),
        ]
    }
}
