import Glibc

/// An open folder whose files only their owner can read. It is closed, and unlocked, with this object.
package final class Folder {
    /// The lock lets all writers share one draft, so killed writers cannot pile drafts up.
    private static let draftName = ".draft"

    private let descriptor: Descriptor

    /// Makes the folder, and those above it, if they are missing.
    package init(creating path: Path) throws(SystemError) {
        let flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC
        do {
            descriptor = Descriptor(try systemCall { open(path.cString, flags) })
        } catch {
            guard error.code == ENOENT, let above = path.parent else { throw error }
            let parent = try Folder(creating: above)
            guard mkdir(path.cString, 0o700) == 0 || errno == EEXIST else { throw SystemError() }
            try parent.sync()
            descriptor = Descriptor(try systemCall { open(path.cString, flags) })
        }
    }

    deinit { descriptor.close() }

    /// Takes the folder's advisory lock. Returns false if another thread or process has it.
    package func tryToLock() throws(SystemError) -> Bool { try descriptor.tryToLock() }

    /// Readers see the old content or the new, never a mixture, even after a power cut. The lock must be held.
    package func write(_ name: String, _ bytes: [UInt8]) throws(SystemError) {
        removeDraft()
        do {
            let flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC
            let draft = Descriptor(try systemCall { openat(descriptor.number, Self.draftName, flags, 0o600) })
            defer { draft.close() }
            try draft.write(bytes)
            try systemCall { fsync(draft.number) }
            try systemCall { renameat(descriptor.number, Self.draftName, descriptor.number, name) }
            try sync()
        } catch {
            removeDraft()
            throw error
        }
    }

    /// Does nothing if there is no such file. The lock must be held.
    package func remove(_ name: String) throws(SystemError) {
        // A killed writer's draft may hold a copy of what is being removed.
        removeDraft()
        do {
            try systemCall { unlinkat(descriptor.number, name, 0) }
            try sync()
        } catch {
            guard error.code == ENOENT else { throw error }
        }
    }

    /// The folder at `path` or, if that is missing, the nearest one above it. Nothing is made.
    package static func nearest(to path: Path) -> (path: Path, isPrivate: Bool, whyUnwritable: SystemError?) {
        var nearest = path
        var status = stat()
        while stat(nearest.cString, &status) != 0, let parent = nearest.parent { nearest = parent }
        return (nearest, status.st_mode & 0o077 == 0, access(nearest.cString, W_OK | X_OK) == 0 ? nil : SystemError())
    }

    private func removeDraft() { unlinkat(descriptor.number, Self.draftName, 0) }
    private func sync() throws(SystemError) { try systemCall { fsync(descriptor.number) } }
}
