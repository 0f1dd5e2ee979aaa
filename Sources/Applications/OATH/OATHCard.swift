import Bytes
import LibCrypto
import SmartCard

/// One request's dealings with the one-time passwords on a key.
package final class OATHCard: CardSession {
    package static let name = "card with OATH"

    /// The answer to SELECT.
    private struct SelectResponse {
        let version: [UInt8]
        /// It is drawn at each reset, so it also tells the card from others.
        let salt: [UInt8]
        /// Nil without a password.
        let challenge: [UInt8]?
        let hash: Hash
    }

    let applet: Applet
    private var isUnlocked = false
    private var ownSalt: [UInt8]?

    package init(on connection: CardConnection) {
        applet = Applet(Self.name, aids: [Hex.literal("A0000005272101")], on: connection)
    }

    /// Throws `WrongCard` unless the card has the application.
    package func select() throws { _ = try selectResponse() }

    /// No card counts wrong passwords, so this needs no guard.
    package func open(password: String?) throws {
        let selectResponse = try selectResponse()
        ownSalt = ownSalt ?? selectResponse.salt
        applet.connection.confirmCard()
        guard let cardsChallenge = selectResponse.challenge, !isUnlocked else { return }
        guard let password else {
            throw CardError(.wrongSecret, "The key's accounts have a password. Pass it as password.")
        }
        let hash = selectResponse.hash
        let key = try KeyDerivation.pbkdf2(
            Array(password.utf8), salt: selectResponse.salt, hash: hash, rounds: 1000, size: 16)
        let challenge = try randomBytes(8)
        let command = Command.unlock(proof: try hash.hmac(cardsChallenge, key: key), challenge: challenge)
        applet.connection.insertion.logins.note("OATH password", endedBy: nil)
        let answer = try applet.send(command)
        guard answer.status != .incorrectData, answer.status != 0x6984 else {
            throw CardError(.wrongSecret, "The password is wrong.")
        }
        let proof = try command.parsing { try TLV(parsing: answer.data(of: command)).expecting(0x75).value }
        guard constantTimeEqual(proof, try hash.hmac(challenge, key: key)) else {
            throw CardError(.badResponse, "The card took the password, but cannot show that it knows it.")
        }
        isUnlocked = true
    }

    package func credentials() throws -> [Credential] {
        let answer = try applet.sendExpectingSuccess(Command.list)
        return try Command.list.parsing {
            try TLV.list(answer).map { entry in
                guard let code = try entry.expecting(0x72).value.first,
                    let kind = Credential.Kind.allCases.first(where: { $0.code == code & 0xF0 })
                else { throw MalformedBytes() }
                return Credential(rawName: Array(entry.value.dropFirst()), kind: kind)
            }
        }
    }

    /// After a removal, it keeps this operation's own change from being taken for another's.
    private final class Change {
        var mayBeMade = false
    }

    private var change: Change { applet.connection.perCard.note(Change.init) }

    /// A YubiKey would replace the secret of an account of the same name.
    package func add(_ template: CredentialTemplate, needsTouch: Bool) throws {
        let version = try selectResponse().version
        // Older keys ignore a touch in silence. The versions are those that ykman demands.
        if needsTouch, version.lexicographicallyPrecedes([4, 2, 6]) {
            throw CardError(.unavailable, "This key cannot demand a touch for an account.")
        }
        if template.hash == .sha512, version.lexicographicallyPrecedes([4, 3, 1]) {
            throw CardError(.unavailable, "This key does not know SHA512.")
        }
        guard try !credentials().contains(where: { $0.rawName == template.credential.rawName }) else {
            if change.mayBeMade { return }
            throw CardError(
                .alreadyExists, "The key has an account of this name. Delete that first, or change the URI's label.")
        }
        change.mayBeMade = true
        try applet.sendExpectingSuccess(Command.put(template, needsTouch: needsTouch))
    }

    package func delete(_ name: String) throws {
        guard let credential = try credentials().first(where: { $0.isNamed(name) }) else {
            if change.mayBeMade { return }
            throw CardError(.notFound, "The key has no account of this name. oath.list shows the names.")
        }
        change.mayBeMade = true
        try applet.sendExpectingSuccess(Command.delete(credential))
    }

    private func selectResponse() throws -> SelectResponse {
        let answer = try applet.select()
        // Some cards answer 9000 to any id.
        guard let parts = try? TLV.list(answer.data), let version = parts[tag: 0x79], let salt = parts[tag: 0x71] else {
            throw WrongCard.foreign(expected: Self.name, status: answer.status)
        }
        let hash = Command.hashCodes.first { $0.value == (parts[tag: 0x7B]?.first ?? 0) & 0x0F }?.key
        let challenge = parts[tag: 0x74].flatMap { $0.isEmpty ? nil : $0 }
        return SelectResponse(version: version, salt: salt, challenge: challenge, hash: hash ?? .sha1)
    }

    // MARK: CardSession

    package var canRecogniseCard: Bool { ownSalt != nil }

    package func recogniseCard() throws {
        forgetSelection()
        if let ownSalt, try selectResponse().salt != ownSalt { throw WrongCard.another }
    }

    package func forgetSelection() {
        applet.forgetSelection()
        isUnlocked = false
    }
}
