import Bytes
import OpenSSH

/// What an agent's client sends, and the keys and signatures that a host hands in.
@Sendable func fuzzSSH(_ bytes: [UInt8]) {
    if case .sign(let keyBlob, let data, _) = try? AgentRequest(parsing: bytes) {
        _ = SigningPurpose(of: data, keyBlob: keyBlob)
    }
    // A transfer is a hash, perhaps after a network's four-byte id.
    precondition(bytes.count > 36 || SigningPurpose(of: bytes, keyBlob: []) == nil)
    _ = SigningPurpose(of: bytes, keyBlob: [])
    _ = (try? SSHCertificate.all(inFile: bytes), SSHCertificate.keyBlob(in: bytes))
    let certificateType = Array("ssh-ed25519-cert-v01@openssh.com".utf8)
    _ = SigningPurpose(of: [0, 0, 0, 32] + certificateType + bytes, keyBlob: [])
    if let answer = try? AgentAnswer(parsing: bytes) { precondition(answer.encoded == bytes) }
    let text = String(decoding: bytes, as: UTF8.self)
    let key = " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    for start in ["", "me namespaces=\"", "me valid-after=\""] {
        _ = try? SSHKeyLine.all(in: start + text + key).map { $0.options.objection(toNamespace: "file", at: 0) }
    }
    if let key = try? SSHKey(blob: bytes) { precondition((try? SSHKey(blob: key.blob)) == key) }
    if let signature = try? SSHSIG(blob: Array("SSHSIG".utf8) + [0, 0, 0, 1] + bytes) {
        precondition((try? SSHSIG(armored: signature.armored))?.blob == signature.blob)
    }
}
