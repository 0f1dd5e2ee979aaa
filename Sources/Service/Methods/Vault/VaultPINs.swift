import Desk
import JSON
import JSONRPC
import Vault

/// Where a key's PIN comes from: the request, or the user.
struct VaultPINs {
    static let presenceRequested = NotificationType<JSON>(
        "vault.presenceRequested", "The worker is asking the user for a presence key's PIN, through pinentry.",
        Field("id", Notifications.requestID, "The request that waits.") { $0 })

    let given: String?
    let prompt: String?

    /// The PIN of a presence key that is about to be made.
    static func choose(forKeyNamed name: String, _ request: RequestContext) throws -> String {
        var question = PINQuestion(to: .create, key: "vault:\(name)", ["Choose a PIN for the new key \(name)."])
        question.confirmation = "Repeat the PIN for the new key \(name)."
        return try request.askForPIN(ofPresence(question))
    }

    func signer(named name: String, in keys: DeviceKeys, _ request: RequestContext) throws -> VaultSigner {
        let key = try keys.store.key(named: name)
        return VaultSigner(keys, key: key, for: request) { try pin(of: key, in: keys, to: $0, request) }
    }

    /// Nil for a key that has none. `purpose` tells the user what their PIN is for.
    private func pin(of key: StoredKey, in keys: DeviceKeys, to purpose: VaultSigner.Purpose, _ request: RequestContext)
        throws
        -> String?
    {
        switch (key.protection, given) {
        case (.none, nil), (.pin, _?):
            return given
        case (.none, _?):
            throw RPCError.invalidParam("pin", "The key \(key.name.quoted) has no PIN.")
        case (.presence, _?):
            throw RPCError.invalidParam("pin", "The key \(key.name.quoted) takes its PIN from the user alone.")
        case (.pin, nil), (.presence, nil):
            var question = PINQuestion(
                to: purpose == .sign ? .sign : .decrypt, key: "vault:\(key.name)",
                ["Enter the PIN to \(purpose) with the key \(key.name)."] + [prompt].compactMap { $0 })
            if key.protection == .presence { question = Self.ofPresence(question) }
            // Only a TPM counts tries, and only a keyring may make the user wait.
            if key.backend != .tpm { try request.checkMayAsk(question) }
            try keys.checkAvailable(key, for: request)
            question.triesLeft = keys.triesLeft(for: key)
            return try request.askForPIN(question)
        }
    }

    private static func ofPresence(_ question: PINQuestion) -> PINQuestion {
        var question = question
        question.isForUserOnly = true
        question.announcement = presenceRequested
        return question
    }
}

extension VaultPINs {
    init(_ arguments: Arguments) throws(RPCError) {
        self.init(given: try VaultParams.pin.value(in: arguments), prompt: try VaultParams.prompt.value(in: arguments))
    }
}
