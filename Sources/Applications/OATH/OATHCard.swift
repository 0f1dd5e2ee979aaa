import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// One request's dealings with the one-time passwords on a key.
package final class OATHCard: CardSession {
    package static let name = ApplicationName("oath", card: "card with OATH")

    /// The answer to SELECT.
    private struct SelectResponse {
        let model: KeyModel
        let salt: [UInt8]
        /// What tells the card from others: the salt, which is drawn at each reset, or a Nitrokey's serial number.
        let identity: [UInt8]
        /// Nil without a password.
        let challenge: [UInt8]?
        let hash: Hash
    }

    let applet: Applet
    private var isUnlocked = false
    private var identity: [UInt8]?

    package init(on connection: CardConnection) {
        applet = Applet(Self.name, aids: [Hex.literal("A0000005272101")], on: connection)
    }

    /// Throws `WrongCard` unless the card has the application.
    package func select() throws { _ = try selectResponse() }

    /// No card counts wrong passwords, so this needs no guard.
    package func open(password: String?) throws {
        let selectResponse = try selectResponse()
        identity = identity ?? selectResponse.identity
        applet.connection.confirmCard()
        guard let cardsChallenge = selectResponse.challenge, !isUnlocked else { return }
        guard let password else {
            throw CardError(.wrongSecret(param: "password"), "The key's accounts have a password. Pass it as password.")
        }
        let hash = selectResponse.hash
        let key = try KeyDerivation.pbkdf2(
            Array(password.utf8), salt: selectResponse.salt, hash: hash, rounds: 1000, size: 16)
        let challenge = try randomBytes(8)
        let command = Command.unlock(proof: try hash.hmac(cardsChallenge, key: key), challenge: challenge)
        applet.connection.insertion.logins.note("OATH password", endedBy: nil)
        let answer = try applet.send(command)
        guard answer.status != .incorrectData, answer.status != 0x6984 else {
            throw CardError(.wrongSecret(param: "password"), "The password is wrong.")
        }
        let proof = try command.parsing { try TLV(parsing: answer.data(of: command)).expecting(0x75).value }
        guard constantTimeEqual(proof, try hash.hmac(challenge, key: key)) else {
            throw CardError(.badResponse, "The card took the password, but cannot show that it knows it.")
        }
        isUnlocked = true
    }

    func model() throws -> KeyModel { try selectResponse().model }

    private func selectResponse() throws -> SelectResponse {
        let answer = try applet.select()
        // Some cards answer 9000 to any id.
        guard let parts = try? TLV.list(answer.data), let version = parts[tag: 0x79],
            let identity = parts[tag: 0x8F] ?? parts[tag: 0x71]
        else {
            throw WrongCard.foreign(expected: Self.name, status: answer.status)
        }
        let hash = Command.hashCodes.first { $0.value == (parts[tag: 0x7B]?.first ?? 0) & 0x0F }?.key
        let challenge = parts[tag: 0x74].flatMap { $0.isEmpty ? nil : $0 }
        // Only a Nitrokey has 8F, and once it has a PIN it leaves the salt out.
        let model = KeyModel(parts[tag: 0x8F] == nil ? .yubico : .nitrokey, firmware: version)
        return SelectResponse(
            model: model, salt: parts[tag: 0x71] ?? [], identity: identity, challenge: challenge, hash: hash ?? .sha1)
    }

    // MARK: CardSession

    package var canRecogniseCard: Bool { identity != nil }

    package func recogniseCard() throws {
        forgetSelection()
        if let identity, try selectResponse().identity != identity { throw WrongCard.another }
    }

    package func forgetSelection() {
        applet.forgetSelection()
        isUnlocked = false
    }
}
