import Bytes
import COpenSSL

/// An X.509 certificate revocation list.
package final class RevocationList {
    private let pointer: OpaquePointer

    package init(der: [UInt8]) throws(CryptoError) {
        pointer = try decodeDER(der, as: "a revocation list") { libcrypto.d2i_X509_CRL(nil, $0, $1) }
    }

    deinit { libcrypto.X509_CRL_free(pointer) }

    package var isOverdue: Bool {
        libcrypto.X509_CRL_get0_nextUpdate(pointer).map { libcrypto.X509_cmp_current_time($0) < 0 } ?? false
    }

    /// It holds only what has changed since another list.
    package var isDelta: Bool { libcrypto.X509_CRL_get_ext_by_NID(pointer, NID_delta_crl, -1) >= 0 }

    package func isOlder(than other: RevocationList) -> Bool {
        libcrypto.ASN1_TIME_compare(
            libcrypto.X509_CRL_get0_lastUpdate(pointer), libcrypto.X509_CRL_get0_lastUpdate(other.pointer)) < 0
    }

    /// Of the key that has signed it, if it says.
    package var authorityKeyID: [UInt8]? {
        let index = libcrypto.X509_CRL_get_ext_by_NID(pointer, NID_authority_key_identifier, -1)
        guard index >= 0,
            let value = bytes(of: libcrypto.X509_EXTENSION_get_data(libcrypto.X509_CRL_get_ext(pointer, index)))
        else {
            return nil
        }
        return try? TLV(parsing: value).child(0x80).value
    }

    /// The magnitudes of all that it lists.
    package var serialNumbers: [[UInt8]] {
        elements(of: libcrypto.X509_CRL_get_REVOKED(pointer)).compactMap {
            bytes(of: libcrypto.X509_REVOKED_get0_serialNumber($0))
        }
    }

    package func names(_ issuer: Certificate) -> Bool {
        libcrypto.X509_NAME_cmp(libcrypto.X509_CRL_get_issuer(pointer), libcrypto.X509_get_subject_name(issuer.pointer))
            == 0
    }

    package func signature(by issuer: Certificate) -> SignatureCheck {
        guard let key = libcrypto.X509_get0_pubkey(issuer.pointer) else { return .bad }
        var signature: UnsafePointer<ASN1_BIT_STRING>?
        libcrypto.X509_CRL_get0_signature(pointer, &signature, nil)
        tidySignature(signature, for: key)
        return SignatureCheck { libcrypto.X509_CRL_verify(pointer, key) }
    }

    /// By its serial number alone, which means something only if this list is its issuer's.
    package func lists(_ certificate: Certificate) -> Bool {
        // `X509_CRL_get0_by_serial` passes over an entry that names its issuer, as one from before a rename may.
        elements(of: libcrypto.X509_CRL_get_REVOKED(pointer)).contains {
            libcrypto.ASN1_INTEGER_cmp(
                libcrypto.X509_REVOKED_get0_serialNumber($0), libcrypto.X509_get0_serialNumber(certificate.pointer))
                == 0
        }
    }
}
