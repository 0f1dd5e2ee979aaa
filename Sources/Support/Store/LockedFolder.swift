import Glibc
import Posix

/// The changes to a `PrivateFolder`, which only the holder of its lock may make.
package struct LockedFolder {
    /// How much a change must survive once its call has returned.
    package enum Durability {
        /// The death of the process. This costs microseconds.
        case crash
        /// The machine losing power. This waits for the disk.
        case powerLoss
    }

    /// The lock lets all writers share one draft, so killed writers cannot pile drafts up.
    private static let draftName = ".draft"

    let folder: PrivateFolder
    let descriptor: Descriptor

    /// Readers see the old content or the new, never a mixture.
    package func write(_ name: String, _ bytes: [UInt8], surviving durability: Durability) throws(StorageError) {
        do {
            unlinkat(descriptor.number, Self.draftName, 0)
            let flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC
            let draft = Descriptor(try systemCall { openat(descriptor.number, Self.draftName, flags, 0o600) })
            defer { draft.close() }
            try draft.write(bytes)
            try sync(draft, for: durability)
            try systemCall { renameat(descriptor.number, Self.draftName, descriptor.number, name) }
            try sync(descriptor, for: durability)
        } catch {
            unlinkat(descriptor.number, Self.draftName, 0)
            throw StorageError("write", folder.path(of: name), error)
        }
    }

    /// Does nothing if there is no such file.
    package func remove(_ name: String, surviving durability: Durability) throws(StorageError) {
        do {
            // A killed writer's draft may hold a copy of what is being removed.
            unlinkat(descriptor.number, Self.draftName, 0)
            try systemCall { unlinkat(descriptor.number, name, 0) }
            try sync(descriptor, for: durability)
        } catch {
            guard error.code == ENOENT else { throw StorageError("remove", folder.path(of: name), error) }
        }
    }

    /// Throws unless a small file could be written now.
    package func checkWritable() throws(StorageError) {
        let name = ".probe"
        try write(name, [0], surviving: .powerLoss)
        try remove(name, surviving: .crash)
    }

    private func sync(_ file: Descriptor, for durability: Durability) throws(SystemError) {
        if durability == .powerLoss { try systemCall { fsync(file.number) } }
    }
}
