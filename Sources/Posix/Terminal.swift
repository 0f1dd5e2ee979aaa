import Glibc

/// The terminal that controls this process, whatever its standard streams are.
package enum Terminal {
    package static let path = "/dev/tty"

    package static var exists: Bool { (try? open().close()) != nil }

    static func open() throws(SystemError) -> Descriptor {
        Descriptor(try systemCall { Glibc.open(path, O_RDWR | O_CLOEXEC) })
    }
}
