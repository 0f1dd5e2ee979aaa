import Glibc

/// An advisory lock on a file of its own. It ends with this object, or with the process.
package final class FileLock {
    private let file: Descriptor

    /// Nil if another thread or process has it.
    package init?(_ path: Path) throws(SystemError) {
        file = Descriptor(try systemCall { open(path.cString, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0o600) })
        guard try file.tryToLock() else { return nil }
    }

    deinit { file.close() }
}

extension Descriptor {
    func tryToLock() throws(SystemError) -> Bool {
        if flock(number, LOCK_EX | LOCK_NB) == 0 { return true }
        guard errno == EWOULDBLOCK else { throw SystemError() }
        return false
    }
}
