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

    /// The start of a file, up to `limit` bytes; nil if there is no such file.
    package func read(_ name: String, limit: Int) throws(StorageError) -> [UInt8]? {
        do {
            // A FIFO put in the file's place must not block the opening.
            let file = Descriptor(try systemCall { Glibc.open(path(of: name), O_RDONLY | O_CLOEXEC | O_NONBLOCK) })
            defer { file.close() }
            var bytes = [UInt8](repeating: 0, count: limit)
            let count = try systemCall { Glibc.read(file.number, &bytes, limit) }
            return Array(bytes.prefix(count))
        } catch {
            if error.code == ENOENT { return nil }
            throw StorageError("read", path(of: name), error)
        }
    }

    package func names() throws(StorageError) -> [String] {
        guard let folder = opendir(path) else {
            let error = SystemError()
            if error.code == ENOENT { return [] }
            throw StorageError("list", path, error)
        }
        defer { closedir(folder) }
        var names: [String] = []
        while let entry = readdir(folder) {
            // An entry ends with its name, which may be well short of the field's declared size.
            let offset = MemoryLayout<dirent>.offset(of: \.d_name) ?? 0
            names.append(String(cString: (UnsafeRawPointer(entry) + offset).assumingMemoryBound(to: CChar.self)))
        }
        return names.filter { !$0.hasPrefix(".") }.sorted()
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

        let slash = path.utf8.dropLast().lastIndex(of: UInt8(ascii: "/"))
        let parent = try open(creating: slash.map { String(decoding: path.utf8[...$0], as: UTF8.self) } ?? ".")
        defer { parent.close() }
        guard mkdir(path, 0o700) == 0 || errno == EEXIST else { throw SystemError() }
        try systemCall { fsync(parent.number) }
        return Descriptor(try systemCall { Glibc.open(path, flags) })
    }
}
