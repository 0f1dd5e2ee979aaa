import Bytes
import Desk
import Encryption
import JSON
import JSONRPC
import LibCrypto

/// `key.encrypt` and `key.decrypt`.
extension KeyMethods {
    private static let sampleFile = "-----BEGIN AGE ENCRYPTED FILE-----\nYWdl...\n-----END AGE ENCRYPTED FILE-----\n"

    var encrypt: Operation {
        let recipients = Param(
            "recipients", ValueType.recipients.list(count: 1...AgeFile.maxStanzas),
            "Each is age1tag1..., age1..., a P-256 public key, or the text of a recipients file.",
            example: [.string(NamedKey.sampleRecipient)])
        let result = Shape<String>.object(Field("armored", .text(example: Self.sampleFile), "An age v1 file.") { $0 })
        let declaration = Declaration(
            "key.encrypt", "Makes an age file that any one of the recipients opens. It needs no card.",
            params: infos(recipients, KeyParams.plaintext), returns: result)
        return Operation(declaration, needs: .host(.quick)) { arguments in
            var seen: Set<AgeRecipient> = []
            let recipients = try recipients.value(in: arguments).joined().filter { seen.insert($0).inserted }
            guard recipients.count <= AgeFile.maxStanzas else {
                throw RPCError.invalidParam("recipients", "A file has at most \(AgeFile.maxStanzas) recipients.")
            }
            let data = try KeyParams.plaintext.value(in: arguments)
            return .finish(on: .quick) { _ in
                .done(result.encode(PEM(AgeFile.armorLabel, try Age.encrypt(data, to: recipients)).text))
            }
        }
    }

    var decrypt: Operation {
        // The header of a file with the most recipients, and its chunks' tags, come on top of the data.
        let maxFileBytes = KeyParams.maxBytes + (512 << 10)
        let ciphertext = Param(
            "ciphertext", .hex(bytes: 0...maxFileBytes),
            "The bytes of an age file, or what vault.encrypt or an Apple device made."
        ).optional
        let armored = Param(
            "armored", .text(bytes: 1...maxFileBytes * 3 / 2), "An age file as text, in place of ciphertext.",
            example: .string(Self.sampleFile)
        ).optional.namedOnly
        let result = Shape<[UInt8]>.object(Field("data", .hex(example: "C0FFEE")) { $0 })
        let declaration = Declaration(
            "key.decrypt", "Opens an age file, or what vault.encrypt made, with a key wherever that lives.",
            params: infos(
                KeyParams.key(example: "vault:login"), ciphertext, armored, KeyParams.pin(), KeyParams.prompt,
                KeyParams.serialNumber, force),
            returns: result, errors: Self.usingErrors + [.wrongSecret])
        return operation(declaration) { arguments, _ in
            try arguments.requireOne(of: "ciphertext", "armored")
            let text = try armored.value(in: arguments)
            let bytes = try ciphertext.value(in: arguments) ?? Array((text ?? "").utf8)
            let unlock = try Self.unlocking(bytes, isText: text != nil)
            func work(_ signer: any Signer) throws -> Phase {
                let open = try unlock(signer)
                return .finish(on: .quick) { _ in .done(result.encode(try open())) }
            }
            return (.decrypt, work)
        }
    }

    /// For age's plugin, which is given a file's stanzas and never the file. A host does not have this method.
    var unwrap: Operation {
        let stanzas = Param(
            "stanzas", ValueType.text(bytes: 1...1 << 20).list(count: 1...AgeFile.maxStanzas), "As in the header.")
        let result = Shape<[UInt8]>.object(Field("fileKey", .hex(example: "")) { $0 })
        let declaration = Declaration(
            "age.unwrap", "Finds an age file's key.",
            params: infos(KeyParams.key(example: ""), stanzas, KeyParams.serialNumber), returns: result)
        return operation(declaration) { arguments, _ in
            let stanzas = try stanzas.value(in: arguments).map { text in
                var lines = Array(text.utf8).split(separator: 0x0A, omittingEmptySubsequences: false)[...]
                return try Stanza { lines.popFirst() }
            }
            return (.decrypt, { .done(result.encode(try Age.unwrap(stanzas, with: $0))) })
        }
    }

    /// Checks the form now. Returns the little that needs the key, which returns the rest.
    private static func unlocking(_ bytes: [UInt8], isText: Bool) throws -> (any Signer) throws -> () throws -> [UInt8]
    {
        // An ECIES ciphertext begins with an uncompressed point.
        guard isText || (bytes.first != 4 && AgeFile.isOne(bytes)) else {
            let message = try ECIES(ciphertext: bytes)
            return { signer in
                let secret = try message.agree(with: signer)
                return { try message.open(secret: secret) }
            }
        }
        let file = try !isText && bytes.starts(with: "age-".utf8) ? AgeFile(bytes) : AgeFile(armored: bytes)
        return { signer in
            let fileKey = try Age.unwrap(file.stanzas, with: signer)
            return { try file.open(fileKey: fileKey) }
        }
    }
}
