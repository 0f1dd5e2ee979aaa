import Desk
import JSON
import JSONRPC
import LibCrypto
import SmartCard
import TonCard

/// `ton:INDEX`.
struct TonKeys: KeyHolder {
    let macKeys: MACKeys
    let sampleKey: SampleKey?

    var needs: Operation.Needs { .card(application: TonCard.name) }
    var guards: [Guard] { [.lastPinTry, .macFailures, .zeroKey] }
    var naming: String { "ton:INDEX, from 0 to \(Sizes.hdIndex.upperBound)" }

    func open(_ id: String, for use: KeyUse, _ work: @escaping (any Signer) throws -> Phase) throws -> Phase? {
        guard let index = Int(id), String(index) == id, Sizes.hdIndex.contains(index) else { return nil }
        let named = try use.serialNumber.map { text in
            guard let serial = try? TonParams.serialNumberType.decode(.string(text)) else {
                throw RPCError.invalidParam("serialNumber", "A TON card's serial number has 24 digits.")
            }
            return serial
        }
        let call = TonMethods.CardCall(named: named, forced: use.forced, keys: macKeys)
        let tap = Phase.tap { tap in
            try work(
                TonSigner(call.card(in: tap), index: index, pin: use.pinSource(of: TonApplication.name, tap.request)))
        }
        switch use.purpose {
        case .describe:
            return tap
        case .decrypt:
            throw TonSigner.cannotDecrypt
        case .requestCertificate:
            throw RPCError.invalidParam(
                "key", "A TON card's key makes no certificate request. Use a vault, PIV or OpenPGP key.")
        case .sign(let signable):
            try Self.check(byteCount: signable.input(for: .ed25519, rsaHash: .sha256).count)
            guard use.pin == nil || use.pin.flatMap(PIN.init) != nil else {
                throw RPCError.invalidParam("pin", "A TON card's PIN has four digits.")
            }
            // A TON card always needs its PIN, so that is asked for before the tap.
            let signing = Phase.prepare(on: use.pin == nil ? .questions : .quick) { request in
                let pin = try use.cardPIN(of: TonApplication.name, request)
                _ = try TonSigner.parse(pin: pin)
                return .tap { try work(TonSigner(call.card(in: $0), index: index, pin: PINSource { _ in pin })) }
            }
            let phase = macKeys.preparingToOpen(named, before: signing, on: TonMethods.queue)
            return sampleKey?.storing(before: phase, on: TonMethods.queue) ?? phase
        }
    }

    func keys(on tap: Tap?) throws -> [(id: String, facts: Result<KeyFacts, any Error>)] {
        guard let tap else { return [] }
        let card = TonMethods.CardCall(named: nil, forced: [], keys: macKeys).card(in: tap)
        return [("0", .success(try TonSigner(card, index: 0, pin: PINSource { _ in "" }).describe()))]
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
