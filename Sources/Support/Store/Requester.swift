/// Whoever a change is made for, and who may call it off until it is made.
package protocol Requester {
    /// Throws if the change is no longer wanted.
    func checkCancellation() throws

    /// The last chance to throw. It must precede a lasting change, after which a cancel comes too late.
    func commit() throws
}
