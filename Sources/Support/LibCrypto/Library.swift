import COpenSSL
import Posix

/// The library's functions. Nothing works without them, so the process ends as the dynamic loader would have ended it.
let libcrypto: CryptoLibrary = {
    var library = CryptoLibrary()
    guard load_crypto_library(&library) else {
        Log.write("error while loading shared libraries: " + (dlerror().map { String(cString: $0) } ?? "libcrypto"))
        Process.exit(127)
    }
    return library
}()

/// Returns once libcrypto is loaded.
package func awaitLibcrypto() { _ = libcrypto }

/// Loads libcrypto on another thread, so that the first answer does not wait for that.
package func preloadLibcrypto() { _ = preloading }

/// Has that thread go on to read libcrypto's configuration and build its tables. That takes milliseconds, which would
/// otherwise pass between two commands to a card.
package func warmUpLibcrypto() { isWarmUpWanted.withLock { $0 = true } }

private let isWarmUpWanted = Monitor(false)

/// One thread does both, since no other can be started while a library is being loaded.
private let preloading: Void = {
    try? spawnEarlyThread {
        awaitLibcrypto()
        isWarmUpWanted.wait { $0 }
        // The table of ciphers by their old names is a third of that work, and only `EVP_get_cipherbyname` reads it.
        _ = libcrypto.OPENSSL_init_crypto(UInt64(OPENSSL_INIT_NO_ADD_ALL_CIPHERS), nil)
        libcrypto.EVP_KEYMGMT_free(libcrypto.EVP_KEYMGMT_fetch(nil, "EC", nil))
        libcrypto.EVP_MD_free(libcrypto.EVP_MD_fetch(nil, "SHA256", nil))
        libcrypto.EVP_SIGNATURE_free(libcrypto.EVP_SIGNATURE_fetch(nil, "ECDSA", nil))
    }
}()
