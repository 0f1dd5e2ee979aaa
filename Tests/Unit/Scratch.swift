import Glibc
import Posix
import Testing

/// A folder that is removed with this object.
final class Scratch {
    let path: Path

    init() throws {
        var template = Array("/dev/shm/cardpipe-test-XXXXXX".utf8CString)
        path = Path(String(cString: try #require(mkdtemp(&template))))
    }

    deinit { Self.erase(path) }

    private static func erase(_ path: Path) {
        for name in (try? listFolder(path)) ?? [] { erase(path / name) }
        remove(path.description)
    }
}
