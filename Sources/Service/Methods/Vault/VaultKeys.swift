import Desk
import JSONRPC
import LibCrypto
import Store
import Vault

/// `vault:NAME`.
struct VaultKeys: KeyHolder {
    let keys: DeviceKeys

    var needs: Operation.Needs { .host(VaultMethods.queue) }
    var naming: String { "vault:NAME" }

    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase? {
        guard id.isRecordName else { return nil }
        guard use.serialNumber == nil else {
            throw RPCError.invalidParam("serialNumber", "A vault key is on no card, so it has no serial number.")
        }
        let pins = VaultPINs(given: use.pin, prompt: use.prompt)
        return .finish(on: VaultMethods.queue) { request in
            try work(pins.signer(named: id, in: keys, request))
        }
    }

    func keys(on card: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard card == nil else { return [] }
        let listing = try keys.store.list()
        return listing.keys.map { key in (key.name, Result { try key.facts }) }
            + listing.damaged.map { ($0.name, .failure(StoreError.unreadable($0.message))) }
    }
}
