/// A group for Diffie-Hellman, written additively. Its elements are the bytes that travel.
///
/// Every operation throws for bytes that are not an element, and for the identity.
package protocol Group {
    var prime: BigNumber { get }
    var order: BigNumber { get }
    var generator: [UInt8] { get }

    func multiply(_ element: [UInt8], by scalar: BigNumber) throws(CryptoError) -> [UInt8]
    func add(_ left: [UInt8], _ right: [UInt8]) throws(CryptoError) -> [UInt8]

    /// The part of an agreed element that keys are derived from, at the full width of the prime.
    func secret(of element: [UInt8]) -> [UInt8]
}
