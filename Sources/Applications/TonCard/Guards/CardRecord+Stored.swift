import Bytes
import JSON
import Store

/// A record is stored as `ton/SERIAL.json`.
extension CardRecord: Storable {
    package static let format = StoredFormat("cardpipe-ton-card", version: 1)

    package init?(content: JSON, name serialNumber: String) {
        guard content["serialNumber"]?.string == serialNumber, let count = content["unprovenMacs"]?.integer,
            (0...Int(Int32.max)).contains(count), let mayBeTorn = content["mayBeTorn"]?.bool
        else { return nil }
        self.init(unprovenMACs: count, mayBeTorn: mayBeTorn)

        guard let hex = content["macKey"] else { return }
        guard let secret = hex.string.flatMap(Hex.decode), secret.count == 32,
            let trust = content["trust"]?.string.flatMap(Trust.init)
        else { return nil }
        key = Key(MACKey(bytes: secret), trust: trust)
    }

    package func content(name serialNumber: String) -> JSONObject {
        [
            "serialNumber": .string(serialNumber),
            "macKey": key.map { .string($0.secret.bytes.hex) },
            "trust": key.map { .string($0.trust.rawValue) },
            "unprovenMacs": JSON(unprovenMACs),
            "mayBeTorn": .bool(mayBeTorn),
        ]
    }
}
