import Posix

/// One application's values in the home, each in `FOLDER/NAME.json`. Threads and processes may share a store.
///
/// A name becomes part of a path, so a user's text must have passed `isRecordName`.
package final class RecordStore<Value: Storable>: Sendable {
    private static var suffix: String { ".json" }
    /// A holder of the lock that has been stopped must not hold this process up for ever.
    private static var lockTimeout: Duration { .seconds(10) }

    /// The home, narrowed to this store's folder.
    private let place: Home
    private let inMemory = Monitor<[String: Value]>([:])

    package init(_ folderName: String, in home: Home) {
        place = if case .folder(let path) = home { .folder(path / folderName) } else { home }
    }

    /// For a folder that is no part of a home.
    package init(at path: Path) { place = .folder(path) }

    /// In order.
    package func names() throws(StoreError) -> [String] {
        guard let path = try path() else { return inMemory.read { $0.keys.sorted() } }
        do {
            let files = try listFolder(path).map(\.description).filter { $0.hasSuffix(Self.suffix) }
            return files.map { String($0.dropLast(Self.suffix.count)) }.filter(\.isRecordName).sorted()
        } catch {
            guard error.isMissingFile else { throw StoreError(to: "list", path, error) }
            return []
        }
    }

    package func value(named name: String) throws -> Value? {
        guard let folder = try path() else { return inMemory.read { $0[name] } }
        let path = folder / (name + Self.suffix)
        let bytes: [UInt8]
        do {
            bytes = try readFile(path, limit: Value.format.sizeLimit)
        } catch {
            if error.isMissingFile { return nil }
            guard error.isTooLarge else { throw StoreError(to: "read", path, error) }
            // No file of ours is that large, so it is as damaged as an empty one.
            bytes = []
        }
        return try Value.format.decode(bytes, at: path) { Value(content: $0, name: name) }
    }

    /// Changes, adds or removes a value, atomically and durably. If `change` throws, the value stays as it was.
    package func update(
        _ name: String, for requester: (any Requester)? = nil, _ change: (inout Value?) throws -> Void
    ) throws {
        guard let path = try path() else {
            return try inMemory.withLock { values in
                var value = values[name]
                try change(&value)
                try requester?.commit()
                values[name] = value
            }
        }
        try withLock(on: path, for: requester) { folder in
            let old = try value(named: name)
            var new = old
            try change(&new)
            try requester?.commit()
            guard new != old else { return }
            let bytes = try new.map { try Value.format.encode($0.content(name: name), version: $0.formatVersion) }
            try Self.put(bytes, as: name + Self.suffix, in: folder, at: path)
        }
    }

    /// Throws unless a value could be stored now.
    package func checkWritable() throws {
        guard let path = try path() else { return }
        try withLock(on: path, for: nil) { folder in
            try Self.put([0], as: ".probe", in: folder, at: path)
            try Self.put(nil, as: ".probe", in: folder, at: path)
        }
    }

    /// What is wrong with a file, the folder, or the place where that would be made; and the remedy.
    ///
    /// It changes nothing. Files whose names are not `isOurs` are none of its business.
    package func problem(withNames isOurs: (String) -> Bool = { _ in true }) -> String? {
        do {
            for name in try names() where isOurs(name) { _ = try value(named: name) }
            guard let path = try path() else { return nil }
            let nearest = Folder.nearest(to: path)
            if let cause = nearest.whyUnwritable {
                return "\(nearest.path) cannot be written: \(cause). Mend that, or choose another --home."
            }
            guard nearest.path == path, !nearest.isPrivate else { return nil }
            return "Other users can reach \(path). Run chmod 700 on it."
        } catch {
            return (error as? StoreError)?.message ?? "\(error)."
        }
    }

    /// Nil if values stay in memory.
    private func path() throws(StoreError) -> Path? {
        switch place {
        case .folder(let path):
            return path
        case .memory:
            return nil
        case .unknown:
            throw .inaccessible("There is no home for keys, as HOME is not set. Pass --home or set CARDPIPE_HOME.")
        }
    }

    private func withLock(on path: Path, for requester: (any Requester)?, _ body: (Folder) throws -> Void) throws {
        let folder: Folder
        do { folder = try Folder(creating: path) } catch { throw StoreError(to: "create", path, error) }
        func tryToLock() throws(StoreError) -> Bool {
            do { return try folder.tryToLock() } catch { throw StoreError(to: "lock", path, error) }
        }
        let deadline = Instant.now + Self.lockTimeout
        while try !tryToLock() {
            try requester?.checkCancellation()
            guard Instant.now < deadline else {
                throw StoreError.inaccessible(
                    "Cannot lock \(path): another process has kept it for 10 s. Let that one go on, or end it.")
            }
            sleep(for: .milliseconds(1))
        }
        try withExtendedLifetime(folder, body)
    }

    /// Nil removes the file.
    private static func put(_ bytes: [UInt8]?, as file: String, in folder: Folder, at path: Path) throws(StoreError) {
        do {
            if let bytes { try folder.write(file, bytes) } else { try folder.remove(file) }
        } catch {
            throw StoreError(to: bytes == nil ? "remove" : "write", path / file, error)
        }
    }
}

extension String {
    /// Whether it is safe as the name of a file: 1 to 64 letters, digits and `._-`, the first a letter or a digit.
    package var isRecordName: Bool {
        func isAlphanumeric(_ byte: UInt8) -> Bool { byte.isASCIIDigit || (0x61...0x7A).contains(byte | 0x20) }
        return (1...64).contains(utf8.count) && utf8.prefix(1).allSatisfy(isAlphanumeric)
            && utf8.allSatisfy { isAlphanumeric($0) || "._-".utf8.contains($0) }
    }
}
