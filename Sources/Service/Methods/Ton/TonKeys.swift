import LibCrypto
import Desk
import JSON
import JSONRPC
import TonCard

/// `ton:INDEX`.
struct TonKeys: KeyHolder {
    let macKeys: MACKeys
    let sampleKey: SampleKey?

    var needs: Operation.Needs { .card(application: TonCard.name) }
    var naming: String { "ton:INDEX, from 0 to \(Sizes.hdIndex.upperBound)" }

    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase? {
        guard let index = Int(id), String(index) == id, Sizes.hdIndex.contains(index) else { return nil }
        let named = try use.serialNumber.map { text in
            guard let serial = try? TonParams.serialNumberType.decode(.string(text)) else {
                throw RPCError.invalidParam("serialNumber", "A TON card's serial number has 24 digits.")
            }
            return serial
        }
        let call = TonMethods.CardCall(named, forced: Set(use.forced.compactMap(Guard.init)), keys: macKeys)
        func tap(_ pin: PIN?) -> Phase { .tap { try work(TonSigner(card: call.card(in: $0), index: index, pin: pin)) } }

        switch use.purpose {
        case .describe:
            return tap(nil)
        case .decrypt:
            throw TonSigner.cannotDecrypt
        case .sign(let byteCount):
            try Self.check(byteCount: byteCount)
            guard use.pin == nil || use.pin.flatMap(PIN.init) != nil else {
                throw RPCError.invalidParam("pin", "A TON card's PIN has four digits.")
            }
            let signing = use.withCardPIN(of: TonApplication.name) { text in
                guard let pin = PIN(text) else {
                    throw RPCError(.wrongPin, "A TON card's PIN has four digits. No try was spent.")
                }
                return tap(pin)
            }
            let phase = macKeys.preparingToOpen(named, before: signing, on: TonMethods.queue)
            return sampleKey?.storing(before: phase, on: TonMethods.queue) ?? phase
        }
    }

    func keys(on tap: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard let tap else { return [] }
        let card = TonMethods.CardCall(nil, forced: [], keys: macKeys).card(in: tap)
        return [("0", .success(try TonSigner(card: card, index: 0, pin: nil).describe()))]
    }

    private static func check(byteCount: Int) throws(RPCError) {
        let sizes = Sizes.messageWithIndex
        guard !sizes.contains(byteCount) else { return }
        throw .invalidParam(
            "data",
            "A TON card signs 1 to \(sizes.upperBound) bytes, and this makes \(byteCount). "
                + #"With the format "sshsig" and a short namespace it signs data of any length."#,
            ["bytes": JSON(byteCount), "maxBytes": JSON(sizes.upperBound)])
    }
}

private struct TonSigner: Signer {
    static let cannotDecrypt = RPCError.invalidParam("key", "A TON card's keys are Ed25519 keys, which only sign.")

    let card: TonCard
    let index: Int
    let pin: PIN?

    func describe() throws -> KeyFacts {
        let key = try RawPublicKey(.ed25519, point: card.publicKey(index: index))
        return KeyFacts(key, serialNumber: card.serialNumber?.description, needsPIN: true)
    }

    func sign(_ message: [UInt8], rsaHash: Hash) throws -> Signature {
        guard let pin else { throw RPCError.invalidParam("pin", "A TON card signs only with its PIN.") }
        return Signature(.ed25519, raw: try card.sign(message, index: index, pin: pin))
    }

    func agree(with peer: P256PublicKey) throws -> [UInt8] { throw Self.cannotDecrypt }
}
