import Bytes
import LibCrypto

/// Makes and opens age files: under an scrypt passphrase, or for public keys.
package enum Age {
    /// age's own default: 256 MiB, and about a second.
    package static let workFactor = 18
    /// One more would take 2 GiB.
    package static let workFactorLimit = 20

    package static func encrypt(_ plaintext: [UInt8], password: String, workFactor: Int = workFactor) throws -> [UInt8]
    {
        try AgeFile.seal(plaintext) { fileKey in
            let salt = try randomBytes(16)
            let body = try KeyWrap.wrap(fileKey, under: wrappingKey(password, salt, workFactor))
            return [Stanza("scrypt", [Stanza.word(for: salt), String(workFactor)], body: body)]
        }
    }

    package static func decrypt(_ file: AgeFile, password: String, workFactorLimit: Int = workFactorLimit) throws
        -> [UInt8]
    {
        guard let stanza = file.stanzas.first(where: { $0.type == "scrypt" }) else {
            throw DecryptionError(
                .corrupt, "This age file is not encrypted to a password. Open it with key.decrypt, or the age tool.")
        }
        let salt = try stanza.bytes(at: 0, of: 2, size: 16)
        // The format lets a passphrase stand only alone.
        guard file.stanzas.count == 1, let workFactor = Int(stanza.arguments[1]), workFactor > 0,
            String(workFactor) == stanza.arguments[1]
        else { throw DecryptionError.damagedHeader }
        guard workFactor <= workFactorLimit else {
            throw DecryptionError(
                .tooCostly,
                "The scrypt work factor is \(workFactor), and above \(workFactorLimit) it would take too much memory. "
                    + "If you trust the file, open it with the age tool.")
        }
        guard let fileKey = try KeyWrap.unwrap(stanza.body, under: wrappingKey(password, salt, workFactor)) else {
            throw DecryptionError(.wrongPassword, "The password is wrong, or the file's header has been changed.")
        }
        return try file.open(fileKey: fileKey)
    }

    package static func encrypt(_ plaintext: [UInt8], to recipients: [AgeRecipient]) throws -> [UInt8] {
        try AgeFile.seal(plaintext) { fileKey in try recipients.map { try $0.wrap(fileKey) } }
    }

    /// Has a key find the file key. It is used, and so asks for its PIN, only if a stanza may be for it.
    package static func unwrap(_ stanzas: [Stanza], with signer: any Signer) throws -> [UInt8] {
        guard !stanzas.contains(where: { $0.type == "scrypt" }) else {
            throw DecryptionError(.otherKey, "This age file is encrypted to a password. vault.restore opens it.")
        }
        let key = try signer.agreementKey()
        let candidates = try AgeRecipient(key)?.candidates(among: stanzas) ?? []
        for candidate in candidates {
            if let fileKey = try candidate.unwrap(signer.agree(with: candidate.share)) { return fileKey }
        }
        // A tag that fits has named this key.
        if key.algorithm == .p256, !candidates.isEmpty { throw DecryptionError.damagedHeader }
        throw DecryptionError(.otherKey, "The age file is not encrypted to this key.")
    }

    private static func wrappingKey(_ password: String, _ salt: [UInt8], _ workFactor: Int) throws -> [UInt8] {
        let label = Array("\(AgeFile.version)/scrypt".utf8)
        return try KeyDerivation.scrypt(Array(password.utf8), salt: label + salt, workFactor: workFactor)
    }
}
