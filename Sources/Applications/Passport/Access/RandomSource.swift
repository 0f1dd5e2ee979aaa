import LibCrypto

/// Where a side of a protocol gets its nonces and its keys. Tests put published values here.
package struct RandomSource {
    package let bytes: (_ count: Int) throws -> [UInt8]

    package init(_ bytes: @escaping (_ count: Int) throws -> [UInt8] = randomBytes) { self.bytes = bytes }

    /// The surplus bytes make the bias of the reduction negligible.
    package func scalar(for group: any Group) throws -> BigNumber {
        try BigNumber(bytes(group.order.byteCount + 16)) % group.order
    }
}
