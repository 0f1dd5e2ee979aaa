import COpenSSL

/// The integers modulo a prime, under multiplication. Elements have no leading zeros.
package struct PrimeGroup: Group {
    package let prime: BigNumber
    /// One less than the prime, for a key that does not tell its subgroup.
    package let order: BigNumber
    package let generator: [UInt8]

    package init(named name: String) throws(CryptoError) {
        let parameters = try PrivateKey.generate("DH") { libcrypto.EVP_PKEY_CTX_set_group_name($0, name) }
        try self.init(of: parameters.publicKey)
    }

    init(of key: PublicKey) throws(CryptoError) {
        prime = try key.number("p")
        guard prime.bitCount <= 8192 else { throw CryptoError("use so large a group") }
        order = if let subgroupOrder = try? key.number("q") { subgroupOrder } else { try prime - BigNumber([1]) }
        generator = try key.number("g").bytes()
    }

    package func multiply(_ element: [UInt8], by scalar: BigNumber) throws(CryptoError) -> [UInt8] {
        try member(element).power(scalar, mod: prime).bytes()
    }

    package func add(_ left: [UInt8], _ right: [UInt8]) throws(CryptoError) -> [UInt8] {
        try (member(left) * member(right) % prime).bytes()
    }

    package func secret(of element: [UInt8]) -> [UInt8] {
        repeatElement(0, count: max(0, prime.byteCount - element.count)) + element
    }

    private func member(_ element: [UInt8]) throws(CryptoError) -> BigNumber {
        let value = try BigNumber(element)
        let one = try BigNumber([1])
        guard one < value, try value + one < prime, try value.power(order, mod: prime) == one else {
            throw CryptoError("find the value in its group")
        }
        return value
    }
}
