import Desk
import Keyring
import Posix
import SmartCard
import Store
import TonCard

/// A worker's MAC keys: the home's files, and the keyring that seals them.
final class MACKeys: Sendable {
    let files: MACKeyFiles
    let keyring: Keyring
    /// Set once the worker has every wrapping key that the files name. One that comes later is fetched when it is met.
    private let hasAllWrappingKeys = Monitor(false)

    init(in home: Home, keyring: Keyring) {
        files = MACKeyFiles(in: home)
        self.keyring = keyring
    }

    /// For card code, whose changes only prepare those on the card.
    func keyGuard(for request: RequestContext) -> MACKeyGuard {
        let sealer = sealer(for: request)
        return MACKeyGuard(
            RequestsKeyStore(files: files, sealer: sealer, requester: request.bookkeeping),
            verdictStore: RequestsKeyStore(files: files, sealer: sealer, requester: nil))
    }

    func create(_ key: MACKey, for serial: SerialNumber, forcing forced: Set<Guard>, request: RequestContext) throws {
        try RequestsKeyStore(files: files, sealer: sealer(for: request), requester: request).add(
            key, for: serial, forcing: forced)
    }

    /// `phase`, after the keyring has been asked for a key to seal with.
    func preparingToSeal(before phase: Phase, on queue: HostQueue) -> Phase {
        guard keyring.evidentAbsence == nil else { return phase }
        return .prepare(on: queue) { request in
            _ = try self.sealer(for: request).keyForSealing()
            return phase
        }
    }

    /// `phase`, after the keyring has been asked for what opens this card's key, or any card's.
    ///
    /// A failure counts only once the key is needed: the card that comes may be one whose key lies in clear.
    func preparingToOpen(_ named: SerialNumber?, before phase: Phase, on queue: HostQueue) -> Phase {
        guard !hasAllWrappingKeys.read({ $0 }), keyring.evidentAbsence == nil else { return phase }
        return .prepare(on: queue) { [self] request in
            guard !hasAllWrappingKeys.read({ $0 }) else { return phase }
            let cards = named.map { [try? files.card($0)] } ?? files.readableCards.map(\.card)
            let ids = Set(cards.compactMap { $0?.sealedKey?.wrappingKeyID })
            let hasAll = try sealer(for: request).fetch(ids)
            if hasAll, named == nil { hasAllWrappingKeys.withLock { $0 = true } }
            return phase
        }
    }

    private func sealer(for request: RequestContext) -> MACKeySealer {
        request.state { MACKeySealer(keyring, for: request) }
    }
}

private struct RequestsKeyStore: MACKeyStore {
    let files: MACKeyFiles
    let sealer: MACKeySealer
    let requester: (any Requester)?

    func record(for card: SerialNumber) throws -> CardRecord { try files.card(card).record }

    func key(for card: SerialNumber) throws -> MACKey? {
        guard let secret = try files.card(card).secret else { return nil }
        let key = try sealer.open(secret, of: card)
        files.makeCurrent(card)
        return key
    }

    func update(_ card: SerialNumber, storing key: MACKey?, _ change: (inout CardRecord) throws -> Void) throws {
        // Before the folder is locked, since the keyring may wait for a person.
        let secret = try key.map { try sealer.seal($0, of: card, inPlaceOf: files.card(card).secret) }
        try files.update(card, for: requester) { stored in
            try change(&stored.record)
            stored.secret = secret ?? stored.secret
        }
        if key != nil { files.makeCurrent(card) }
    }

    func checkWritable() throws { try files.checkWritable() }
}
