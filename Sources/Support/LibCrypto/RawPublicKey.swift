import Bytes
import COpenSSL

/// A public key as the bare numbers that cards and OpenSSH deal in. It is known to be well-formed.
package struct RawPublicKey: Hashable, Sendable {
    package enum Algorithm: Hashable, Sendable, CustomStringConvertible {
        case ed25519, x25519, p256, p384
        case rsa(bits: Int)

        package var description: String {
            switch self {
            case .ed25519: "Ed25519"
            case .x25519: "X25519"
            case .p256: "P-256"
            case .p384: "P-384"
            case .rsa(let bits): "RSA-\(bits)"
            }
        }

        /// The size of a coordinate, or of the modulus.
        package var byteCount: Int {
            switch self {
            case .ed25519, .x25519, .p256: 32
            case .p384: 48
            case .rsa(let bits): (bits + 7) / 8
            }
        }

        package var isECDSA: Bool { self == .p256 || self == .p384 }
        package var isRSA: Bool { if case .rsa = self { true } else { false } }

        /// Its AlgorithmIdentifier in X.509.
        var identifier: TLV {
            let ecPublicKey: OID = [1, 2, 840, 10045, 2, 1]
            return switch self {
            case .ed25519: .sequence(.oid([1, 3, 101, 112]))
            case .x25519: .sequence(.oid([1, 3, 101, 110]))
            case .p256: .sequence(.oid(ecPublicKey), .oid([1, 2, 840, 10045, 3, 1, 7]))
            case .p384: .sequence(.oid(ecPublicKey), .oid([1, 3, 132, 0, 34]))
            case .rsa: .sequence(.oid([1, 2, 840, 113_549, 1, 1, 1]), TLV(0x05, []))
            }
        }
    }

    package let algorithm: Algorithm
    /// The 32 bytes of a 25519 key, an uncompressed point, or the modulus.
    package let value: [UInt8]
    /// Empty unless it is an RSA key.
    package let exponent: [UInt8]

    /// Throws for a point that is not on its curve.
    package init(_ algorithm: Algorithm, point: [UInt8]) throws {
        let size = algorithm.isECDSA ? 1 + 2 * algorithm.byteCount : algorithm.byteCount
        guard !algorithm.isRSA, point.count == size else { throw MalformedBytes() }
        self.algorithm = algorithm
        value = point
        exponent = []
        guard algorithm.isECDSA else { return }
        guard point[0] == 4, (try? loaded()) != nil else { throw MalformedBytes() }
    }

    package init(modulus: [UInt8], exponent: [UInt8]) throws {
        let bits = try BigNumber(modulus).bitCount
        value = Array(modulus.drop { $0 == 0 })
        self.exponent = Array(exponent.drop { $0 == 0 })
        algorithm = .rsa(bits: bits)
        guard (1024...16_384).contains(bits), (1...8).contains(self.exponent.count) else { throw MalformedBytes() }
    }

    /// From a DER SubjectPublicKeyInfo.
    package init(spki: [UInt8]) throws {
        let info = try TLV(parsing: spki)
        let identifier = try info.child(0x30)
        let bits = Array(try info.child(0x03).value.dropFirst())
        if identifier == Algorithm.rsa(bits: 0).identifier {
            try self.init(pkcs1: bits)
            return
        }
        guard let algorithm = [Algorithm.ed25519, .x25519, .p256, .p384].first(where: { $0.identifier == identifier })
        else {
            // A key may spell its curve out.
            let (group, point) = try PublicKey(spki: spki).groupElement()
            guard try group.generator == EllipticCurve(named: "prime256v1").generator else { throw MalformedBytes() }
            try self.init(.p256, point: point)
            return
        }
        // A key may compress its point.
        let isCompressed = algorithm.isECDSA && bits.first != 4
        try self.init(algorithm, point: isCompressed ? PublicKey(spki: spki).groupElement().element : bits)
    }

    package init(p256Compressed point: [UInt8]) throws {
        guard point.count == 33 else { throw MalformedBytes() }
        try self.init(.p256, point: PublicKey(curve: Algorithm.p256.description, point: point).groupElement().element)
    }

    /// Of an ECDSA key (SEC 1, 2.3.3).
    package var compressedPoint: [UInt8] { [2 | (value.last ?? 0) & 1] + value[1...algorithm.byteCount] }

    /// From a DER RSAPublicKey (RFC 8017, A.1.1).
    package init(pkcs1: [UInt8]) throws {
        let numbers = try TLV(parsing: pkcs1).children
        guard numbers.map(\.tag) == [0x02, 0x02] else { throw MalformedBytes() }
        try self.init(modulus: numbers[0].value, exponent: numbers[1].value)
    }

    package var pem: PEM {
        let bits = algorithm.isRSA ? TLV.sequence(.unsignedInteger(value), .unsignedInteger(exponent)).encoded : value
        return PEM("PUBLIC KEY", TLV.sequence(algorithm.identifier, TLV(0x03, [0] + bits)).encoded)
    }

    /// An ECDSA signature may be in either of its forms.
    package func verifies(_ signature: [UInt8], of signable: Signable, rsaHash: Hash = .sha256) throws -> Bool {
        let key = try loaded()
        let input = try signable.input(for: algorithm, rsaHash: rsaHash)
        if algorithm.isECDSA { return key.verifies(signature, ofDigest: input) }
        return try withExtendedLifetime(key) {
            guard algorithm.isRSA else {
                let context = try required(libcrypto.EVP_MD_CTX_new(), to: "verify")
                defer { libcrypto.EVP_MD_CTX_free(context) }
                return verdict(libcrypto.EVP_DigestVerifyInit(context, nil, nil, nil, key.pointer))
                    && verdict(libcrypto.EVP_DigestVerify(context, signature, signature.count, input, input.count))
            }
            let context = try required(libcrypto.EVP_PKEY_CTX_new(key.pointer, nil), to: "verify")
            defer { libcrypto.EVP_PKEY_CTX_free(context) }
            return verdict(libcrypto.EVP_PKEY_verify_init(context))
                && verdict(libcrypto.EVP_PKEY_CTX_set_signature_md(context, rsaHash.algorithm))
                && verdict(libcrypto.EVP_PKEY_verify(context, signature, signature.count, input, input.count))
        }
    }

    package func loaded() throws(CryptoError) -> PublicKey {
        try algorithm.isECDSA ? PublicKey(curve: algorithm.description, point: value) : PublicKey(spki: pem.bytes)
    }
}

extension RawPublicKey.Algorithm {
    /// What a message is hashed with before it is signed. Nil where it is signed whole.
    package func hash(ifRSA rsaHash: Hash) -> Hash? {
        switch self {
        case .ed25519, .x25519: nil
        case .p256: .sha256
        case .p384: .sha384
        case .rsa: rsaHash
        }
    }
}
