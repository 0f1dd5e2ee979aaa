import Glibc

/// The whole of a regular file. Anything else, such as a pipe that would block, is an error.
package func readFile(_ path: Path, limit: Int) throws(SystemError) -> [UInt8] {
    let file = Descriptor(try systemCall { open(path.cString, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) })
    defer { file.close() }
    var status = stat()
    try systemCall { fstat(file.number, &status) }
    guard status.st_mode & S_IFMT == S_IFREG else { throw SystemError(code: EINVAL) }
    guard status.st_size <= limit else { throw SystemError(code: EFBIG) }
    return try file.readToEnd(limit: limit)
}

package func fileExists(_ path: Path) -> Bool { access(path.cString, F_OK) == 0 }

/// It follows links.
package func isRegularFile(_ path: Path) -> Bool {
    var status = stat()
    return stat(path.cString, &status) == 0 && status.st_mode & S_IFMT == S_IFREG
}

/// It follows links.
package func isSameFile(_ left: Path, _ right: Path) -> Bool {
    var first = stat()
    var second = stat()
    return stat(left.cString, &first) == 0 && stat(right.cString, &second) == 0
        && (first.st_dev, first.st_ino) == (second.st_dev, second.st_ino)
}

/// The names in a folder, in order.
package func listFolder(_ path: Path) throws(SystemError) -> [Path] {
    guard let folder = opendir(path.cString) else { throw SystemError() }
    defer { closedir(folder) }
    // An entry ends with its name, which may be well short of the field's declared size.
    let nameOffset = MemoryLayout<dirent>.offset(of: \.d_name) ?? 0
    var names: [Path] = []
    while let entry = readdir(folder) {
        names.append(Path(cString: (UnsafeRawPointer(entry) + nameOffset).assumingMemoryBound(to: CChar.self)))
    }
    return names.filter { $0 != Path(".") && $0 != Path("..") }.sorted { $0.bytes.lexicographicallyPrecedes($1.bytes) }
}

/// All that a path gives, even if it is a pipe, as a shell's `<(...)` is. This may block.
package func readStream(_ path: Path, limit: Int) throws(SystemError) -> [UInt8] {
    let file = Descriptor(try systemCall { open(path.cString, O_RDONLY | O_CLOEXEC | O_NOCTTY) })
    defer { file.close() }
    return try file.readToEnd(limit: limit)
}
