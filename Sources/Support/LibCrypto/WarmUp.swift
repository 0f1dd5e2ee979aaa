import COpenSSL
import Posix

/// Has libcrypto read its configuration and build its tables on another thread. That takes milliseconds, which would
/// otherwise pass between two commands to a card.
package func warmUpLibcrypto() {
    try? spawnOptionalThread {
        EVP_KEYMGMT_free(EVP_KEYMGMT_fetch(nil, "EC", nil))
        EVP_MD_free(EVP_MD_fetch(nil, "SHA256", nil))
        EVP_SIGNATURE_free(EVP_SIGNATURE_fetch(nil, "ECDSA", nil))
    }
}
