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

/// One for both jobs: no thread can be started while a library is being loaded.
private let helper = SerialThread()

/// Loads libcrypto on another thread, so that neither the first answer nor a card waits for that.
package func preloadLibcrypto() { helper.run { _ = libraryVersion } }

/// Has libcrypto read its configuration and build its tables on another thread. That takes milliseconds, which would
/// otherwise pass between two commands to a card.
package func warmUpLibcrypto() { _ = warmingUp }

private let warmingUp: Void = {
    helper.run {
        // The table of ciphers by their old names is a third of that work, and only `EVP_get_cipherbyname` reads it.
        _ = libcrypto.OPENSSL_init_crypto(UInt64(OPENSSL_INIT_NO_ADD_ALL_CIPHERS), nil)
        libcrypto.EVP_KEYMGMT_free(libcrypto.EVP_KEYMGMT_fetch(nil, "EC", nil))
        libcrypto.EVP_MD_free(libcrypto.EVP_MD_fetch(nil, "SHA256", nil))
        libcrypto.EVP_SIGNATURE_free(libcrypto.EVP_SIGNATURE_fetch(nil, "ECDSA", nil))
    }
}()
