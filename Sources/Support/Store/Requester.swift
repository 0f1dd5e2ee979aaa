/// Whoever a change is made for, and who may call it off until it is made.
package protocol Requester {
    /// Throws if the change is no longer wanted.
    func checkCancellation() throws

    /// The last chance to throw. It must precede a persistent change, after which a cancel comes too late.
    func commit() throws
}

extension Requester {
    /// For a change that only prepares the requested one: a cancel stops it, and may still come after it.
    package var bookkeeping: any Requester { Bookkeeping(requester: self) }
}

private struct Bookkeeping: Requester {
    let requester: any Requester

    func checkCancellation() throws { try requester.checkCancellation() }
    func commit() throws { try requester.checkCancellation() }
}
