/// What one host may ask of the server at a time. `JSON` has the limits of a single value.
package enum Limits {
    package static let messageBytes = 16 << 20
    package static let batchRequests = 1024
    package static let pendingRequests = 65_536
    package static let pendingBytes = 64 << 20
}
