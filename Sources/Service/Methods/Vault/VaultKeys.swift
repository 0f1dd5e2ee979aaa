import LibCrypto
import Desk
import JSONRPC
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
            try work(VaultSigner(key: keys.store.key(named: id), keys: keys, pins: pins, request: request))
        }
    }

    func keys(on card: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard card == nil else { return [] }
        let listing = try keys.store.list()
        return listing.keys.map { key in (key.name, Result { try key.facts }) }
            + listing.damaged.map { ($0.name, .failure(StoreError.unreadable($0.message))) }
    }
}

struct VaultSigner: Signer {
    let key: StoredKey
    let keys: DeviceKeys
    let pins: VaultPINs
    let request: RequestContext

    func describe() throws -> KeyFacts { try key.facts }

    func sign(_ message: [UInt8], rsaHash: Hash) throws -> Signature { try sign(digest: Hash.sha256.digest(message)) }

    func sign(digest: [UInt8]) throws -> Signature {
        let pin = try pins.pin(of: key, in: keys, to: "sign", request)
        return try Signature(.p256, der: keys.sign(digest: digest, with: key, pin: pin, for: request))
    }

    func agree(with peer: P256PublicKey) throws -> [UInt8] {
        try keys.agree(key, with: peer, pin: pins.pin(of: key, in: keys, to: "decrypt", request), for: request)
    }
}

extension StoredKey {
    fileprivate var facts: KeyFacts {
        get throws { KeyFacts(try RawPublicKey(.p256, point: publicKey.point), needsPIN: protection != .none) }
    }
}
