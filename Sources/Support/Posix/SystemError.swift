import Glibc

/// A failed system call.
package struct SystemError: Error, Equatable, CustomStringConvertible {
    package let code: Int32

    package init(code: Int32 = errno) { self.code = code }

    package static let timedOut = SystemError(code: ETIMEDOUT)

    package var isMissingFile: Bool { code == ENOENT || code == ENAMETOOLONG }
    package var isTooLarge: Bool { code == EFBIG }
    package var isAddressInUse: Bool { code == EADDRINUSE }
    package var isRefusedConnection: Bool { code == ECONNREFUSED }

    /// Whether it only means that the other end has gone away.
    package var isClosedPipe: Bool { code == EPIPE || code == ECONNRESET }

    package var description: String { String(cString: strerror(code)) }
}

/// Makes a system call, again if a signal interrupts it.
@discardableResult
package func systemCall<Value: SignedInteger>(_ call: () -> Value) throws(SystemError) -> Value {
    while true {
        let value = call()
        if value >= 0 { return value }
        if errno != EINTR { throw SystemError() }
    }
}
