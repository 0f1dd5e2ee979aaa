/// Where a key is in the keychain. Indexes shift with every delete.
package struct KeyPlace: Sendable {
    package let index: Int
    package let length: Int
}

/// A key in the keychain, by the id that it keeps for as long as its bytes stay the same.
package struct KeyEntry: Sendable {
    package let id: [UInt8]
    package let length: Int
}

package struct KeychainUsage: Sendable {
    package let keyCount: Int
    package let occupiedBytes: Int
    package let freeBytes: Int
}
