import CPCSC
import Posix
import SmartCard

/// A connection to pcscd. A call that blocks holds up all others on it, so no two threads share one.
final class Context {
    let library: PCSCLibrary
    let handle: SCARDCONTEXT

    init() throws(ReaderError) {
        library = try PCSCLibrary.load()
        var handle: SCARDCONTEXT = 0
        let code = library.establishContext(DWORD(SCARD_SCOPE_SYSTEM), nil, nil, &handle)
        // pcscd answers so to a libpcsclite that speaks another version of its protocol.
        guard code != SCARD_E_SERVICE_STOPPED else { throw .versionMismatch }
        guard code != SCARD_W_SECURITY_VIOLATION || !Self.isServiceListening else { throw .accessDenied }
        try library.check(code)
        self.handle = handle
    }

    deinit { _ = library.releaseContext(handle) }

    /// Whether pcscd has outlived a denial, and so has meant it. A dying one takes a moment to close its socket.
    private static var isServiceListening: Bool {
        sleep(for: .milliseconds(20))
        return PrivateSocket.isBound(at: Process.path(in: "PCSCLITE_CSOCK_NAME") ?? Path("/run/pcscd/pcscd.comm"))
    }

    func readerNames() throws(ReaderError) -> [[CChar]] {
        // Room for every reader that pcscd can have. Asking for the size first would fail if one came in between.
        var buffer = [CChar](repeating: 0, count: 256 * Int(MAX_READERNAME))
        var size = DWORD(buffer.count)
        let code = library.listReaders(handle, nil, &buffer, &size)
        if code == SCARD_E_NO_READERS_AVAILABLE { return [] }
        try library.check(code)
        return buffer.prefix(Int(size)).split(separator: 0).map { $0 + [0] }
    }
}
