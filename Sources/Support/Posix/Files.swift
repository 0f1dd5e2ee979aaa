import Glibc

/// The whole of a regular file. Anything else, such as a pipe that would block, is an error.
package func readFile(_ path: String, limit: Int) throws(SystemError) -> [UInt8] {
    // The system would stop at a zero byte, and so open another file than the one named.
    guard !path.utf8.contains(0) else { throw SystemError(code: ENOENT) }
    let file = Descriptor(try systemCall { open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) })
    defer { file.close() }
    var status = stat()
    try systemCall { fstat(file.number, &status) }
    guard status.st_mode & S_IFMT == S_IFREG else { throw SystemError(code: EINVAL) }
    guard status.st_size <= limit else { throw SystemError(code: EFBIG) }
    return try file.readToEnd(limit: limit)
}

/// It follows links.
package func isRegularFile(_ path: String) -> Bool {
    var status = stat()
    return stat(path, &status) == 0 && status.st_mode & S_IFMT == S_IFREG
}

/// The names in a folder, in order.
package func listFolder(_ path: String, withHidden: Bool = false) throws(SystemError) -> [String] {
    guard !path.utf8.contains(0) else { throw SystemError(code: ENOENT) }
    guard let folder = opendir(path) else { throw SystemError() }
    defer { closedir(folder) }
    // An entry ends with its name, which may be well short of the field's declared size.
    let nameOffset = MemoryLayout<dirent>.offset(of: \.d_name) ?? 0
    var names: [String] = []
    while let entry = readdir(folder) {
        names.append(String(cString: (UnsafeRawPointer(entry) + nameOffset).assumingMemoryBound(to: CChar.self)))
    }
    return names.filter { withHidden ? $0 != "." && $0 != ".." : !$0.hasPrefix(".") }.sorted()
}

/// All that a path gives, even if it is a pipe, as a shell's `<(...)` is. This may block.
package func readStream(_ path: String, limit: Int) throws(SystemError) -> [UInt8] {
    let file = Descriptor(try systemCall { open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) })
    defer { file.close() }
    return try file.readToEnd(limit: limit)
}
