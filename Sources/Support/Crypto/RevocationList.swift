import COpenSSL

/// An X.509 certificate revocation list.
package final class RevocationList {
    private let pointer: OpaquePointer

    package init(der: [UInt8]) throws(CryptoError) {
        pointer = try decodeDER(der, as: "a revocation list") { d2i_X509_CRL(nil, $0, $1) }
    }

    deinit { X509_CRL_free(pointer) }

    package var isOverdue: Bool { X509_CRL_get0_nextUpdate(pointer).map { X509_cmp_current_time($0) < 0 } ?? false }

    package func names(_ issuer: Certificate) -> Bool { isFrom(X509_get_subject_name(issuer.pointer)) }
    package func covers(_ certificate: Certificate) -> Bool { isFrom(X509_get_issuer_name(certificate.pointer)) }

    package func isSigned(by issuer: Certificate) -> Bool {
        verdict(X509_get0_pubkey(issuer.pointer).map { X509_CRL_verify(pointer, $0) } ?? 0)
    }

    /// By its serial number alone, which means something only if this list is its issuer's.
    package func lists(_ certificate: Certificate) -> Bool {
        X509_CRL_get0_by_serial(pointer, nil, X509_get0_serialNumber(certificate.pointer)) == 1
    }

    private func isFrom(_ name: OpaquePointer?) -> Bool { X509_NAME_cmp(X509_CRL_get_issuer(pointer), name) == 0 }
}
