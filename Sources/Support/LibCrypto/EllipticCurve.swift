import COpenSSL

/// A curve over a prime field. Points are uncompressed.
package final class EllipticCurve: Group {
    package let prime: BigNumber
    package let a: BigNumber
    package let b: BigNumber
    package let order: BigNumber
    package private(set) var generator: [UInt8] = []
    private let curve: OpaquePointer

    package convenience init(named name: String) throws(CryptoError) {
        try self.init(owning: libcrypto.EC_GROUP_new_by_curve_name(libcrypto.OBJ_sn2nid(name)))
    }

    /// The curve of a key, whether it names it or spells it out.
    convenience init(of key: OpaquePointer) throws(CryptoError) {
        var parameters: UnsafeMutablePointer<OSSL_PARAM>?
        let domainParameters: Int32 = 0x84
        try succeed(libcrypto.EVP_PKEY_todata(key, domainParameters, &parameters), to: "read a curve")
        defer { libcrypto.OSSL_PARAM_free(parameters) }
        try self.init(owning: libcrypto.EC_GROUP_new_from_params(parameters, nil, nil))
    }

    private init(owning curve: OpaquePointer?) throws(CryptoError) {
        prime = try BigNumber([])
        a = try BigNumber([])
        b = try BigNumber([])
        order = try BigNumber(owning: curve.flatMap { libcrypto.BN_dup(libcrypto.EC_GROUP_get0_order($0)) })
        self.curve = try required(curve, to: "load a curve")
        try succeed(libcrypto.EC_GROUP_get_curve(curve, prime.pointer, a.pointer, b.pointer, nil), to: "read a curve")
        generator = try encode(libcrypto.EC_GROUP_get0_generator(curve))
    }

    deinit { libcrypto.EC_GROUP_free(curve) }

    package func multiply(_ element: [UInt8], by scalar: BigNumber) throws(CryptoError) -> [UInt8] {
        try compute(from: [element]) { libcrypto.EC_POINT_mul(curve, $0, nil, $1[0], scalar.pointer, nil) }
    }

    package func add(_ left: [UInt8], _ right: [UInt8]) throws(CryptoError) -> [UInt8] {
        try compute(from: [left, right]) { libcrypto.EC_POINT_add(curve, $0, $1[0], $1[1], nil) }
    }

    package func secret(of element: [UInt8]) -> [UInt8] { Array(element.dropFirst().prefix(prime.byteCount)) }

    private func compute(
        from elements: [[UInt8]], _ operation: (OpaquePointer?, [OpaquePointer?]) -> Int32
    ) throws(CryptoError) -> [UInt8] {
        let result = libcrypto.EC_POINT_new(curve)
        let points = elements.map { _ in libcrypto.EC_POINT_new(curve) }
        defer { for point in points + [result] { libcrypto.EC_POINT_clear_free(point) } }
        for (point, element) in zip(points, elements) {
            guard point != nil, element.first == 4,
                libcrypto.EC_POINT_oct2point(curve, point, element, element.count, nil) == 1
            else { throw CryptoError("find the point on its curve") }
        }
        try succeed(operation(required(result, to: "compute"), points), to: "compute on a curve")
        return try encode(result)
    }

    private func encode(_ point: OpaquePointer?) throws(CryptoError) -> [UInt8] {
        let size = 1 + 2 * prime.byteCount
        var bytes = [UInt8](repeating: 0, count: size)
        guard point != nil,
            libcrypto.EC_POINT_point2oct(curve, point, POINT_CONVERSION_UNCOMPRESSED, &bytes, size, nil) == size
        else { throw CryptoError("use the point at infinity") }
        return bytes
    }
}
