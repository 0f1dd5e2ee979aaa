/// Where a key is in the keychain. Indexes shift with every delete.
public struct KeyPlace: Sendable {
    /// From 0.
    public let index: Int
    /// In bytes.
    public let length: Int
}

/// A key in the keychain, by the id that it keeps for as long as its bytes stay the same.
public struct KeyEntry: Sendable {
    /// The key's HMAC-SHA256 under the MAC key.
    public let id: [UInt8]
    /// In bytes.
    public let length: Int
}

/// How full the keychain is.
public struct KeychainUsage: Sendable {
    /// Of at most 1,023.
    public let keyCount: Int
    /// Of at most 32,767.
    public let occupiedBytes: Int
    /// The rest.
    public let freeBytes: Int
}
