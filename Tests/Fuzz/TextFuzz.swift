import Bytes
import LibCrypto
import OATH
import OpenSSH
import PIV
import Zlib

/// Accounts as people have them: URIs, bare secrets and Google Authenticator's export.
@Sendable func fuzzAccounts(_ bytes: [UInt8]) {
    let text = String(decoding: bytes, as: UTF8.self)
    for start in ["", "otpauth://totp/", "steam://"] { _ = try? CredentialTemplate.all(inURI: start + text) }
    _ = try? CredentialTemplate(name: text, secret: CredentialTemplate.secret(fromBase32: text))
    _ = try? CredentialTemplate.all(inURI: "otpauth-migration://offline?data=" + Base64.encode(bytes))
}

/// Public keys in every form, a certificate's subject, and a packed certificate.
@Sendable func fuzzKeyTexts(_ bytes: [UInt8]) {
    if let pattern = HexPattern(String(decoding: bytes, as: UTF8.self)) {
        precondition(HexPattern(pattern.description)?.matches(bytes) == pattern.matches(bytes))
    }
    let text = String(decoding: bytes, as: UTF8.self)
    let rfc4716 = "---- BEGIN SSH2 PUBLIC KEY ----\n\(Base64.encode(bytes))\n---- END SSH2 PUBLIC KEY ----"
    let blocks = ["PUBLIC KEY", "RSA PUBLIC KEY", "CERTIFICATE"].map { PEM($0, bytes).text }
    for form in [text, bytes.hex, rfc4716] + blocks {
        if let given = try? GivenKey(form) { precondition((try? GivenKey(given.key.pem.text))?.key == given.key) }
    }
    for start in ["", "CN=", "2."] {
        if let name = try? DistinguishedName(rfc4514: start + text) {
            precondition((try? name.encoded.children) != nil)
        }
    }
    _ = try? StoredCertificate(parsing: TLV(0x70, Hex.literal("1F8B0800000000000003") + bytes).encoded)
    precondition((try? inflate(bytes, limit: 100))?.count ?? 0 <= 100)
}
