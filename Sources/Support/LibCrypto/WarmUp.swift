import COpenSSL
import Posix

/// Has libcrypto read its configuration and build its tables on another thread. That takes milliseconds, which would
/// otherwise pass between two commands to a card.
package func warmUpLibcrypto() { _ = warmingUp }

private let warmingUp: Void = {
    try? spawnOptionalThread {
        // The table of ciphers by their old names is a third of that work, and only `EVP_get_cipherbyname` reads it.
        OPENSSL_init_crypto(UInt64(OPENSSL_INIT_NO_ADD_ALL_CIPHERS), nil)
        EVP_KEYMGMT_free(EVP_KEYMGMT_fetch(nil, "EC", nil))
        EVP_MD_free(EVP_MD_fetch(nil, "SHA256", nil))
        EVP_SIGNATURE_free(EVP_SIGNATURE_fetch(nil, "ECDSA", nil))
    }
}()
