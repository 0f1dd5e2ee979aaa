import Bytes
import KeyModels
import LibCrypto
import SmartCard

/// Adding and deleting accounts. Another program may use the key while it is lifted, so nothing is taken on trust then.
extension OATHCard {
    private final class Addition {
        /// The names whose PUT may have reached the key.
        var sent: Set<[UInt8]> = []
        /// Those whose PUT it has confirmed.
        var confirmed: Set<[UInt8]> = []
    }

    private final class Deletion {
        /// The accounts as they were when DELETE was sent.
        var before: [Entry]?
    }

    /// Returns the names that it has added. It replaces no account, as a YubiKey would.
    ///
    /// Of several, those that the key has with the same secret are passed over, so that an import can be finished.
    package func add(_ templates: [CredentialTemplate], needsTouch: Bool) throws -> [String] {
        let model = try model()
        if needsTouch, !model.has(.oathTouch) {
            throw CardError(.unavailable, "This key cannot demand a touch for an account.")
        }
        if templates.contains(where: { $0.hash == .sha512 }), !model.has(.oathSHA512) {
            throw CardError(.unavailable, "This key does not know SHA512.")
        }
        let addition = applet.connection.perCard.note(Addition.init)
        let entries = try survey(at: 0)
        let missing = try templates.filter { template in
            guard let entry = entries.first(where: { $0.credential.rawName == template.credential.rawName }) else {
                return true
            }
            return try mustAddAgain(template, over: entry, addition, isOneOfSeveral: templates.count > 1)
        }
        guard !missing.isEmpty || !addition.sent.isEmpty else { throw Self.nameTaken }
        if model.has(.oathPutMatchesPrefix) { try Self.checkNoNameBegins(with: missing, among: entries) }

        for (index, template) in missing.enumerated() {
            let command = try Command.put(template, needsTouch: needsTouch)
                .awaiting(needsTouch && model.has(.oathTouchToWrite) ? .certain : .never)
            addition.sent.insert(template.credential.rawName)
            let response = try applet.send(command)
            // A Nitrokey keeps passwords under the same names.
            guard response.status != .authenticationMethodBlocked else { throw Self.nameTaken }
            do { _ = try response.data(of: command) } catch var error {
                if index > 0 {
                    error.message +=
                        " The first \(index) of \(missing.count) were added, and the same call adds the rest."
                }
                throw error
            }
            addition.confirmed.insert(template.credential.rawName)
        }
        return templates.map(\.credential).filter { addition.sent.contains($0.rawName) }.map(\.name)
    }

    package func delete(_ name: String) throws {
        let deletion = applet.connection.perCard.note(Deletion.init)
        let entries = try survey(at: 0)
        guard let entry = entries.first(where: { $0.credential.isNamed(name) }) else {
            if deletion.before != nil { return }
            throw CardError(.notFound, "The key has no account of this whole name. oath.list shows the names.")
        }
        // One that was added back would stand last, or give another code.
        if let before = deletion.before, entries != before || entry == entries.last {
            throw FinalInterruption(
                .removal, reason: "The account may have been deleted and added back since, so nothing more was erased.")
        }
        deletion.before = entries
        try remove(entry.credential)
    }

    private static let nameTaken = CardError(
        .alreadyExists,
        "The key has an account of this name, so nothing more was added. Delete that first, or give another name.")

    /// Throws unless the account of the template's name has the template's secret.
    private func mustAddAgain(
        _ template: CredentialTemplate, over entry: Entry, _ addition: Addition, isOneOfSeveral: Bool
    ) throws -> Bool {
        let name = template.credential.rawName
        guard entry.credential.kind == template.credential.kind else { throw Self.nameTaken }
        if entry.credential.kind == .totp {
            guard addition.sent.contains(name) || isOneOfSeveral,
                try entry.code ?? calculate(entry, at: 0) == template.code(counter: 0)
            else { throw Self.nameTaken }
            return false
        }
        if addition.confirmed.contains(name) { return false }
        guard addition.sent.contains(name) else { throw Self.nameTaken }
        // Only a code tells whose secret it is, and that moves the counter. So our own account is then stored afresh.
        let code = try calculate(entry, at: 0)
        guard try (0..<8).contains(where: { try template.code(counter: template.counter + $0) == code }) else {
            throw Self.nameTaken
        }
        try remove(entry.credential)
        return true
    }

    private func remove(_ credential: Credential) throws {
        try applet.sendExpectingSuccess(
            Command.delete(credential).awaiting(model().has(.oathTouchToWrite) ? .certain : .never))
    }

    private static func checkNoNameBegins(with templates: [CredentialTemplate], among entries: [Entry]) throws {
        var names = entries.map(\.credential.rawName)
        for name in templates.map(\.credential.rawName) {
            guard !names.contains(where: { $0 != name && $0.starts(with: name) }) else {
                throw CardError(
                    .alreadyExists,
                    "The name is the beginning of another account's, which this firmware would overwrite. Give another name."
                )
            }
            names.append(name)
        }
    }
}

extension CredentialTemplate {
    fileprivate func code(counter: Int) throws -> String {
        try OneTimeCode(mac: hash.hmac(counter.bigEndianBytes(8), key: secret), digitCount: digits).text(
            for: credential)
    }
}
