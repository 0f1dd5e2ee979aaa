import Glibc
import Posix

/// A file operation that failed.
package struct StorageError: Error, CustomStringConvertible {
    package let description: String

    init(_ action: String, _ path: String, _ cause: SystemError) { description = "Cannot \(action) \(path): \(cause)" }
}

/// A folder of small files that only their owner can read, which several processes may share.
///
/// It comes into being with the first change. Names are the program's own, never a user's text.
package struct PrivateFolder: Sendable {
    package let path: String

    package init(path: String) { self.path = path }

    package func path(of name: String) -> String { "\(path)/\(name)" }

    /// Nil if there is no such file. One that is larger than any of ours reads as empty, which is damage too.
    package func read(_ name: String) throws(StorageError) -> [UInt8]? {
        do {
            return try readFile(path(of: name), limit: 16_384)
        } catch {
            guard error.isMissingFile || error.isTooLarge else { throw StorageError("read", path(of: name), error) }
            return error.isTooLarge ? [] : nil
        }
    }

    package func names() throws(StorageError) -> [String] {
        do {
            return try listFolder(path)
        } catch {
            guard error.isMissingFile else { throw StorageError("list", path, error) }
            return []
        }
    }

    /// What is wrong with the folder, or with the place where it would be made, and the remedy. It changes nothing.
    package var problem: String? {
        var nearest = path
        var status = stat()
        while stat(nearest, &status) != 0, nearest != "." { nearest = Self.parent(of: nearest) }
        if access(nearest, W_OK | X_OK) != 0 {
            return "\(nearest) cannot be written: \(SystemError()). Mend that, or choose another --home."
        }
        return nearest == path && status.st_mode & 0o077 != 0
            ? "Other users can reach \(path). Run chmod 700 on it." : nil
    }

    private static func parent(of path: String) -> String {
        path.utf8.dropLast().lastIndex(of: UInt8(ascii: "/")).map { String(decoding: path.utf8[...$0], as: UTF8.self) }
            ?? "."
    }

    /// Runs `body` while no other thread or process can change the folder.
    package func withLock<Value>(_ body: (LockedFolder) throws -> Value) throws -> Value {
        let folder = try lock()
        defer { folder.close() }
        return try body(LockedFolder(folder: self, descriptor: folder))
    }

    private func lock() throws(StorageError) -> Descriptor {
        let folder: Descriptor
        do {
            folder = try Self.open(creating: path)
        } catch {
            throw StorageError("create", path, error)
        }
        // A holder that is stopped must not hold this process up for ever.
        let deadline = Instant.now + .seconds(10)
        while flock(folder.number, LOCK_EX | LOCK_NB) != 0 {
            let error = SystemError()
            guard error.code == EWOULDBLOCK, Instant.now < deadline else {
                folder.close()
                throw StorageError("lock", path, error)
            }
            sleep(for: .milliseconds(1))
        }
        return folder
    }

    private static func open(creating path: String) throws(SystemError) -> Descriptor {
        let flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC
        let existing = Glibc.open(path, flags)
        if existing >= 0 { return Descriptor(existing) }
        let error = SystemError()
        guard error.code == ENOENT, path != "." else { throw error }

        let parent = try open(creating: parent(of: path))
        defer { parent.close() }
        guard mkdir(path, 0o700) == 0 || errno == EEXIST else { throw SystemError() }
        try systemCall { fsync(parent.number) }
        return Descriptor(try systemCall { Glibc.open(path, flags) })
    }
}
