import Bytes
import LibCrypto

/// A signature of a file or a commit, as `ssh-keygen -Y sign` makes it (OpenSSH's PROTOCOL.sshsig).
package struct SSHSIG: Sendable {
    /// What a key signs in place of the data.
    package struct Statement: Equatable, Sendable {
        package let namespace: String
        fileprivate let hash: Hash
        private let digest: [UInt8]

        package init(of signable: Signable, namespace: String, hash: Hash) throws {
            self.namespace = namespace
            self.hash = hash
            digest = try signable.digest(by: hash)
        }

        init(parsing bytes: [UInt8]) throws(MalformedBytes) {
            var reader = ByteReader(bytes)
            guard try reader.bytes(magic.count) == magic else { throw MalformedBytes() }
            namespace = try reader.text()
            let reserved = try reader.string()
            hash = try Hash(sshName: reader.text())
            digest = try reader.string()
            guard !namespace.isEmpty, reserved.isEmpty, digest.count == hash.size else { throw MalformedBytes() }
            try reader.expectEnd()
        }

        package var encoded: [UInt8] { magic + string(namespace) + string("") + string(hash.sshName) + string(digest) }
    }

    /// The one that ssh-keygen chooses.
    package static let rsaHash = Hash.sha512
    private static let magic = Array("SSHSIG".utf8)
    private static let label = "SSH SIGNATURE"

    /// As a blob, so that one of an unknown type is simply another key.
    private let signer: [UInt8]
    private let namespace: String
    private let hash: Hash
    private let signature: [UInt8]

    package init(_ signature: Signature, of statement: Statement, by key: SSHKey) {
        signer = key.blob
        namespace = statement.namespace
        hash = statement.hash
        self.signature = key.encode(signature, rsaHash: Self.rsaHash)
    }

    package init(blob: [UInt8]) throws(MalformedBytes) {
        var reader = ByteReader(blob)
        guard try reader.bytes(Self.magic.count) == Self.magic, try reader.integer(bytes: 4) == 1 else {
            throw MalformedBytes()
        }
        signer = try reader.string()
        namespace = try reader.text()
        // The reserved field is to be ignored.
        _ = try reader.string()
        hash = try Hash(sshName: reader.text())
        signature = try reader.string()
        try reader.expectEnd()
    }

    package init(armored text: String) throws(MalformedBytes) {
        let blocks = try PEM.blocks(in: Array(text.utf8))
        guard blocks.map(\.label) == [Self.label] else { throw MalformedBytes() }
        try self.init(blob: blocks[0].bytes)
    }

    package var blob: [UInt8] {
        let fields = [string(signer), string(namespace), string(""), string(hash.sshName), string(signature)]
        return Self.magic + 1.bigEndianBytes(4) + Array(fields.joined())
    }

    package var armored: String { PEM(Self.label, blob).text }

    /// Whether `key` has signed this data, and for this purpose.
    package func isValid(for data: Signable, namespace: String, key: SSHKey) throws -> Bool {
        guard signer == key.blob, namespace.utf8.elementsEqual(self.namespace.utf8) else { return false }
        return try key.verifies(signature, of: Statement(of: data, namespace: namespace, hash: hash).encoded)
    }
}

extension Hash {
    fileprivate var sshName: String { "sha\(size * 8)" }

    fileprivate init(sshName: String) throws(MalformedBytes) {
        guard let hash = [Hash.sha256, .sha512].first(where: { $0.sshName == sshName }) else { throw MalformedBytes() }
        self = hash
    }
}
