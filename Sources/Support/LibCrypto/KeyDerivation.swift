import COpenSSL

/// Each derives a key of 32 bytes, unless it is told a size.
package enum KeyDerivation {
    /// With r = 8 and p = 1, so it takes 2^`workFactor` KiB of memory.
    package static func scrypt(_ password: [UInt8], salt: [UInt8], workFactor: Int) throws(CryptoError) -> [UInt8] {
        var key = [UInt8](repeating: 0, count: 32)
        let characters = password.map { CChar(truncatingIfNeeded: $0) }
        try succeed(
            libcrypto.EVP_PBE_scrypt(
                characters, characters.count, salt, salt.count, 1 << workFactor, 8, 1, .max, &key, 32),
            to: "get \(1 << (workFactor - 10)) MiB of memory for scrypt")
        return key
    }

    package static func pbkdf2(_ password: [UInt8], salt: [UInt8], hash: Hash, rounds: Int32, size: Int32)
        throws(CryptoError) -> [UInt8]
    {
        var key = [UInt8](repeating: 0, count: Int(size))
        let characters = password.map { CChar(truncatingIfNeeded: $0) }
        try succeed(
            libcrypto.PKCS5_PBKDF2_HMAC(
                characters, Int32(clamping: characters.count), salt, Int32(clamping: salt.count), rounds,
                hash.algorithm, size, &key),
            to: "run PBKDF2")
        return key
    }

    /// With SHA-256, as are its two halves below.
    package static func hkdf(_ secret: [UInt8], salt: [UInt8], info: String) throws(CryptoError) -> [UInt8] {
        try hkdf(EVP_KDF_HKDF_MODE_EXTRACT_AND_EXPAND, secret, salt: salt, info: Array(info.utf8), size: 32)
    }

    package static func hkdfExtract(_ secret: [UInt8], salt: [UInt8]) throws(CryptoError) -> [UInt8] {
        try hkdf(EVP_KDF_HKDF_MODE_EXTRACT_ONLY, secret, salt: salt, info: [], size: 32)
    }

    package static func hkdfExpand(_ key: [UInt8], info: [UInt8], size: Int) throws(CryptoError) -> [UInt8] {
        try hkdf(EVP_KDF_HKDF_MODE_EXPAND_ONLY, key, salt: [], info: info, size: size)
    }

    private static func hkdf(_ mode: Int32, _ secret: [UInt8], salt: [UInt8], info: [UInt8], size: Int)
        throws(CryptoError) -> [UInt8]
    {
        let context = try required(libcrypto.EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nil), to: "run HKDF")
        defer { libcrypto.EVP_PKEY_CTX_free(context) }
        var key = [UInt8](repeating: 0, count: size)
        var size = size
        try succeed(
            libcrypto.EVP_PKEY_derive_init(context), libcrypto.EVP_PKEY_CTX_set_hkdf_mode(context, mode),
            libcrypto.EVP_PKEY_CTX_set_hkdf_md(context, Hash.sha256.algorithm),
            salt.isEmpty ? 1 : libcrypto.EVP_PKEY_CTX_set1_hkdf_salt(context, salt, Int32(clamping: salt.count)),
            libcrypto.EVP_PKEY_CTX_set1_hkdf_key(context, secret, Int32(clamping: secret.count)),
            info.isEmpty ? 1 : libcrypto.EVP_PKEY_CTX_add1_hkdf_info(context, info, Int32(clamping: info.count)),
            libcrypto.EVP_PKEY_derive(context, &key, &size), to: "run HKDF")
        return key
    }
}
