import Bytes
import COpenSSL

/// OpenSSL's `tpm2` provider, in a library context of its own so that nothing else can end up on the TPM.
///
/// A TPM has few slots for keys, and each `PrivateKey` from here takes one until it is released.
package final class TPMProvider {
    /// The TPM's response codes, which `CryptoError.providerCode` carries.
    package enum Code {
        package static let foreignKey = 479
        package static let wrongPIN = 2446
        package static let lockout = 2337
    }

    private static let query = "provider=tpm2"
    private static let label = "TSS2 PRIVATE KEY"

    private let library: OpaquePointer

    /// Connects to the TPM that `TPM2OPENSSL_TCTI` names. That must be set: the default is a simulator on the network.
    package init() throws(CryptoError) {
        let library = try required(libcrypto.OSSL_LIB_CTX_new(), to: "make a library context")
        guard libcrypto.OSSL_PROVIDER_load(library, "tpm2") != nil,
            libcrypto.OSSL_PROVIDER_load(library, "default") != nil
        else {
            let error = CryptoError("load its tpm2 provider")
            libcrypto.OSSL_LIB_CTX_free(library)
            throw error
        }
        self.library = library
    }

    /// A new P-256 key, with the blob that only this TPM can load.
    package func generate(pin: String?) throws -> (blob: [UInt8], publicKey: P256PublicKey) {
        let key = try PrivateKey.generate("EC", in: library, query: Self.query) { context in
            libcrypto.EVP_PKEY_CTX_set_group_name(context, "P-256") != 1
                ? 0 : pin.map { Self.set(pin: $0, in: context) } ?? 1
        }
        let keyPair: Int32 = 0x87
        let encoder = libcrypto.OSSL_ENCODER_CTX_new_for_pkey(
            key.pointer, keyPair, Self.persistent("PEM"), Self.persistent("PrivateKeyInfo"), Self.query)
        defer { libcrypto.OSSL_ENCODER_CTX_free(encoder) }
        var size = 0
        let text = try encodeDER { libcrypto.OSSL_ENCODER_to_data(encoder, $0, &size) == 1 ? Int32(clamping: size) : 0 }
        guard let block = try PEM.blocks(in: text).first, block.label == Self.label else {
            throw CryptoError("save a TPM key")
        }
        return (block.bytes, try P256PublicKey(key.publicKey))
    }

    /// A wrong PIN shows only when the key is used.
    package func load(_ blob: [UInt8], pin: String?) throws(CryptoError) -> PrivateKey {
        let slot = UnsafeMutablePointer<OpaquePointer?>.allocate(capacity: 1)
        slot.initialize(to: nil)
        let decoder = libcrypto.OSSL_DECODER_CTX_new_for_pkey(slot, Self.persistent("PEM"), nil, nil, 0, library, nil)
        defer {
            libcrypto.OSSL_DECODER_CTX_free(decoder)
            slot.deallocate()
        }
        // Even an empty one is set, or OpenSSL would ask on the terminal.
        let passphrase = Array((pin ?? "").utf8)
        _ = libcrypto.OSSL_DECODER_CTX_set_passphrase(decoder, passphrase, passphrase.count)
        Array(PEM(Self.label, blob).text.utf8).withUnsafeBufferPointer { text in
            var cursor = text.baseAddress
            var size = text.count
            _ = libcrypto.OSSL_DECODER_from_data(decoder, &cursor, &size)
        }
        return PrivateKey(owning: try required(slot.pointee, to: "load a TPM key"), in: library, query: Self.query)
    }

    /// Encoders and decoders keep the pointer to a name, which for a Swift string would last only for the call.
    private static func persistent(_ name: StaticString) -> UnsafePointer<CChar> {
        UnsafeRawPointer(name.utf8Start).assumingMemoryBound(to: CChar.self)
    }

    private static func set(pin: String, in context: OpaquePointer) -> Int32 {
        "user-auth".withCString { name in
            pin.withCString { value in
                let parameter = libcrypto.OSSL_PARAM_construct_utf8_string(
                    name, UnsafeMutablePointer(mutating: value), pin.utf8.count)
                return libcrypto.EVP_PKEY_CTX_set_params(context, [parameter, libcrypto.OSSL_PARAM_construct_end()])
            }
        }
    }
}
